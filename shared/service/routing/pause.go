package routing

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/posthaste-mail/posthaste/shared/base/unknown"
	"github.com/posthaste-mail/posthaste/shared/mail/policy"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/provider"
)

// Cause is why mail is paused: one of these, or a provider.Fault. The names are public.
type Cause string

const (
	CauseOperator Cause = "operator" // only the operator lifts it
	CauseFailing  Cause = "failing"  // attempts to many recipients failed in a row
	CauseTimeouts Cause = "timeouts" // one lane's attempts got no answer in time

	causeRejecting = Cause(provider.FaultRejecting)
)

// Pause stops a provider, or only one lane or sender on it. Its JSON is stored, and shown by /providers.
type Pause struct {
	Cause  Cause       `json:"cause"`
	Lane   policy.Lane `json:"lane,omitempty"`
	Sender string      `json:"sender,omitempty"`
	Detail string      `json:"detail,omitempty"`
	Since  time.Time   `json:"since"`
	// ProbeAt is when the next task may test whether the fault is gone.
	ProbeAt time.Time `json:"probe_at,omitzero"`

	unknown.Fields `json:"-"`
}

const (
	// maxPauses bounds the item. A sender whose pause is dropped is paused again by its next mail.
	maxPauses = 100
	// maxNotes bounds the operators' notes on a pause. The oldest is dropped.
	maxNotes = 20
	// abandonedAfter drops a pause that no mail has come to probe, so that its alarm clears.
	abandonedAfter = time.Hour
	// urgentProbesAfter is how long a probe is left to other mail before a code, which could use the backup, takes it.
	urgentProbesAfter = 30 * time.Second
)

func (p Pause) automatic() bool { return p.Cause != CauseOperator }

func (p Pause) covers(t *task.Task) bool {
	return (p.Lane == "" || p.Lane == t.Lane) && (p.Sender == "" || p.Sender == t.From)
}

func (p Pause) sameAs(other Pause) bool {
	return p.Cause == other.Cause && p.Lane == other.Lane && p.Sender == other.Sender
}

// blocks reports whether the pause holds t. A provider that is only suspected of rejecting everything still gets new mail.
// So one mailing with bad content cannot stop good mail, whose acceptance ends the suspicion.
func (p Pause) blocks(t *task.Task) bool {
	isNew := len(t.Attempts) == 0 && t.CreatedAt.After(p.Since)
	return p.covers(t) && (p.Cause != causeRejecting || !isNew)
}

// addNote keeps operators' notes one to a line. A repeated request adds nothing.
func (p *Pause) addNote(note string) (added bool) {
	if note == "" || strings.Contains("\n"+p.Detail+"\n", "\n"+note+"\n") {
		return false
	}
	lines := strings.Split(strings.TrimPrefix(p.Detail+"\n"+note, "\n"), "\n")
	p.Detail = strings.Join(lines[max(0, len(lines)-maxNotes):], "\n")
	return true
}

func (p *Pause) scheduleProbe(now time.Time) {
	shortest, longest := 5*time.Second, time.Minute
	if p.Cause == CauseTimeouts && p.Lane == policy.Bulk { // each probe that hangs leaves a mail unknown for good
		shortest, longest = time.Minute, 15*time.Minute
	}
	p.ProbeAt = now.Add(min(max(now.Sub(p.Since)/4, shortest), longest))
}

func probeDue(pauses []Pause, by time.Time) bool {
	return !slices.ContainsFunc(pauses, func(p Pause) bool { return !p.automatic() || p.ProbeAt.After(by) })
}

func (s state) blocking(t *task.Task) []Pause {
	return slices.DeleteFunc(slices.Clone(s.Pauses), func(p Pause) bool { return !p.blocks(t) })
}

// pauseFor stops the narrowest thing that the result blames.
func pauseFor(t *task.Task, result provider.Result) Pause {
	p := Pause{Cause: Cause(result.Fault), Detail: result.Detail}
	switch result.Fault {
	case provider.FaultLane:
		p.Lane = t.Lane
	case provider.FaultSender:
		p.Sender = t.From
	case provider.FaultRejecting:
		p.Lane, p.Sender = t.Lane, t.From
	case provider.FaultAccount, provider.FaultDailyQuota:
	}
	return p
}

