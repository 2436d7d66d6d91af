package editor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/posthaste-mail/posthaste/shared/base/fault"
	"github.com/posthaste-mail/posthaste/shared/mail/message"
	"github.com/posthaste-mail/posthaste/shared/mail/project"
	"github.com/posthaste-mail/posthaste/shared/mail/settings"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/mail/templates"
	"github.com/posthaste-mail/posthaste/shared/service/bundle"
	"github.com/posthaste-mail/posthaste/shared/service/intake"
)

// maxPerHour is how many tests, and also how many changes, a key without the admin scope may make.
const maxPerHour = 120

// Publish makes a draft live, unless its translation has changed since the caller read that revision.
func (s Service) Publish(ctx context.Context, caller Caller, d Draft, revision, note string) (Template, error) {
	return s.change(ctx, caller, d.Template, func(v view) (bundle.Update, error) {
		content, preview, err := v.apply(d)
		if err := cmp.Or(err, preview.refusal()); err != nil {
			return bundle.Update{}, err
		}
		// A repeat of a publish that went through overwrites nothing.
		if revision != v.revisionOf(d.Locale) && !maps.Equal(v.AllWith(content), v.All()) {
			return bundle.Update{}, errChanged
		}
		return bundle.Update{Content: content, Action: bundle.Edited, Message: note}, nil
	})
}

var errChanged = fault.New(fault.Conflict, "template_changed", "somebody has changed this template since you opened it; copy your wording, open it again and merge the two")

// Rollback gives a template, in all its locales, the files that it had in an earlier version. A nil number undoes its latest change.
func (s Service) Rollback(ctx context.Context, caller Caller, name string, number *int, revision, note string) (Template, error) {
	return s.change(ctx, caller, name, func(v view) (bundle.Update, error) {
		if revision != v.revision() {
			return bundle.Update{}, errChanged
		}
		target, err := s.Bundles.Target(ctx, v.Snapshot, bundle.TemplateName(s.Project, name), number)
		if err != nil {
			return bundle.Update{}, err
		}
		target = target.In(s.Project)
		approved, edited := target.Approved().Template(name), target.All().Template(name)
		if len(edited) == 0 || target.Err != nil {
			return bundle.Update{}, fault.New(fault.Conflict, "nothing_to_roll_back", "version %d does not have this template; choose one from its history", target.Number)
		}
		if !caller.Admin { // the old wording becomes an edit, and must work with what the application sends today
			approved = v.Approved().Template(name)
			sample := settings.TemplatesDir + name + "/" + templates.SampleFile
			if delete(edited, sample); approved[sample] != "" {
				edited[sample] = approved[sample]
			}
		}
		content := v.with(approved, edited)
		return bundle.Update{Content: content, Action: bundle.RolledBack, Restores: &target.Number, Message: note}, v.checkAll(content)
	})
}

// checkAll tries every translation of the template, since the layout may have changed after they were written.
func (v view) checkAll(content bundle.Content) error {
	next, err := v.Use(content)
	if err != nil {
		return err
	}
	var mistakes fault.Mistakes
	for _, set := range []*templates.Set{next.Templates, next.EditedTemplates} {
		mistakes.Add(set.CheckTemplate(v.name)...)
	}
	for _, locale := range next.EditedTemplates.Locales(v.name) {
		if !v.caller.Admin {
			_, found := next.EditedTemplates.Preview(v.name, locale, next.Templates)
			mistakes.Add(found...)
		}
	}
	return bundle.Refuse(mistakes.Err())
}

// checkInProjects tries a common template in the other projects, whose layouts may lack something that it uses.
func checkInProjects(latest *bundle.Snapshot, content bundle.Content, template string) error {
	next, err := latest.Use(content)
	if err != nil {
		return err
	}
	for _, name := range next.ProjectNames()[1:] {
		if mistakes := next.In(name).Templates.CheckTemplate(template); len(mistakes) > 0 {
			return fault.Field("html", "invalid_template", "does not work with the layout of the project %s: %s", name, mistakes[0].Message)
		}
	}
	return nil
}

func (s Service) change(ctx context.Context, caller Caller, name string, decide func(view) (bundle.Update, error)) (Template, error) {
	if err := s.limit(ctx, caller, "changes"); err != nil {
		return Template{}, err
	}
	made, err := s.Bundles.Change(ctx, caller.Author, func(latest *bundle.Snapshot) (bundle.Update, error) {
		v, err := s.newView(latest, caller, name)
		if err != nil {
			return bundle.Update{}, err
		}
		if !v.summary().Editable {
			return bundle.Update{}, fault.New(fault.Forbidden, "protected_template", "the template %s is protected, because its email can hold a secret; ask an admin to change it", name)
		}
		update, err := decide(v)
		update.Template, update.Content = bundle.TemplateName(s.Project, name), latest.With(s.Project, update.Content)
		if err == nil && caller.Admin && s.Project == project.Default {
			err = checkInProjects(latest, update.Content, name)
		}
		return update, cmp.Or(err, bundle.Refuse(update.Check()))
	})
	if err != nil {
		return Template{}, err
	}
	// Not the latest version: its revisions could let the caller overwrite a change that it has not seen.
	stored, err := s.Bundles.Read(ctx, made.Number)
	if err != nil {
		return Template{}, err
	}
	return view{stored.In(s.Project), caller, name}.template()
}

// SendTest mails a draft, filled in with the sample's values, and returns the mail's id.
func (s Service) SendTest(ctx context.Context, caller Caller, d Draft, to string) (string, error) {
	v, err := s.view(ctx, caller, d.Template)
	if err != nil {
		return "", err
	}
	address, err := message.ParseAddress("to", to)
	if err != nil {
		return "", err
	}
	if !caller.Admin && !slices.Contains(v.Settings.Editor.TestRecipients, address.Normal()) {
		return "", fault.New(fault.Forbidden, "recipient_not_allowed", "tests go only to listed addresses; ask an admin to add this one to editor.test_recipients").In("to")
	}
	_, preview, err := v.apply(d)
	if err := cmp.Or(err, preview.refusal()); err != nil {
		return "", err
	}
	if err := cmp.Or(s.limit(ctx, caller, "tests"), s.Bundles.Refresh(ctx)); err != nil {
		return "", err
	}
	// It names its type, so that no rule can take it for a code.
	receipt, err := s.Intake.Enqueue(ctx, intake.Caller{}, intake.Request{
		From: cmp.Or(v.Settings.Editor.TestFrom, v.Settings.Challenges.From), To: []string{address.Email}, Type: v.Settings.DefaultType,
		Subject: "[Test] " + preview.Subject, Text: preview.Text, HTML: preview.HTML, Tags: []task.Tag{{Name: "template_test", Value: d.Template}},
	})
	if err != nil {
		return "", err
	}
	return receipt.Task.ID, nil
}

func (s Service) limit(ctx context.Context, caller Caller, what string) error {
	if caller.Admin {
		return nil
	}
	now := s.Bundles.Host.Now()
	ends := now.Truncate(time.Hour).Add(time.Hour)
	total, err := s.Bundles.Store.Add(ctx, fmt.Sprintf("limit#template-%s#%s#%d", what, caller.KeyID, ends.Unix()), 1, ends)
	if err != nil || total <= maxPerHour {
		return err
	}
	refusal := fault.New(fault.Limited, "rate_limited", "this key may make %d %s an hour; try again in %.0f minutes", maxPerHour, what, math.Ceil(ends.Sub(now).Minutes()))
	refusal.RetryAfter = ends.Sub(now)
	return refusal
}
