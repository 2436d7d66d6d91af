package tasks

import (
	"encoding/base64"
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/posthaste-mail/posthaste/shared/base/keyring"
	"github.com/posthaste-mail/posthaste/shared/mail/policy"
	"github.com/posthaste-mail/posthaste/shared/mail/project"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/store"
)

const (
	// Retention is how long after its deadline a task is kept, and so how long a repeat is recognised.
	Retention = 60 * 24 * time.Hour
	// shards spreads an index partition's writes. It may grow in a later release, but never shrink.
	shards = 16
	// projectShards is the same for the partitions of a project other than the default. A list of all mail reads every project's.
	projectShards = 4
)

var (
	taskKind    = store.Kind[*task.Task]{Name: "task", Format: task.NewestFormat, FormatOf: (*task.Task).Format}
	pointerKind = store.Kind[struct{}]{Name: "recipient's pointer", Format: 1}
)

func key(id string) store.Key { return store.Key{Table: store.Tasks, ID: id} }

func encode(t *task.Task) store.Doc {
	doc := taskKind.Encode(key(t.ID), t.Version, t)
	doc.Expires = t.ExpiresAt.Add(Retention)
	doc.Labels = map[string]string{laneLabel: string(t.Lane)}

	// Open tasks share their partitions, because they share the senders. Every other partition is one project's.
	shard, byAge := shardOf(t.ID), Cursor(t)
	own := func(partition string) string { return t.Project.Key(sharded(partition, shard%shardsOf(t.Project))) }
	doc.IndexKeys = map[store.Index]store.IndexKey{store.ByTime: {Partition: own("all"), Sort: byAge}}
	if first := t.Recipients[0].Address; first != task.ErasedAddress {
		doc.IndexKeys[store.ByRecipient] = store.IndexKey{Partition: t.Project.Key(recipientPartition(first)), Sort: byAge}
	}
	if t.EventID != "" {
		partition := t.Project.Key(eventPartition(t.EventID))
		if t.Lane == policy.Bulk { // one event can be a whole mailing list
			partition = own(eventPartition(t.EventID))
		}
		doc.IndexKeys[store.ByEvent] = store.IndexKey{Partition: partition, Sort: byAge}
	}
	switch {
	case t.Held():
		doc.IndexKeys[store.ByDue] = store.IndexKey{Partition: sharded(heldPartition, shard), Sort: heldSortKey(t)}
	case !t.Closed():
		doc.IndexKeys[store.ByDue] = store.IndexKey{Partition: sharded(string(t.Lane), shard), Sort: sortKey(t.Due, t.ID)}
	case t.DeadLetter(t.ClosedAt):
		doc.IndexKeys[store.ByDue] = store.IndexKey{Partition: own(deadPartition(t.Lane == policy.Urgent)), Sort: sortKey(t.ExpiresAt, t.ID)}
	}
	return doc
}

func decode(doc store.Doc) (*task.Task, error) {
	t, err := taskKind.Decode(doc)
	if err != nil {
		return nil, fmt.Errorf("task %s: %w", doc.ID, err)
	}
	if t == nil || !slices.Contains(task.States(), t.State) || !slices.Contains(policy.Lanes(), t.Lane) ||
		len(t.Recipients) == 0 || t.State == task.Sending && len(t.Attempts) == 0 {
		return nil, fmt.Errorf("task %s: %w: it lacks a state, a lane or a recipient", doc.ID, store.ErrUndecodable)
	}
	t.ID, t.Version = doc.ID, doc.Version
	return t, nil
}

func nonceOf(doc store.Doc) string {
	var salvaged struct {
		Nonce string `json:"nonce"`
	}
	_ = json.Unmarshal(doc.Body, &salvaged)
	return salvaged.Nonce
}

// pointers make a task findable by its recipients after the first, since an item has one place in an index.
func pointers(t *task.Task) []store.Write {
	var writes []store.Write
	for _, r := range t.Recipients[1:] {
		doc := pointerKind.Encode(Pointer(t.ID, r.Address), store.AnyVersion, struct{}{})
		doc.Expires = t.ExpiresAt.Add(policy.MaxScheduleAhead + Retention)
		doc.IndexKeys = map[store.Index]store.IndexKey{store.ByGroup: {Partition: t.Project.Key(recipientPartition(r.Address)), Sort: Cursor(t)}}
		writes = append(writes, store.Write{Doc: doc})
	}
	return writes
}

// Pointer names the item that links an address to a task, if it is not the task's first.
func Pointer(id, address string) store.Key {
	return store.Key{Table: store.Data, ID: recipientPartition(address) + "#" + id}
}

// Cursor is a task's position in order of creation.
func Cursor(t *task.Task) string { return sortKey(t.CreatedAt, t.ID) }

// sortKey orders by time. The start of the id is enough to tell apart tasks of the same millisecond.
func sortKey(at time.Time, id string) string {
	return fmt.Sprintf("%013d%.8s", at.UnixMilli(), id)
}

// timeOf reads a sortKey.
func timeOf(sort string) time.Time {
	millis, _ := strconv.ParseInt(sort[:min(13, len(sort))], 10, 64)
	return time.UnixMilli(millis).UTC()
}

func shardsOf(name project.Name) int {
	if name == project.Default {
		return shards
	}
	return projectShards
}

func shardOf(id string) int                      { return int(crc32.ChecksumIEEE([]byte(id)) % shards) }
func sharded(partition string, shard int) string { return fmt.Sprintf("%s#%d", partition, shard) }
func eventPartition(event string) string         { return digest("event", event) }
func recipientPartition(address string) string   { return "to#" + digest("recipient", address) }

// deadPartition keeps urgent dead letters apart, because they lapse with no write to remove them.
func deadPartition(urgent bool) string {
	if urgent {
		return "dead-urgent"
	}
	return "dead"
}

func digest(purpose, value string) string {
	return base64.RawURLEncoding.EncodeToString(keyring.Digest(purpose, value)[:12])
}
