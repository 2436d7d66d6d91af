// Posthaste is the command line: it runs the whole service locally, and
// operates a local or deployed one through its API.
package main

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"
	"github.com/willabides/kongplete"

	"github.com/posthaste-mail/posthaste/cmd/posthaste/drill"
	"github.com/posthaste-mail/posthaste/shared/base/version"
)

// Each command's Run method may ask for a context.Context and a terminal and, if the command embeds remote, a *client.Client.
type commands struct {
	Dev            devCommand            `cmd:"" help:"Run the whole service on this machine, with no AWS account."`
	Serve          serveCommand          `cmd:"" help:"Run the service for real email on one server."`
	Backup         backupCommand         `cmd:"" help:"Copy a server's data into one file, even while it runs."`
	Restore        restoreCommand        `cmd:"" help:"Fill a new data directory from a backup."`
	Init           initCommand           `cmd:"" help:"Write the settings and templates into a folder for your own repository."`
	Config         configCommand         `cmd:"" help:"Check, push, pull and roll back that folder."`
	Rules          rulesCommand          `cmd:"" help:"Try the rules that give unlabelled email its type."`
	Send           sendCommand           `cmd:"" help:"Send an email, or one to each row of a list."`
	SMTP           smtpCommand           `cmd:"" name:"smtp" help:"Take email by SMTP, and hand it to the API."`
	Sendmail       sendmailCommand       `cmd:"" help:"Send the email on standard input, as PHP and cron expect."`
	Trace          traceCommand          `cmd:"" help:"Show every attempt and the final state of an email, or of an address's or an event's email."`
	Emails         emailsCommand         `cmd:"" help:"List, cancel and export email."`
	Report         reportCommand         `cmd:"" help:"Count what became of the email, and how much of it was on time."`
	Benefit        benefitCommand        `cmd:"" help:"Work out what retries are worth in support time."`
	DeadLetters    deadLettersCommand    `cmd:"" help:"List, resend and dismiss email that could not be sent."`
	Batches        batchesCommand        `cmd:"" help:"Watch or cancel a list that send --csv enqueued."`
	Relay          relayCommand          `cmd:"" help:"Move email from an outbox table in PostgreSQL or MySQL to the API."`
	Templates      templatesCommand      `cmd:"" help:"List, check and preview email templates."`
	Keys           keysCommand           `cmd:"" help:"Create, list and revoke API keys."`
	Projects       projectsCommand       `cmd:"" help:"List projects, and print their webhook secrets."`
	Suppressions   suppressionsCommand   `cmd:"" help:"List, add, import and lift suppressed addresses."`
	Erase          eraseCommand          `cmd:"" help:"Erase a person's address and the email sent to it."`
	Providers      providersCommand      `cmd:"" help:"Show, pause and resume providers."`
	FailedWebhooks failedWebhooksCommand `cmd:"" help:"Count, resend and dismiss webhooks that ran out of retries."`
	Doctor         doctorCommand         `cmd:"" help:"Check a deployment, and say how to fix what is wrong."`
	Runbook        runbookCommand        `cmd:"" help:"Print what to do about an alarm. It needs no running Posthaste."`
	Drill          drillCommand          `cmd:"" help:"Stage failures on this machine, and tell what happened in each."`
	Version        versionCommand        `cmd:"" help:"Print the version."`
	Completion     completionCommand     `cmd:"" help:"Print the line that sets up completion in a shell."`

	ShowVersion kong.VersionFlag `name:"version" hidden:""`
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	os.Exit(run(ctx, commandLine(os.Args), os.Stdout, os.Stderr))
}

func newParser(options ...kong.Option) *kong.Kong {
	return kong.Must(&commands{}, append(options,
		kong.Name("posthaste"),
		kong.Description("Posthaste sends an application's email on time, or says exactly why it did not."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}),
		kong.Vars{"version": version.String(), "drill_cases": strings.Join(drill.Names(), ", ")},
	)...)
}

// run returns the exit status: 1 if the command failed, 2 for a usage error. sendmail has statuses of its own.
func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	term := terminal{out: stdout, err: stderr}
	parser := newParser(kong.Writers(stdout, stderr), kong.BindTo(ctx, (*context.Context)(nil)), kong.Bind(term))
	kongplete.Complete(parser)
	if len(args) == 0 {
		args = []string{"--help"}
	}
	command, err := parser.Parse(args)
	if err != nil {
		term.warn("posthaste: %s\nAdd --help to see the commands and flags.", err)
		if args[0] == "sendmail" {
			return exitUsage
		}
		return 2
	}
	err = command.Run()
	if err == nil {
		return 0
	}
	failure, ok := errors.AsType[exitError](err)
	if !ok {
		failure = exitError{err, 1}
	}
	term.warn("posthaste: %s", failure)
	return failure.status
}
