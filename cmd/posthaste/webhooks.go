package main

import (
	"context"
	"net/http"

	"github.com/posthaste-mail/posthaste/shared/client"
)

type failedWebhooksCommand struct {
	Count   countFailedWebhooksCommand   `cmd:"" default:"withargs" help:"Count the webhooks that ran out of retries."`
	Resend  resendFailedWebhooksCommand  `cmd:"" help:"Try them all again, under the same ids."`
	Dismiss dismissFailedWebhooksCommand `cmd:"" help:"Delete them all."`
}

type (
	countFailedWebhooksCommand   struct{ remote }
	resendFailedWebhooksCommand  struct{ remote }
	dismissFailedWebhooksCommand struct{ remote }
)

func (countFailedWebhooksCommand) Run(ctx context.Context, term terminal, api *client.Client) error {
	var failed struct{ Count int }
	if err := api.Get(ctx, "/failed-webhooks", nil, &failed); err != nil {
		return err
	}
	term.say("Failed webhooks: %d", failed.Count)
	return nil
}

func (resendFailedWebhooksCommand) Run(ctx context.Context, term terminal, api *client.Client) error {
	return drainFailedWebhooks(ctx, term, api, "resend", "Queued again")
}

func (dismissFailedWebhooksCommand) Run(ctx context.Context, term terminal, api *client.Client) error {
	return drainFailedWebhooks(ctx, term, api, "dismiss", "Dismissed")
}

func drainFailedWebhooks(ctx context.Context, term terminal, api *client.Client, action, done string) error {
	request := client.Request{Method: http.MethodPost, Path: "/failed-webhooks/" + action, Repeatable: true}
	for total := 0; ; {
		var some struct{ Handled int }
		if err := api.Do(ctx, request, &some); err != nil {
			return err
		}
		if some.Handled == 0 {
			term.say("%s: %d", done, total)
			return nil
		}
		total += some.Handled
		term.warn("%d so far", total)
	}
}
