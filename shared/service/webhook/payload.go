package webhook

import (
	"cmp"
	"slices"
	"time"

	"github.com/posthaste-mail/posthaste/shared/mail/settings"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
)

// payload is a webhook's body. Its JSON is public.
type payload struct {
	Type      settings.WebhookEvent `json:"type"`
	CreatedAt time.Time             `json:"created_at"`
	Data      mailData              `json:"data"`
}

type mailData struct {
	EmailID    string            `json:"email_id"`
	CreatedAt  time.Time         `json:"created_at"`
	From       string            `json:"from"`
	To         []string          `json:"to"`
	Subject    string            `json:"subject"`
	MessageID  string            `json:"message_id,omitempty"`
	Tags       map[string]string `json:"tags,omitempty"`
	Bounce     *bounce           `json:"bounce,omitempty"`
	Failed     *failure          `json:"failed,omitempty"`
	Suppressed *suppression      `json:"suppressed,omitempty"`

	// Resend has none of these.
	State             task.State `json:"state"`
	Reason            string     `json:"reason,omitempty"`
	Type              string     `json:"type"`
	EventID           string     `json:"event_id,omitempty"`
	PossibleDuplicate bool       `json:"possible_duplicate"`
	ResendOf          string     `json:"resend_of,omitempty"`
}

type bounce struct {
	Type           string           `json:"type"`
	SubType        string           `json:"subType"`
	Message        string           `json:"message"`
	DiagnosticCode []string         `json:"diagnosticCode"`
	Cause          task.BounceCause `json:"cause"`
}

type failure struct {
	Reason string `json:"reason"`
}

type suppression struct {
	Type    string `json:"type"`
	Message string `json:"message"`
}

// bounces uses Permanent only for an address that is gone, because applications delete such addresses.
var bounces = map[task.BounceCause]bounce{
	task.BounceNoSuchAddress:      {Type: "Permanent", SubType: "General", Message: "The address does not exist."},
	task.BounceProviderSuppressed: {Type: "Permanent", SubType: "Suppressed", Message: "The provider has the address on its suppression list."},
	task.BounceMailboxFull:        {Type: "Transient", SubType: "MailboxFull", Message: "The mailbox is full."},
	task.BounceRefused:            {Type: "Transient", SubType: "ContentRejected", Message: "The recipient's server refused the email for its policy or content."},
	task.BounceTimedOut:           {Type: "Transient", SubType: "General", Message: "The recipient's server did not take the email in time."},
	task.BounceUnclear:            {Type: "Undetermined", SubType: "Undetermined", Message: "The email came back with no clear cause; it may be an automatic reply."},
}

func payloadOf(e event, t *task.Task) payload {
	acceptance, _ := t.Acceptance()
	data := mailData{
		EmailID: t.ID, CreatedAt: t.CreatedAt, From: t.From, To: []string{}, Subject: t.Subject,
		MessageID: acceptance.MessageID, Tags: map[string]string{},
		State: e.State, Type: t.Type, EventID: t.EventID, PossibleDuplicate: t.PossibleDuplicate, ResendOf: t.ResendOf,
	}
	if t.State == e.State && !t.State.Sent() && t.Closed() && quotable(t) {
		data.Reason = t.Reason
	}
	for _, tag := range t.Tags {
		data.Tags[tag.Name] = tag.Value
	}
	for i, r := range t.Recipients {
		if !slices.Contains(e.Recipients, i) {
			continue
		}
		if r.Address != task.ErasedAddress {
			data.To = append(data.To, r.Address)
		}
		if e.Type == settings.EmailBounced {
			data.Bounce = bounceOf(r, t)
		}
	}
	if e.Type == settings.EmailFailed || e.Type == settings.EmailExpired {
		data.Failed = &failure{Reason: cmp.Or(data.Reason, string(e.State))}
	}
	if e.Type == settings.EmailSuppressed {
		data.Suppressed = &suppression{Type: "OnAccountSuppressionList", Message: "The address is on the suppression list, so nothing was sent to it."}
	}
	return payload{Type: e.Type, CreatedAt: e.At, Data: data}
}

// quotable reports whether a webhook may repeat a server's reply. A reply to secret mail could contain its code.
func quotable(t *task.Task) bool { return !t.IsSecret() }

func bounceOf(r task.Recipient, t *task.Task) *bounce {
	cause := cmp.Or(r.Bounce, task.BounceUnclear)
	b := bounces[cause]
	b.Cause, b.DiagnosticCode = cause, []string{}
	if r.Detail != "" && quotable(t) {
		b.DiagnosticCode = []string{r.Detail}
	}
	return &b
}
