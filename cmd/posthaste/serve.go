package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"

	"github.com/posthaste-mail/posthaste/shared/app"
	"github.com/posthaste-mail/posthaste/shared/app/dev/login"
	"github.com/posthaste-mail/posthaste/shared/app/server"
)

// shortKey is the length below which a given admin key draws a warning.
const shortKey = 16

type serveCommand struct {
	serverFlags
	EventsQueue    []string `env:"POSTHASTE_EVENTS_QUEUE" placeholder:"URL" help:"The SQS queue that receives SES's events. Give one for each SES region."`
	TrustedProxies []string `env:"POSTHASTE_TRUSTED_PROXIES" placeholder:"IP|CIDR" help:"The reverse proxies whose X-Forwarded-For header names the client."`
	Paused         bool     `help:"Pause every provider before any email goes, until \"posthaste providers resume\"."`
}

func (c serveCommand) Validate() error {
	if c.Provider == "" || strings.EqualFold(c.Provider, "simulator") || strings.EqualFold(c.Backup, "simulator") {
		return errors.New("it needs a real provider: give --provider ses://REGION or smtp://HOST:PORT, or use posthaste dev for the simulator")
	}
	return cmp.Or(checkSecrets(), c.SMTP.check("smtp-"))
}

func (c serveCommand) Run(ctx context.Context, term terminal) error {
	options, err := c.options(term)
	if err != nil {
		return err
	}
	s, err := server.Serve(ctx, options, server.Production{
		EventQueues: c.EventsQueue, TrustedProxies: c.TrustedProxies, Paused: c.Paused,
		// A directory that posthaste dev has used may hold the demo's key, which every visitor was given.
		BeforeStart: func(ctx context.Context, a *app.App) error {
			_, err := login.WithdrawKeys(ctx, a.Keys())
			return err
		},
	})
	if err != nil {
		return err
	}
	defer s.Close()
	key, err := s.EnsureAdminKey(ctx)
	if err != nil {
		return err
	}
	if key != "" {
		term.say("This admin key is shown only once:\n\n  %s\n", key)
	}
	stopSMTP, err := c.SMTP.start(s.URL, term)
	if err != nil {
		return err
	}
	defer stopSMTP()
	term.say("Posthaste is serving at %s, with its data in %s.", s.URL, c.Data)
	c.warnOfSecrets(s.App)
	warnOfStrandedKeys(ctx, term, s.App)
	<-ctx.Done()
	s.App.Log.Info("stopping once the submissions under way have finished")
	return nil
}

func (c serveCommand) warnOfSecrets(a *app.App) {
	if c.APIKey != "" && len(c.APIKey) < shortKey {
		a.Log.Warn("the admin key is short enough to guess; make one with `openssl rand -hex 20`")
	}
	if len(a.Settings().WithWebhooks()) > 0 && os.Getenv(webhookSecretVariable) == "" {
		a.Log.Warn("webhooks are signed with a secret that serve does not show; set " + webhookSecretVariable + " so that receivers can verify them")
	}
}
