// Package queue brings a task to a sender's attention at the right time. A
// wake-up carries only an id, and may be late, repeated or lost: the task item
// decides what happens, and the sweeper replaces what is lost.
package queue

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/posthaste-mail/posthaste/shared/base/host"
	"github.com/posthaste-mail/posthaste/shared/mail/policy"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/store"
)

// WakeUp is the body of a wake-up and of a dead-letter notice. It is a stored format.
type WakeUp struct {
	ID string `json:"id"`
	// Express marks a message on the express queue.
	Express bool `json:"express,omitempty"`
}

var wakeUpKind = store.Kind[WakeUp]{Name: "wake-up", Format: 1}

// reviewID stands in place of a task's id. A release that does not know it finds no such task, and does nothing.
const reviewID = "review-held"

// ReviewsHeld reports that the wake-up is about all held mail, and not about one task.
func (w WakeUp) ReviewsHeld() bool { return w.ID == reviewID }

// Body is the message that names a task.
func Body(id string) string { return WakeUp{ID: id}.body() }

func (w WakeUp) body() string { return wakeUpKind.EncodeMessage(w) }

// Read decodes a message's body.
func Read(body string) (WakeUp, error) {
	w, err := wakeUpKind.DecodeMessage(body)
	if err == nil && (w.ID == "" || len(w.ID) > 64) {
		err = fmt.Errorf("%w: the message names no task", store.ErrUndecodable)
	}
	return w, err
}

// Waker chooses between a queue delay and a Scheduler one-shot.
type Waker struct {
	Lanes map[policy.Lane]Queue
	// Express is for mail that goes ahead of a lane's backlog, but must not be in the way of codes:
	// a flood of urgent mail, and mail of a lower lane that is unlike that lane's backlog.
	Express   Queue
	Scheduler Scheduler
	Host      host.Host
}

// Arm wakes an open task at its NextWake.
func (w Waker) Arm(ctx context.Context, t *task.Task) error {
	at, now := t.NextWake(), w.Host.Now()
	wait := at.Sub(now)
	tight := !at.Add(SchedulerPrecision).Before(t.ExpiresAt)
	if wait < SchedulerPrecision || tight && wait <= MaxDelay {
		if t.Express {
			return w.sendExpress(ctx, max(wait, 0), t.ID)
		}
		return w.After(ctx, t.Lane, max(wait, 0), t.ID)
	}
	if tight {
		// Too long for a queue and too tight for Scheduler: wake early, and that wake-up re-arms on the queue.
		at = at.Add(-2 * SchedulerPrecision)
	}
	// One attempt can be followed by several waits, so the time is part of the name.
	name := fmt.Sprintf("%s-%s-%d-%s", t.ID, t.Nonce, t.Latest().Number, strconv.FormatInt(at.Unix(), 36))
	return w.Scheduler.Once(ctx, name, at, t.Lane, Body(t.ID))
}

// After queues a wake-up for each task.
func (w Waker) After(ctx context.Context, lane policy.Lane, delay time.Duration, ids ...string) error {
	if len(ids) == 0 {
		return nil
	}
	messages := make([]Message, len(ids))
	for i, id := range ids {
		messages[i] = Message{Body: Body(id), Delay: delay}
	}
	return w.Lanes[lane].Send(ctx, messages...)
}

// Requeue puts tasks that are waiting for budget at the back of their lane's line.
func (w Waker) Requeue(ctx context.Context, lane policy.Lane, ids ...string) error {
	if lane == policy.Urgent && len(ids) > 0 {
		return w.sendExpress(ctx, 0, ids...)
	}
	return w.After(ctx, lane, 0, ids...)
}

func (w Waker) sendExpress(ctx context.Context, delay time.Duration, ids ...string) error {
	messages := make([]Message, len(ids))
	for i, id := range ids {
		messages[i] = Message{Body: WakeUp{ID: id, Express: true}.body(), Delay: delay}
	}
	return w.Express.Send(ctx, messages...)
}

// Depth estimates how many wake-ups are waiting or being handled in a lane.
func (w Waker) Depth(ctx context.Context, lane policy.Lane) (int, error) {
	depth, err := w.Lanes[lane].Depth(ctx)
	if lane != policy.Urgent || err != nil {
		return depth, err
	}
	express, err := w.Express.Depth(ctx)
	return depth + express, err
}

// ReviewHeld asks for a look at all held mail. It uses the urgent queue, which never has a backlog.
func (w Waker) ReviewHeld(ctx context.Context, delay time.Duration) error {
	return w.After(ctx, policy.Urgent, min(delay, MaxDelay), reviewID)
}

// QueueBackupWake gives a new urgent task a second wake-up, because a deploy can pause
// the stream for minutes. The claim makes the double harmless.
func (w Waker) QueueBackupWake(ctx context.Context, t *task.Task) error {
	if t.Lane != policy.Urgent {
		return nil
	}
	return w.After(ctx, t.Lane, 2*time.Second, t.ID)
}
