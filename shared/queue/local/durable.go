package local

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/posthaste-mail/posthaste/shared/base/host"
	"github.com/posthaste-mail/posthaste/shared/queue"
	"github.com/posthaste-mail/posthaste/shared/store"
)

// Durable is a Queue with a copy of each message in a store. The copy is read
// only on opening, so a message costs one put and one delete, and whatever was
// in flight when the process died is visible again at once.
type Durable struct {
	*Queue
	store     store.Store
	partition string
	run       string // keeps ids apart from those of earlier processes, whatever the clock did
	sent      atomic.Uint64
}

// kept is a Durable's message. It is a stored format.
type kept struct {
	Body      string    `json:"body"`
	VisibleAt time.Time `json:"visible"`
}

var keptKind = store.Kind[kept]{Name: "queued message", Format: 1}

// OpenDurable returns the named queue with the messages that it held. One process may have it open.
func OpenDurable(ctx context.Context, s store.Store, name string) (*Durable, error) {
	d := &Durable{Queue: NewQueue(), store: s, partition: "queue#" + name, run: host.Nonce(host.Real{})}
	d.forget = d.remove
	if err := d.restore(ctx); err != nil {
		return nil, fmt.Errorf("opening the %s queue: %w", name, err)
	}
	return d, nil
}

func (d *Durable) restore(ctx context.Context) error {
	return store.EachDoc(ctx, d.store, store.Query{Index: store.ByGroup, Partition: d.partition, Limit: 1000}, func(doc store.Doc) error {
		if m, err := keptKind.Decode(doc); err != nil {
			slog.Warn("skipping a queued message", "id", doc.ID, "error", err)
		} else {
			d.add(&entry{id: doc.ID, body: m.Body, visibleAt: m.VisibleAt, expires: doc.Expires})
		}
		return nil
	})
}

// Stage prepares a message for a caller that commits it atomically with other
// writes. The caller calls publish if that commit succeeds.
func (d *Durable) Stage(m queue.Message) (write store.Write, publish func()) {
	e := newEntry(m, time.Now())
	position := fmt.Sprintf("%013d%010x%s", e.visibleAt.UnixMilli(), d.sent.Add(1), d.run)
	e.id = d.partition + "#" + position
	doc := keptKind.Encode(dataKey(e.id), store.AnyVersion, kept{Body: m.Body, VisibleAt: e.visibleAt.UTC()})
	doc.Expires = e.expires
	doc.IndexKeys = map[store.Index]store.IndexKey{store.ByGroup: {Partition: d.partition, Sort: position}}
	return store.Write{Doc: doc}, func() { d.add(e) }
}

func (d *Durable) Send(ctx context.Context, messages ...queue.Message) error {
	for chunk := range slices.Chunk(messages, store.MaxWrites) {
		writes, publishers := make([]store.Write, len(chunk)), make([]func(), len(chunk))
		for i, m := range chunk {
			writes[i], publishers[i] = d.Stage(m)
		}
		if err := d.store.Commit(ctx, writes...); err != nil {
			return err
		}
		for _, publish := range publishers {
			publish()
		}
	}
	return nil
}

func (d *Durable) remove(ctx context.Context, ids []string) error {
	for chunk := range slices.Chunk(ids, store.MaxWrites) {
		writes := make([]store.Write, len(chunk))
		for i, id := range chunk {
			writes[i] = store.Remove(dataKey(id))
		}
		if err := d.store.Commit(ctx, writes...); err != nil {
			return err
		}
	}
	return nil
}

func dataKey(id string) store.Key { return store.Key{Table: store.Data, ID: id} }
