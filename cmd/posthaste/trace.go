package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/posthaste-mail/posthaste/shared/client"
	"github.com/posthaste-mail/posthaste/shared/ingress/api"
	"github.com/posthaste-mail/posthaste/shared/mail/project"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
)

// maxTraced keeps the trace of a whole mailing list readable.
const maxTraced = 20

type traceCommand struct {
	Subject string `arg:"" name:"id-or-event" help:"A recipient's address, an email's id, the event_id it was sent with, or the provider's id for it."`
	To      string `placeholder:"ADDRESS" help:"Of an event's email, only that to this address."`
	JSON    bool   `help:"Print a JSON array of the email, as GET /emails/{id} gives it."`
	remote
}

func (c traceCommand) Run(ctx context.Context, term terminal, server *client.Client) error {
	ids, recipient, err := c.find(ctx, server, term)
	if err != nil {
		return err
	}
	if len(ids) == 0 {
		return fmt.Errorf("no email has the id or event_id %q, or went to that address", c.Subject)
	}
	mails := make([]jsontext.Value, len(ids))
	for i, id := range ids {
		if err := server.Get(ctx, "/emails/"+url.PathEscape(id), nil, &mails[i]); err != nil {
			return err
		}
	}
	if c.JSON {
		return term.json(mails)
	}
	for i, raw := range mails {
		var mail api.Email
		if err := json.Unmarshal(raw, &mail); err != nil {
			return err
		}
		if i > 0 {
			term.say("")
		}
		if err := errors.Join(showFacts(term, mail, recipient), showTimeline(term, mail.Timeline)); err != nil {
			return err
		}
	}
	return nil
}

// find returns the latest matching mails, oldest first, and the address that was asked about, if any.
func (c traceCommand) find(ctx context.Context, server *client.Client, term terminal) (ids []string, recipient string, err error) {
	query := url.Values{"q": {c.Subject}, "to": {c.To}, "limit": {fmt.Sprint(maxTraced + 1)}}
	for more := strings.TrimSpace(c.Subject) != ""; more; { // an empty q would match all mail
		var page struct {
			Data                     []struct{ ID string }
			Next, Recipient, Warning string
		}
		if err := server.Get(ctx, emailsPath, query, &page); err != nil {
			return nil, "", err
		}
		if page.Warning != "" {
			term.warn("%s", page.Warning)
		}
		for _, mail := range page.Data {
			ids = append(ids, mail.ID)
		}
		query.Set("cursor", page.Next)
		recipient, more = page.Recipient, page.Next != "" && len(ids) <= maxTraced
	}
	if len(ids) > maxTraced {
		term.warn("These are the latest %d emails. Use --to to pick an event's recipient, or `posthaste emails list` to see them all.", maxTraced)
		ids = ids[:maxTraced]
	}
	slices.Reverse(ids)
	return ids, recipient, nil
}

// showFacts lists the given recipient before the others.
func showFacts(term terminal, m api.Email, recipient string) error {
	facts := [][]string{{"Email", m.ID}, {"Project", string(project.Named(m.Project))}, {"Type", m.Type}, {"Chosen by", chosenBy(m.TypeSource, m.TypeRule)}, {"Event", m.EventID}, {"Resend of", m.ResendOf}, {"From", m.From}}
	first := len(facts)
	for _, r := range m.Recipients {
		at := len(facts)
		if r.Email == recipient {
			at = first
		}
		label := map[string]string{"to": "To", "cc": "Cc", "bcc": "Bcc", task.RedirectField: "Redirected to"}[r.Field]
		facts = slices.Insert(facts, at, []string{label, r.Email + " (" + joined(string(r.Status), r.Cause()) + ")"})
	}
	facts = append(facts, []string{"Subject", m.Subject})
	for _, file := range m.Attachments {
		facts = append(facts, []string{"Attachment", fmt.Sprintf("%s (%s, %d bytes)", cmp.Or(file.Filename, "unnamed"), file.ContentType, file.Size)})
	}
	facts = append(facts, []string{"Deadline", m.ExpiresAt.Format(time.RFC3339Nano)}, []string{"State", stateText(m.EmailSummary)}, []string{"Reason", m.Reason})
	if m.NextAttemptAt != nil {
		facts = append(facts, []string{"Next attempt", m.NextAttemptAt.Format(time.RFC3339Nano)})
	}
	if !m.DeliveryObserved {
		facts = append(facts, []string{"Delivery", "not observed: the provider reports none, so accepted is the last state"})
	}
	if m.PossibleDuplicate {
		facts = append(facts, []string{"Warning", "an attempt got no clear answer, so two copies may have arrived"})
	}
	facts = append(facts, []string{"Provider's id", m.MessageID})
	defer term.say("")
	return term.table(slices.DeleteFunc(facts, func(row []string) bool { return row[1] == "" }))
}

func showTimeline(term terminal, timeline []task.Moment) error {
	const clock = time.TimeOnly + ".000"
	rows := [][]string{{"TIME (UTC)", "AFTER", "EVENT", "DETAIL"}}
	for _, m := range timeline {
		var attempt, happened string
		if m.Attempt > 0 {
			attempt = fmt.Sprintf("attempt %d, %s", m.Attempt, cmp.Or(m.Provider, "unknown provider"))
		}
		if !m.HappenedAt.IsZero() {
			happened = " (it happened at " + m.HappenedAt.UTC().Format(clock) + ")"
		}
		rows = append(rows, []string{
			m.At.UTC().Format(time.DateOnly + " " + clock), m.At.Sub(timeline[0].At).String(), m.Event, joined(m.Recipient, attempt, m.Detail) + happened,
		})
	}
	return term.table(rows)
}

// joined puts colons between the parts that are not empty.
func joined(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": ")
}
