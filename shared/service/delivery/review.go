package delivery

import (
	"context"
	"errors"
	"time"

	"github.com/posthaste-mail/posthaste/shared/base/host"
	"github.com/posthaste-mail/posthaste/shared/base/telemetry"
	"github.com/posthaste-mail/posthaste/shared/mail/policy"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/store/tasks"
)

// Held mail has no wake-up of its own, so a pause costs one write to hold each mail and one to release it, however
// long it lasts. Instead, one review looks after all held mail. The router asks for it when a pause is lifted or its
// next probe is due, and the sweeper asks every minute in case a request was lost.

const (
	reviewPage = 200
	// reviewTime fits within the urgent function's timeout. A longer job continues in a new review.
	reviewTime = 10 * time.Second
)

// review is one pass over the index of held mail.
type review struct {
	released map[policy.Lane]int64
	probed   map[string]bool
	// quotaSpent says that some mail still waits for its lane's share of the day.
	quotaSpent bool
}

// reviewHeld releases the held mail that can go, ends what is past its deadline, and wakes one mail for each probe that is due.
func (s *Sender) reviewHeld(ctx context.Context) error {
	r := review{released: map[policy.Lane]int64{}, probed: map[string]bool{}}
	stop, moved := s.Host.Now().Add(reviewTime), 0
	for cursor, more := "", true; more; {
		if s.Host.Now().After(stop) {
			if moved == 0 { // starting again would get no further
				break
			}
			return s.Waker.ReviewHeld(ctx, 0)
		}
		held, err := s.Tasks.Held(ctx, cursor, reviewPage)
		if err == nil && len(held) > 0 {
			err = s.Router.Load(ctx)
		}
		if err != nil {
			return err
		}
		var release []string
		if release, cursor, err = s.sortHeld(ctx, &r, held); err == nil {
			err = s.release(ctx, release)
		}
		if err != nil {
			return err
		}
		moved, more = moved+len(release), len(held) == reviewPage
	}
	if r.quotaSpent {
		s.Metrics.Record(telemetry.QuotaSpent, 1) // keeps the alarm raised for as long as mail waits
	}
	return nil
}

// sortHeld wakes the probes in a page of held mail, and returns the mail to release and where the next page starts.
func (s *Sender) sortHeld(ctx context.Context, r *review, held []tasks.Held) (release []string, next string, err error) {
	now := s.Host.Now()
	for _, h := range held {
		available := s.Router.Availability(h.Lane, h.Sender)
		switch next = h.Cursor; {
		case !now.Before(h.Deadline):
			release = append(release, h.ID)
		case r.released[h.Lane] < available.Room:
			r.released[h.Lane]++
			release = append(release, h.ID)
		default:
			next, r.quotaSpent = h.AfterSender, r.quotaSpent || available.QuotaSpent
			if available.Probe != "" && !r.probed[available.Probe] {
				r.probed[available.Probe] = true
				err = errors.Join(err, s.Waker.After(ctx, h.Lane, 0, h.ID))
			}
		}
	}
	return release, next, err
}

// release puts held tasks back on their lanes' queues, or ends them if they are past their deadline.
func (s *Sender) release(ctx context.Context, ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	found, err := s.Tasks.GetMany(ctx, ids)
	if err != nil {
		return err
	}
	woken := make([]bool, len(found))
	err = host.ForEach(s.Host, len(found), func(i int) error {
		if !found[i].Held() { // the index lags
			return nil
		}
		t, err := s.Tasks.UpdateFrom(ctx, found[i], func(t *task.Task) error {
			t.Release(s.Settings().Types.For(t.Type), s.Host.Now())
			return nil
		})
		woken[i] = err == nil && !t.Closed()
		return err
	})
	for _, lane := range policy.Lanes() {
		var ready []string
		for i, t := range found {
			if woken[i] && t.Lane == lane {
				ready = append(ready, t.ID)
			}
		}
		err = errors.Join(err, s.Waker.After(ctx, lane, 0, ready...))
	}
	return err
}
