//go:build browser

package browser

import (
	"net/http"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/posthaste-mail/posthaste/shared/client"
)

func (o operator) choose(menu, value string) {
	o.t.Helper()
	o.Value(`((menu) => { menu.value = "` + value + `"; menu.dispatchEvent(new Event("change")) })(document.querySelector("` + menu + `"))`)
}

func TestConsoleCreatesListsAndRevokesKeys(t *testing.T) {
	t.Parallel()
	o := startOperator(t, nil)
	o.push("projects:\n  staging: {}\n")
	o.signIn()
	o.visit("#/keys", "Create a key")

	o.Click("[name=create]")
	o.Type("[name=name]", "Staging app")
	o.choose("[name=kind]", "Ask for login codes from a web page")
	o.Type("[name=origins]", "app.example.com"+kb.Enter)
	o.Sees("Give a scheme and host")
	o.choose("[name=kind]", "Look at email")
	o.choose("dialog [name=project]", "staging")
	o.choose("[name=days]", "30")
	o.onPhone("keys-create")
	o.Click("dialog .primary")
	o.Sees("It is never shown again")
	o.Sees("No use recorded")
	created, err := client.New(o.URL, o.Value(`document.querySelector("[name=token]").value`))
	require.NoError(t, err)
	o.onPhone("keys-token")
	o.Click("[name=done]")

	require.NoError(t, created.Get(t.Context(), "/emails", nil, nil))
	o.visit("#/mail", "No email yet")
	o.visit("#/keys", "Staging app")
	expiry := time.Now().Add(30 * 24 * time.Hour).Format("Jan 2, 2006")
	assert.Regexp(t, `(?s)Staging app.*read \| staging \| \w+ \d+, \d\d:\d\d \| `+expiry, o.texts("td"))
	o.onPhone("keys")

	o.ClickOn(`[...document.querySelectorAll("tr")].find((row) => row.innerText.includes("Staging app")).querySelector("button")`)
	o.Click("dialog .primary")
	o.Sees("Revoked.")
	o.visit("#/keys?show=all", "Staging app Revoked")
	assert.True(t, client.RefusedWith(created.Get(t.Context(), "/emails", nil, nil), http.StatusUnauthorized, http.StatusForbidden))
}
