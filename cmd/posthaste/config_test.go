package main

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/posthaste-mail/posthaste/shared/app/apitest"
	"github.com/posthaste-mail/posthaste/shared/mail/settings"
	"github.com/posthaste-mail/posthaste/shared/service/bundle"
	"github.com/posthaste-mail/posthaste/shared/store"
)

const welcome = "templates/welcome/en.txt"

// newFolder makes a folder with the given paths and texts, in turn.
func newFolder(t *testing.T, files ...string) string { return save(t, t.TempDir(), files...) }

func save(t *testing.T, dir string, files ...string) string {
	for i := 0; i < len(files); i += 2 {
		require.NoError(t, configFolder(dir).write(settings.Files{files[i]: files[i+1]}, files[i:i+1]))
	}
	return dir
}

func contents(t *testing.T, dir string) settings.Files {
	files, err := configFolder(dir).read()
	require.NoError(t, err)
	return files
}

func editInConsole(t *testing.T, api *apitest.API, template, subject string) {
	revision := api.Call("GET /config/templates/"+template, "").JSON["translations"].([]any)[0].(map[string]any)["revision"]
	token := api.Call("POST /keys", `{"name": "writer", "scopes": ["templates"]}`).String("token")
	answer := api.Call("PUT /config/templates/"+template+"/en", store.JSON(map[string]any{"subject": subject, "text": "Edited.", "revision": revision}), "Authorization", "Bearer "+token)
	require.Equal(t, 200, answer.Status, answer.Text)
}

func TestFromInitToRollback(t *testing.T) {
	api, dir := connectAPI(t), filepath.Join(t.TempDir(), "mail")
	invoke(t, 0, "init", dir)
	_, refusal := invoke(t, 1, "init", dir)
	assert.Contains(t, refusal, "exists already")
	out, _ := invoke(t, 0, "config", "diff", dir)
	assert.Contains(t, out, "is the same as what is live")

	save(t, dir, "posthaste.yaml", "default_type: invite\ntypes: {invite: {lane: standard, deadline: 1h}}\n", welcome, "Subject: Hi\n\n{{name}}\n")
	_, refusal = invoke(t, 1, "config", "check", dir)
	assert.Contains(t, refusal, "\n"+filepath.Join(dir, welcome)+":3: {{name}} is not known")
	_, refusal = invoke(t, 1, "config", "push", dir)
	assert.Contains(t, refusal, welcome+":3: {{name}} is not known")

	save(t, dir, welcome, "Subject: Hi\n\n{{.name}}\n")
	out, warnings := invoke(t, 0, "config", "diff", dir)
	assert.Contains(t, out, "--- /dev/null\n+++ folder/"+welcome)
	assert.Contains(t, out, "\n-default_type: receipt\n")
	assert.Contains(t, warnings, "default_type changes from receipt to invite")
	invoke(t, 1, "templates", "preview", "welcome", "--live")
	invoke(t, 0, "config", "push", dir, "-m", "Add a welcome")

	out, _ = invoke(t, 0, "templates", "preview", "welcome", "--live", "--variables", `{"name": "Ada"}`)
	assert.Equal(t, "Subject: Hi\n\nAda", out)
	out, _ = invoke(t, 0, "templates", "--live")
	assert.Contains(t, out, "welcome")
	_, refusal = invoke(t, 1, "templates", "preview", "welcome", "--variables", `{"name": "Ada"}`)
	assert.Contains(t, refusal, "--live for the server's")
	invoke(t, 0, "templates", "preview", "welcome", "--variables", `{"name": "Ada"}`, "--dir", dir)
	id, _ := invoke(t, 0, sendLine("--template", "welcome", "--var", "name=Ada")...)
	stored, _ := api.Stored(t, id)
	assert.Equal(t, "invite", stored.Type)

	out, _ = invoke(t, 0, "config", "rollback")
	assert.Contains(t, out, "Version 2 goes back to the built-in settings")
	invoke(t, 1, sendLine("--template", "welcome", "--var", "name=Ada")...)
	out, _ = invoke(t, 0, "config", "history")
	assert.Regexp(t, `(?s)\n2 .* root +rollback to the built-in settings .*\n1 .* root +push +posthaste.yaml, templates/welcome/en.txt +Add a welcome`, out)
}

func TestAFolderSavedOnWindowsIsTheSameFolder(t *testing.T) {
	connectAPI(t)
	const yaml, text = "challenges:\n  product: Müller\n", "Subject: Grüße\n\nHallo\n"
	invoke(t, 0, "config", "push", newFolder(t, "posthaste.yaml", yaml, welcome, text))
	utf16 := "\xff\xfe"
	for _, r := range strings.ReplaceAll(yaml, "\n", "\r\n") {
		utf16 += string([]byte{byte(r), 0})
	}
	dir := newFolder(t, "posthaste.yaml", utf16, welcome, "\uFEFF"+strings.ReplaceAll(text, "\n", "\r\n"), "templates/welcome/Thumbs.db", "\xff")
	out, _ := invoke(t, 0, "config", "diff", dir)
	assert.Contains(t, out, "is the same")

	_, refusal := invoke(t, 1, "config", "push", save(t, dir, welcome, "Subject: Gr\xfc\xdfe\n\nHallo"))
	assert.Contains(t, refusal, "en.txt: save the file as UTF-8")
}

