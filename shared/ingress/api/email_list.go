package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/posthaste-mail/posthaste/shared/base/fault"
	"github.com/posthaste-mail/posthaste/shared/base/when"
	"github.com/posthaste-mail/posthaste/shared/mail/message"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/store/tasks"
)

// towardsPresent starts a cursor that continues a listing begun with `before`.
const towardsPresent = "n"

// search holds the parameters that mail and dead letters are both listed by.
type search struct {
	EventID string `query:"event_id"`
	To      string `query:"to" doc:"A recipient, in to, cc or bcc."`
	Type    string `query:"type"`
	Tag     string `query:"tag" doc:"name, or name:value."`
	Since   string `query:"since" doc:"Created at or after this time: how long ago, such as 6h, or a date or time, in UTC unless it has a zone."`
	Until   string `query:"until" doc:"Created before it."`
	Limit   int    `query:"limit" minimum:"1" maximum:"100" default:"20"`
}

type listInput struct {
	search
	Query  string     `query:"q" maxLength:"1000" doc:"A recipient's address, an event_id, an email's id or the provider's id for it. Either id finds its email whatever the other filters say."`
	State  task.State `query:"state"`
	Cursor string     `query:"cursor" pattern:"^n?([0-9]{13}[!-~]{0,8}|~[!-~]+)$" doc:"Use the previous page's next."`
	After  string     `query:"after" maxLength:"64" doc:"An email's id: list older email."`
	Before string     `query:"before" maxLength:"64" doc:"An email's id: list newer email."`
}

func (e emails) list(ctx context.Context, c caller, in *listInput) (page listEmailSummary, err error) {
	filter, err := in.filter(in.State, e.intake.Host.Now())
	if err != nil {
		return page, err
	}
	if filter.Cursor, filter.OldestFirst, err = e.position(ctx, c, in); err != nil {
		return page, err
	}
	found, recipient, err := e.find(ctx, c, in.Query, filter)
	if filter.OldestFirst {
		slices.Reverse(found.Tasks)
		if found.Next != "" {
			found.Next = towardsPresent + found.Next
		}
	}
	page = mailListOf(found, e.intake.Host.Now())
	page.Recipient = recipient
	return page, err
}

type listEmailSummary struct {
	list[EmailSummary]
	Recipient string `json:"recipient,omitempty" doc:"The address that the list was narrowed to, as recipients spells it."`
	Warning   string `json:"warning,omitempty" doc:"Names email that is left out because its record cannot be read."`
}

func mailListOf(found tasks.Page, now time.Time) listEmailSummary {
	summaries := mapped(found.Tasks, func(t *task.Task) EmailSummary { return summaryOf(t, now) })
	page := listEmailSummary{list: listOf(summaries, found.Next)}
	ids := make([]string, len(found.Unreadable))
	for i, u := range found.Unreadable {
		ids[i] = u.ID
	}
	if len(ids) > 0 {
		page.Warning = "This list leaves out email whose record cannot be read; the log says why: " + strings.Join(ids, ", ")
	}
	return page
}

func (in search) filter(state task.State, now time.Time) (f tasks.Filter, err error) {
	f = tasks.Filter{EventID: in.EventID, Type: in.Type, State: state, Limit: in.Limit}
	f.Tag.Name, f.Tag.Value, _ = strings.Cut(in.Tag, ":")
	if f.State != "" && !slices.Contains(task.States(), f.State) {
		return f, fault.Field("state", "invalid_field", "use one of %s", strings.Trim(fmt.Sprint(task.States()), "[]"))
	}
	if in.To != "" {
		if f.Recipient, err = message.PastedAddress("to", restorePlus(in.To)); err != nil {
			return f, err
		}
	}
	if f.Since, err = when.Parse("since", in.Since, now); err != nil {
		return f, err
	}
	f.Until, err = when.Parse("until", in.Until, now)
	return f, err
}

// restorePlus repairs an address such as ada+shop@example.com, whose unescaped plus sign a query string turns into a space.
func restorePlus(address string) string {
	if strings.ContainsAny(address, `<"`) { // a name or a quoted local part can hold real spaces
		return address
	}
	return strings.ReplaceAll(strings.TrimSpace(address), " ", "+")
}

// position says where the page starts: at our cursor, or else at the mail whose id is in Resend's after or before.
func (e emails) position(ctx context.Context, c caller, in *listInput) (cursor string, oldestFirst bool, err error) {
	field, id := "after", cmp.Or(in.After, in.Before)
	switch {
	case in.Cursor != "" || id == "":
		cursor, oldestFirst = strings.CutPrefix(in.Cursor, towardsPresent)
		return cursor, oldestFirst, nil
	case in.After != "" && in.Before != "":
		return "", false, fault.Field("before", "invalid_field", "give after or before, not both")
	case in.Before != "":
		field = "before"
	}
	t, err := e.intake.Get(ctx, c.forIntake(), id)
	if errors.Is(err, tasks.ErrNotFound) {
		err = fault.Field(field, "invalid_field", "names no email; use an id from the previous page")
	}
	if err != nil {
		return "", false, err
	}
	return tasks.Cursor(t), in.Before != "", nil
}
