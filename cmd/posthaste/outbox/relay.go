// Package outbox moves mail from a table in the application's database to the API.
//
// The failure model: a relay may die at any line, and several may run at once. A
// row stays locked while its mail is handed over and is marked in the same
// transaction, so a crash frees it for the next relay. That relay repeats the
// same event, and the API answers with the task that it already has.
package outbox

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/posthaste-mail/posthaste/shared/base/host"
	"github.com/posthaste-mail/posthaste/shared/client"
	"github.com/posthaste-mail/posthaste/shared/mail/policy"
)

const (
	// claimTimeout ends a claim before the database's idle timeout would.
	claimTimeout = time.Minute
	pruneEvery   = time.Hour
)

// Table is the outbox.
type Table interface {
	// Types lists the types that have rows in a status.
	Types(ctx context.Context, status Status) ([]string, error)
	// Claim locks the longest-waiting due rows of a type that nobody else holds. If there are
	// any it stores decide's updates, one for each row. After an error no row has changed.
	Claim(ctx context.Context, mailType string, decide func([]Row) ([]RowUpdate, error)) error
	// Prune deletes rows that were sent longer ago than age.
	Prune(ctx context.Context, age time.Duration) error
}

// Relay works each lane separately, so a code waits for no backlog and for no call that carries other mail.
type Relay struct {
	Table Table
	// Send returns an outcome for each mail, or an error if the call as a whole failed.
	Send func(ctx context.Context, emails []client.EncodedEmail) ([]client.Outcome, error)
	// Types gives the server's types, as far as they are known.
	Types func() policy.Types
	Host  host.Host
	Log   *slog.Logger
	Poll  time.Duration
	Keep  time.Duration // how long sent rows stay
}

// Run relays until ctx ends, and keeps retrying after any failure of the database or the API.
func (r Relay) Run(ctx context.Context) {
	lanes := policy.Lanes()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	r.Host.Each(len(lanes)+1, func(i int) {
		defer stop() // a lane that panics ends the relay, which must not run on without it
		if i < len(lanes) {
			r.pollLane(ctx, lanes[i])
			return
		}
		for wait := time.Duration(0); r.Host.Sleep(ctx, wait) == nil; wait = pruneEvery {
			if err := r.Table.Prune(ctx, r.Keep); err != nil && ctx.Err() == nil {
				r.Log.Warn("old rows were not deleted", "error", err)
			}
		}
	})
}

// Drain relays the rows that are due and returns. A lane stops at its first failure.
func (r Relay) Drain(ctx context.Context) error {
	lanes := policy.Lanes()
	err := host.ForEach(r.Host, len(lanes), func(i int) error {
		for {
			if claimed, err := r.claimEachType(ctx, lanes[i]); err != nil || claimed == 0 {
				return err
			}
		}
	})
	if err != nil {
		return err
	}
	return r.Table.Prune(ctx, r.Keep)
}

func (r Relay) pollLane(ctx context.Context, lane policy.Lane) {
	for failures := 0; ctx.Err() == nil; {
		claimed, err := r.claimEachType(ctx, lane)
		wait := r.Poll
		if err != nil && ctx.Err() == nil {
			failures++
			wait = min(policy.ThrottleWait(failures, r.Host.Jitter()), backoff(lane, 0))
			r.Log.Error("rows stay pending", "lane", lane, "retry_in", wait, "error", err)
		} else {
			failures = 0
		}
		if err != nil || claimed == 0 {
			_ = r.Host.Sleep(ctx, wait) // the loop's condition sees the cancellation
		}
	}
}

// backoff is a quarter of the time waited so far, within bounds that suit the lane's targets.
func backoff(lane policy.Lane, waited time.Duration) time.Duration {
	shortest, longest := 30*time.Second, 15*time.Minute
	switch lane {
	case policy.Urgent:
		shortest, longest = 2*time.Second, 10*time.Second
	case policy.Standard:
		shortest, longest = 5*time.Second, 5*time.Minute
	case policy.Bulk:
	}
	return min(max(waited/4, shortest), longest)
}

// claimEachType makes one claim for each of the lane's types, so that none starves another.
func (r Relay) claimEachType(ctx context.Context, lane policy.Lane) (claimed int, err error) {
	listing, cancel := context.WithTimeout(ctx, claimTimeout)
	defer cancel()
	types, err := r.Table.Types(listing, Pending)
	if err != nil {
		return 0, err
	}
	for _, mailType := range types {
		if r.laneOf(mailType) != lane {
			continue
		}
		n, failure := r.claim(ctx, mailType)
		claimed += n
		if failure != nil {
			err = failure
		}
	}
	return claimed, err
}

// laneOf takes a type that it does not know as standard; the API decides whether it exists.
func (r Relay) laneOf(mailType string) policy.Lane {
	if t, ok := r.Types()[mailType]; ok {
		return t.Lane
	}
	return policy.Standard
}

func (r Relay) claim(ctx context.Context, mailType string) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, claimTimeout)
	defer cancel()
	var rows []Row
	var updates []RowUpdate
	err := r.Table.Claim(ctx, mailType, func(claimed []Row) (_ []RowUpdate, err error) {
		rows = claimed
		updates, err = r.enqueue(ctx, rows)
		return updates, err
	})
	if err != nil || len(rows) == 0 {
		return 0, err
	}
	sent := 0
	for i, v := range updates {
		if v.Status == Sent {
			sent++
		} else { // the reason can quote an address, so it stays in the table
			r.Log.Warn("row not sent; see its reason column", "id", rows[i].ID, "status", v.Status)
		}
	}
	r.Log.Info("relayed", "type", mailType, "sent", sent)
	return len(rows), nil
}

func (r Relay) enqueue(ctx context.Context, rows []Row) ([]RowUpdate, error) {
	now, updates := r.Host.Now(), make([]RowUpdate, len(rows))
	var emails []client.EncodedEmail
	var positions []int
	for i, row := range rows {
		if email, err := row.request(now); err != nil {
			updates[i] = r.refuse(row, err.Error())
		} else {
			emails, positions = append(emails, email), append(positions, i)
		}
	}
	outcomes, err := r.Send(ctx, emails)
	if err != nil {
		return nil, err
	}
	for n, i := range positions {
		updates[i] = r.updateFor(rows[i], outcomes[n], now)
	}
	return updates, nil
}

// updateFor refuses a row only for what is wrong with the row. If the key may not use the row's
// sender, the key may be at fault: the row is retried later, so it neither blocks others nor is lost.
func (r Relay) updateFor(row Row, outcome client.Outcome, now time.Time) RowUpdate {
	failure := outcome.Err
	if failure == nil {
		if outcome.Warning != "" {
			r.Log.Warn("row repeats an earlier email", "id", row.ID, "warning", outcome.Warning)
		}
		return RowUpdate{Status: Sent, EmailID: outcome.ID}
	}
	if failure.Status == http.StatusForbidden {
		wait := backoff(r.laneOf(row.Type), now.Sub(row.OccurredAt))
		return RowUpdate{Status: Pending, Reason: failure.Message, Wait: wait + host.UpTo(r.Host, wait/5)}
	}
	return r.refuse(row, failure.Message)
}

// refuse keeps the content for the operator to fix, unless it may hold a code or a reset link.
func (r Relay) refuse(row Row, reason string) RowUpdate {
	return RowUpdate{Status: Refused, Reason: reason, Erase: r.Types()[row.Type].IsSecret()}
}
