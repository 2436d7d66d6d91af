package simulator

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/posthaste-mail/posthaste/shared/store"
)

// A mail's envelope is kept in this partition until all its events have been published.
const unpublishedPartition = "simulator-reports"

func unpublishedKey(id string) store.Key {
	return store.Key{Table: store.Data, ID: "simulator-report#" + id}
}

// Resume publishes the events that an earlier run left unpublished. Call it once OnEvent can take them.
func (s *Simulator) Resume(ctx context.Context) error {
	if s.options.OnEvent == nil {
		return nil
	}
	return store.EachDoc(ctx, s.options.Store, store.Query{Index: store.ByGroup, Partition: unpublishedPartition, Limit: 500}, func(doc store.Doc) error {
		e, err := envelopeKind.Decode(doc)
		if err == nil {
			s.spawn(func() { s.publish(e) })
		} else if !errors.Is(err, store.ErrUndecodable) {
			return fmt.Errorf("read unpublished events: %w", err)
		}
		return nil
	})
}

func (s *Simulator) publish(e envelope) {
	for _, event := range e.events(s.options.EventDelay) {
		if s.host.Sleep(s.lifetime, time.Until(event.due)) != nil {
			return
		}
		if err := s.callOnEvent(event.body); err != nil {
			if s.lifetime.Err() == nil {
				slog.Warn("a simulated SES event was not taken; it is published again at the next start", "message_id", e.ID, "error", err)
			}
			return
		}
	}
	_ = s.options.Store.Commit(context.Background(), store.Remove(unpublishedKey(e.ID))) // if this fails the events repeat, as SES's may
}

// callOnEvent repeats a failed call, with growing waits.
func (s *Simulator) callOnEvent(event []byte) error {
	for wait := 250 * time.Millisecond; ; wait *= 2 {
		err := s.options.OnEvent(s.lifetime, event)
		if err == nil || wait > 2*time.Minute || s.host.Sleep(s.lifetime, wait) != nil {
			return err
		}
	}
}
