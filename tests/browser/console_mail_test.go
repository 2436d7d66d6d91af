//go:build browser

package browser

import (
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/posthaste-mail/posthaste/shared/client"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/service/apikey"
	"github.com/posthaste-mail/posthaste/tests/internal/chromium"
)

func searchFor(text string) string { return "#/mail?q=" + url.QueryEscape(text) }

// texts joins the text of the elements that match.
func (o operator) texts(selector string) string {
	return o.Value(`[...document.querySelectorAll("` + selector + `")].map((element) => element.innerText).join(" | ")`)
}

// onPhone checks the page at a phone's width, and goes back to a desk's.
func (o operator) onPhone(screenshot string) {
	o.t.Helper()
	o.Screenshot(screenshot)
	o.Do(chromedp.EmulateViewport(375, 740))
	o.assertFits()
	o.Screenshot(screenshot + "-phone")
	o.Do(chromedp.EmulateViewport(1280, 800))
}

func TestConsoleShowsTheSearchedRecipientsOwnOutcome(t *testing.T) {
	t.Parallel()
	o := startOperator(t, nil)
	o.post("/suppressions", map[string]string{"email": "o'hara@example.com"}, nil)
	mail := receiptTo("bounce+cust@simulator.test", 1042)
	mail.Cc, mail.Bcc = []string{"o'hara@example.com"}, []string{"archive@example.com"}
	mail.Subject += strings.Repeat(", and many more words", 20)
	mail.Attachments = []client.Attachment{{Filename: "invoice.pdf", Content: make([]byte, 12_300)}}
	id := o.send(mail, task.Delivered)
	later := receiptTo("ada@example.com", 1043)
	later.ScheduledAt = time.Now().Add(14 * time.Hour).Format(time.RFC3339)
	o.send(later, task.Pending)
	o.signIn()

	o.visit("#/mail", "Delivered in part")
	o.Sees("Scheduled for ")
	o.onPhone("mail-list")
	o.visit(searchFor(`"bounce+cust＠simulator.test",`), "Email for “bounce+cust@simulator.test”")
	assert.Equal(t, "Bounced", o.texts("tbody .badge"))
	o.Sees("Delivered: archive@example.com")
	o.Click("tbody a")
	o.Sees("The address does not exist.")
	o.Sees("invoice.pdf application/pdf, 12 kB")
	assert.Equal(t, "Bounced | Bounced | Suppressed | Delivered", o.texts("main .badge"))
	assert.Equal(t, o.howMany(".timeline li"), o.howMany(".timeline li > span time"), "each step has a clock time")
	o.onPhone("mail-recipients")
	o.Do(chromedp.EmulateViewport(375, 740))
	assert.Less(t, chromium.Eval[float64](o.Tab, `document.querySelector(".heading .badge").getBoundingClientRect().bottom + scrollY`), 740.0)

	o.visit(searchFor("mailto:o’hara@example.com"), "Email for “o'hara@example.com”")
	o.Click("tbody a")
	o.Sees("because an operator suppressed the address")
	assert.Equal(t, "Suppressed | Suppressed | Bounced | Delivered", o.texts("main .badge"))
	o.Click(`main a[href^="#/suppressions"]`)
	o.Sees("Manual")

	o.visit(searchFor("ada@example"), "has no valid domain after the @")
	stored, err := o.App.Tasks().Get(t.Context(), id)
	require.NoError(t, err)
	o.Click("#sign-out")
	o.enterKey(apikey.Grant{Name: "support", Scopes: []apikey.Scope{apikey.Read}})
	o.Sees("Can only look")
	o.visit(searchFor(stored.Latest().MessageID), "An admin can lift the suppression.")
}

func TestConsoleTellsWhatWasKnownAtEachStep(t *testing.T) {
	t.Parallel()
	o := startOperator(t, nil)
	code := func(to string) client.Email {
		return client.Email{To: []string{to}, Type: "verification", Subject: "Your code", Text: "1234"}
	}
	resent := o.send(code("lost-response+no-event@simulator.test"), task.Unknown)
	unanswered := o.send(code("hang@simulator.test"), task.Delivered)
	o.signIn()

	o.visit("#/mail/"+unanswered, "the provider's event settled the attempt")
	o.Sees("no clear answer")
	o.onPhone("mail-hang")

	o.visit("#/mail/"+resent, "a resend, flagged as a possible duplicate: attempt 1 had no clear answer")
	o.Sees("Accepted attempt 2")
	// The simulator's late events would take half a minute.
	_, err := o.App.Tasks().Update(t.Context(), resent, func(mail *task.Task) error {
		for _, a := range mail.Attempts {
			delivery := []task.RecipientEvent{{Status: task.RecipientDelivered, At: a.EndedAt}}
			mail.Observe(task.Evidence{Attempt: a.Number, AcceptedAt: a.At, Recipients: delivery}, time.Now())
		}
		return nil
	})
	require.NoError(t, err)
	o.visit("#/mail", "All email")
	o.visit("#/mail/"+resent, "Learned only now")
	assert.Equal(t, "Enqueued | Claimed | Unknown | Claimed | Accepted | Delivered | Accepted | Delivered", o.texts(".timeline strong"))
	o.onPhone("mail-late-event")
}

func TestNoLinkInAPreviewCanBeFollowed(t *testing.T) {
	t.Parallel()
	o := startOperator(t, nil)
	// The frame's document is opened by itself, as its own parent, because the console cannot look into it.
	o.Open(o.URL + "/console")
	o.Open(o.Value(`new URL("frame.html", document.querySelector("script").src)`))
	html := strings.ReplaceAll(`<a href=URL>a</a><svg><a href=URL><text>b</text></a><a xlink:href=URL><text>c</text></a>`+
		`<a><set attributeName=href to=URL /><text>d</text></a></svg>`, "URL", o.URL+"/gone")
	shown := chromium.Eval[string](o.Tab, "new Promise((done) => { addEventListener('message', () => done(document.querySelector('iframe').srcdoc)); postMessage(`"+html+"`, '*') })")
	assert.Contains(t, shown, "<text>c</text>")
	assert.NotContains(t, shown, "href")
}
