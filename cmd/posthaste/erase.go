package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/posthaste-mail/posthaste/shared/client"
	"github.com/posthaste-mail/posthaste/shared/ingress/api"
)

type eraseCommand struct {
	Email string `arg:"" help:"The person's address. Email to it that has not left is canceled, and nothing can be undone."`
	remote
}

func (c eraseCommand) Run(ctx context.Context, term terminal, server *client.Client) error {
	bar, total := term.progress("Erasing", -1), 0
	defer bar.clear()
	request := client.Request{Method: http.MethodPost, Path: "/erasures", Body: map[string]string{"email": c.Email}, Repeatable: true}
	for more := true; more; {
		var part api.ErasureReceipt
		err := server.Do(ctx, request, &part)
		if refusal, ok := errors.AsType[*client.Error](err); ok && refusal.Field != "" { // a repeat would be refused too
			return err
		}
		if err != nil {
			return fmt.Errorf("%w\nThe erasure is not complete; it is safe to run the command again", err)
		}
		total, more = total+part.Erased, part.HasMore
		if part.Warning != "" {
			bar.clear()
			term.warn("%s", part.Warning)
		}
		bar.add(part.Erased)
	}
	bar.clear()
	if total == 0 {
		term.say("No email to this address is stored, so check its spelling. Anything else that named it is erased.")
	} else {
		term.say("Erased the address, and the email to it: %d in all.", total)
	}
	if c.Project != "" {
		term.say("That covers only the project %s. Without --project and POSTHASTE_PROJECT, it covers them all.", c.Project)
	}
	term.say("If it was suppressed, it still is. If not, new email to it is still sent.")
	return nil
}
