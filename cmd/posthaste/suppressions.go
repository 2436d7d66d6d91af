package main

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/posthaste-mail/posthaste/shared/client"
	"github.com/posthaste-mail/posthaste/shared/ingress/api"
)

type suppressionsCommand struct {
	List   listSuppressionsCommand   `cmd:"" help:"List suppressed addresses, or say why one is."`
	Add    addSuppressionCommand     `cmd:"" help:"Suppress an address."`
	Import importSuppressionsCommand `cmd:"" help:"Suppress every address in a CSV file."`
	Lift   liftSuppressionCommand    `cmd:"" help:"Let email go to an address again, here and at SES."`
}

type listSuppressionsCommand struct {
	Email string `arg:"" optional:"" help:"One address to look up, here and in SES's own list."`
	JSON  bool   `help:"Print JSON."`
	remote
}

func (c listSuppressionsCommand) Run(ctx context.Context, term terminal, server *client.Client) error {
	entries, err := c.fetch(ctx, server)
	if err != nil {
		return err
	}
	if c.JSON {
		return term.json(entries)
	}
	rows := [][]string{{"ADDRESS", "STOPS", "CAUSES"}}
	for _, entry := range entries {
		var causes []string
		for _, cause := range slices.Sorted(maps.Keys(entry.Causes)) {
			causes = append(causes, string(cause)+" since "+entry.Causes[cause].Format(time.DateOnly))
		}
		for _, at := range entry.AtProviders {
			causes = append(causes, fmt.Sprintf("%s on SES's own list (%s) since %s", at.Cause, at.Provider, at.Since.Format(time.DateOnly)))
		}
		if entry.Warning != "" {
			term.warn("This may not be all: %s.", entry.Warning)
		}
		rows = append(rows, []string{entry.Email, entry.Stops, strings.Join(causes, ", ")})
	}
	return term.table(rows)
}

func (c listSuppressionsCommand) fetch(ctx context.Context, server *client.Client) ([]api.SuppressionView, error) {
	if c.Email != "" {
		entries := make([]api.SuppressionView, 1)
		return entries, server.Get(ctx, suppressionPath, url.Values{"email": {c.Email}, "check_providers": {"true"}}, &entries[0])
	}
	return client.List[api.SuppressionView](ctx, server, "/suppressions", url.Values{"limit": {"1000"}})
}

type addSuppressionCommand struct {
	Email string `arg:"" help:"The address."`
	Cause string `enum:"manual,bounce,complaint,unsubscribe" default:"manual" help:"manual and bounce stop all email; complaint and unsubscribe only bulk."`
	remote
}

func (c addSuppressionCommand) Run(ctx context.Context, term terminal, server *client.Client) error {
	var entry api.SuppressionView
	body := map[string]string{"email": c.Email, "cause": c.Cause}
	if err := server.Do(ctx, client.Request{Method: http.MethodPost, Path: "/suppressions", Body: body, Repeatable: true}, &entry); err != nil {
		return err
	}
	term.say("Stopped %s email to %s.", entry.Stops, entry.Email)
	return nil
}

type liftSuppressionCommand struct {
	Email string `arg:"" help:"The address."`
	remote
}

func (c liftSuppressionCommand) Run(ctx context.Context, term terminal, server *client.Client) error {
	var entry api.SuppressionView
	request := client.Request{Method: http.MethodDelete, Path: suppressionPath, Query: url.Values{"email": {c.Email}}}
	if err := server.Do(ctx, request, &entry); err != nil {
		return err
	}
	term.say("Email can go to %s.", entry.Email)
	return nil
}

// suppressionPath takes the address in the query, where API Gateway leaves a slash or a question mark alone.
const suppressionPath = "/suppressions/entry"
