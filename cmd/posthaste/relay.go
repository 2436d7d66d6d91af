package main

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"github.com/posthaste-mail/posthaste/cmd/posthaste/outbox"
	"github.com/posthaste-mail/posthaste/shared/base/host"
	"github.com/posthaste-mail/posthaste/shared/client"
	"github.com/posthaste-mail/posthaste/shared/mail/policy"
	"github.com/posthaste-mail/posthaste/shared/mail/settings"
)

type relayCommand struct {
	DSN   string   `name:"dsn" env:"POSTHASTE_OUTBOX_DSN" placeholder:"URL" help:"postgres://… or mysql://…. Prefer the variable: other users can read a flag."`
	Table string   `default:"posthaste_outbox" help:"The outbox table, as NAME or SCHEMA.NAME."`
	DDL   string   `name:"ddl" placeholder:"DATABASE" help:"Print the table's definition for postgres, mysql or mariadb, and exit."`
	Once  bool     `help:"Exit when no row is due, as for cron."`
	Poll  duration `default:"250ms" help:"How often to look for rows when there are none."`
	Keep  duration `default:"7d" help:"How long a sent row stays, without its content."`
	remote
}

func (relayCommand) Help() string {
	return `The application inserts a row in the transaction that causes the email. Any number of relays may run.

    posthaste relay --ddl postgres | psql shop
    posthaste relay --dsn postgres://shop@localhost/shop`
}

func (c relayCommand) Run(ctx context.Context, term terminal) error {
	switch {
	case c.DDL != "":
		ddl, err := outbox.DDL(c.DDL, c.Table)
		if err == nil {
			term.say("%s", strings.TrimSpace(ddl))
		}
		return err
	case c.DSN == "":
		return errors.New("no database; set POSTHASTE_OUTBOX_DSN or pass --dsn")
	case c.Poll.Duration < 10*time.Millisecond || c.Keep.Duration < 0:
		return errors.New("--poll must be at least 10ms, and --keep cannot be negative")
	}
	api, err := c.client()
	if err != nil {
		return err
	}
	cfg, err := settings.BuiltIn()
	if err != nil {
		return err
	}
	table, err := outbox.Open(ctx, c.DSN, c.Table)
	if err != nil {
		return err
	}
	defer table.Close()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	types := followTypes(ctx, api, cfg.Types)
	relay := outbox.Relay{
		Table: table, Send: api.SendEach, Types: types, Poll: c.Poll.Duration, Keep: c.Keep.Duration,
		Host: host.Real{}, Log: slog.New(slog.NewTextHandler(term.err, nil)),
	}
	if c.Once {
		return relay.Drain(ctx)
	}
	relay.Log.Info("relaying", "table", c.Table, "api", api.URL)
	relay.Run(ctx)
	return nil
}

// followTypes keeps the types' lanes up to date until ctx ends. They only decide which rows share
// a call, so the relay does not wait for them, and uses those it has while the API is down.
func followTypes(ctx context.Context, api *client.Client, initial policy.Types) func() policy.Types {
	var known atomic.Pointer[policy.Types]
	known.Store(&initial)
	go func() {
		for ; ctx.Err() == nil; _ = (host.Real{}).Sleep(ctx, time.Minute) {
			if listed, err := client.List[mailType](ctx, api, "/types", nil); err == nil {
				types := policy.Types{}
				for _, t := range listed {
					types[t.Name] = policy.Type{Lane: t.Lane, Secret: t.Secret}
				}
				known.Store(&types)
			}
		}
	}()
	return func() policy.Types { return *known.Load() }
}
