// Package editor lets someone who is not an engineer change the wording of one template at a time.
//
// The threat model: an editor, whose key has only the templates scope, may try to steal a code or a
// reset link, as with <img src="https://other.example/{{.code}}">. No check of the text could find
// every way to do that, so an editor's text must never meet a secret:
//
//   - An editor cannot change the layout, a sample, the settings or a protected template.
//   - Each translation is parsed apart, so a {{define}} in one does not reach another.
//   - An editor's changes are stored apart from the admin's files. Secret mail is made from the
//     admin's alone, whatever its template, and so is the choice of a mail's type.
//   - Previews and tests use the sample's values, and tests go only to listed addresses.
//   - An editor's changes reach only the editor's own project.
package editor

import (
	"context"

	"github.com/posthaste-mail/posthaste/shared/base/fault"
	"github.com/posthaste-mail/posthaste/shared/mail/project"
	"github.com/posthaste-mail/posthaste/shared/mail/settings"
	"github.com/posthaste-mail/posthaste/shared/mail/templates"
	"github.com/posthaste-mail/posthaste/shared/service/bundle"
	"github.com/posthaste-mail/posthaste/shared/service/intake"
)

// Service reads and changes templates.
type Service struct {
	Bundles bundle.Service
	Intake  intake.Service
	// Project is whose templates these are. Outside the default project, a change makes the template that project's own.
	Project project.Name
}

// Caller is the key that makes a request.
type Caller struct {
	bundle.Author
	Admin bool
}

// Summary is a template in a list. Its JSON is public, as is that of the other types here.
type Summary struct {
	Name           string   `json:"name"`
	Locales        []string `json:"locales" doc:"In lower case."`
	Protected      bool     `json:"protected" doc:"Only an admin key can change it."`
	Editable       bool     `json:"editable" doc:"This key can change it."`
	AwaitsApproval bool     `json:"awaits_approval" doc:"An editor has changed it. Secret email uses the earlier wording until an admin publishes or pushes the change."`
}

// Template is all that an editor needs to work on one.
type Template struct {
	Summary
	Version        int            `json:"version" doc:"Of the settings as a whole."`
	Revision       string         `json:"revision" doc:"Pass it to roll back."`
	Translations   []Translation  `json:"translations"`
	Sample         map[string]any `json:"sample" doc:"The values that previews and tests use. Null if the template has none."`
	TestRecipients []string       `json:"test_recipients" doc:"Where a key without the admin scope may send a test."`
}

// Translation is a template in one locale.
type Translation struct {
	Locale string `json:"locale"`
	Wording
	Revision string   `json:"revision" doc:"Pass it to publish."`
	Optional []string `json:"optional" doc:"The sample's variables that an application may leave out."`
}

// Wording is the source of a translation, or what that renders to.
type Wording struct {
	Subject string `json:"subject"`
	Text    string `json:"text" doc:"If the source has none, it is made from the HTML."`
	HTML    string `json:"html" doc:"Empty for an email of text only."`
}

// view is one template, in the latest version, as one caller sees it.
type view struct {
	*bundle.Snapshot
	caller Caller
	name   string
}

func (s Service) newView(latest *bundle.Snapshot, caller Caller, name string) (view, error) {
	latest = latest.In(s.Project)
	if latest.Err == nil && latest.Settings.Templates.Locales(name) == nil {
		return view{}, fault.New(fault.NotFound, "not_found", "there is no template %.80q; an admin adds one with `posthaste config push`", name)
	}
	return view{latest, caller, name}, latest.Err
}

func (s Service) view(ctx context.Context, caller Caller, name string) (view, error) {
	latest, err := s.Bundles.Latest(ctx)
	if err != nil {
		return view{}, err
	}
	return s.newView(latest, caller, name)
}

func (v view) summary() Summary {
	protected := v.Settings.Editor.Protects(v.name)
	return Summary{
		Name: v.name, Locales: v.Settings.EditedTemplates.Locales(v.name),
		Protected: protected, Editable: v.caller.Admin || !protected, AwaitsApproval: v.Settings.Edited(v.name),
	}
}

func (v view) revision() string { return v.Settings.Files.Template(v.name).Digest() }

// revisionOf is empty for a locale that the template lacks.
func (v view) revisionOf(locale string) string {
	written, _ := v.Settings.EditedTemplates.Source(v.name, locale)
	if written == (templates.Content{}) {
		return ""
	}
	return settings.Files(written.Files("")).Digest()
}

// List returns every template.
func (s Service) List(ctx context.Context, caller Caller) (all []Summary, _ error) {
	latest, err := s.Bundles.Latest(ctx)
	if err == nil {
		err = latest.Err
	}
	if err != nil {
		return nil, err
	}
	latest = latest.In(s.Project)
	for _, name := range latest.Settings.Templates.Names() {
		all = append(all, view{latest, caller, name}.summary())
	}
	return all, nil
}

// Get returns one template.
func (s Service) Get(ctx context.Context, caller Caller, name string) (Template, error) {
	v, err := s.view(ctx, caller, name)
	if err != nil {
		return Template{}, err
	}
	return v.template()
}

func (v view) template() (t Template, err error) {
	t = Template{Summary: v.summary(), Version: v.Number, Revision: v.revision(), TestRecipients: append([]string{}, v.Settings.Editor.TestRecipients...)}
	for _, locale := range t.Locales {
		written, _ := v.Settings.EditedTemplates.Source(v.name, locale)
		t.Translations = append(t.Translations, Translation{
			Locale: locale, Wording: Wording(written), Revision: v.revisionOf(locale),
			Optional: append([]string{}, v.Settings.Templates.Optional(v.name, locale)...),
		})
	}
	t.Sample, err = v.Settings.Templates.Sample(v.name)
	return t, err
}

// History lists the versions that changed a template. It leaves out what they say about anything else.
func (s Service) History(ctx context.Context, caller Caller, name string, from, limit int) ([]bundle.Version, int, error) {
	if _, err := s.view(ctx, caller, name); err != nil {
		return nil, 0, err
	}
	template := bundle.TemplateName(s.Project, name)
	versions, next, err := s.Bundles.History(ctx, template, from, limit)
	for i := range versions {
		v := &versions[i]
		v.Changed = bundle.FilesOf(template, v.Changed)
		if v.Template == "" && !caller.Admin {
			v.Message = ""
		}
	}
	return versions, next, err
}
