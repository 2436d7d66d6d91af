package api

import (
	"cmp"
	"slices"
	"time"

	"github.com/posthaste-mail/posthaste/shared/mail/message"
	"github.com/posthaste-mail/posthaste/shared/mail/policy"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/service/recovery"
)

// EmailStatus is a mail's state and times. Routes that change a mail return it, because
// a key that may only send can call them and must not see the content or the recipients.
type EmailStatus struct {
	Object          string     `json:"object"`
	ID              string     `json:"id"`
	State           task.State `json:"state"`
	LastEvent       string     `json:"last_event" doc:"The nearest of Resend's names to the state."`
	Reason          string     `json:"reason,omitempty" doc:"Why it waits, or how it ended."`
	CancelRequested bool       `json:"cancel_requested,omitempty"`
	CreatedAt       time.Time  `json:"created_at"`
	ScheduledAt     *time.Time `json:"scheduled_at"`
	ExpiresAt       time.Time  `json:"expires_at"`
	CompletedAt     *time.Time `json:"completed_at,omitempty"`
}

// EmailSummary is a mail in a list. It is made from the task alone.
type EmailSummary struct {
	EmailStatus
	Project    string           `json:"project"`
	MessageID  string           `json:"message_id,omitempty" doc:"The provider's id for it."`
	From       string           `json:"from"`
	To         []string         `json:"to"`
	Cc         []string         `json:"cc"`
	Bcc        []string         `json:"bcc"`
	ReplyTo    []string         `json:"reply_to"`
	Subject    string           `json:"subject" doc:"Empty for secret email, and shortened in lists."`
	Tags       []task.Tag       `json:"tags"`
	Recipients []EmailRecipient `json:"recipients" doc:"Each one's own outcome. The state is delivered even if only some of them got the email."`

	Type              string          `json:"type"`
	Lane              policy.Lane     `json:"lane"`
	Secret            bool            `json:"secret" doc:"Its content can be neither read back nor resent."`
	TypeSource        task.TypeSource `json:"type_source,omitempty" doc:"What chose the type: request, rule, key or default."`
	TypeRule          string          `json:"type_rule,omitempty" doc:"The rule that chose it, as it stood then."`
	EventID           string          `json:"event_id,omitempty"`
	OccurredAt        time.Time       `json:"occurred_at"`
	NextAttemptAt     *time.Time      `json:"next_attempt_at,omitempty"`
	PossibleDuplicate bool            `json:"possible_duplicate"`
	DeliveryObserved  bool            `json:"delivery_observed" doc:"False if the provider that took it reports no deliveries: accepted is then final."`
	ResendOf          string          `json:"resend_of,omitempty"`
	ResentAs          string          `json:"resent_as,omitempty"`
	Closed            bool            `json:"closed" doc:"No further attempt will be made. Only the provider's events can still change its state."`
	DeadLetter        bool            `json:"dead_letter" doc:"It awaits an operator, and can be dismissed."`
	Resendable        bool            `json:"resendable" doc:"A resend would make a new email, if the content is still kept."`
	SafeToResend      bool            `json:"safe_to_resend" doc:"It is resendable, and it bounced or was never sent."`
}

// Email is everything that may be shown of a mail.
type Email struct {
	EmailSummary
	HTML        *string           `json:"html" doc:"Null for secret email, and once the content is gone."`
	Text        *string           `json:"text"`
	Attachments []emailAttachment `json:"attachments,omitempty" doc:"Left out when the content is not shown."`
	Attempts    []emailAttempt    `json:"attempts"`
	Timeline    []task.Moment     `json:"timeline"`
}

type emailAttachment struct {
	Filename    string `json:"filename"`
	ContentType string `json:"content_type,omitempty"`
	Size        int    `json:"size" doc:"In bytes."`
}

type emailAttempt struct {
	Number    int          `json:"number"`
	Provider  string       `json:"provider"`
	StartedAt time.Time    `json:"started_at"`
	EndedAt   *time.Time   `json:"ended_at,omitempty"`
	Outcome   task.Outcome `json:"outcome"`
	Detail    string       `json:"detail,omitempty"`
	MessageID string       `json:"message_id,omitempty"`
	// The rest describe an attempt that the provider's answer did not settle.
	ConfirmedAt *time.Time   `json:"confirmed_at,omitempty" doc:"When the provider's event proved the acceptance, if its answer did not."`
	Overruled   task.Outcome `json:"overruled,omitempty" doc:"An outcome, usually unknown, that the attempt also got and that the acceptance outweighs."`
}

// EmailRecipient is what became of a mail for one address.
type EmailRecipient struct {
	Email         string               `json:"email"`
	Field         string               `json:"field" doc:"to, cc or bcc; or redirect, for the address that gets the email of those outside the project's allowlist."`
	Status        task.RecipientStatus `json:"status"`
	DeliveredAt   *time.Time           `json:"delivered_at,omitempty"`
	Bounce        task.BounceCause     `json:"bounce,omitempty"`
	Detail        string               `json:"detail,omitempty"`
	SuppressedFor string               `json:"suppressed_for,omitempty" doc:"The cause for which the address was left out."`
}

