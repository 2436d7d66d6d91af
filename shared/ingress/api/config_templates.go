package api

import (
	"context"

	"github.com/posthaste-mail/posthaste/shared/mail/settings"
	"github.com/posthaste-mail/posthaste/shared/service/apikey"
	"github.com/posthaste-mail/posthaste/shared/service/bundle"
	"github.com/posthaste-mail/posthaste/shared/service/editor"
)

type templateName struct {
	Name string `path:"name"`
}

type translationName struct {
	templateName
	Locale string `path:"locale" maxLength:"35"`
}

type templateDraft struct {
	Subject string `json:"subject"`
	Text    string `json:"text,omitempty" doc:"Leave it out to have it made from the HTML."`
	HTML    string `json:"html,omitempty" doc:"It goes inside the layout, unless it has an html element."`
}

func (t translationName) draft(body templateDraft) editor.Draft {
	return editor.Draft{Template: t.Name, Locale: t.Locale, Wording: editor.Wording(body)}
}

func (c caller) forEditor() editor.Caller {
	return editor.Caller{Author: c.author(), Admin: c.key.Allows(apikey.Admin)}
}

type templateTest struct {
	templateDraft
	To string `json:"to" doc:"One of test_recipients, unless the key has the admin scope."`
}

type templateTestSent struct {
	ID string `json:"id" doc:"The test email's."`
}

type templatePublication struct {
	templateDraft
	Revision string `json:"revision" doc:"The translation's, as it was read. Empty for a locale that the template lacks."`
	Message  string `json:"message,omitempty" maxLength:"500" doc:"A note for the history."`
}

type templateRollback struct {
	configRollback
	Revision string `json:"revision" doc:"The template's, as it was read."`
}

// Editor mounts the routes behind the console's template editor.
func (s *Server) Editor(service editor.Service) {
	at := func(id, pattern, summary string) route {
		return route{id: id, pattern: pattern, summary: summary, scope: apikey.Templates, maxBody: 4 * settings.MaxFileBytes}
	}
	handle(s, at("listTemplates", "GET /config/templates", "List the templates"),
		func(ctx context.Context, c caller, _ *struct{}) (list[editor.Summary], error) {
			all, err := service.List(ctx, c.forEditor())
			return listOf(all, ""), err
		})
	handle(s, at("getTemplate", "GET /config/templates/{name}", "Read a template in all its locales"),
		func(ctx context.Context, c caller, in *templateName) (editor.Template, error) {
			return service.Get(ctx, c.forEditor(), in.Name)
		})
	handle(s, at("listTemplateVersions", "GET /config/templates/{name}/history", "List who changed a template, and when"),
		func(ctx context.Context, c caller, in *struct {
			templateName
			historyPage
		}) (list[bundle.Version], error) {
			return versionList(service.History(ctx, c.forEditor(), in.Name, in.from(), in.Limit))
		})
	handle(s, at("previewTemplate", "POST /config/templates/{name}/{locale}/preview", "Fill in a draft with the sample, and find its mistakes"),
		func(ctx context.Context, c caller, in *struct {
			translationName
			Body templateDraft
		}) (editor.Preview, error) {
			return service.Preview(ctx, c.forEditor(), in.draft(in.Body))
		})
	handle(s, at("testTemplate", "POST /config/templates/{name}/{locale}/test", "Email a draft, filled in with the sample"),
		func(ctx context.Context, c caller, in *struct {
			translationName
			Body templateTest
		}) (templateTestSent, error) {
			id, err := service.SendTest(ctx, c.forEditor(), in.draft(in.Body.templateDraft), in.Body.To)
			return templateTestSent{id}, err
		})
	handle(s, at("publishTemplate", "PUT /config/templates/{name}/{locale}", "Make a draft live"),
		func(ctx context.Context, c caller, in *struct {
			translationName
			Body templatePublication
		}) (editor.Template, error) {
			return service.Publish(ctx, c.forEditor(), in.draft(in.Body.templateDraft), in.Body.Revision, in.Body.Message)
		})
	handle(s, at("rollBackTemplate", "POST /config/templates/{name}/rollback", "Give one template its earlier wording"),
		func(ctx context.Context, c caller, in *struct {
			templateName
			Body templateRollback
		}) (editor.Template, error) {
			return service.Rollback(ctx, c.forEditor(), in.Name, in.Body.Version, in.Body.Revision, in.Body.Message)
		})
}
