package main

import (
	"context"
	"errors"

	"github.com/posthaste-mail/posthaste/shared/client"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
)

const emailsPath = "/emails"

type emailsCommand struct {
	List   listEmailsCommand   `cmd:"" default:"withargs" help:"List email, newest first."`
	Cancel cancelEmailsCommand `cmd:"" help:"Stop email that has not been sent."`
	Export exportEmailsCommand `cmd:"" help:"Write a CSV with one row for each recipient of each email."`
}

type listEmailsCommand struct {
	mailListing
	Limit uint `default:"50" help:"Stop after this many, or never with 0."`
}

func (c listEmailsCommand) Run(ctx context.Context, term terminal, api *client.Client) error {
	return c.show(ctx, term, api, emailsPath, "email", c.Limit)
}

type cancelEmailsCommand struct{ mailSelection }

func (c cancelEmailsCommand) Validate() error {
	if c.unbounded() {
		return errors.New("give ids, a filter or --all; add --dry-run to see what would be canceled")
	}
	return nil
}

func (c cancelEmailsCommand) Run(ctx context.Context, term terminal, api *client.Client) error {
	return c.run(ctx, term, api, mailAction{
		list: emailsPath, verb: "cancel", done: "Canceled", skipReason: c.skipReason,
		body:       func(listedMail) any { return nil },
		exception:  func(r client.Receipt) bool { return r.State != string(task.Canceled) },
		exceptions: "had been handed to the provider and may still arrive, but will not be tried again",
	})
}

// skipReason leaves mail that was named by id to the API, so that the command fails if it comes too late.
func (c cancelEmailsCommand) skipReason(m listedMail) (why string) {
	if m.Closed && (len(c.IDs) == 0 || c.DryRun) {
		return "email that was sent or has ended cannot be canceled"
	}
	return ""
}
