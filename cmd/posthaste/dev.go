package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"time"

	"github.com/posthaste-mail/posthaste/shared/app/dev"
	"github.com/posthaste-mail/posthaste/shared/mail/project"
	"github.com/posthaste-mail/posthaste/shared/service/webhook"
	"github.com/posthaste-mail/posthaste/shared/simulator"
)

type devCommand struct {
	serverFlags

	SimulatorRate       float64 `group:"Simulator" placeholder:"N" help:"Recipients a second (5000)."`
	SimulatorDailyQuota int64   `group:"Simulator" placeholder:"N" help:"Recipients in 24 hours (no limit)."`
}

func (c devCommand) Validate() error {
	if c.SimulatorRate < 0 || c.SimulatorDailyQuota < 0 {
		return errors.New("--simulator-rate and --simulator-daily-quota cannot be negative")
	}
	return cmp.Or(checkSecrets(), c.SMTP.check("smtp-"))
}

func (c devCommand) Run(ctx context.Context, term terminal) error {
	options, err := c.options(term)
	if err != nil {
		return err
	}
	account := simulator.Options{PerSecond: c.SimulatorRate, PerDay: c.SimulatorDailyQuota, EventDelay: 100 * time.Millisecond}
	server, err := dev.Start(ctx, options, account)
	if err != nil {
		return err
	}
	defer server.Close()
	stopSMTP, err := c.SMTP.start(server.URL, term)
	if err != nil {
		return err
	}
	defer stopSMTP()
	if c.Config != "" {
		if err := useConfig(ctx, term, server.App, options.Settings); err != nil {
			return err
		}
	}
	c.welcome(term, server)
	warnOfStrandedKeys(ctx, term, server.App)
	if isFolder(c.Config) {
		watchConfig(ctx, term, server.App, configFolder(c.Config))
	}
	<-ctx.Done()
	return nil
}

func (c devCommand) welcome(term terminal, server *dev.Server) {
	key, signIn := server.App.AdminKey, "#key="+server.App.AdminKey
	term.say("Posthaste is running at %s, with its data in %s.\n", server.URL, c.Data)
	if c.APIKey != "" { // the operator's own key stays out of logs
		key, signIn = "$POSTHASTE_API_KEY", ""
		term.say("Set POSTHASTE_API_KEY to your --api-key before you paste these.\n")
	}
	term.say(`Send an email:

  curl %[1]s/emails -H "Authorization: Bearer %[2]s" \
    -d '{"from": "Acme <app@example.com>", "to": "ada@example.com", "subject": "Your receipt", "text": "Thank you!", "event_id": "order-1042"}'

Follow it:

  export POSTHASTE_URL=%[1]s POSTHASTE_API_KEY=%[2]s
  posthaste trace order-1042
`, server.URL, key)
	term.say("Console     %s/console%s", server.URL, signIn)
	if len(server.Simulators) > 0 {
		term.say("Inbox       %s/dev/inbox", server.URL)
	}
	if server.HasDemo() {
		term.say("Login demo  %s/dev/login", server.URL)
	}
	for _, name := range server.App.Settings().WithWebhooks() {
		whose, secret := "", webhook.SecretOf(name, server.App.WebhookSecret)
		given := "$" + webhookSecretVariable
		if name != project.Default {
			whose, given = "of "+name.String()+" ", "what `posthaste projects webhook-secret "+name.String()+"` prints"
		}
		if os.Getenv(webhookSecretVariable) != "" {
			secret = given
		}
		term.say("Webhooks    %ssigned with %s", whose, secret)
	}
}
