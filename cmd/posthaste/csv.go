package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/posthaste-mail/posthaste/cmd/posthaste/mailing"
	"github.com/posthaste-mail/posthaste/cmd/posthaste/sheet"
	"github.com/posthaste-mail/posthaste/shared/base/host"
	"github.com/posthaste-mail/posthaste/shared/client"
	"github.com/posthaste-mail/posthaste/shared/mail/policy"
	"github.com/posthaste-mail/posthaste/shared/service/batch"
)

type csvFlags struct {
	CSV      string `group:"Lists" name:"csv" placeholder:"FILE" help:"Send one email to each row. Its columns become variables, for a template or for the subject and body."`
	Batch    string `group:"Lists" placeholder:"NAME" help:"An address gets one email from a batch, however often this runs. The default is the template's name."`
	DryRun   bool   `group:"Lists" help:"Check and render every row, and send nothing."`
	ToColumn string `group:"Lists" placeholder:"NAME" help:"The column of recipients, if it is not called email."`
	Encoding string `group:"Lists" placeholder:"NAME" help:"The file's encoding, such as windows-1252, if it is not UTF-8 or UTF-16."`
}

// sendList is send with any of the csvFlags.
func (c sendCommand) sendList(ctx context.Context, term terminal, api *client.Client, base client.Email) error {
	if err := c.checkListFlags(); err != nil {
		return err
	}
	// The default is not the file's name, because "Save as" would then start a new batch and send everything again.
	name := cmp.Or(c.Batch, c.Template)
	event, err := batch.EventID(name)
	if err != nil {
		return err
	}
	base.EventID, base.Type = event, cmp.Or(base.Type, "bulk")
	file, err := os.Open(c.CSV)
	if err != nil {
		return err
	}
	defer file.Close()
	// The set of addresses is most of the heap, and by default Go would let garbage double it.
	defer debug.SetGCPercent(debug.SetGCPercent(40))

	bar := term.progress("Checking", -1)
	defer func() { bar.clear() }()
	list := mailing.Mailing{
		File: file, Options: sheet.Options{Encoding: c.Encoding, AddressColumn: c.ToColumn},
		Base: base, FillIn: c.SubjectFile != nil, API: api, Host: host.Real{},
		Progress: func(rows int) { bar.add(rows) },
		BadRow: func(line int, problem string) {
			bar.clear()
			term.warn("line %d: %s", line, problem)
		},
	}
	if err := list.Check(ctx); err != nil {
		return fmt.Errorf("%w\nNothing was sent", err)
	}
	bar.clear()
	if c.DryRun && len(list.Variables()) > 0 {
		term.warn("The columns give the variables %s.", strings.Join(list.Variables(), ", "))
	}
	if text := list.Unfilled(); text != "" {
		term.warn("Warning: %s names no column, so it is sent as it stands.", text)
	}
	if fresh := list.Summary.New; fresh > 0 {
		if warning, err := quotaWarning(ctx, api, base, fresh); err != nil {
			term.warn("The quota was not checked: %s", err)
		} else if warning != "" {
			term.warn("Warning: %s", warning)
		}
		if !c.DryRun {
			bar = term.progress("Enqueueing", fresh)
			if err := list.Send(ctx); err != nil {
				return fmt.Errorf("%w\nAt least %d of %d emails were enqueued. Run the same command to go on; nothing is sent twice", err, list.Summary.New, fresh)
			}
			bar.clear()
		}
	}
	return c.reportList(term, name, list.Summary)
}

func (c sendCommand) checkListFlags() error {
	switch {
	case c.CSV == "":
		return errors.New("--batch, --dry-run, --to-column and --encoding go with --csv; nothing was sent")
	case len(c.To)+len(c.Cc)+len(c.Bcc) > 0:
		return errors.New("with --csv the recipients come from the file; leave out --to, --cc and --bcc")
	case c.EventID != "" || c.IdempotencyKey != "":
		return errors.New("with --csv it is --batch that keeps email from being sent twice; leave out --event-id and --idempotency-key")
	case c.Template == "" && (c.Batch == "" || c.Subject == "" && c.SubjectFile == nil):
		return errors.New("--csv needs --template; or --subject or --subject-file, a body and a --batch name")
	}
	return nil
}

type listOutput struct {
	Batch  string `json:"batch"`
	DryRun bool   `json:"dry_run"`
	mailing.Summary
}

func (c sendCommand) reportList(term terminal, name string, s mailing.Summary) error {
	if c.JSON {
		if err := term.json(listOutput{name, c.DryRun, s}); err != nil {
			return err
		}
	} else {
		verb := "enqueued"
		if c.DryRun {
			verb = "would be enqueued"
		}
		term.say("Batch %s: %d %s, %d enqueued before, %d repeated, %d bad.", name, s.New, verb, s.Earlier, s.Repeated, s.Bad)
	}
	if s.Earlier > 0 {
		term.warn("Email enqueued before is not sent again (%s). For a new mailing, pass another --batch.", byState(s.EarlierStates))
	}
	if s.Changed > 0 {
		term.warn("For %d of those, the row, the header or the flags have changed since; the email keeps its first content.", s.Changed)
	}
	if s.New > 0 && !c.DryRun {
		term.warn("Follow it with: posthaste batches watch %s%s", name, c.projectFlag())
	}
	if s.Bad > 0 {
		return fmt.Errorf("bad rows: %d. Fix them and run the same command; nothing is sent twice", s.Bad)
	}
	return nil
}

// mailType is an item of GET /types.
type mailType struct {
	Name       string
	Lane       policy.Lane
	Secret     *bool   // nil from a server that predates it
	Deadline   float64 // seconds
	QuotaShare float64 `json:"quota_share"`
}

// quotaWarning asks the API for the type's rules and the primary provider's limits.
func quotaWarning(ctx context.Context, api *client.Client, mail client.Email, n int) (string, error) {
	types, err := client.List[mailType](ctx, api, "/types", nil)
	if err != nil {
		return "", err
	}
	i := slices.IndexFunc(types, func(t mailType) bool { return t.Name == mail.Type })
	if i < 0 {
		return "", fmt.Errorf("the server no longer has the type %q", mail.Type)
	}
	providers, err := listProviders(ctx, api)
	if err != nil {
		return "", err
	}
	if len(providers) == 0 {
		return "", errors.New("the API lists no provider")
	}
	primary, t := providers[0], types[i]
	capacity := mailing.Capacity{Rate: primary.Rate, PerDay: int64(t.QuotaShare * float64(primary.DailyQuota)), Left: primary.LeftToday[t.Lane]}
	return capacity.Shortfall(n, time.Duration(cmp.Or(mail.ExpiresIn, t.Deadline)*float64(time.Second))), nil
}
