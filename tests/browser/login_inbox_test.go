//go:build browser

package browser

import (
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/posthaste-mail/posthaste/shared/client"
	"github.com/posthaste-mail/posthaste/tests/internal/chromium"
)

const longSubject = "Your Acme International Holdings verification code (ref. K7QD)"

func (s loginSite) send(mailType, to, text string) {
	api, err := client.New(s.posthaste.URL, s.posthaste.App.AdminKey)
	require.NoError(s.t, err)
	mail := client.Email{From: "app@example.com", To: []string{to}, Type: mailType, Subject: longSubject, Text: text}
	require.NoError(s.t, api.Do(s.t.Context(), client.Request{Method: http.MethodPost, Path: "/emails", Body: mail}, nil))
}

// showsWholeSubjects reports whether a list has subjects, and cuts none off.
func showsWholeSubjects(tab chromium.Tab, selector string) string {
	return tab.Value(`((all) => all.length > 0 && all.every((e) => e.scrollWidth <= e.clientWidth))([...document.querySelectorAll("` + selector + `")])`)
}

func TestTheInboxKeepsUpWithNewCodes(t *testing.T) {
	t.Parallel()
	site, tab := startLoginSite(t, asShipped), chromium.Start(t)
	tab.Open(site.posthaste.URL + "/dev/inbox")
	tab.Type("[name=to]", "bücher")
	site.send("verification", loginAddress, "the first code")
	tab.Sees("the first code")
	site.send("verification", loginAddress, "the second code")
	tab.Sees("the second code")
	assert.Equal(t, "bücher", tab.Value(`document.activeElement.value`), "the search that is being typed stays")
	assert.Equal(t, "true", showsWholeSubjects(tab, "nav b"))

	tab.Click("nav a:nth-of-type(2)")
	tab.Do(chromedp.WaitVisible(chromedp.CSS("#newer a"))) // unlike Sees, this waits through the navigation
	tab.Sees("A newer email has come for this address")
	tab.Screenshot("inbox-newer")

	site.send("verification", "jo@bücher.example", "for the bookshop")
	for _, search := range []string{"Bücher", "jo＠bü", "mailto:jo@bücher.example,"} {
		tab.Open(site.posthaste.URL + "/dev/inbox?to=" + search)
		tab.Sees("for the bookshop")
	}
	assert.NotContains(t, tab.Value("document.body.innerText"), loginAddress)
	tab.Do(chromedp.EmulateViewport(360, 740))
	tab.Screenshot("inbox-phone")
}

func TestTheConsolesInboxKeepsUpWithNewCodes(t *testing.T) {
	t.Parallel()
	site, tab := startLoginSite(t, asShipped), chromium.Start(t)
	site.send("verification", loginAddress, "the first code")
	tab.Open(site.posthaste.URL + "/console#key=" + site.posthaste.App.AdminKey)
	tab.Click(`nav [href="#/inbox"]`)
	tab.Sees("the first code")
	site.send("verification", loginAddress, "the second code")
	tab.Sees("the second code")
	assert.Equal(t, "true", showsWholeSubjects(tab, ".mailbox nav a > :last-child"))
	tab.Screenshot("inbox-console")
}

func TestAnUnsubscribeLinkSaysWhenItWasUsedOrDamaged(t *testing.T) {
	t.Parallel()
	site, tab := startLoginSite(t, asShipped), chromium.Start(t)
	site.send("bulk", loginAddress, "POSTHASTE_UNSUBSCRIBE_URL")
	link := strings.TrimSpace(site.mail(loginAddress, 1).Text)
	base := site.posthaste.URL + "/unsubscribe"
	for _, damaged := range []string{link[:len(link)-4], link + "/more", link + ").", base + "/", base} {
		tab.Open(damaged)
		tab.Sees("This link is incomplete or damaged")
	}
	tab.Screenshot("unsubscribe-damaged")
	tab.Open(link)
	tab.Click("button")
	tab.Do(chromedp.WaitVisible(chromedp.CSS("main:not(:has(form)) p")))
	tab.Sees("You are unsubscribed")
	tab.Open(link)
	tab.Sees("You are already unsubscribed")
	assert.Equal(t, "null", tab.Value(`document.querySelector("button")`))
	tab.Screenshot("unsubscribe-again")
}
