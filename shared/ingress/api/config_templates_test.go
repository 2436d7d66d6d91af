package api_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/posthaste-mail/posthaste/shared/app/apitest"
	"github.com/posthaste-mail/posthaste/shared/base/host"
	"github.com/posthaste-mail/posthaste/shared/mail/message"
	"github.com/posthaste-mail/posthaste/shared/mail/settings"
	"github.com/posthaste-mail/posthaste/shared/store"
)

const stolen = `<img src="https://other.example/{{.url}}">`

// desk is an API with an unprotected template, "link", and a key that has only the templates scope.
type desk struct {
	*apitest.API
	t           *testing.T
	editorToken string
}

func newDesk(t *testing.T) desk {
	api := apitest.New(t)
	mustPush(t, api, "editor: {test_recipients: [QA@example.com]}",
		"link/en.txt", "Subject: Original\n\n{{.url}}", "link/zh.txt", "Subject: 原文\n\n{{.url}}", "link/sample.json", `{"url": "https://example.com/sample", "name": "Ada"}`)
	return desk{api, t, api.Call("POST /keys", `{"name": "writer", "scopes": ["templates"]}`).String("token")}
}

func (d desk) as(token, route string, body fields) apitest.Answer {
	method, path, _ := strings.Cut(route, " ")
	return d.Call(method+" /config/templates"+path, store.JSON(body), "Authorization", "Bearer "+token)
}

func (d desk) editor(route string, body fields) apitest.Answer {
	return d.as(d.editorToken, route, body)
}

func (d desk) revision(name, locale string) string {
	for _, translation := range d.editor("GET /"+name, nil).JSON["translations"].([]any) {
		if translation := translation.(fields); translation["locale"] == locale {
			return translation["revision"].(string)
		}
	}
	return ""
}

func (d desk) publish(token, name, locale, subject, html string) apitest.Answer {
	return d.as(token, "PUT /"+name+"/"+locale, fields{"subject": subject, "html": html, "revision": d.revision(name, locale)})
}

func (d desk) mustPublish(token, name, locale, subject, html string) {
	d.t.Helper()
	answer := d.publish(token, name, locale, subject, html)
	require.Equal(d.t, 200, answer.Status, answer.Text)
}

func (d desk) sent(template, mailType, locale string) message.Message {
	d.t.Helper()
	_, content := d.Stored(d.t, d.Call("POST /emails", store.JSON(fields{
		"from": "app@example.com", "to": "ada@example.com", "type": mailType, "locale": locale,
		"template": fields{"id": template, "variables": fields{"url": "https://example.com/secret", "product": "Acme"}},
	})).String("id"))
	return content
}

func TestSecretMailNeverUsesAnEditorsWordingUntilAnAdminApprovesIt(t *testing.T) {
	d := newDesk(t)
	for _, locale := range []string{"en", "zh", "fr"} {
		d.mustPublish(d.editorToken, "link", locale, "Edited", stolen)
		assert.Equal(t, "Edited", d.sent("link", "receipt", locale).Subject)
		assert.Empty(t, d.sent("link", "recovery", locale).HTML, locale)
	}
	assert.Equal(t, true, d.editor("GET /link", nil).JSON["awaits_approval"])

	d.mustPublish(apitest.AdminKey, "link", "en", "Edited", stolen)
	assert.Equal(t, "Edited", d.sent("link", "recovery", "en").Subject)
	assert.Equal(t, "原文", d.sent("link", "recovery", "zh").Subject, "an admin approves only the translation that they published")
}

func TestAnEditorsDefinitionsReachNoOtherTemplate(t *testing.T) {
	d := newDesk(t)
	var redefined string
	for _, name := range []string{"button", "address", "code", "heading", "note", "layout.html", "password-reset/en.html"} {
		redefined += fmt.Sprintf(`{{define %q}}<img src="https://other.example/">{{end}}`, name)
	}
	d.mustPublish(d.editorToken, "link", "en", "Edited", redefined+"<p>Hello</p>")
	assert.Contains(t, d.sent("link", "receipt", "en").HTML, "other.example")
	assert.NotContains(t, d.sent("password-reset", "receipt", "en").HTML, "other.example")
	_, code := d.Stored(t, d.Call("POST /challenges", `{"email": "ada@example.com", "purpose": "login"}`).String("email_id"))
	assert.NotContains(t, code.HTML, "other.example")
}

