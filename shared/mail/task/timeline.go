package task

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"
)

// Moment is one line of a task's history.
type Moment struct {
	At         time.Time `json:"at"`
	HappenedAt time.Time `json:"happened_at,omitzero" doc:"The provider's own time for it, if Posthaste learned of it a second or more later."`
	Event      string    `json:"event"`
	Attempt    int       `json:"attempt,omitempty"`
	Provider   string    `json:"provider,omitempty"`
	Recipient  string    `json:"recipient,omitempty"`
	Detail     string    `json:"detail,omitempty"`
}

// Timeline tells the task's history, oldest first. Late proof of an acceptance stands where it arrived,
// so that each step can be judged by what was known at the time.
func (t *Task) Timeline() []Moment {
	moments := []Moment{{At: t.CreatedAt, Event: "enqueued"}}
	var firstKnown Attempt // of those that were accepted
	for _, a := range t.Attempts {
		moments = append(moments, t.attemptMoments(a)...)
		if a.Outcome == OutcomeAccepted && (firstKnown.Number == 0 || a.knownAt().Before(firstKnown.knownAt())) {
			firstKnown = a
		}
	}
	for _, r := range t.Recipients {
		moments = append(moments, t.recipientMoments(r, firstKnown.knownAt())...)
	}
	moments = append(moments,
		Moment{At: t.HeldSince, Event: "held", Detail: t.Reason},
		Moment{At: t.CancelRequestedAt, Event: "cancel_requested"})
	switch {
	case !t.State.Sent():
		moments = append(moments, Moment{At: t.ClosedAt, Event: string(t.State), Detail: t.Reason})
	case firstKnown.Overruled == OutcomeUnknown && t.ClosedAt.Before(firstKnown.ConfirmedAt):
		moments = append(moments, Moment{At: t.ClosedAt, Event: string(Unknown), Detail: "the email was closed with no proof of sending"})
	}
	moments = append(moments,
		Moment{At: t.CompletedAt, Event: "completed"},
		Moment{At: t.ResentAt, Event: "resent", Detail: t.ResentAs},
		Moment{At: t.DismissedAt, Event: "dismissed"},
		Moment{At: t.ErasedAt, Event: "erased"})

	for i, m := range moments {
		moments[i].At = notBefore(t.CreatedAt, m.At)
	}
	moments = slices.Insert(moments, 0, Moment{At: t.OccurredAt, Event: "occurred"})
	moments = slices.DeleteFunc(moments, func(m Moment) bool { return m.At.IsZero() })
	slices.SortStableFunc(moments, func(a, b Moment) int { return cmp.Compare(a.At.UnixMilli(), b.At.UnixMilli()) })
	return moments
}

func (t *Task) attemptMoments(a Attempt) []Moment {
	claim := Moment{At: a.At, Event: "claimed"}
	if i := slices.IndexFunc(t.Attempts, func(earlier Attempt) bool { return earlier.Number < a.Number && earlier.inDoubtAt(a.At) }); i >= 0 {
		claim.Detail = fmt.Sprintf("a resend, flagged as a possible duplicate: attempt %d had no clear answer and no event yet", t.Attempts[i].Number)
	}
	overruled := Moment{At: notBefore(a.At, a.OverruledAt), Event: string(a.Overruled), Detail: answerDetail(a.Overruled, a.Detail)}
	end := Moment{At: a.knownAt(), Event: string(a.Outcome), Detail: answerDetail(a.Outcome, a.Detail)}
	if a.Overruled != InFlight {
		end.Detail = ""
	}
	if !a.ConfirmedAt.IsZero() {
		end = learned(a.ConfirmedAt, notBefore(a.At, a.EndedAt), Moment{Event: end.Event, Detail: "the provider's event settled the attempt; no answer had said so"})
		if a.OverruledAt.After(a.ConfirmedAt) {
			overruled.Detail += "; the event had already settled the attempt"
		}
	}
	moments := []Moment{claim, overruled, end}
	for i := range moments {
		moments[i].Attempt, moments[i].Provider = a.Number, a.Provider
	}
	return moments
}

func answerDetail(outcome Outcome, detail string) string {
	if outcome == OutcomeUnknown {
		return withCause("no clear answer", detail)
	}
	return detail
}

// recipientMoments takes the time at which the mail was first known to be sent.
func (t *Task) recipientMoments(r Recipient, sent time.Time) []Moment {
	moments := []Moment{learned(sent, r.DelayedAt, Moment{Event: "delayed"})}
	if !slices.ContainsFunc(slices.Collect(maps.Values(r.Copies)), r.DeliveredAt.Equal) {
		moments = append(moments, learned(sent, r.DeliveredAt, Moment{Event: "delivered"}))
	}
	for _, a := range t.Attempts {
		moments = append(moments, learned(a.knownAt(), r.Copies[a.Number], Moment{Event: "delivered", Attempt: a.Number, Provider: a.Provider}))
	}
	bounce := "bounced"
	if r.Bounce == BounceUnclear && !r.DeliveredAt.IsZero() {
		bounce = "auto_reply"
	}
	moments = append(moments,
		learned(sent, r.BouncedAt, Moment{Event: bounce, Detail: withCause(string(r.Bounce), r.Detail)}),
		learned(sent, r.ComplainedAt, Moment{Event: "complained"}))
	for i := range moments {
		moments[i].Recipient = r.Address
	}
	return moments
}

// learned dates a fact that happened at the given time, and that cannot have been known before earliest.
func learned(earliest, happened time.Time, m Moment) Moment {
	if m.At = notBefore(earliest, happened); m.At.Sub(happened) >= time.Second {
		m.HappenedAt = happened
	}
	return m
}

// knownAt is when the attempt's outcome became known. EndedAt is by the provider's clock if an event settled it.
func (a Attempt) knownAt() time.Time { return notBefore(a.ConfirmedAt, notBefore(a.At, a.EndedAt)) }

// inDoubtAt reports that, at that time, the attempt had no clear answer and no event had settled it.
func (a Attempt) inDoubtAt(at time.Time) bool {
	return a.Outcome == OutcomeUnknown || a.Overruled == OutcomeUnknown && !a.knownAt().Before(at)
}

// notBefore keeps an effect after its cause, though the two were timed by different clocks.
func notBefore(cause, effect time.Time) time.Time {
	if !effect.IsZero() && effect.Before(cause) {
		return cause
	}
	return effect
}