func (r *Router) pause(ctx context.Context, name string, p Pause) error {
	p.Since = r.Host.Now()
	if p.automatic() {
		p.scheduleProbe(p.Since)
	}
	var added bool
	err := r.update(ctx, name, func(s *state) bool {
		existing := slices.IndexFunc(s.Pauses, p.sameAs)
		if added = existing < 0; !added {
			return !p.automatic() && s.Pauses[existing].addNote(p.Detail)
		}
		if len(s.Pauses) >= maxPauses {
			oldestSender := slices.IndexFunc(s.Pauses, func(p Pause) bool { return p.Sender != "" })
			s.Pauses = slices.Delete(s.Pauses, oldestSender, oldestSender+1)
		}
		s.Pauses = append(s.Pauses, p)
		return true
	})
	if added && err == nil {
		r.Log.WarnContext(ctx, "provider paused", "provider", name, "cause", p.Cause, "detail", p.Detail)
		if p.automatic() {
			r.reviewHeldAt(ctx, p.ProbeAt)
		}
	}
	return err
}

// takeProbe lets one task among all senders through the pauses that block it, when that is due.
func (r *Router) takeProbe(ctx context.Context, name string, t *task.Task, known []Pause) (taken bool) {
	now := r.Host.Now()
	dueBy := now
	if t.Lane == policy.Urgent && r.BackupReady(name, t) {
		dueBy = now.Add(-urgentProbesAfter)
	}
	if !probeDue(known, dueBy) {
		return false
	}
	var next time.Time
	err := r.update(ctx, name, func(s *state) bool {
		taken = probeDue(s.blocking(t), dueBy)
		for i := range s.Pauses {
			if p := &s.Pauses[i]; taken && p.blocks(t) {
				p.scheduleProbe(now)
				next = p.ProbeAt
			}
		}
		return taken
	})
	if taken = taken && err == nil; taken {
		r.reviewHeldAt(ctx, next)
	}
	return taken
}

// liftAfterSuccess ignores an attempt that began before the pause: it proves nothing about now.
func (r *Router) liftAfterSuccess(ctx context.Context, name string, t *task.Task) error {
	disproved := func(p Pause) bool {
		// Any lane's success shows that the provider answers again, unless it took longer than urgent mail waits.
		answers := p.Cause == CauseTimeouts && p.Lane != policy.Urgent
		return p.automatic() && (p.covers(t) || answers) && p.Since.Before(t.Latest().At)
	}
	if !slices.ContainsFunc(r.known(name).Pauses, disproved) {
		return nil
	}
	r.Log.InfoContext(ctx, "provider resumed", "provider", name)
	return r.lift(ctx, name, func(s *state, p Pause) bool {
		if disproved(p) && p.Cause == causeRejecting {
			s.Cleared = cleared{Wording: wordingOf(p.Detail), At: r.Host.Now()}
		}
		return disproved(p)
	})
}

// lift removes the matching pauses, and has the mail that they held released.
func (r *Router) lift(ctx context.Context, name string, matches func(*state, Pause) bool) error {
	err := r.update(ctx, name, func(s *state) bool {
		before := len(s.Pauses)
		s.Pauses = slices.DeleteFunc(s.Pauses, func(p Pause) bool { return matches(s, p) })
		return len(s.Pauses) < before
	})
	if err == nil { // a sender that still remembers the pause would hold the released mail again
		r.reviewHeldAt(ctx, r.Host.Now().Add(stateTTL))
	}
	return err
}

// reviewHeldAt only logs a failure, since the sweeper asks for a review every minute.
func (r *Router) reviewHeldAt(ctx context.Context, at time.Time) {
	if err := r.ReviewHeld(ctx, max(at.Sub(r.Host.Now()), 0)); err != nil {
		r.Log.WarnContext(ctx, "held email waits for the next sweep", "error", err)
	}
}
