package delivery

import (
	"context"
	"errors"
	"time"

	"github.com/posthaste-mail/posthaste/shared/base/host"
	"github.com/posthaste-mail/posthaste/shared/mail/message"
	"github.com/posthaste-mail/posthaste/shared/mail/policy"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/queue"
	"github.com/posthaste-mail/posthaste/shared/service/routing"
	"github.com/posthaste-mail/posthaste/shared/store"
)

// job is one wake-up on its way through a batch.
type job struct {
	id string
	// express says that the wake-up came from the express queue.
	express bool
	err     *error // its place in the batch's results

	task      *task.Task
	rules     policy.Type // its type, as the settings had it when the job began
	content   message.Message
	blocked   map[string]string // suppressed recipients, with the cause
	checkedAt time.Time
	route     routing.Route
	// grant is the answer of the budget of the provider named in askedOf, if that has been asked.
	grant   routing.Grant
	askedOf string
}

func (j *job) fail(err error) (failed bool) {
	if err != nil {
		*j.err = err
	}
	return err != nil
}

// recipients counts those that are not suppressed, and so need budget.
func (j *job) recipients() int { return len(j.task.Recipients) - len(j.blocked) }

// prepare gathers what an attempt needs, and reports whether there should be one.
// If not, it has already parked or ended the task. It runs besideReads while it reads for a task that is ready.
func (s *Sender) prepare(ctx context.Context, j *job, besideReads func()) (ready bool) {
	if j.task == nil {
		var err error
		if j.task, err = s.Tasks.Get(ctx, j.id); j.fail(err) {
			return false
		}
	}
	// The settings may still be loading. Its type cannot hold back a first attempt, so that one starts its reads first.
	firstAttempt := len(j.task.Attempts) == 0 && j.task.Clone().Wake(policy.Type{}, s.Host.Now())
	if !firstAttempt {
		if j.rules = s.Settings().Types.For(j.task.Type); !j.task.Clone().Wake(j.rules, s.Host.Now()) {
			s.park(ctx, j, func(*task.Task, time.Time) {})
			return false
		}
	}

	var bodyErr error
	err := host.All(s.Host,
		func() error { return s.checkSuppressions(ctx, j) },
		func() error { j.content, bodyErr = s.Bodies.Get(ctx, j.task); return nil },
		func() error {
			if j.task.Lane == policy.Urgent { // a full batch of other mail would read one item ten times at once
				_ = s.Router.Load(ctx) // choosing a provider reads again if this fails
			}
			return nil
		},
		func() error { besideReads(); return nil },
	)
	if firstAttempt {
		j.rules = s.Settings().Types.For(j.task.Type)
	}
	switch {
	case store.Lost(bodyErr):
		s.park(ctx, j, func(t *task.Task, now time.Time) { t.Abandon("its content is missing or unreadable", now) })
	case j.fail(errors.Join(err, bodyErr)):
	case j.recipients() == 0:
		s.park(ctx, j, func(t *task.Task, now time.Time) { t.Suppress(j.blocked, now) })
	default:
		return true
	}
	return false
}

// suppressionTTL is how long a job may wait for budget before its recipients are checked again.
const suppressionTTL = time.Second

func (s *Sender) checkSuppressions(ctx context.Context, j *job) (err error) {
	if now := s.Host.Now(); now.Sub(j.checkedAt) >= suppressionTTL {
		j.checkedAt = now
		if j.blocked, err = s.Suppressions.BlockedFor(ctx, j.task); err != nil {
			return err
		}
		// A list of allowed recipients also stops the mail that was waiting when it was pushed.
		allowed := s.Settings().In(j.task.Project).Recipients
		for _, r := range j.task.Recipients {
			if r.Withheld || r.Field != task.RedirectField && !allowed.Allows(r.Address) {
				j.blocked[r.Address] = task.NotAllowed
			}
		}
	}
	return nil
}

// park stores the task without submitting it, and arms its next wake-up. It applies change only if the task is still ready.
func (s *Sender) park(ctx context.Context, j *job, change func(t *task.Task, now time.Time)) {
	t, err := s.Tasks.UpdateFrom(ctx, j.task, func(t *task.Task) error {
		if now := s.Host.Now(); t.Wake(j.rules, now) {
			change(t, now)
		}
		return nil
	})
	if !j.fail(err) {
		j.fail(s.arm(ctx, t))
	}
}

// hold sets a task aside until a review of held mail releases it. Holding it again for the same reason writes nothing.
func (s *Sender) hold(ctx context.Context, j *job, reason string) {
	s.park(ctx, j, func(t *task.Task, now time.Time) { t.Hold(reason, now) })
	// The review also ends mail that is past its deadline, but up to a minute late, which matters for a short one.
	if left := j.task.ExpiresAt.Sub(s.Host.Now()); !j.task.Held() && left <= queue.MaxDelay {
		j.fail(s.Waker.After(ctx, j.task.Lane, max(left, 0), j.id))
	}
}

// choose picks the job's provider, and reports whether that could be done.
func (s *Sender) choose(ctx context.Context, j *job) (ok bool) {
	var err error
	j.route, err = s.Router.Choose(ctx, j.task)
	return !j.fail(err)
}

func (s *Sender) arm(ctx context.Context, t *task.Task) error {
	if t.Closed() || t.Held() {
		return nil
	}
	return s.Waker.Arm(ctx, t)
}
