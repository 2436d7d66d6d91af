package delivery

import (
	"context"
	"slices"
	"time"

	"github.com/posthaste-mail/posthaste/shared/base/host"
	"github.com/posthaste-mail/posthaste/shared/base/telemetry"
	"github.com/posthaste-mail/posthaste/shared/mail/policy"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/service/routing"
)

// reserveAhead asks for a code's slot before its recipients and the pauses are checked, which saves the code a round trip.
// The slot is wasted if the code is then suppressed or held. Other urgent mail can come in floods, so it asks afterwards.
func (s *Sender) reserveAhead(ctx context.Context, j *job) {
	name, ok := s.Router.Expect(j.task)
	if !ok || j.task.Slot != "" || slices.ContainsFunc(j.task.Recipients, func(r task.Recipient) bool { return r.Withheld }) {
		return
	}
	if rules := s.Settings().Types.For(j.task.Type); rules.Interactive() {
		j.grant, j.askedOf = s.Router.Reserve(ctx, name, rules, len(j.task.Recipients)), name
	}
}

// sendUrgent sends an urgent task at the next slot in the budget. If there is none soon, because of a flood of
// urgent mail, the task moves to the express queue, where it holds no budget and delays no code.
func (s *Sender) sendUrgent(ctx context.Context, j *job) {
	if !s.choose(ctx, j) {
		return
	}
	if j.route.Provider == "" {
		s.hold(ctx, j, j.route.Blocked)
		return
	}
	// A queue's delay is rounded up to whole seconds. Where that is too coarse, wake early and sleep the rest.
	var early time.Duration
	if s.Router.LowRate(j.route.Provider) {
		early = time.Second
	}
	slot := j.task.Due.Add(early)
	if j.task.Slot != j.route.Provider {
		if j.askedOf != j.route.Provider {
			j.grant = s.Router.Reserve(ctx, j.route.Provider, j.rules, j.recipients())
		}
		switch slot = j.grant.At; {
		case j.route.Probe:
		case !j.grant.Granted:
			j.fail(s.Waker.Requeue(ctx, policy.Urgent, j.id))
			return
		case slot.Sub(s.Host.Now()) >= time.Second:
			// The slot goes on the task, so that a second wake-up does not take another.
			s.park(ctx, j, func(t *task.Task, now time.Time) { t.Reserve(j.route.Provider, slot.Add(-early), now) })
			return
		}
	}
	s.attemptAt(ctx, j, slot)
}

func (s *Sender) attemptAt(ctx context.Context, j *job, slot time.Time) {
	if wait := slot.Sub(s.Host.Now()); wait > 0 && !j.route.Probe && j.fail(s.Host.Sleep(ctx, wait)) {
		return
	}
	s.attempt(ctx, j)
}

// contentionJitter keeps one handler from winning every race for the meter.
const contentionJitter = 20 * time.Millisecond

// pace sends one lane's queued tasks, oldest first, as the budget allows. What is left at giveUp is queued again.
func (s *Sender) pace(ctx context.Context, lane policy.Lane, jobs []*job, giveUp time.Time) {
	slices.SortStableFunc(jobs, func(a, b *job) int { return a.task.Start().Compare(b.task.Start()) })
	for len(jobs) > 0 {
		waited, round := s.Host.Now().Sub(jobs[0].task.Due), s.plan(ctx, lane, jobs)
		s.Host.Each(len(round.steps), func(i int) { round.steps[i]() })
		s.Router.NoteWait(ctx, lane, waited)
		if jobs = round.waiting; len(jobs) == 0 {
			return
		}
		now := s.Host.Now()
		wait := max(round.again.Sub(now), 0) + host.UpTo(s.Host, contentionJitter)
		// It sleeps even when the budget will come too late, or the batch would go round the queue without a pause.
		if left := giveUp.Sub(now); left <= 0 || s.Host.Sleep(ctx, min(wait, left)) != nil || wait >= left {
			s.requeue(context.WithoutCancel(ctx), lane, jobs)
			return
		}
	}
}

// round is what a batch can do now, and what must wait for budget.
type round struct {
	steps   []func()
	waiting []*job
	again   time.Time
}

func (s *Sender) plan(ctx context.Context, lane policy.Lane, jobs []*job) (r round) {
	var routed []*job
	for _, j := range jobs {
		switch {
		case !s.choose(ctx, j):
		case j.route.Provider == "":
			r.steps = append(r.steps, func() { s.hold(ctx, j, j.route.Blocked) })
		case j.route.Probe:
			r.steps = append(r.steps, func() { s.attempt(ctx, j) })
		default:
			routed = append(routed, j)
		}
	}
	for len(routed) > 0 && !r.again.After(s.Host.Now()) {
		name := routed[0].route.Provider
		size, recipients := chunk(routed, s.Router.BatchLimit(name))
		grant, err := s.Router.Take(ctx, name, lane, routed[0].express, recipients)
		if !grant.QuotaSpent {
			r.again = grant.Again
		}
		if err == nil && !grant.Granted && !grant.QuotaSpent {
			break
		}
		for _, j := range routed[:size] {
			if !j.fail(err) {
				r.steps = append(r.steps, func() { s.useGrant(ctx, j, grant) })
			}
		}
		routed = routed[size:]
	}
	r.waiting = routed
	return r
}

// chunk counts the leading jobs that share a provider and fit the limit; always at least one.
func chunk(jobs []*job, limit int) (size, recipients int) {
	for _, j := range jobs {
		if size > 0 && (j.route.Provider != jobs[0].route.Provider || recipients+j.recipients() > limit) {
			break
		}
		size, recipients = size+1, recipients+j.recipients()
	}
	return size, recipients
}

func (s *Sender) useGrant(ctx context.Context, j *job, grant routing.Grant) {
	if grant.Granted {
		s.attemptAt(ctx, j, grant.At)
		return
	}
	s.Metrics.Record(telemetry.QuotaSpent, 1)
	s.hold(ctx, j, "this lane's share of the 24-hour quota is spent")
}
