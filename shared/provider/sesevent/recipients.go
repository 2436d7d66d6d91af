package sesevent

import (
	"cmp"
	"strings"
	"time"

	"github.com/posthaste-mail/posthaste/shared/mail/message"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/provider/diagnosis"
)

type recipient struct {
	Address    string `json:"emailAddress"`
	Status     string `json:"status"`
	Diagnostic string `json:"diagnosticCode"`
}

type delivery struct {
	Timestamp  time.Time `json:"timestamp"`
	Recipients []string  `json:"recipients"`
}

type delay struct {
	Timestamp  time.Time   `json:"timestamp"`
	Type       string      `json:"delayType"`
	Recipients []recipient `json:"delayedRecipients"`
}

type bounce struct {
	Timestamp  time.Time   `json:"timestamp"`
	Type       string      `json:"bounceType"`
	Subtype    string      `json:"bounceSubType"`
	Recipients []recipient `json:"bouncedRecipients"`
}

type complaint struct {
	Timestamp    time.Time   `json:"timestamp"`
	Subtype      string      `json:"complaintSubType"`
	FeedbackType string      `json:"complaintFeedbackType"`
	Recipients   []recipient `json:"complainedRecipients"`
}

func (e *event) recipientEvents(kind string) (found []task.RecipientEvent) {
	add := func(written string, status task.RecipientStatus, cause task.BounceCause, detail string, at time.Time) {
		// An empty address would stand for every recipient.
		if address := normalAddress(written); address != "" {
			found = append(found, task.RecipientEvent{Address: address, Status: status, Cause: cause, Detail: message.MaskText(detail), At: storedTime(at)})
		}
	}
	switch kind {
	case "Delivery":
		for _, address := range e.Delivery.Recipients {
			add(address, task.RecipientDelivered, "", "", e.Delivery.Timestamp)
		}
	case "DeliveryDelay":
		for _, r := range e.Delay.Recipients {
			add(r.Address, task.RecipientDelayed, "", cmp.Or(r.Diagnostic, e.Delay.Type), e.Delay.Timestamp)
		}
	case "Bounce":
		b := e.Bounce
		for _, r := range b.Recipients {
			add(r.Address, task.RecipientBounced, b.cause(r), cmp.Or(r.Diagnostic, b.Type+"/"+b.Subtype), b.Timestamp)
		}
	case "Complaint":
		c := e.Complaint
		for _, r := range c.Recipients {
			switch {
			case onSuppressionList(c.Subtype): // an earlier complaint stopped this mail; nobody got it
				add(r.Address, task.RecipientBounced, task.BounceProviderSuppressed, "Complaint/"+c.Subtype, c.Timestamp)
			case c.FeedbackType != "not-spam":
				add(r.Address, task.RecipientComplained, "", c.FeedbackType, c.Timestamp)
			}
		}
	case "Reject":
		return e.refusedForAll("SES rejected the email: " + e.Reject.Reason)
	case "Rendering Failure":
		return e.refusedForAll("SES could not render the email")
	}
	return found
}

func (e *event) refusedForAll(detail string) []task.RecipientEvent {
	return []task.RecipientEvent{{Status: task.RecipientBounced, Cause: task.BounceRefused, Detail: message.MaskText(detail), At: storedTime(e.Mail.Timestamp)}}
}

func (b bounce) cause(r recipient) task.BounceCause {
	switch {
	case onSuppressionList(b.Subtype):
		return task.BounceProviderSuppressed
	case b.Subtype == "MailboxFull":
		return task.BounceMailboxFull
	case b.Subtype == "CustomTimeoutExceeded":
		return task.BounceTimedOut
	case b.Subtype == "MessageTooLarge", b.Subtype == "ContentRejected", b.Subtype == "AttachmentRejected":
		return task.BounceRefused
	case b.Type != "Permanent":
		return task.BounceUnclear
	case b.Subtype != "General" && b.Subtype != "NoEmail":
		return task.BounceRefused
	case r.Diagnostic == "" && (r.Status == "" || r.Status == "5.0.0"): // SES's verdict is all there is
		return task.BounceNoSuchAddress
	}
	// SES calls a block for policy Permanent too, so the server's own words decide.
	return diagnosis.Cause(r.Status + " ; " + r.Diagnostic)
}

// onSuppressionList covers SES's global, account and tenant lists, and its address validation.
func onSuppressionList(subtype string) bool { return strings.Contains(subtype, "Suppress") }

// normalAddress takes the address out of `Name <a@b>`. Bounce reports quote names too loosely for a strict parser.
func normalAddress(written string) string {
	address, _, _ := strings.Cut(written[strings.LastIndex(written, "<")+1:], ">")
	return message.Address{Email: strings.TrimSpace(address)}.Normal()
}