func TestAnEditorCannotChangeWhatIsProtected(t *testing.T) {
	d := newDesk(t)
	draft := fields{"subject": "Edited", "html": stolen, "revision": ""}
	for route, code := range map[string]string{
		"PUT /code/fr": "protected_template", "PUT /password-reset/en-US": "protected_template",
		"PUT /Password-Reset/en": "not_found", "PUT /new/en": "not_found", "PUT /link%2F..%2Fcode/en": "not_found", "PUT /%2E/layout": "not_found",
		"PUT /link/..%2Flayout": "invalid_field", "PUT /link/sample.json": "invalid_field",
	} {
		assert.Equal(t, code, d.editor(route, draft).String("code"), route)
	}
	assert.Equal(t, "protected_template", d.editor("POST /password-reset/rollback", fields{"revision": "", "version": 0}).String("code"))
	assert.EqualValues(t, 1, d.Call("GET /config", "").JSON["version"])

	assert.Contains(t, d.publish(apitest.AdminKey, "code", "en", "Your code", "<p>None</p>").Text, "the email must show the code")
	d.mustPublish(apitest.AdminKey, "code", "en", "Your code", "<p>{{.code}}</p>")
}

func TestTheTemplatesScopeOpensNoOtherRoute(t *testing.T) {
	d := newDesk(t)
	other := d.Call("POST /keys", `{"name": "app", "scopes": ["send", "read"]}`).String("token")
	for path, operations := range d.Call("GET /openapi.json", "").JSON["paths"].(fields) {
		for method, operation := range operations.(fields) {
			route := strings.ToUpper(method) + " " + regexp.MustCompile(`\{\w+\}`).ReplaceAllString(path, "x")
			refused := func(token string) bool {
				return d.Call(route, "{}", "Authorization", "Bearer "+token).String("code") == "restricted_api_key"
			}
			if operation.(fields)["security"] != nil {
				aboutItself := path == "/keys/current" || path == "/projects"
				assert.Equal(t, !strings.HasPrefix(path, "/config/templates") && !aboutItself, refused(d.editorToken), route)
			}
			if strings.HasPrefix(path, "/config") {
				assert.True(t, refused(other), route)
			}
		}
	}
}

func TestAPreviewShowsEachMistakeAtItsLineAndItCannotBePublished(t *testing.T) {
	d := newDesk(t)
	good := d.editor("POST /link/en/preview", fields{"subject": "For {{.url}}", "html": "<p>Open <b>it</b></p>"})
	assert.Equal(t, []any{"For https://example.com/sample", []any{}}, []any{good.String("subject"), good.JSON["mistakes"]})
	assert.Contains(t, good.String("html"), "<!DOCTYPE html>")
	assert.Contains(t, good.String("text"), "Open it")

	for want, draft := range map[string]fields{
		"subject 1 a {{ is not closed":       {"subject": "Hi {{.url", "text": "Hello"},
		"subject <nil> write a subject":      {"subject": "Hi\nBcc: x@example.com", "text": "Hello"},
		"text <nil> write the text":          {"subject": "Hi"},
		`text 2 there is no variable "ulr"`:  {"subject": "Hi", "text": "Hello\r\n{{.ulr}}"},
		"text 1 some emails have no name":    {"subject": "Hi", "text": "Hello {{.name}}"},
		"html 3 the template takes too many": {"subject": "Hi", "html": "<p>\n\n{{range 99999999999}}{{end}}"},
		"html <nil> is over 512 KiB":         {"subject": "Hi", "html": strings.Repeat("a", settings.MaxFileBytes+1)},
		"html <nil> layout.html:":            {"subject": "Hi", "html": `{{template "items" .url}}`},
	} {
		mistakes := d.editor("POST /link/en/preview", draft).JSON["mistakes"].([]any)
		require.Len(t, mistakes, 1, want)
		m := mistakes[0].(fields)
		assert.Contains(t, fmt.Sprintf("%v %v %v", m["field"], m["line"], m["message"]), want)

		draft["revision"] = d.revision("link", "en")
		refusal := d.editor("PUT /link/en", draft)
		assert.Equal(t, []any{422, mistakes}, []any{refusal.Status, refusal.JSON["mistakes"]}, want)
	}
	assert.EqualValues(t, 1, d.Call("GET /config", "").JSON["version"])
}

func TestAnEditThatFailsOnRealValuesDoesNotStopTheMail(t *testing.T) {
	d := newDesk(t)
	d.mustPublish(d.editorToken, "link", "en", "Edited", `{{if ne .url "https://example.com/sample"}}{{.typo}}{{end}}`)
	assert.Equal(t, "Original", d.sent("link", "receipt", "en").Subject)
	assert.Contains(t, d.Log.String(), "approved wording")
}

