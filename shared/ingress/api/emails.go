package api

import (
	"context"

	"github.com/posthaste-mail/posthaste/shared/base/fault"
	"github.com/posthaste-mail/posthaste/shared/mail/message/rawmail"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/service/apikey"
	"github.com/posthaste-mail/posthaste/shared/service/intake"
)

type emails struct{ intake intake.Service }

// Emails mounts the routes that send, follow, move and cancel mail.
func (s *Server) Emails(service intake.Service) {
	e := emails{service}
	handle(s, route{id: "sendEmail", pattern: "POST /emails", scope: apikey.Send, summary: "Enqueue an email", maxBody: maxMailBody}, e.send)
	handle(s, route{id: "sendEmails", pattern: "POST /emails/batch", scope: apikey.Send, summary: "Enqueue up to 100 emails", maxBody: maxMailBody}, e.sendBatch)
	handle(s, route{id: "sendRawEmail", pattern: "POST /emails/raw", scope: apikey.Send, summary: "Enqueue a MIME message", maxBody: maxMailBody}, e.sendRaw)
	handle(s, route{id: "listEmails", pattern: "GET /emails", scope: apikey.Read, summary: "List email, newest first"}, e.list)
	handle(s, route{id: "getEmail", pattern: "GET /emails/{id}", scope: apikey.Read, summary: "Read an email and its history"}, e.get)
	handle(s, route{id: "rescheduleEmail", pattern: "PATCH /emails/{id}", scope: apikey.Send, summary: "Move scheduled email"}, e.reschedule)
	handle(s, route{id: "cancelEmail", pattern: "POST /emails/{id}/cancel", scope: apikey.Send, summary: "Cancel email not yet submitted"},
		func(ctx context.Context, c caller, in *byID) (EmailStatus, error) {
			return changed(service.Cancel(ctx, c.forIntake(), in.ID))
		})
	handle(s, route{id: "completeEmail", pattern: "POST /emails/{id}/complete", scope: apikey.Send, summary: "Note that the user acted on an email"},
		func(ctx context.Context, c caller, in *byID) (EmailStatus, error) {
			return changed(service.Complete(ctx, c.forIntake(), in.ID))
		})
	s.unsupported("GET /emails/receiving", "receiving", "Posthaste only sends")
	s.unsupported("GET /emails/{id}/attachments", "reading of attachments", "keep the files in your application")
}

func (c caller) forIntake() intake.Caller {
	return intake.Caller{KeyName: c.key.Name, DefaultType: c.key.DefaultType, Senders: c.senders()}
}

func (e emails) get(ctx context.Context, c caller, in *byID) (Email, error) {
	t, err := e.intake.Get(ctx, c.forIntake(), in.ID)
	if err != nil {
		return Email{}, err
	}
	content, err := e.intake.Content(ctx, t)
	if content != nil {
		*content = rawmail.WithParts(*content)
	}
	return emailOf(t, content, e.intake.Host.Now()), err
}

type rescheduleRequest struct {
	ScheduledAt string `json:"scheduled_at" doc:"In ISO 8601, up to 30 days after the email was enqueued."`
	ID          string `json:"id,omitempty" doc:"Ignored; Resend's SDKs repeat it here."`
}

func (e emails) reschedule(ctx context.Context, c caller, in *struct {
	ID   string `path:"id"`
	Body rescheduleRequest
}) (EmailStatus, error) {
	at, err := parseTime("scheduled_at", in.Body.ScheduledAt)
	if err != nil {
		return EmailStatus{}, err
	}
	if at.IsZero() {
		return EmailStatus{}, fault.Field("scheduled_at", "missing_required_field", "is empty; give the new time")
	}
	return changed(e.intake.Reschedule(ctx, c.forIntake(), in.ID, at))
}

func changed(t *task.Task, err error) (EmailStatus, error) {
	if err != nil {
		return EmailStatus{}, err
	}
	return statusOf(t), nil
}
