package recovery

import (
	"context"
	"slices"
	"time"

	"github.com/posthaste-mail/posthaste/shared/base/fault"
	"github.com/posthaste-mail/posthaste/shared/mail/message"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/service/intake"
	"github.com/posthaste-mail/posthaste/shared/store"
	"github.com/posthaste-mail/posthaste/shared/store/bodies"
)

// Request says how to resend. The zero value repeats the mail as it was.
type Request struct {
	// To, if given, takes the place of every recipient, cc and bcc included.
	To []message.Address
	// IfState, if given, is the state that the caller decided on. A late event may have shown since that the mail arrived.
	IfState task.State
	// IfDeadLetter says that the caller chose the mail from the dead letters. Someone else may have dismissed it since.
	IfDeadLetter bool
}

// Receipt names the one child of a resent task.
type Receipt struct {
	Child *task.Task
	// Duplicate says that an earlier request made it.
	Duplicate bool
	// Suppressed is how many of a new child's recipients will not get it.
	Suppressed int
}

// Resend makes the child that takes a closed task's place, or finds the one that exists.
// After an error that is not a fault, the child may or may not exist.
func (s Service) Resend(ctx context.Context, parent *task.Task, r Request) (Receipt, error) {
	// The parent's nonce keeps the id apart from a child of an earlier, lapsed task with the parent's id.
	current, childID := s.Settings().In(parent.Project), parent.Project.MailID(task.DeriveID("resend", parent.ID, parent.Nonce))
	if !current.Has(parent.Project) { // nothing says any longer which recipients it may have
		return Receipt{}, fault.New(fault.Conflict, "not_resendable", "the project %s is no longer in the settings; add it again, or dismiss the email", parent.Project)
	}
	var child *task.Task // this request's latest try
	var suppressed int
	err := store.Retry(func() (err error) {
		if child != nil {
			if parent, err = s.Tasks.Get(ctx, parent.ID); err != nil {
				return err
			}
		}
		if parent.ResentAs != "" {
			return nil
		}
		if child != nil {
			s.Discard(ctx, child)
		}
		now, linked := s.Host.Now(), parent.Clone()
		if err := r.checkPreconditions(parent, now); err != nil {
			return err
		}
		if err := linked.Resend(childID, now); err != nil {
			return err
		}
		content, err := s.content(ctx, parent, r)
		if err != nil {
			return err
		}
		child = s.NewTask(current, intake.Envelope{ID: childID, ResendOf: parent}, content, now)
		child.PossibleDuplicate = mayHaveReached(parent, child.Addresses())
		if suppressed, err = s.countSuppressed(ctx, child); err != nil {
			return err
		}
		if suppressed == len(child.Recipients) { // the resend would clear the dead letter and send nothing
			return fault.New(fault.Conflict, "recipients_suppressed",
				"every recipient is suppressed or outside the project's allowlist, so nothing would be sent; lift that first, or correct the address")
		}
		writes, err := s.Stage(ctx, child, content)
		if err != nil {
			return err
		}
		return s.Tasks.Store.Commit(ctx, append(writes, s.Tasks.Replace(parent, linked))...)
	})
	if err != nil {
		return Receipt{}, err
	}
	stored, err := s.Tasks.Get(ctx, childID)
	switch {
	case err != nil:
		return Receipt{}, err
	case child != nil && stored.Nonce == child.Nonce:
		s.Accepted(ctx, stored)
		return Receipt{Child: stored, Suppressed: suppressed}, nil
	case child != nil:
		s.Discard(ctx, child)
	}
	return r.repeatOf(stored)
}

func (r Request) checkPreconditions(parent *task.Task, now time.Time) error {
	switch {
	case r.IfState != "" && parent.State != r.IfState:
		return fault.New(fault.Conflict, "state_changed", "the email is now %s, not %s; look at it again before resending", parent.State, r.IfState)
	case r.IfDeadLetter && !parent.DeadLetter(now):
		return fault.New(fault.Conflict, "not_dead_letter", "the email is no longer a dead letter, and may have been dismissed; look at it again before resending")
	}
	return nil
}

func (s Service) countSuppressed(ctx context.Context, t *task.Task) (n int, _ error) {
	blocked, err := s.Blocked(ctx, t)
	for _, r := range t.Recipients {
		if r.Withheld || blocked[r.Address] != "" {
			n++
		}
	}
	return n, err
}

func (s Service) content(ctx context.Context, parent *task.Task, r Request) (message.Message, error) {
	m, err := s.Bodies.Get(ctx, parent)
	if store.Lost(err) {
		return m, fault.New(fault.Gone, "content_gone",
			"the email's content is gone, as it is %.0f days after the deadline; send a new email, and dismiss this one", bodies.Retention.Hours()/24)
	}
	if m = m.AsNew(); err != nil || len(r.To) == 0 {
		return m, err
	}
	m = m.WithRecipients(r.To)
	return m, m.Validate()
}

// SafeToResend reports that a mail can be resent, and that it bounced or was never sent.
func SafeToResend(t *task.Task) bool {
	return t.Resendable() && (!mayHaveBeenSent(t) || t.State == task.Bounced)
}

func mayHaveBeenSent(t *task.Task) bool { return t.State.Sent() || t.State == task.Unknown }

// mayHaveReached reports that one of the addresses may already have a copy of the task's mail.
func mayHaveReached(t *task.Task, addresses []string) bool {
	if !mayHaveBeenSent(t) {
		return t.PossibleDuplicate // itself a resend of mail that may have arrived
	}
	return slices.ContainsFunc(t.Recipients, func(r task.Recipient) bool {
		return r.Status() != task.RecipientBounced && r.Status() != task.RecipientSuppressed && slices.Contains(addresses, r.Address)
	})
}

// repeatOf answers a request that came second. A correction that it would drop is refused, not ignored.
func (r Request) repeatOf(child *task.Task) (Receipt, error) {
	var wanted task.Task
	wanted.Describe(message.Message{To: r.To})
	if len(r.To) > 0 && !slices.Equal(slices.Sorted(slices.Values(wanted.Addresses())), slices.Sorted(slices.Values(child.Addressees()))) {
		return Receipt{}, fault.New(fault.Conflict, "already_resent",
			"the email was already resent to other recipients, as %s; resend that one", child.ID).In("to").With("resent_as", child.ID)
	}
	return Receipt{Child: child, Duplicate: true}, nil
}
