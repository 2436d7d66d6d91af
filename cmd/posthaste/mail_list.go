package main

import (
	"context"
	"fmt"
	"iter"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/posthaste-mail/posthaste/shared/base/when"
	"github.com/posthaste-mail/posthaste/shared/client"
	"github.com/posthaste-mail/posthaste/shared/ingress/api"
	"github.com/posthaste-mail/posthaste/shared/mail/project"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
)

// mailFilter is the flags that select mail or dead letters.
type mailFilter struct {
	Type    string `group:"Filters" placeholder:"TYPE" help:"Only email of this type."`
	State   string `group:"Filters" placeholder:"STATE" help:"Only email in this state, such as expired."`
	To      string `group:"Filters" placeholder:"ADDRESS" help:"Only email to this address."`
	EventID string `group:"Filters" name:"event-id" placeholder:"ID" help:"Only this event's email."`
	Tag     string `group:"Filters" placeholder:"NAME[:VALUE]" help:"Only email with this tag."`
	Since   string `group:"Filters" xor:"since" placeholder:"WHEN" help:"Only email enqueued since a time, a UTC date, or a while ago such as 2h or 7d."`
	Until   string `group:"Filters" xor:"until" placeholder:"WHEN" help:"Only email enqueued before then."`
	Month   string `group:"Filters" xor:"since,until" placeholder:"MONTH" help:"Only email enqueued in a calendar month in UTC: 2027-01, this or last."`
	Reason  string `group:"Filters" placeholder:"TEXT" help:"Only email whose reason contains this, in any letter case."`
}

// listedMail is a mail as the API lists it.
type listedMail struct {
	api.EmailSummary
	raw jsontext.Value
}

// find yields the matching mail of the list at path. An error ends the sequence.
func (f mailFilter) find(ctx context.Context, c *client.Client, path string) iter.Seq2[listedMail, error] {
	return func(yield func(listedMail, error) bool) {
		query, err := f.query()
		if err != nil {
			yield(listedMail{}, err)
			return
		}
		for raw, err := range client.Items[jsontext.Value](ctx, c, path, query) {
			found := listedMail{raw: raw}
			if err == nil {
				err = json.Unmarshal(raw, &found.EmailSummary)
			}
			matches := strings.Contains(strings.ToLower(found.Reason), strings.ToLower(f.Reason))
			if (matches || err != nil) && (!yield(found, err) || err != nil) {
				return
			}
		}
	}
}

// query fixes times such as 2h, so that they do not move between pages.
func (f mailFilter) query() (url.Values, error) {
	query := url.Values{
		"type": {f.Type}, "state": {strings.ToLower(f.State)}, "to": {f.To}, "event_id": {f.EventID}, "tag": {f.Tag},
		"limit": {"100"},
	}
	since, until, err := timeRange(f.Since, f.Until, f.Month)
	if err != nil {
		return nil, err
	}
	for name, text := range map[string]string{"since": since, "until": until} {
		at, err := when.Parse("--"+name, text, time.Now())
		if err != nil {
			return nil, err
		}
		if !at.IsZero() {
			query.Set(name, at.UTC().Format(time.RFC3339Nano))
		}
	}
	return query, nil
}

// filterHint warns that an empty result may come from a misspelt filter.
func (f mailFilter) filterHint() string {
	if f == (mailFilter{}) {
		return ""
	}
	return " with these filters; leave them off to see whether there are others"
}

// mailListing is the flags that the lists of mail and of dead letters share.
type mailListing struct {
	mailFilter
	JSON bool `help:"Print a JSON array, as the API gives it."`
	remote
}

// show prints the list at path, whose items are called noun. A limit of zero is none.
func (c mailListing) show(ctx context.Context, term terminal, api *client.Client, path, noun string, limit uint) error {
	mails, raw := []listedMail{}, []jsontext.Value{}
	for mail, err := range c.find(ctx, api, path) {
		if err != nil {
			return err
		}
		if limit > 0 && len(mails) == int(limit) {
			defer term.warn("There are more; raise --limit, or set it to 0 for all.")
			break
		}
		mails, raw = append(mails, mail), append(raw, mail.raw)
	}
	if c.JSON {
		return term.json(raw)
	}
	if len(mails) == 0 {
		term.say("No %s%s.", noun, c.filterHint())
		return nil
	}
	err := showMail(term, mails)
	term.warn("Listed %s.", countMail(mails))
	return err
}

func showMail(term terminal, mails []listedMail) error {
	rows := [][]string{{"ID", "ENQUEUED (UTC)", "TYPE", "STATE", "TO", "REASON"}}
	if slices.ContainsFunc(mails, func(m listedMail) bool { return project.Named(m.Project) != project.Default }) {
		rows[0] = append(rows[0], "PROJECT")
	}
	for _, m := range mails {
		row := []string{m.ID, m.CreatedAt.UTC().Format(time.DateTime), m.Type, stateText(m.EmailSummary), recipientsText(m.EmailSummary), m.Reason, m.Project}
		rows = append(rows, row[:len(rows[0])])
	}
	return term.table(rows)
}

// stateText says when scheduled mail goes, and that mail was delivered to only some of its recipients.
func stateText(m api.EmailSummary) string {
	missed := slices.ContainsFunc(m.Recipients, func(r api.EmailRecipient) bool {
		return r.Status == task.RecipientBounced || r.Status == task.RecipientSuppressed
	})
	switch {
	case m.State == task.Pending && m.ScheduledAt != nil:
		return "pending, scheduled for " + m.ScheduledAt.UTC().Format(time.DateTime)
	case m.State == task.Delivered && missed:
		return "delivered in part"
	}
	return string(m.State)
}

// recipientsText gives each recipient's own outcome once those can differ.
func recipientsText(m api.EmailSummary) string {
	texts := make([]string, len(m.Recipients))
	for i, r := range m.Recipients {
		if texts[i] = r.Email; len(m.Recipients) > 1 && m.State.Sent() {
			texts[i] += " (" + string(r.Status) + ")"
		}
	}
	return strings.Join(texts, ", ")
}

func countMail(mails []listedMail) string {
	states := map[task.State]int{}
	for _, m := range mails {
		states[m.State]++
	}
	return fmt.Sprintf("%d (%s)", len(mails), byState(states))
}
