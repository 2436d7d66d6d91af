package main

import (
	"context"
	"errors"

	"github.com/posthaste-mail/posthaste/shared/client"
	"github.com/posthaste-mail/posthaste/shared/mail/message"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
)

const deadLettersPath = "/dead-letters"

type deadLettersCommand struct {
	List    listDeadLettersCommand    `cmd:"" default:"withargs" help:"List email that ended dead, expired or unknown and awaits a decision."`
	Resend  resendDeadLettersCommand  `cmd:"" help:"Send each dead letter again, once, with a fresh deadline."`
	Dismiss dismissDeadLettersCommand `cmd:"" help:"Close dead letters without sending them."`
}

type listDeadLettersCommand struct {
	mailListing
	Limit uint `placeholder:"N" help:"Stop after this many."`
}

func (c listDeadLettersCommand) Run(ctx context.Context, term terminal, api *client.Client) error {
	return c.show(ctx, term, api, deadLettersPath, "dead letters", c.Limit)
}

type resendDeadLettersCommand struct {
	mailSelection
	IncludeUnknown bool   `help:"Also resend unknown email, which may arrive twice. --state unknown implies it."`
	CorrectedTo    string `placeholder:"ADDRESS" help:"Send one email, named by id, to this address instead."`
}

func (c resendDeadLettersCommand) Validate() error {
	if c.CorrectedTo == "" {
		return nil
	}
	if len(c.IDs) != 1 {
		return errors.New("--corrected-to needs the id of one email")
	}
	_, err := message.ParseAddress("--corrected-to", c.CorrectedTo)
	return err
}

func (c resendDeadLettersCommand) Run(ctx context.Context, term terminal, api *client.Client) error {
	return c.run(ctx, term, api, mailAction{
		list: deadLettersPath, verb: "resend", done: "Resent", skipReason: c.skipReason,
		exception: func(r client.Receipt) bool { return r.Duplicate }, exceptions: "had just been resent by another request, and got no second copy",
		body: func(l listedMail) any {
			return map[string]any{"if_state": l.State, "if_dead_letter": l.DeadLetter, "to": c.CorrectedTo}
		},
	})
}

// skipReason leaves out the mail that the API does not call safe to resend, unless a flag accepts the risk.
func (c resendDeadLettersCommand) skipReason(l listedMail) (why string) {
	switch {
	case l.SafeToResend:
	case l.ResentAs != "" && c.CorrectedTo == "": // the API refuses a correction that would be dropped
		return "resent before"
	case l.ResentAs == "" && !l.Resendable && l.Secret:
		return "secret email cannot be resent. Have the user ask again, and dismiss it"
	case l.ResentAs == "" && !l.Resendable:
		return "email that is still under way, or was erased, cannot be resent"
	case c.CorrectedTo != "":
	case l.State != task.Unknown:
		return "the provider has taken it, so it is not a dead letter"
	case !c.IncludeUnknown && c.State == "":
		return "unknown email may have arrived. Add --include-unknown to risk a second copy, or dismiss it"
	}
	return ""
}

type dismissDeadLettersCommand struct{ mailSelection }

func (c dismissDeadLettersCommand) Validate() error {
	if c.unbounded() {
		return errors.New("give ids, a filter or --all; dismissed email does not return to the list")
	}
	return nil
}

func (c dismissDeadLettersCommand) Run(ctx context.Context, term terminal, api *client.Client) error {
	return c.run(ctx, term, api, mailAction{
		list: deadLettersPath, verb: "dismiss", done: "Dismissed", skipReason: c.skipReason,
		body: func(listedMail) any { return nil },
	})
}

func (dismissDeadLettersCommand) skipReason(l listedMail) (why string) {
	if !l.DeadLetter {
		return "only a dead letter can be dismissed"
	}
	return ""
}
