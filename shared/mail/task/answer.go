package task

import (
	"cmp"
	"time"

	"github.com/posthaste-mail/posthaste/shared/mail/message"
	"github.com/posthaste-mail/posthaste/shared/mail/policy"
)

// Answer is what the owner of a claim learned from its submission.
type Answer struct {
	Outcome    Outcome
	Detail     string // short, with addresses masked and no content
	MessageID  string
	RetryAfter time.Duration
	// Refusals are recipients that the provider turned away one by one.
	Refusals []RecipientEvent
	// Unobserved says that no events will follow an acceptance.
	Unobserved bool
	// BackupReady says that another provider could take the task at once.
	BackupReady bool
}

// Record applies the answer to the numbered attempt. Repeating it changes nothing.
func (t *Task) Record(p policy.Type, number int, answer Answer, now time.Time, jitter float64) {
	if answer.Outcome == OutcomeAccepted {
		t.Observe(Evidence{Attempt: number, MessageID: answer.MessageID, AcceptedAt: now, Recipients: answer.Refusals}, now)
		if accepted := t.attempt(number); accepted != nil {
			accepted.Unobserved, accepted.ConfirmedAt = answer.Unobserved, time.Time{}
		}
		return
	}
	attempt := t.attempt(number)
	answer.Detail = t.Redact(answer.Outcome, answer.Detail)
	if attempt != nil && !attempt.ConfirmedAt.IsZero() && attempt.Overruled == InFlight { // an event came before this answer
		attempt.Overruled, attempt.OverruledAt, attempt.Detail = answer.Outcome, now, answer.Detail
	}
	if attempt == nil || !attempt.unresolved() || attempt.Outcome == answer.Outcome {
		return
	}
	attempt.Outcome, attempt.EndedAt, attempt.Detail = answer.Outcome, now, answer.Detail
	// A closed task never reopens, and a late answer about an earlier attempt must not disturb the current one.
	if t.Closed() || number != t.Latest().Number {
		return
	}
	switch {
	case answer.Outcome == OutcomeUnknown:
		t.awaitEvidence(p, now)
	case !t.CancelRequestedAt.IsZero():
		t.end(Canceled, canceledReason, now)
	case answer.Outcome == OutcomeRejected:
		t.end(Dead, withCause("rejected by the provider", answer.Detail), now)
	default:
		t.retry(p, attempt, answer, now, jitter)
	}
}

// retry follows an attempt that certainly sent nothing but may succeed later.
func (t *Task) retry(p policy.Type, attempt *Attempt, answer Answer, now time.Time, jitter float64) {
	reason := withCause(string(answer.Outcome), answer.Detail)
	if answer.Outcome == OutcomeNotSubmitted { // the provider was never called, so there is no reason to wait
		t.waitUntil(now, Retrying, reason, now)
		return
	}
	throttled := answer.Outcome == OutcomeThrottled
	spends := answer.Outcome == OutcomeRefused || throttled && p.Strict
	wait, allowed := policy.ThrottleWait(cmp.Or(t.count(Attempt.free), 1), jitter), true
	switch {
	case spends:
		wait, allowed = p.RetryWait(t.spent()+1, jitter)
	case answer.Outcome == OutcomeMisconfigured: // it pauses the provider, so the task need only wake once more to be held
		wait = policy.ThrottleWait(1, jitter)
	}
	due := now.Add(max(wait, answer.RetryAfter))
	lastTry := !allowed || !due.Before(t.ExpiresAt)

	// Throttling is routine and the backup raises an alert, so throttled mail goes to the backup only on its last try.
	if answer.BackupReady && (!throttled || lastTry) {
		attempt.HandedOver = true
		t.waitUntil(now, Retrying, reason, now)
		return
	}
	attempt.Spent = spends
	if !allowed {
		t.end(Dead, "no retry is left: "+reason, now)
		return
	}
	t.waitUntil(due, Retrying, reason, now)
}

func (t *Task) awaitEvidence(p policy.Type, now time.Time) {
	t.waitUntil(now.Add(p.AfterUnknown.Wait), Unknown, withCause("no clear answer", t.Latest().Detail), now)
}

// Redact returns the part of a provider's reply that may be stored or logged. A reply can arrive
// after an erasure, and a server that has read a secret mail can repeat its code or link.
func (t *Task) Redact(outcome Outcome, detail string) string {
	switch {
	case !t.ErasedAt.IsZero():
		return ""
	case t.IsSecret() && outcome != OutcomeMisconfigured: // a fault of the account quotes no mail, and names what to fix
		return message.MaskEchoes(detail)
	}
	return detail
}
