package routing

import (
	"slices"
	"time"

	"github.com/posthaste-mail/posthaste/shared/mail/policy"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/provider"
)

const (
	// A provider is paused once this many different recipients have failed over at least this long, with no other
	// answer between. So neither one bad recipient nor one bad moment can pause it.
	failingRecipients = 5
	failingSpan       = 10 * time.Second
	// A lane is paused sooner when the provider hangs, because each mail that gets no answer may or may not have been sent.
	timedOutRecipients = 2
)

// breaker watches one provider's answers. Each process keeps its own, so that counting costs no writes.
type breaker struct {
	answeredAt time.Time
	failures   streak
	timeouts   map[policy.Lane]*streak
	rejections rejections
}

// streak collects the recipients of attempts that went wrong in a row.
type streak struct {
	since      time.Time
	recipients []string
}

// add notes the task's attempt, and reports whether the streak has reached the given number of recipients.
func (s *streak) add(t *task.Task, enough int) (reached bool) {
	if s.recipients == nil {
		s.since = t.Latest().At
	}
	if address := t.Recipients[0].Address; len(s.recipients) < enough && !slices.Contains(s.recipients, address) {
		s.recipients = append(s.recipients, address)
	}
	return len(s.recipients) == enough
}

// trip counts the result of the task's attempt, and returns the pauses that it calls for.
func (b *breaker) trip(t *task.Task, result provider.Result, now time.Time) (pauses []Pause) {
	if result.Outcome != task.OutcomeRefused && result.Outcome != task.OutcomeUnknown {
		b.answeredAt, b.failures, b.timeouts = now, streak{}, nil
		return nil
	}
	// An answer to other mail during the wait shows that only this mail hung.
	if result.TimedOut && !b.answeredAt.After(t.Latest().At) && b.countTimeout(t, result) {
		pauses = append(pauses, Pause{Cause: CauseTimeouts, Lane: t.Lane, Detail: result.Detail})
	}
	if result.TimedOut && t.Lane == policy.Urgent {
		return pauses // other lanes wait longer for a reply, so this says nothing about them
	}
	if b.failures.add(t, failingRecipients) && now.Sub(b.failures.since) >= failingSpan {
		b.failures = streak{}
		pauses = append(pauses, Pause{Cause: CauseFailing, Detail: result.Detail})
	}
	return pauses
}

func (b *breaker) countTimeout(t *task.Task, result provider.Result) (tripped bool) {
	if b.timeouts == nil {
		b.timeouts = map[policy.Lane]*streak{}
	}
	if b.timeouts[t.Lane] == nil {
		b.timeouts[t.Lane] = &streak{}
	}
	if t.Lane == policy.Urgent { // holding a code does more harm than risking a second copy of it
		return b.timeouts[t.Lane].add(t, failingRecipients)
	}
	return result.Outcome == task.OutcomeUnknown && b.timeouts[t.Lane].add(t, timedOutRecipients)
}

// withBreaker runs use on the provider's breaker, under the router's lock.
func (r *Router) withBreaker(name string, use func(*breaker)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.breakers == nil {
		r.breakers = map[string]*breaker{}
	}
	if r.breakers[name] == nil {
		r.breakers[name] = &breaker{}
	}
	use(r.breakers[name])
}