func TestAPushDoesNotOverwriteWhatItsFolderHasNotSeen(t *testing.T) {
	api := connectAPI(t)
	ada, grace, fresh := newFolder(t, "posthaste.yaml", "", welcome, "Subject: One\n\nHello"), t.TempDir(), t.TempDir()
	invoke(t, 0, "config", "push", ada)
	invoke(t, 0, "config", "pull", grace)
	invoke(t, 0, "init", fresh)
	invoke(t, 1, "config", "push", fresh)

	invoke(t, 0, "config", "push", save(t, grace, welcome, "Subject: Grace's\n\nHello"))
	editInConsole(t, api, "receipt", "The editor's")
	_, refusal := invoke(t, 1, "config", "push", save(t, ada, "posthaste.yaml", "default_locale: zh"))
	assert.Contains(t, refusal, "templates/receipt/en.txt, "+welcome)

	_, warnings := invoke(t, 0, "config", "pull", ada)
	assert.Contains(t, warnings, "keeps its own changes to posthaste.yaml")
	assert.Contains(t, warnings, "An editor wrote that")
	pulled := contents(t, ada)
	assert.Equal(t, []string{"default_locale: zh", "Subject: Grace's\n\nHello"}, []string{pulled["posthaste.yaml"], pulled[welcome]})
	assert.Contains(t, pulled, "templates/receipt/zh.txt", "or the next push would drop that locale")
	assert.NotContains(t, pulled, "templates/code/en.txt", "it is still the built-in one")
	_, warnings = invoke(t, 0, "config", "push", ada)
	assert.Contains(t, warnings, "approves an editor's change to the template receipt")

	before := contents(t, save(t, grace, "posthaste.yaml", "default_locale: de"))
	_, refusal = invoke(t, 1, "config", "pull", grace)
	assert.Contains(t, refusal, "have both changed posthaste.yaml")
	assert.Equal(t, before, contents(t, grace))
	invoke(t, 0, "config", "push", grace, "--force")
	invoke(t, 0, "config", "pull", ada, "--force")
	assert.Equal(t, "default_locale: de", contents(t, ada)["posthaste.yaml"])
}

func TestCIPushesFromFreshCheckoutsButUndoesNoEdit(t *testing.T) {
	api := connectAPI(t)
	checkout := func(subject string) string {
		return newFolder(t, "posthaste.yaml", "", welcome, "Subject: "+subject+"\n\nEdited.")
	}
	invoke(t, 0, "config", "push", checkout("One"))
	invoke(t, 0, "config", "push", checkout("Two"))
	editInConsole(t, api, "welcome", "The editor's")
	invoke(t, 1, "config", "push", checkout("Three"))
	invoke(t, 0, "config", "push", checkout("The editor's"))
}

func TestOneCheckoutPushesToTwoStacks(t *testing.T) {
	connectAPI(t)
	staging := []string{"--url", os.Getenv("POSTHASTE_URL"), "--api-key", os.Getenv("POSTHASTE_API_KEY")}
	invoke(t, 0, append([]string{"config", "push", newFolder(t, "posthaste.yaml", "", welcome, "Subject: Staged\n\nHello.")}, staging...)...)
	production := connectAPI(t)
	job := func(subject string, status int) {
		dir := newFolder(t, "posthaste.yaml", "", welcome, "Subject: "+subject+"\n\nHello.")
		invoke(t, 0, append([]string{"config", "push", dir}, staging...)...)
		invoke(t, status, "config", "push", dir)
	}
	job("One", 0)
	job("Two", 0)
	editInConsole(t, production, "welcome", "The editor's")
	job("Three", 1)
}

func TestARollbackWarnsThatItLiftsAnAllowlist(t *testing.T) {
	connectAPI(t)
	invoke(t, 0, "config", "push", newFolder(t, "posthaste.yaml", "recipients: {allow: ['*@acme.example']}"))
	_, warnings := invoke(t, 0, "config", "rollback")
	assert.Contains(t, warnings, "new email can go to any address")
}

func TestAMisplacedOrMisnamedFileIsNotPassedOver(t *testing.T) {
	for _, file := range []string{"templates/welcome.txt", "templates/account/welcome/en.txt", "projects/shop/templates/welcome.txt"} {
		dir := newFolder(t, "posthaste.yaml", "projects: {shop: {}}", file, "Subject: Hi\n\nHello.")
		_, refusal := invoke(t, 1, "config", "check", dir)
		assert.Contains(t, refusal, filepath.Join(dir, file)+": give each template one folder")
		invoke(t, 0, "config", "check", save(t, dir, file, "A note about the templates."))
	}
	dir := newFolder(t, "posthaste.yml", "")
	_, refusal := invoke(t, 1, "config", "check", dir)
	assert.Contains(t, refusal, "posthaste.yml: rename it to posthaste.yaml")
	_, refusal = invoke(t, 1, "config", "check", filepath.Join(dir, "posthaste.yml"))
	assert.Contains(t, refusal, "is a file; give the folder")

	t.Chdir(dir)
	invoke(t, 2, "init", "")
	invoke(t, 2, "config", "pull", "")
}

