package main

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/posthaste-mail/posthaste/shared/client"
	"github.com/posthaste-mail/posthaste/shared/ingress/api"
	"github.com/posthaste-mail/posthaste/shared/store/tasks"
)

type exportEmailsCommand struct {
	File string `arg:"" optional:"" type:"path" help:"Where to write it. By default, standard output."`
	mailFilter
	remote
}

func (c exportEmailsCommand) Run(ctx context.Context, term terminal, server *client.Client) error {
	if c.File == "" || c.File == "-" {
		return c.export(ctx, term, server, term.out)
	}
	if existing, err := os.Stat(c.File); err == nil && !existing.Mode().IsRegular() {
		return fmt.Errorf("%s is not a file; give a file's name, or none to write to standard output", c.File)
	}
	// The file appears only when it is whole, so that a failed export is never taken for all the mail.
	scratch, err := os.CreateTemp(filepath.Dir(c.File), filepath.Base(c.File)+".*")
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", c.File, errors.Unwrap(err))
	}
	defer os.Remove(scratch.Name())
	if err := errors.Join(c.export(ctx, term, server, scratch), scratch.Close()); err != nil {
		return err
	}
	return os.Rename(scratch.Name(), c.File)
}

func (c exportEmailsCommand) export(ctx context.Context, term terminal, server *client.Client, out io.Writer) error {
	// The writer keeps its first error for the end. Without the byte order mark, Excel would not read the file as UTF-8.
	sheet := csv.NewWriter(out)
	_ = sheet.Write(strings.Fields("\ufeffid enqueued_utc recipient field status cause detail delivered_utc state reason " +
		"type event_id from subject tags scheduled_utc possible_duplicate message_id project"))
	mails, rows := 0, 0
	for mail, err := range c.find(ctx, server, emailsPath) {
		if err != nil {
			return err
		}
		for _, r := range mail.Recipients {
			if err := sheet.Write(exportRow(mail.EmailSummary, r)); err != nil {
				return err
			}
		}
		mails, rows = mails+1, rows+len(mail.Recipients)
	}
	if sheet.Flush(); sheet.Error() != nil {
		return sheet.Error()
	}
	term.warn("Emails exported: %d, in %d rows. Email is kept for %.0f days after its deadline.", mails, rows, tasks.Retention.Hours()/24)
	return nil
}

func exportRow(m api.EmailSummary, r api.EmailRecipient) []string {
	tags := make([]string, len(m.Tags))
	for i, tag := range m.Tags {
		tags[i] = tag.Name + ":" + tag.Value
	}
	return []string{
		m.ID, timeCell(&m.CreatedAt), textCell(r.Email), r.Field, string(r.Status), r.Cause(), textCell(r.Detail), timeCell(r.DeliveredAt),
		string(m.State), textCell(m.Reason), textCell(m.Type), textCell(m.EventID), textCell(m.From), textCell(m.Subject),
		textCell(strings.Join(tags, ", ")), timeCell(m.ScheduledAt), strconv.FormatBool(m.PossibleDuplicate), textCell(m.MessageID), textCell(m.Project),
	}
}

func timeCell(at *time.Time) string {
	if at == nil {
		return ""
	}
	return at.UTC().Format(time.DateTime)
}

var (
	// formula matches where a spreadsheet would start one. In many countries it also begins a cell after a semicolon.
	formula = regexp.MustCompile(`(^|;)([\s"]*[=+\-@＝＋－＠])`)
	// numeric matches what a spreadsheet would turn into a number or a date, and integer what survives that unchanged.
	numeric = regexp.MustCompile(`^[\d\s.,:/%-]*\d[\d\s.,:/%-]*([eE][+-]?\d+)?$`)
	integer = regexp.MustCompile(`^[1-9]\d{0,10}$`)
)

// textCell puts an apostrophe before text that a spreadsheet would run or change.
func textCell(text string) string {
	text = formula.ReplaceAllString(escapeControls(text), "$1'$2")
	if numeric.MatchString(text) && !integer.MatchString(text) {
		return "'" + text
	}
	return text
}
