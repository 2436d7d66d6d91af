package report

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/store"
	"github.com/posthaste-mail/posthaste/shared/store/tasks"
)

const (
	// quietFor is how long after its window has ended a task can change without a mark: the first count is still to come.
	quietFor = time.Minute

	markPartition = "rollup-marks"
	markFormat    = "%013d#%013d" // when the recount is due, and the start of the span to recount
	// clockError is how far the sweeper's clock may lead ours. Without it, a mark could ask for a recount that is already made.
	clockError = 5 * time.Second
	// frozenAfter is the age at which recounts stop, because some of a span's tasks will soon have expired.
	frozenAfter = tasks.Retention - 5*day
)

// NeedsRecount reports whether a write to a task must go through the stream so that its rollup is counted again.
// Starting an attempt, holding mail and releasing it change no count.
func NeedsRecount(before, after *task.Task, now time.Time) bool {
	onlyHolding := before.Held() != after.Held() && !after.Closed() && before.Start().Equal(after.Start())
	return after.State != task.Sending && !onlyHolding && mayBeCounted(after, now)
}

func mayBeCounted(t *task.Task, now time.Time) bool {
	return now.Sub(windowOf(t.CreatedAt).until) > quietFor
}

// HandleChange takes a change from the stream. Repeating it is harmless, except that a dead letter is counted again.
func (s Service) HandleChange(ctx context.Context, change tasks.Change) error {
	t, now := change.Task, s.Host.Now()
	if mayBeCounted(t, now) {
		if err := s.in(t.Project).markStale(ctx, t.CreatedAt, now.Add(clockError)); err != nil {
			return err
		}
	}
	if !t.DeadLetter(t.ClosedAt) || !change.Ended() {
		return nil
	}
	return s.in(t.Project).countDeadLetter(ctx)
}

// markStale stores a mark, which asks a sweep after the time changed to recount the mail enqueued around created.
func (s inProject) markStale(ctx context.Context, created, changed time.Time) error {
	due := spanOf(changed, recountDelay(changed.Sub(created))).until
	if due.Sub(created) > frozenAfter {
		return nil
	}
	sort := fmt.Sprintf(markFormat, due.UnixMilli(), created.Truncate(shortest).UnixMilli())
	key := store.Key{Table: store.Data, ID: "rollup-mark#" + sort}
	if _, err := s.Store.Get(ctx, key); !errors.Is(err, store.ErrNotFound) { // a read costs a tenth of the write
		return err
	}
	doc := markKind.Encode(key, store.AnyVersion, struct{}{})
	doc.Expires = created.Add(frozenAfter)
	doc.IndexKeys = map[store.Index]store.IndexKey{store.ByGroup: {Partition: markPartition, Sort: sort}}
	return s.Store.Commit(ctx, store.Write{Doc: doc})
}

// recountDelay is how long changes to mail of this age are collected, so that one recount serves them all.
func recountDelay(age time.Duration) time.Duration {
	switch {
	case age < time.Hour:
		return time.Minute
	case age < day:
		return 10 * time.Minute
	}
	return time.Hour
}

// recountMarked deletes a mark only after its recount, so a crash repeats work and loses none.
func (j rollupJob) recountMarked(ctx context.Context) error {
	now := j.Host.Now()
	due := store.Query{Index: store.ByGroup, Partition: markPartition, Before: fmt.Sprintf(markFormat, now.UnixMilli()+1, 0), Limit: store.MaxWrites}
	return store.EachPage(ctx, j.Store, due, func(marks []store.Entry) error {
		var requests []request
		var removals []store.Write
		for _, mark := range marks {
			var asOf, since int64
			if _, err := fmt.Sscanf(mark.Sort, markFormat, &asOf, &since); err != nil {
				return fmt.Errorf("%s: %w", mark.ID, err)
			}
			if p := spanOf(time.UnixMilli(since).UTC(), shortest); now.Sub(p.since) < frozenAfter {
				requests = append(requests, request{p, time.UnixMilli(asOf).UTC()})
			}
			removals = append(removals, store.Remove(store.Key{Table: store.Data, ID: mark.ID}))
		}
		if err := j.refreshDays(ctx, requests...); err != nil {
			return err
		}
		return j.Store.Commit(ctx, removals...)
	})
}
