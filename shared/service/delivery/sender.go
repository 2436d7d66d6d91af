// Package delivery takes a woken task to its provider and records what came of it.
//
// It may be interrupted between any two steps. The attempt is written down
// before the provider is called, and every open task has a due time, so the
// next wake-up or the sweeper can always continue from the stored task.
package delivery

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/posthaste-mail/posthaste/shared/base/host"
	"github.com/posthaste-mail/posthaste/shared/base/telemetry"
	"github.com/posthaste-mail/posthaste/shared/mail/message"
	"github.com/posthaste-mail/posthaste/shared/mail/policy"
	"github.com/posthaste-mail/posthaste/shared/mail/settings"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/queue"
	"github.com/posthaste-mail/posthaste/shared/service/routing"
	"github.com/posthaste-mail/posthaste/shared/store/bodies"
	"github.com/posthaste-mail/posthaste/shared/store/tasks"
)

// Suppressions is the list of addresses that mail must not go to.
type Suppressions interface {
	BlockedFor(ctx context.Context, t *task.Task) (map[string]string, error)
	LearnAnswer(ctx context.Context, t *task.Task, answer task.Answer) error
}

// Finisher adds what is never stored, such as a one-time code, just before rendering. An error ends the mail.
type Finisher func(*task.Task, message.Message) (message.Message, error)

// ChangeHandler is called at least once for each change that the stream carries.
type ChangeHandler func(context.Context, tasks.Change) error

// Sender handles wake-ups from the stream and from the lanes' queues.
type Sender struct {
	Tasks        tasks.Repo
	Bodies       bodies.Repo
	Settings     settings.Source
	Router       *routing.Router
	Waker        queue.Waker
	Suppressions Suppressions
	DeadLetters  queue.Queue
	Finishers    []Finisher
	OnChange     []ChangeHandler
	Host         host.Host
	Metrics      telemetry.Recorder
	Log          *slog.Logger

	room room
}

// maxBudgetWait is how long a queue handler keeps its batch while it waits for budget.
// Sleeping holds the batch's place, whereas queueing it again sends it to the back.
const maxBudgetWait = 20 * time.Second

// HandleWakes handles one batch from a lane's queue, or from the express queue. A non-nil error asks for that wake-up again.
func (s *Sender) HandleWakes(ctx context.Context, lane policy.Lane, calls []queue.WakeUp) []error {
	errs := make([]error, len(calls))
	var queued []*job
	var steps []func()
	for i, call := range calls {
		j := &job{id: call.ID, express: call.Express, err: &errs[i]}
		switch {
		case slices.Contains(calls[:i], call):
		case call.ReviewsHeld():
			steps = append(steps, func() { j.fail(s.reviewHeld(ctx)) })
		case lane == policy.Urgent && !j.express:
			steps = append(steps, func() { s.runUrgent(ctx, j) })
		default:
			queued = append(queued, j)
		}
	}
	steps = append(steps, func() { s.runQueued(ctx, queued, maxBudgetWait) })
	s.Host.Each(len(steps), func(i int) { steps[i]() })

	for i, err := range errs {
		if errors.Is(err, tasks.ErrNotFound) {
			errs[i] = nil // a wake-up can outlive its task
		}
	}
	return errs
}

// imageTTL is how long the copy of a task in a stream record is used in place of a read. An older copy may be of
// mail that has already gone. Its claim would fail, but only after taking budget, and a paused stream leaves hundreds.
const imageTTL = time.Second

// expressBackupDelay holds back the stream's wake-up for mail that ingest has put on the express queue.
// Two wake-ups at once would both take budget, though only one could claim the task.
const expressBackupDelay = 15 * time.Second

// HandleChanges handles one batch from the stream. It never waits for budget,
// which would hold up the shard: what cannot go now moves to its lane's queue.
func (s *Sender) HandleChanges(ctx context.Context, changes []tasks.Change) []error {
	errs := make([]error, len(changes))
	s.Host.Each(len(changes), func(i int) { errs[i] = s.publish(ctx, changes[i]) })

	now, fresh := s.Host.Now(), map[policy.Lane][]*job{}
	for i, change := range changes {
		if !change.Created {
			continue
		}
		t := change.Task
		j := &job{id: t.ID, err: &errs[i]}
		if now.Sub(t.CreatedAt) < imageTTL {
			j.task = t
		}
		switch {
		case t.Due.After(now):
			j.fail(s.Waker.Arm(ctx, t))
		case t.Express:
			j.fail(s.Waker.After(ctx, t.Lane, expressBackupDelay, t.ID))
		default:
			fresh[t.Lane] = append(fresh[t.Lane], j)
		}
	}
	s.requeue(ctx, policy.Bulk, fresh[policy.Bulk])
	s.Host.Each(len(fresh[policy.Urgent]), func(i int) { s.runUrgent(ctx, fresh[policy.Urgent][i]) })
	s.runQueued(ctx, fresh[policy.Standard], 0)
	return errs
}

// runUrgent handles one job apart from its batch, so that no code waits for another.
func (s *Sender) runUrgent(ctx context.Context, j *job) {
	if s.prepare(ctx, j, func() { s.reserveAhead(ctx, j) }) {
		s.sendUrgent(ctx, j)
	}
}

// runQueued sends jobs as the budget allows, higher lanes first. What is left after maxWait is queued again.
func (s *Sender) runQueued(ctx context.Context, jobs []*job, maxWait time.Duration) {
	ready := make([]*job, len(jobs))
	s.Host.Each(len(jobs), func(i int) {
		if s.prepare(ctx, jobs[i], func() {}) {
			ready[i] = jobs[i]
		}
	})
	giveUp := s.Host.Now().Add(maxWait)
	for _, lane := range policy.Lanes() {
		s.pace(ctx, lane, slices.DeleteFunc(slices.Clone(ready), func(j *job) bool { return j == nil || j.task.Lane != lane }), giveUp)
	}
}

func (s *Sender) requeue(ctx context.Context, lane policy.Lane, jobs []*job) {
	ids := make([]string, len(jobs))
	for i, j := range jobs {
		ids[i] = j.id
	}
	err := s.Waker.Requeue(ctx, lane, ids...)
	for _, j := range jobs {
		j.fail(err)
	}
}
