package api_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/posthaste-mail/posthaste/shared/app/apitest"
	"github.com/posthaste-mail/posthaste/shared/app/apptest"
	"github.com/posthaste-mail/posthaste/shared/app/web"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/provider/providertest"
	"github.com/posthaste-mail/posthaste/shared/store"
)

// pushFiles takes the YAML, and then paths under templates/ and their texts in turn.
func pushFiles(api *apitest.API, yaml string, templates ...string) apitest.Answer {
	files := fields{"posthaste.yaml": yaml}
	for i := 0; i < len(templates); i += 2 {
		files["templates/"+templates[i]] = templates[i+1]
	}
	return api.Call("PUT /config", store.JSON(fields{"files": files}))
}

func mustPush(t *testing.T, api *apitest.API, yaml string, templates ...string) apitest.Answer {
	t.Helper()
	answer := pushFiles(api, yaml, templates...)
	require.Equal(t, 200, answer.Status, answer.Text)
	return answer
}

func TestABundleWithAnyMistakeIsRefusedWhole(t *testing.T) {
	api := apitest.New(t)
	const good, yaml = "Subject: Hi\n\nHello.", "types: {invite: {lane: standard, deadline: 1h}}\n"
	mustPush(t, api, yaml)
	require.Equal(t, 200, api.Call("POST /keys", `{"name": "shop", "default_type": "invite"}`).Status)
	for want, files := range map[string][]string{
		"posthaste.yaml:2: default_typo: is not a setting":                   {yaml + "default_typo: bulk"},
		`types.invite: is the default type of the key "shop"`:                {""},
		`posthaste.yaml:2: editor.protected[0]: there is no template "cdoe"`: {yaml + "editor: {protected: [cdoe]}"},
		"templates/a/en.txt:3: {{name}} is not known":                        {yaml, "a/en.txt", "Subject: Hi\r\n\r\n{{name}}"},
		"templates/a/en.txt:2: the template takes too many steps":            {yaml, "a/en.txt", "Subject: Hi\n{{range 99999999999}}{{end}}"},
		"templates/a/en.html: the email comes to over 2 MiB":                 {yaml, "a/en.txt", good, "a/en.html", "{{range 9999}}" + strings.Repeat("a", 999) + "{{end}}"},
		"templates/a/en.html: is over 512 KiB":                               {yaml, "a/en.txt", good, "a/en.html", strings.Repeat("a", 600<<10)},
		"templates/layout.html:1: this {{end}} has no":                       {yaml, "layout.html", "{{end}}"},
		"templates/code/en.txt: the email must show the code":                {yaml, "code/en.txt", good},
		"templates/code/en.txt: challenges give only":                        {yaml, "code/en.txt", good + "{{.code}}{{.name}}", "code/sample.json", `{"code": 1, "name": 2}`},
		"templates/../en.txt: is not part of the settings":                   {yaml, "../en.txt", good},
		`templates/..\a/en.txt: is not part`:                                 {yaml, `..\a/en.txt`, good},
		`templates/c:/en.txt: rename it`:                                     {yaml, `c:/en.txt`, good},
		"templates/a: differs from templates/A only in letter case":          {yaml, "A/en.txt", good, "a/en.txt", good},
	} {
		answer := pushFiles(api, files[0], append(files[1:], "fine/en.txt", good)...)
		assert.Equal(t, []any{422, "invalid_config"}, []any{answer.Status, answer.String("code")}, want)
		assert.Contains(t, answer.String("message"), want)
		assert.NotEmpty(t, answer.JSON["mistakes"], want)
	}
	live := api.Call("GET /config", "")
	assert.EqualValues(t, 1, live.JSON["version"])
	assert.NotContains(t, live.JSON["files"], "templates/fine/en.txt")
	assert.Contains(t, api.Call("POST /config/rollback", "").Text, "is the default type of the key", "nor can a rollback remove the type")
}

func TestBuiltInTemplatesGoOnWorkingInALayoutThatDefinesNothing(t *testing.T) {
	api := apitest.New(t)
	mustPush(t, api, "", "layout.html", `<html><body class="ours">{{template "content" .}}</body></html>`)
	answer := api.Call("POST /challenges", `{"email": "ada@example.com", "purpose": "login"}`)
	_, content := api.Stored(t, answer.String("email_id"))
	assert.Contains(t, content.HTML, `<body class="ours"><h1`)
}

func TestAPushWarnsOfEffectsThatAreEasyToMiss(t *testing.T) {
	api := apitest.New(t)
	mustPush(t, api, "webhooks: [{name: app, url: 'http://127.0.0.1:9'}]\ntypes: {invite: {lane: bulk, deadline: 1h}}", "a/en.txt", "Subject: Hi\nHello.")
	warnings := store.JSON(mustPush(t, api, "default_type: billing").JSON["warnings"])
	for _, want := range []string{"default_type changes from receipt to billing", "type invite is removed", "template a is removed", "endpoint app is removed"} {
		assert.Contains(t, warnings, want)
	}
}

func TestWaitingMailKeepsItsContentLaneDeadlineAndSecrecy(t *testing.T) {
	apptest.Run(t, func(t *testing.T, s *apptest.Stack) {
		s.AdminKey = apitest.AdminKey
		api := &apitest.API{Handler: web.Handler(s.Start().App), App: s.App}
		mustPush(t, api, "types: {link: {lane: urgent, deadline: 1h, retries: [1m]}}", "link/en.txt", "Subject: Hi\nThe first wording.")
		s.Primary.Script(providertest.Answer(task.OutcomeRefused))
		id := api.Call("POST /emails", `{"from": "app@example.com", "to": "ada@example.com", "type": "link", "template": {"id": "link"}}`).String("id")
		s.Pass(time.Second)
		before := s.Task(id)
		require.Equal(t, task.Retrying, before.State)

		mustPush(t, api, "types: {link: {lane: bulk, deadline: 1s}}", "link/en.txt", "Subject: Hi\nThe second wording.")
		assert.Nil(t, api.Call("GET /emails/"+id, "").JSON["text"])
		s.Pass(5 * time.Minute)

		after := s.Task(id)
		assert.Equal(t, []any{task.Accepted, before.Lane, before.ExpiresAt}, []any{after.State, after.Lane, after.ExpiresAt})
		assert.Contains(t, string(s.Primary.Accepted()[0].MIME), "The first wording.")
		assert.Equal(t, "not_resendable", api.Call("POST /emails/"+id+"/resend", "").String("code"))
	})
}
