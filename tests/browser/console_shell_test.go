//go:build browser

package browser

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/posthaste-mail/posthaste/shared/app/web"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/service/apikey"
	"github.com/posthaste-mail/posthaste/tests/internal/chromium"
)

// enterKey makes a key, and types it into the sign-in form.
func (o operator) enterKey(grant apikey.Grant) {
	o.t.Helper()
	_, token, err := o.App.Keys().Create(o.t.Context(), grant)
	require.NoError(o.t, err)
	o.Type("#key", token+kb.Enter)
}

func (o operator) howMany(selector string) int {
	o.t.Helper()
	return chromium.Eval[int](o.Tab, fmt.Sprintf("document.querySelectorAll(%q).length", selector))
}

func TestConsoleOffersOnlyWhatTheKeyMayDo(t *testing.T) {
	t.Parallel()
	o := startOperator(t, nil)
	dead := o.send(receiptTo("reject@simulator.test", 1042), task.Dead)

	o.Open(o.URL + "/console#/inbox") // the inbox itself asks for no key
	o.Type("#key", "anything"+kb.Enter)
	o.Sees("That key is not known here")
	o.enterKey(apikey.Grant{Name: "site", Publishable: true, Origins: []string{"https://example.com"}})
	o.Sees("That key is publishable")
	o.enterKey(apikey.Grant{Name: "backend"})
	o.Sees("That key can only send email")

	o.enterKey(apikey.Grant{Name: "support", Scopes: []apikey.Scope{apikey.Read}, Domains: []string{"example.com"}})
	o.Sees("Can only look at email, for example.com")
	assert.NotContains(t, o.Value(`document.querySelector("#sections").innerText`), "Suppressions")
	for fragment, text := range map[string]string{"#/": "1 dead letter", "#/dead-letters": "reject@", "#/mail/" + dead: "Timeline", "#/providers": "Sending"} {
		o.visit(fragment, text)
		assert.Zero(t, o.howMany("main button[name]"), fragment)
	}
	o.Screenshot("console-read-only")

	o.Click("#sign-out")
	o.enterKey(apikey.Grant{Name: "on call", Scopes: []apikey.Scope{apikey.Read, apikey.Send}})
	o.Sees("Can look at email, resend and dismiss it")
	o.visit("#/dead-letters", "Resend all")
}

func TestConsoleKeepsAPageThroughAFailedRefresh(t *testing.T) {
	t.Parallel()
	o := startOperator(t, nil)
	var down atomic.Bool
	api := web.Handler(o.App)
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if down.Load() {
			http.Error(w, "bad gateway", http.StatusBadGateway)
			return
		}
		api.ServeHTTP(w, r)
	}))
	t.Cleanup(gateway.Close)
	o.Open(gateway.URL + "/console#key=" + o.App.AdminKey)
	o.Sees("No email in this period")

	down.Store(true)
	o.Click("[data-focus=refresh]")
	o.Sees("The API answered 502. This page is as it was at")
	o.Sees("Urgent lane")
	o.Screenshot("console-stale")
	o.send(receiptTo("ada@example.com", 1042), task.Delivered)
	down.Store(false)
	o.Sees("What became of every email")
	assert.Empty(t, o.Value(`document.querySelector("#stale").innerText`))
}

func TestConsoleGoesBackToTheSamePlaceInAList(t *testing.T) {
	t.Parallel()
	o := startOperator(t, nil)
	for order := range 52 {
		o.post("/suppressions", map[string]string{"email": fmt.Sprintf("a%02d@example.com", order)}, nil)
		o.post("/suppressions", map[string]string{"email": fmt.Sprintf("b%02d@example.com", order)}, nil)
	}
	o.signIn()
	o.visit("#/suppressions", "Load more")
	o.Click(".more button")
	o.Sees("b51@")
	o.Click("tbody tr:last-child a")
	o.Sees("Email for")
	chromium.Eval[bool](o.Tab, "history.back(), true")
	o.Sees("b50@") // the page that is being left also shows b51
	assert.Equal(t, "b51@example.com", o.Value("document.activeElement.innerText"))
	assert.Equal(t, "true", o.Value("document.activeElement.getBoundingClientRect().bottom < innerHeight"), "the row is in sight")

	o.visit("#/providers", "Sending")
	o.visit("#/suppressions", "Load more")
	assert.Equal(t, "0", o.Value("scrollY"), "a link starts the list afresh")
}

func (o operator) chooseProject(name string) {
	o.t.Helper()
	o.Value(fmt.Sprintf(`((menu) => (menu.value = %q, menu.dispatchEvent(new Event("change"))))(document.querySelector("#project select"))`, name))
}

func TestConsoleLetsAnAdminChooseAProject(t *testing.T) {
	t.Parallel()
	o := startOperator(t, nil)
	o.push("projects:\n  shop: {}\n")
	o.send(receiptTo("ada@example.com", 1), task.Delivered)
	o.api.Project = "shop"
	o.post("/suppressions", map[string]string{"email": "bo@example.com"}, nil)
	stopped := o.send(receiptTo("bo@example.com", 2), task.Suppressed)

	o.signIn()
	o.visit("#/mail", "defaultYour receipt for order 1")
	o.Sees("shopYour receipt for order 2")
	o.Screenshot("console-all-projects")
	o.visit("#/suppressions", "This page is for the default project")
	o.Sees("No address is suppressed")
	o.visit("#/mail/"+stopped, "See the suppression")
	o.Click(`main a[href^="#/suppressions"]`)
	o.Sees("Show the whole list")
	o.Sees("Manual")
	assert.Equal(t, "shop", o.Value(`document.querySelector("#project select").value`), "the link leads to the email's own project")

	o.visit("#/mail", "order 2")
	o.Do(chromedp.Reload())
	o.Sees("order 2")
	assert.Equal(t, 1, o.howMany("tbody tr"), "a reload keeps the choice")
	o.chooseProject("default")
	o.Sees("order 1")
	assert.Equal(t, 1, o.howMany("tbody tr"))
	o.Do(chromedp.EmulateViewport(360, 740))
	o.assertFits()
	o.Screenshot("console-project-phone")

	o.Click("#sign-out")
	o.enterKey(apikey.Grant{Name: "support", Project: "shop", Scopes: []apikey.Scope{apikey.Read}})
	o.Sees("order 2")
	o.Sees("Project shop")
	assert.Equal(t, []int{0, 1}, []int{o.howMany("#project select"), o.howMany("tbody tr")})
}