func TestAReloadWaitsUntilNoKeyUsesTheProjectThatItRemoves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api, dir := apitest.New(t), newFolder(t, "posthaste.yaml", "projects: {shop: {}}")
		var err error
		api.App.InitialSettings, err = readConfig(dir)
		require.NoError(t, err)
		require.NoError(t, useConfig(t.Context(), terminal{}, api.App, api.App.InitialSettings))
		key := api.Call("POST /keys", `{"name": "till", "project": "shop"}`).String("id")
		require.NotEmpty(t, key)
		var said strings.Builder
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		go watchConfig(ctx, terminal{out: io.Discard, err: &said}, api.App, configFolder(dir))
		hasShop := func() bool {
			time.Sleep(time.Second)
			synctest.Wait()
			return api.App.Settings().Has("shop")
		}

		save(t, dir, "posthaste.yaml", "")
		assert.True(t, hasShop())
		assert.Equal(t, 1, strings.Count(said.String(), `is the project of the key "till"`))
		api.Call("DELETE /keys/"+key, "")
		assert.False(t, hasShop())
	})
}

func TestLocalModeReloadsAFolderOnSave(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api, dir := apitest.New(t), newFolder(t, "posthaste.yaml", "challenges: {product: First}")
		var err error
		api.App.InitialSettings, err = readConfig(dir)
		require.NoError(t, err)
		var said strings.Builder
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		go watchConfig(ctx, terminal{out: io.Discard, err: &said}, api.App, configFolder(dir))
		productAfterSaving := func(yaml string) string {
			save(t, dir, "posthaste.yaml", yaml)
			time.Sleep(time.Second)
			synctest.Wait()
			return api.App.Settings().Challenges.Product
		}

		assert.Equal(t, "Second", productAfterSaving("challenges: {product: Second}"))
		assert.Equal(t, "Second", productAfterSaving("challenges: {prodcut: Third}"))
		assert.Equal(t, 1, strings.Count(said.String(), "posthaste.yaml:1: challenges.prodcut"))
		assert.Equal(t, "Second", productAfterSaving("challenges: {product: Second}"))

		_, _, err = api.App.Config().Push(t.Context(), bundle.Author{}, bundle.Push{Files: settings.Files{"posthaste.yaml": "challenges: {product: Pushed}"}})
		require.NoError(t, err)
		assert.Equal(t, "Pushed", productAfterSaving("challenges: {product: Second}"))
		assert.Equal(t, "Fourth", productAfterSaving("challenges: {product: Fourth}"))
		assert.Contains(t, said.String(), "`posthaste config rollback 1` brings it back")
	})
}

func TestAListIsPersonalisedFromFiles(t *testing.T) {
	api := connectAPI(t)
	dir := newFolder(t, "list.csv", "Email;First Name;Plan\nada@example.com;<Ada>;Pro\ngrace@example.com;;Free\n",
		"subject.txt", "\uFEFFSubject: News for {{First Name}}\r\n", "body.html", `<p>Hello {{.first_name}}, {{if eq .plan "Pro"}}thanks{{else}}hello{{end}}</p>`)
	line := func(batch string) []string {
		return []string{"send", "--from", "shop@example.com", "--batch", batch, "--csv", filepath.Join(dir, "list.csv"),
			"--subject-file", filepath.Join(dir, "subject.txt"), "--html-file", filepath.Join(dir, "body.html")}
	}
	out, problems := invoke(t, 1, line("may")...)
	assert.Contains(t, out, "1 enqueued, 0 enqueued before, 0 repeated, 1 bad")
	assert.Contains(t, problems, "line 3: First Name: it is empty")
	_, content := api.Stored(t, api.Call("GET /emails", "").JSON["data"].([]any)[0].(map[string]any)["id"].(string))
	assert.Equal(t, []string{"News for <Ada>", "<p>Hello &lt;Ada&gt;, thanks</p>"}, []string{content.Subject, content.HTML})

	for body, want := range map[string]string{
		"<p>\n{{.frist_name}}":              "uses frist_name, which no column gives",
		"<p>\n{{if .plan}}":                 "the html:2: this {{if}}",
		"<p>\n{{range 99999999999}}{{end}}": "the html:2: the template takes too many steps",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, "body.html"), []byte(body), 0o600))
		_, problems = invoke(t, 1, line("june")...)
		assert.Contains(t, problems, want)
		assert.Contains(t, problems, "Nothing was sent")
	}
}
