package editor

import (
	"context"
	"fmt"
	"maps"
	"path"
	"strings"

	"github.com/posthaste-mail/posthaste/shared/base/fault"
	"github.com/posthaste-mail/posthaste/shared/mail/message"
	"github.com/posthaste-mail/posthaste/shared/mail/project"
	"github.com/posthaste-mail/posthaste/shared/mail/settings"
	"github.com/posthaste-mail/posthaste/shared/mail/templates"
	"github.com/posthaste-mail/posthaste/shared/service/bundle"
)

// Draft is new wording for one translation.
type Draft struct {
	Template, Locale string
	Wording
}

// Mistake is something wrong in a draft.
type Mistake struct {
	Field   string `json:"field" enum:"subject,text,html"`
	Line    int    `json:"line,omitzero" doc:"Within the field, counted from 1. Absent if the mistake has no one line."`
	Message string `json:"message" doc:"What is wrong, and the remedy."`
}

// Preview is a draft filled in with the sample's values. It is empty if a mistake prevents that.
type Preview struct {
	Wording
	Mistakes []Mistake `json:"mistakes" doc:"The draft can be published only if there are none."`
}

// Preview tries a draft.
func (s Service) Preview(ctx context.Context, caller Caller, d Draft) (Preview, error) {
	v, err := s.view(ctx, caller, d.Template)
	if err != nil {
		return Preview{}, err
	}
	_, preview, err := v.apply(d)
	return preview, err
}

// apply returns the bundle's content with the draft in it.
func (v view) apply(d Draft) (bundle.Content, Preview, error) {
	if !templates.IsLocale(d.Locale) {
		return bundle.Content{}, Preview{}, fault.Field("locale", "invalid_field", "write a locale such as en, zh or pt-BR")
	}
	if mistakes := d.check(); mistakes != nil {
		return bundle.Content{}, Preview{Mistakes: mistakes}, nil
	}
	edited := withDraft(v.Settings.EditedTemplates, v.Settings.Files, d)
	approved := v.Approved().Template(v.name)
	if v.caller.Admin { // it approves this translation, and not an editor's changes to the others
		approved = withDraft(v.Settings.Templates, approved, d)
	}
	content := v.with(approved, edited)
	next, err := v.Use(content)
	if err != nil {
		return content, Preview{}, err
	}
	mail, mistakes := next.EditedTemplates.Preview(v.name, d.Locale, v.Settings.Templates)
	if v.name == settings.CodeTemplate && len(mistakes) == 0 {
		mistakes = settings.CheckCodeTemplate(next.EditedTemplates)
	}
	if mail.Text == "" && mail.HTML != "" {
		mail.Text = message.TextFromHTML(mail.HTML)
	}
	preview := Preview{Wording: Wording(mail), Mistakes: []Mistake{}}
	for _, m := range mistakes {
		preview.Mistakes = append(preview.Mistakes, inFields(m))
	}
	return content, preview, nil
}

func (d Draft) check() (mistakes []Mistake) {
	if subject := strings.TrimSpace(d.Subject); subject == "" || strings.ContainsAny(subject, "\r\n") {
		mistakes = append(mistakes, Mistake{Field: "subject", Message: "write a subject of one line"})
	}
	if strings.TrimSpace(d.Text+d.HTML) == "" {
		mistakes = append(mistakes, Mistake{Field: "text", Message: "write the text, the HTML, or both"})
	}
	tooLong := fmt.Sprintf("is over %d KiB; link to pictures instead of pasting them in", settings.MaxFileBytes>>10)
	if len(d.Subject)+len(d.Text) > settings.MaxFileBytes {
		mistakes = append(mistakes, Mistake{Field: "text", Message: tooLong})
	}
	if len(d.HTML) > settings.MaxFileBytes {
		mistakes = append(mistakes, Mistake{Field: "html", Message: tooLong})
	}
	return mistakes
}

// withDraft returns the template's files with the draft in place of its translation. The set must have been parsed from those files.
func withDraft(set *templates.Set, files settings.Files, d Draft) settings.Files {
	files = files.Template(d.Template)
	_, stem := set.Source(d.Template, d.Locale)
	delete(files, settings.TemplatesDir+stem+".html")
	maps.Copy(files, templates.Content(d.Wording).Files(settings.TemplatesDir+stem))
	return files
}

// with returns the bundle's content with new files for the template: an admin's, and those that editors see.
func (v view) with(approved, edited settings.Files) bundle.Content {
	content := v.Content
	if !maps.Equal(approved, v.Approved().Template(v.name)) {
		content.Files = content.Files.WithTemplate(v.name, approved)
		if v.Settings.Project != project.Default && maps.Equal(approved, v.AllWith(bundle.Content{}).Template(v.name)) {
			content.Files = content.Files.WithTemplate(v.name, nil) // the project follows the common template again
		}
	}
	if maps.Equal(approved, edited) {
		edited = nil
	}
	content.Edits = content.Edits.WithTemplate(v.name, edited)
	return content
}

// inFields moves a mistake from a translation's files to the fields of a draft.
func inFields(m fault.Mistake) Mistake {
	if path.Dir(m.File) == "." { // the draft gave the layout something that it cannot use
		return Mistake{Field: "html", Message: m.Error()}
	}
	field, line := templates.PartAt(m)
	return Mistake{Field: field, Line: line, Message: m.Message}
}

// refusal is nil if the draft has no mistakes.
func (p Preview) refusal() error {
	if len(p.Mistakes) == 0 {
		return nil
	}
	first := p.Mistakes[0]
	if first.Line > 0 {
		first.Message = fmt.Sprintf("line %d: %s", first.Line, first.Message)
	}
	return fault.Field(first.Field, "invalid_template", "%s", first.Message).With("mistakes", p.Mistakes)
}
