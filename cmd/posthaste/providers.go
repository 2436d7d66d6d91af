package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/posthaste-mail/posthaste/shared/client"
	"github.com/posthaste-mail/posthaste/shared/service/routing"
)

type providersCommand struct {
	Show   showProvidersCommand  `cmd:"" default:"withargs" aliases:"list" help:"Show each provider's quota and pauses."`
	Pause  pauseProviderCommand  `cmd:"" help:"Stop all email through a provider. It waits, or goes to the backup."`
	Resume resumeProviderCommand `cmd:"" help:"Lift every pause on a provider."`
}

type showProvidersCommand struct {
	JSON bool `help:"Print JSON."`
	remote
}

func (c showProvidersCommand) Run(ctx context.Context, term terminal, api *client.Client) error {
	providers, err := listProviders(ctx, api)
	if err != nil {
		return err
	}
	if c.JSON {
		return term.json(providers)
	}
	return showProviders(term, providers...)
}

type pauseProviderCommand struct {
	Name string `arg:"" help:"primary or backup."`
	Note string `placeholder:"TEXT" help:"Why, for whoever looks next."`
	remote
}

func (c pauseProviderCommand) Run(ctx context.Context, term terminal, api *client.Client) error {
	status, err := operateProvider(ctx, api, c.Name, "pause", map[string]string{"note": c.Note})
	if err != nil {
		return err
	}
	return showProviders(term, status)
}

type resumeProviderCommand struct {
	Name string `arg:"" help:"primary or backup."`
	remote
}

// Run watches a provider that had a fault for a few seconds, because resuming it succeeds whether or not the fault is gone.
func (c resumeProviderCommand) Run(ctx context.Context, term terminal, api *client.Client) error {
	before, err := c.status(ctx, api)
	if err != nil {
		return err
	}
	status, err := operateProvider(ctx, api, c.Name, "resume", nil)
	faulty := slices.ContainsFunc(before.Pauses, func(p routing.PauseStatus) bool { return p.Automatic })
	for until := time.Now().Add(routing.RepauseWithin); faulty && err == nil && len(status.Pauses) == 0 && time.Now().Before(until); {
		time.Sleep(routing.RepauseWithin / 10)
		status, err = c.status(ctx, api)
	}
	if err != nil {
		return err
	}
	if err := showProviders(term, status); err != nil {
		return err
	}
	if len(status.Pauses) > 0 {
		return errors.New("it was resumed and has paused again")
	}
	if faulty {
		term.say("\nIf the fault is still there, the next email pauses it again.")
	}
	return nil
}

// status is zero for a name that no provider has.
func (c resumeProviderCommand) status(ctx context.Context, api *client.Client) (routing.ProviderStatus, error) {
	providers, err := listProviders(ctx, api)
	if i := slices.IndexFunc(providers, func(p routing.ProviderStatus) bool { return p.Name == c.Name }); i >= 0 {
		return providers[i], nil
	}
	return routing.ProviderStatus{}, err
}

func listProviders(ctx context.Context, api *client.Client) ([]routing.ProviderStatus, error) {
	return client.List[routing.ProviderStatus](ctx, api, "/providers", nil)
}

func operateProvider(ctx context.Context, api *client.Client, name, action string, body any) (status routing.ProviderStatus, err error) {
	request := client.Request{Method: http.MethodPost, Path: "/providers/" + url.PathEscape(name) + "/" + action, Body: body, Repeatable: true}
	err = api.Do(ctx, request, &status)
	return status, err
}

func showProviders(term terminal, providers ...routing.ProviderStatus) error {
	rows := [][]string{{"PROVIDER", "KIND", "WHERE", "STATE", "RATE", "LAST 24 H", "DELIVERY"}}
	for _, p := range providers {
		state, today, delivery := "sending", "no limit", "not observed"
		switch {
		case p.Paused:
			state = "paused"
		case len(p.Pauses) > 0:
			state = "partly paused"
		}
		if p.DailyQuota > 0 {
			today = fmt.Sprintf("%d of %d at %s", p.SentToday, p.DailyQuota, p.QuotaReadAt.Format("15:04:05 MST"))
		}
		if p.DeliveryObserved {
			delivery = "observed"
		}
		rows = append(rows, []string{p.Name, p.Kind, p.Region, state, strconv.FormatFloat(p.Rate, 'f', -1, 64) + "/s", today, delivery})
	}
	err := term.table(rows)
	for _, p := range providers {
		for _, pause := range p.Pauses {
			term.say("\n%s: %s paused since %s (%s) %s", p.Name, cmp.Or(pause.Sender, string(pause.Lane), "all")+" email",
				pause.Since.Format(time.RFC3339), pause.Cause, pause.Detail)
			term.say("%s %s", pause.Problem, pause.Remedy)
			if pause.Automatic {
				term.say("It resumes by itself once that is mended.")
			}
		}
	}
	return err
}