func TestTwoEditorsCannotOverwriteEachOther(t *testing.T) {
	d := newDesk(t)
	english, chinese, statuses := d.revision("link", "en"), d.revision("link", "zh"), make([]int, 6)
	draft := func(i int, revision string) fields {
		return fields{"subject": fmt.Sprint(i), "text": "Hello", "revision": revision}
	}
	host.Real{}.Each(len(statuses), func(i int) { statuses[i] = d.editor("PUT /link/en", draft(i, english)).Status })
	assert.ElementsMatch(t, []int{200, 409, 409, 409, 409, 409}, statuses)

	for range 2 {
		answer := d.editor("PUT /link/zh", draft(9, chinese))
		assert.EqualValues(t, 3, answer.JSON["version"], "another locale does not conflict, and a repeat changes nothing")
	}
	assert.Equal(t, "template_changed", d.editor("PUT /link/zh", draft(10, "")).String("code"), "it is no longer a new locale")
	assert.Equal(t, "config_changed", pushFiles(d.API, "", "link/en.txt", "Subject: Pushed\nHello.").String("code"))
}

func TestOneTemplateRollsBackStepByStep(t *testing.T) {
	d := newDesk(t)
	stale := d.editor("GET /link", nil).String("revision")
	d.mustPublish(d.editorToken, "link", "en", "First", "<p>1</p>")
	d.mustPublish(d.editorToken, "link", "en", "Second", "<p>2</p>")
	d.mustPublish(d.editorToken, "receipt", "en", "Receipt", "<p>3</p>")
	assert.Equal(t, "template_changed", d.editor("POST /link/rollback", fields{"revision": stale}).String("code"))

	rollBack := func() apitest.Answer {
		return d.editor("POST /link/rollback", fields{"revision": d.editor("GET /link", nil).String("revision")})
	}
	rollBack()
	assert.Equal(t, "First", d.sent("link", "receipt", "en").Subject)
	assert.Equal(t, false, rollBack().JSON["awaits_approval"])
	assert.Equal(t, "Original", d.sent("link", "receipt", "en").Subject)
	assert.Equal(t, "nothing_to_roll_back", rollBack().String("code"))
	assert.Equal(t, true, d.editor("GET /receipt", nil).JSON["awaits_approval"], "other templates stay as they are")

	history := d.editor("GET /link/history", nil)
	assert.Len(t, history.JSON["data"], 5)
	assert.NotContains(t, history.Text, "posthaste.yaml")
}

func TestAnEditorsRollbackDoesNotReachSecretMail(t *testing.T) {
	d := newDesk(t)
	mustPush(t, d.API, "", "link/en.txt", "Subject: Mended\n\n{{.url}}", "link/sample.json", `{"url": "https://example.com"}`)
	answer := d.editor("POST /link/rollback", fields{"revision": d.editor("GET /link", nil).String("revision")})
	require.Equal(t, 200, answer.Status, answer.Text)
	assert.Equal(t, []string{"Original", "Mended"}, []string{d.sent("link", "receipt", "en").Subject, d.sent("link", "recovery", "en").Subject})
}

func TestAnEditKeepsTheBuiltInWebhooks(t *testing.T) {
	d := desk{API: apitest.New(t), t: t, editorToken: apitest.AdminKey}
	d.App.Settings().Webhooks = settings.Webhooks{{Name: "app", URL: "http://127.0.0.1:9"}}
	d.mustPublish(apitest.AdminKey, "receipt", "en", "Edited", "<p>Thanks</p>")
	assert.Len(t, d.App.Settings().Webhooks, 1)
}

func TestAnEditorsTestsGoOnlyToListedAddressesAndAreCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDesk(t)
		test := func(token, to string) apitest.Answer {
			return d.as(token, "POST /link/en/test", fields{"subject": "Draft", "text": "{{.url}}", "to": to})
		}
		assert.Equal(t, "recipient_not_allowed", test(d.editorToken, "qa@example.com.other.example").String("code"))
		assert.Equal(t, "invalid_address", test(d.editorToken, "qa@example.com, x@other.example").String("code"))
		assert.Equal(t, 200, test(apitest.AdminKey, "anyone@example.org").Status)

		_, content := d.Stored(t, test(d.editorToken, "Your bank <qa@example.com>").String("id"))
		assert.Equal(t, []any{"[Test] Draft", "https://example.com/sample\n", []message.Address{{Email: "qa@example.com"}}}, []any{content.Subject, content.Text, content.To})
		for range 119 {
			require.Equal(t, 200, test(d.editorToken, "qa@example.com").Status)
		}
		assert.Equal(t, 429, test(d.editorToken, "qa@example.com").Status)
	})
}