// Cause says why the recipient bounced or was suppressed.
func (r EmailRecipient) Cause() string {
	if r.Status == task.RecipientBounced {
		return string(r.Bounce)
	}
	return r.SuppressedFor
}

func statusOf(t *task.Task) EmailStatus {
	return EmailStatus{
		Object: "email", ID: t.ID, State: t.State, LastEvent: lastEvent(t), Reason: t.Reason,
		CancelRequested: !t.CancelRequestedAt.IsZero(), CreatedAt: t.CreatedAt,
		ScheduledAt: orNull(t.ScheduledAt), ExpiresAt: t.ExpiresAt, CompletedAt: orNull(t.CompletedAt),
	}
}

func summaryOf(t *task.Task, now time.Time) EmailSummary {
	acceptance, _ := t.Acceptance()
	summary := EmailSummary{
		EmailStatus: statusOf(t), Project: t.Project.String(), MessageID: acceptance.MessageID, From: t.From, Subject: t.Subject,
		To: addressesIn(t, ""), Cc: addressesIn(t, "cc"), Bcc: addressesIn(t, "bcc"), Tags: append([]task.Tag{}, t.Tags...),
		Type: t.Type, Lane: t.Lane, Secret: t.IsSecret(), TypeSource: t.TypeSource, TypeRule: t.TypeRule,
		EventID: t.EventID, OccurredAt: cmp.Or(t.OccurredAt, t.CreatedAt),
		PossibleDuplicate: t.PossibleDuplicate, DeliveryObserved: !acceptance.Unobserved, ResendOf: t.ResendOf, ResentAs: t.ResentAs,
		Closed: t.Closed(), DeadLetter: t.DeadLetter(now), Resendable: t.Resendable(), SafeToResend: recovery.SafeToResend(t),
		Recipients: mapped(t.Recipients, func(r task.Recipient) EmailRecipient {
			return EmailRecipient{
				Email: r.Address, Field: cmp.Or(r.Field, "to"), Status: recipientStatus(t, r),
				DeliveredAt: orNull(r.DeliveredAt), Bounce: r.Bounce, Detail: r.Detail, SuppressedFor: r.SuppressedFor,
			}
		}),
	}
	if (t.State == task.Pending || t.State == task.Retrying) && !t.Held() {
		summary.NextAttemptAt = orNull(t.Due)
	}
	return summary
}

// emailOf adds the task's history and, unless it is nil, its content.
func emailOf(t *task.Task, m *message.Message, now time.Time) Email {
	email := Email{
		EmailSummary: summaryOf(t, now), Timeline: t.Timeline(),
		Attempts: mapped(t.Attempts, func(a task.Attempt) emailAttempt {
			return emailAttempt{
				Number: a.Number, Provider: a.Provider, StartedAt: a.At, EndedAt: orNull(a.EndedAt),
				Outcome: cmp.Or(a.Outcome, "in_flight"), Detail: a.Detail, MessageID: a.MessageID,
				ConfirmedAt: orNull(a.ConfirmedAt), Overruled: a.Overruled,
			}
		}),
	}
	if m != nil {
		format := message.Address.String
		email.From, email.Subject, email.HTML, email.Text = m.From.String(), m.Subject, orNull(m.HTML), orNull(m.Text)
		email.To, email.Cc, email.Bcc, email.ReplyTo = mapped(m.To, format), mapped(m.Cc, format), mapped(m.Bcc, format), mapped(m.ReplyTo, format)
		email.Attachments = mapped(m.Attachments, func(a message.Attachment) emailAttachment {
			return emailAttachment{Filename: a.Filename, ContentType: a.Type(), Size: len(a.Content)}
		})
	}
	return email
}

// recipientStatus reports not_sent, in place of pending, once the mail has ended without being sent.
func recipientStatus(t *task.Task, r task.Recipient) task.RecipientStatus {
	if r.Status() == task.RecipientPending && t.Closed() && !t.State.Sent() && t.State != task.Unknown {
		return "not_sent"
	}
	return r.Status()
}

// lastEvent maps the state to one of Resend's event names. It uses no others, because some SDKs refuse a name that they do not know.
func lastEvent(t *task.Task) string {
	anyone := func(status task.RecipientStatus) bool {
		return slices.ContainsFunc(t.Recipients, func(r task.Recipient) bool { return r.Status() == status })
	}
	switch {
	case anyone(task.RecipientComplained):
		return "complained"
	case t.State == task.Accepted && anyone(task.RecipientDelayed):
		return "delivery_delayed"
	case t.State == task.Accepted:
		return "sent"
	case t.State == task.Expired || t.State == task.Dead:
		return "failed"
	case t.State == task.Pending && !t.ScheduledAt.IsZero():
		return "scheduled"
	case !t.Closed() || t.State == task.Unknown:
		return "queued"
	}
	return string(t.State) // delivered, bounced, suppressed or canceled
}

func addressesIn(t *task.Task, field string) []string {
	addresses := []string{}
	for _, r := range t.Recipients {
		if r.Field == field {
			addresses = append(addresses, r.Address)
		}
	}
	return addresses
}

// mapped converts each item. It never returns nil, so an empty list is [] in JSON.
func mapped[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// orNull turns a zero value into JSON's null.
func orNull[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}
