package task

import (
	"cmp"
	"time"

	"github.com/posthaste-mail/posthaste/shared/base/fault"
	"github.com/posthaste-mail/posthaste/shared/mail/policy"
)

// This file holds the transitions that people ask for. Each may be repeated.

const canceledReason = "canceled by request"

// Cancel stops mail that has not been submitted. While an attempt is in flight
// or awaits evidence, it only forbids further ones, because that attempt may already have been sent.
func (t *Task) Cancel(now time.Time) error {
	if t.Closed() {
		if t.State.Sent() || t.CancelRequestedAt.IsZero() {
			return fault.New(fault.Conflict, "too_late", "the email is already %s; only open email can be canceled", t.State)
		}
		return nil
	}
	t.CancelRequestedAt = cmp.Or(t.CancelRequestedAt, now)
	if t.State != Sending && t.State != Unknown {
		t.end(Canceled, canceledReason, now)
	}
	return nil
}

// CancelIfOpen is Cancel for a caller to whom it is no fault that the mail has already ended.
func (t *Task) CancelIfOpen(now time.Time) {
	if !t.Closed() {
		_ = t.Cancel(now) // an open task never refuses
	}
}

// Reschedule moves scheduled mail, and its deadline with it.
func (t *Task) Reschedule(at, now time.Time) error {
	lifetime := t.ExpiresAt.Sub(t.Start())
	switch limit := t.CreatedAt.Add(policy.MaxScheduleAhead); {
	case t.State != Pending:
		return fault.New(fault.Conflict, "too_late", "the email is already %s; only pending email can be moved", t.State)
	case t.ScheduledAt.IsZero():
		return fault.New(fault.Conflict, "not_scheduled", "the email was sent without scheduled_at; cancel it and send a new one")
	case at.After(limit):
		return fault.Field("scheduled_at", "too_far_ahead", "choose a time before %s", limit.Format(time.RFC3339))
	case !at.Add(lifetime).After(now):
		return fault.Field("scheduled_at", "deadline_passed", "the deadline would already have passed; choose a later time")
	}
	t.ScheduledAt, t.ExpiresAt, t.Due = at, at.Add(lifetime), at
	t.Slot, t.Reason, t.HeldSince = "", "", time.Time{}
	if at.Before(now) {
		t.Due = now
	}
	return nil
}

// Dismiss closes a dead letter without sending it.
func (t *Task) Dismiss(now time.Time) error {
	if !t.DismissedAt.IsZero() {
		return nil
	}
	if !t.DeadLetter(now) {
		return fault.New(fault.Conflict, "not_dead_letter", "the email is %s and not a dead letter; there is nothing to dismiss", t.State)
	}
	t.DismissedAt = now
	return nil
}

// Resend links the task to the one child that takes its place.
func (t *Task) Resend(childID string, now time.Time) error {
	if t.ResentAs != "" {
		return nil
	}
	if err := t.resendRefusal(); err != nil {
		return err
	}
	t.ResentAs, t.ResentAt = childID, now
	return nil
}

// Resendable reports that a resend would make a new mail.
func (t *Task) Resendable() bool { return t.ResentAs == "" && t.resendRefusal() == nil }

func (t *Task) resendRefusal() error {
	switch {
	case t.IsSecret():
		return fault.New(fault.Conflict, "not_resendable", "secret email cannot be resent; have the user ask for a new one")
	case !t.Closed():
		return fault.New(fault.Conflict, "not_resendable", "the email is still %s; wait for it to end, or cancel it", t.State)
	case !t.ErasedAt.IsZero():
		return fault.New(fault.Gone, "erased", "the email's content was erased; send a new one")
	}
	return nil
}

// Complete notes that the user acted on the mail.
func (t *Task) Complete(now time.Time) { t.CompletedAt = cmp.Or(t.CompletedAt, now) }

// Erase forgets a person's address and all free text, and sends nothing further.
// Fields that this release does not know go too, since they may hold either.
// The id stays, so that a repeat of the request still sends nothing.
func (t *Task) Erase(address string, now time.Time) {
	t.CancelIfOpen(now)
	t.ErasedAt = cmp.Or(t.ErasedAt, now)
	t.Subject, t.EventID, t.Tags = "", "", nil
	t.DropUnknownFields()
	for i := range t.Recipients {
		if r := &t.Recipients[i]; r.Address == address {
			r.Address = ErasedAddress
		}
		t.Recipients[i].Detail = ""
		t.Recipients[i].DropUnknownFields()
	}
	// Servers quote addresses and subjects, and a masked address still shows its domain.
	for i := range t.Attempts {
		t.Attempts[i].Detail = ""
		t.Attempts[i].DropUnknownFields()
	}
	t.Reason = ""
}

// ErasedAddress stands in for an address that was erased.
const ErasedAddress = "erased@erased.invalid"
