package main

import (
	"context"
	"time"

	"github.com/posthaste-mail/posthaste/shared/app/server"
)

type backupCommand struct {
	dataFlag
	File string `arg:"" type:"path" help:"The archive to write. An older one is replaced."`
}

func (c backupCommand) Run(ctx context.Context, term terminal) error {
	if err := server.Backup(ctx, c.Data, c.File); err != nil {
		return err
	}
	term.say("Saved %s. It holds the email and the server's secret, so keep it private.", c.File)
	return nil
}

type restoreCommand struct {
	dataFlag
	File   string `arg:"" type:"existingfile" help:"An archive from \"posthaste backup\"."`
	Paused bool   `help:"Make the next start pause every provider, so that you can cancel email that has already gone."`
}

func (c restoreCommand) Run(term terminal) error {
	taken, err := server.Restore(c.Data, c.File, c.Paused)
	if err != nil {
		return err
	}
	term.say(`Restored %s as it was at %s.

Email that was still waiting then will be sent, even if it has gone since, so it can arrive twice.
Whatever came later is forgotten: email, event ids, suppressions, erasures and changes to keys.
`, c.Data, taken.UTC().Format(time.DateTime+" UTC"))
	if c.Paused {
		term.say("The server will start paused. Cancel what has gone, and then run \"posthaste providers resume\" for each provider.")
	} else {
		term.say("To cancel such email first, start with: posthaste serve --paused")
	}
	return nil
}
