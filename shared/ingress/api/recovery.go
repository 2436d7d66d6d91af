package api

import (
	"context"
	"fmt"

	"github.com/posthaste-mail/posthaste/shared/base/fault"
	"github.com/posthaste-mail/posthaste/shared/mail/message"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/service/apikey"
	"github.com/posthaste-mail/posthaste/shared/service/intake"
	"github.com/posthaste-mail/posthaste/shared/service/recovery"
)

// recoveries finds mail through intake, which hides that of other sender domains.
type recoveries struct {
	intake   intake.Service
	recovery recovery.Service
}

// Recovery mounts the routes that list, resend and dismiss dead letters.
func (s *Server) Recovery(mail intake.Service, service recovery.Service) {
	r := recoveries{mail, service}
	handle(s, route{id: "listDeadLetters", pattern: "GET /dead-letters", scope: apikey.Read, summary: "List email that awaits an operator"}, r.list)
	handle(s, route{id: "resendEmail", pattern: "POST /emails/{id}/resend", scope: apikey.Send, summary: "Send a closed email again, once"}, r.resend)
	handle(s, route{id: "dismissEmail", pattern: "POST /emails/{id}/dismiss", scope: apikey.Send, summary: "Close a dead letter unsent"}, r.dismiss)
}

type deadLettersInput struct {
	search
	State  task.State `query:"state" enum:"dead,expired,unknown"`
	Cursor string     `query:"cursor" pattern:"^([0-9]{13}[!-~]{0,8}|~[!-~]+)$" doc:"Use the previous page's next."`
}

func (r recoveries) list(ctx context.Context, c caller, in *deadLettersInput) (listEmailSummary, error) {
	now := r.intake.Host.Now()
	filter, err := in.filter(in.State, now)
	if err != nil {
		return listEmailSummary{}, err
	}
	filter.DeadLetters, filter.Cursor = true, in.Cursor
	found, err := r.intake.Find(ctx, c.forIntake(), filter)
	return mailListOf(found, now), err
}

type resendEmailRequest struct {
	To           addressList `json:"to,omitempty" doc:"Corrected recipients, in place of every earlier one. Needs the read scope too."`
	IfState      task.State  `json:"if_state,omitempty" enum:"dead,expired,unknown,bounced,suppressed,canceled,accepted,delivered" doc:"Resend only if the email is still in this state."`
	IfDeadLetter bool        `json:"if_dead_letter,omitempty" doc:"Resend only if the email is still a dead letter, so not if it has been dismissed."`
}

type resendReceipt struct {
	ID                string     `json:"id" doc:"The new email's."`
	State             task.State `json:"state"`
	Duplicate         bool       `json:"duplicate" doc:"An earlier request made this email; nothing new is sent."`
	ResendOf          string     `json:"resend_of"`
	PossibleDuplicate bool       `json:"possible_duplicate" doc:"A recipient may already have a copy."`
	Suppressed        int        `json:"suppressed,omitzero" doc:"How many recipients are suppressed, and will not get it. If all are, the resend is refused."`
}

func (r recoveries) resend(ctx context.Context, c caller, in *struct {
	ID   string `path:"id"`
	Body *resendEmailRequest
}) (resendReceipt, error) {
	request, err := in.Body.read(c.key)
	if err != nil {
		return resendReceipt{}, err
	}
	parent, err := r.intake.Get(ctx, c.forIntake(), in.ID)
	if err != nil {
		return resendReceipt{}, err
	}
	receipt, err := r.recovery.Resend(ctx, parent, request)
	if err != nil {
		return resendReceipt{}, err
	}
	child := receipt.Child
	return resendReceipt{
		ID: child.ID, State: child.State, Duplicate: receipt.Duplicate, ResendOf: child.ResendOf,
		PossibleDuplicate: child.PossibleDuplicate, Suppressed: receipt.Suppressed,
	}, nil
}

func (body *resendEmailRequest) read(key apikey.Key) (request recovery.Request, err error) {
	if body == nil {
		return request, nil
	}
	if len(body.To) > 0 && !key.Allows(apikey.Read) { // otherwise a key that may only send could read any mail, by resending it to its own address
		return request, fault.New(fault.Unauthorized, "restricted_api_key", "resending to another address needs a key with the read scope too")
	}
	request = recovery.Request{IfState: body.IfState, IfDeadLetter: body.IfDeadLetter, To: make([]message.Address, len(body.To))}
	for i, text := range body.To {
		if request.To[i], err = message.ParseAddress(fmt.Sprintf("to[%d]", i), text); err != nil {
			break
		}
	}
	return request, err
}

func (r recoveries) dismiss(ctx context.Context, c caller, in *byID) (EmailStatus, error) {
	known, err := r.intake.Get(ctx, c.forIntake(), in.ID)
	if err != nil {
		return EmailStatus{}, err
	}
	return changed(r.recovery.Dismiss(ctx, known))
}
