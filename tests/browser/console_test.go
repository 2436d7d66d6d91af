//go:build browser

package browser

import (
	"bytes"
	"fmt"
	"image/png"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/posthaste-mail/posthaste/shared/app"
	"github.com/posthaste-mail/posthaste/shared/app/dev"
	"github.com/posthaste-mail/posthaste/shared/app/server"
	"github.com/posthaste-mail/posthaste/shared/app/web"
	"github.com/posthaste-mail/posthaste/shared/client"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/service/apikey"
	"github.com/posthaste-mail/posthaste/shared/simulator"
	"github.com/posthaste-mail/posthaste/tests/internal/chromium"
)

// operator is a browser in front of a local Posthaste.
type operator struct {
	chromium.Tab
	*dev.Server
	t   *testing.T
	api *client.Client
}

func startOperator(t *testing.T, prepare func(*app.App)) operator {
	server, err := dev.Start(t.Context(), server.Options{Data: t.TempDir(), Prepare: prepare}, simulator.Options{})
	require.NoError(t, err)
	t.Cleanup(server.Close)
	api, err := client.New(server.URL, server.App.AdminKey)
	require.NoError(t, err)
	return operator{chromium.Start(t), server, t, api}
}

// signIn follows the link that `posthaste dev` prints.
func (o operator) signIn() {
	o.Open(o.URL + "/console#key=" + o.App.AdminKey)
	o.Sees("Urgent lane")
}

func (o operator) visit(fragment, text string) {
	o.t.Helper()
	chromium.Eval[string](o.Tab, fmt.Sprintf("location.hash = %q", fragment))
	o.Sees(text)
}

func (o operator) post(path string, body, answer any) {
	o.t.Helper()
	require.NoError(o.t, o.api.Do(o.t.Context(), client.Request{Method: http.MethodPost, Path: path, Body: body}, answer))
}

// send returns the mail's id once it has reached the given state.
func (o operator) send(mail client.Email, state task.State) string {
	o.t.Helper()
	var receipt client.Receipt
	mail.From = "Acme <shop@example.com>"
	o.post("/emails", mail, &receipt)
	require.Eventually(o.t, func() bool {
		stored, err := o.App.Tasks().Get(o.t.Context(), receipt.ID)
		return err == nil && stored.State == state
	}, 30*time.Second, 20*time.Millisecond)
	return receipt.ID
}

func (o operator) confirm(button string) {
	o.t.Helper()
	o.Do(chromedp.WaitReady(chromedp.CSS("#view[aria-busy=false]"))) // the last action's reload replaces the button
	o.Click(button)
	o.Click("dialog .primary")
}

func (o operator) assertFits() {
	o.t.Helper()
	assert.LessOrEqual(o.t, chromium.Eval[int](o.Tab, "document.documentElement.scrollWidth - document.documentElement.clientWidth"), 0,
		"%s scrolls sideways", chromium.Eval[string](o.Tab, "location.hash"))
}

func receiptTo(address string, order int) client.Email {
	return client.Email{
		To: []string{address}, Subject: fmt.Sprint("Your receipt for order ", order), EventID: fmt.Sprint("order-", order),
		Text: "Thank you!", HTML: `<h1 style="color: #3a4bd8; font-family: sans-serif">Thank you!</h1>`,
	}
}

func TestConsoleAsksForAKeyAndSaysWhatWentWrong(t *testing.T) {
	t.Parallel()
	o := startOperator(t, nil)
	var down atomic.Bool
	api := web.Handler(o.App)
	deployed := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if down.Load() && r.URL.Path == "/emails" {
			http.Error(w, "bad gateway", http.StatusBadGateway)
			return
		}
		api.ServeHTTP(w, r)
	}))
	t.Cleanup(deployed.Close)
	_, readOnly, err := o.App.Keys().Create(t.Context(), apikey.Grant{Name: "console", Scopes: []apikey.Scope{apikey.Read}})
	require.NoError(t, err)

	o.Open(deployed.URL + "/console#/dead-letters")
	o.Type("#key", "wrong"+kb.Enter)
	o.Sees("That key is not known here")
	o.Screenshot("console-sign-in")
	o.Type("#key", " "+readOnly+kb.Enter)
	o.Sees("No dead letters")
	o.Screenshot("console-empty")
	o.visit("#/suppressions", "This key cannot open Suppressions")
	assert.NotContains(t, chromium.Eval[string](o.Tab, "document.body.innerText"), "Inbox", "only local mode has one")

	down.Store(true)
	o.visit("#/mail", "The API answered 502")
	down.Store(false)
	o.Click(".empty button")
	o.Sees("No email yet")
	o.Click("#sign-out")
	o.Sees("Enter a secret key")
	assert.Zero(t, chromium.Eval[int](o.Tab, "sessionStorage.length + localStorage.length"))
}

func TestConsoleCarriesAnOperatorThroughAnIncident(t *testing.T) {
	t.Parallel()
	o := startOperator(t, nil)
	typo := o.send(receiptTo("reject@simulator.test", 1042), task.Dead)
	o.send(receiptTo("bounce@simulator.test", 1043), task.Bounced)
	o.signIn()
	assert.Equal(t, o.URL+"/console", chromium.Eval[string](o.Tab, "location.href"), "the key leaves the URL")
	o.Sees("1 dead letter to decide on")
	assert.True(t, chromium.Eval[bool](o.Tab, `document.querySelector(".headline").matches(".short")`), "a share under the goal is marked")

	o.Do(chromedp.KeyEvent("/" + kb.Backspace + "order-1042" + kb.Enter)) // chromedp types the slash even though the page takes it
	o.Sees("Email for “order-1042”")
	o.Click("tbody a")
	o.Click("[name=resend]")
	o.Do(chromedp.KeyEvent("ada@" + kb.Enter))
	o.Sees("That is not an address")
	o.Screenshot("console-resend")
	o.Type("dialog input", "example.com"+kb.Enter)
	o.Sees("This email was resent")
	assert.Zero(t, chromium.Eval[int](o.Tab, `document.querySelectorAll("[name=resend], [name=dismiss]").length`))
	o.Click(".notice a")
	o.Sees("Delivered ada@example.com")
	o.visit("#/inbox", "to ada@example.com")
	o.visit("#/mail?q="+typo, "Rejected attempt 1")
	o.visit("#/mail?q=Bounce@simulator.test", "order-1043")

	o.visit("#/suppressions", "bounce@simulator.test")
	o.confirm("[name=lift]")
	o.Sees("No address is suppressed")
	o.Click("[name=suppress]")
	o.Type("dialog input", "grace+news@example.com"+kb.Enter)
	o.Sees("Manual")
	o.Type("main input", "ada@example.com"+kb.Enter)
	o.Sees("Not suppressed")

	o.send(receiptTo("reject+1@simulator.test", 1044), task.Dead)
	o.visit("#/dead-letters", "reject+1@")
	o.confirm("[name=dismiss]")
	o.Sees("No dead letters")

	o.visit("#/providers", "Sending")
	o.confirm("[name=pause]")
	o.Sees("All email paused since")
	o.confirm("[name=resume]")
	o.Sees("Sending")
}

func TestConsoleShowsHostileTextAsTextAndMailLoadsNothing(t *testing.T) {
	t.Parallel()
	var contacts atomic.Int32
	tracker := httptest.NewUnstartedServer(http.NotFoundHandler())
	tracker.Config.ConnState = func(net.Conn, http.ConnState) { contacts.Add(1) }
	tracker.Start()
	t.Cleanup(tracker.Close)

	const hostile = `"><img src=x onerror=alert(1)><script>alert(1)</script>`
	o := startOperator(t, nil)
	mail := client.Email{
		To: []string{"o'hara&co@example.com"}, Subject: hostile + strings.Repeat("W", 120), EventID: hostile + "&q=#/..", Text: hostile,
		HTML: strings.ReplaceAll(`<link rel=preconnect href=URL><link rel=stylesheet href=URL><meta http-equiv=refresh content="0;URL">
			<body style="background: url(URL)" onload="top.postMessage('ran', '*')"><p style="background: red">Hello</p><img src=URL><iframe src=URL></iframe>
			<script>top.postMessage("ran", "*"); fetch("URL")</script>`, "URL", tracker.URL),
	}
	delivered := o.send(mail, task.Delivered)
	mail.To = []string{"reject@simulator.test"}
	o.send(mail, task.Dead)
	o.post("/providers/primary/pause", map[string]string{"note": hostile}, nil)

	o.signIn()
	chromium.Eval[bool](o.Tab, `window.ran = false; addEventListener("message", () => { ran = true }); true`)
	o.Do(chromedp.EmulateViewport(360, 740))
	for _, fragment := range []string{"#/mail?q=" + url.QueryEscape(mail.EventID), "#/providers", "#/dead-letters", "#/mail/" + delivered} {
		o.visit("#/suppressions", "No address is suppressed")
		o.visit(fragment, hostile)
		o.assertFits()
		assert.Zero(t, chromium.Eval[int](o.Tab, `document.querySelectorAll("main img, main script").length`), fragment)
	}
	o.Click("summary")
	o.awaitMailFrame()
	assert.False(t, chromium.Eval[bool](o.Tab, "ran"))
	assert.Zero(t, contacts.Load())
	assert.True(t, chromium.Eval[bool](o.Tab, `try { document.body.innerHTML = "<b>"; false } catch { true }`), "the page's policy forbids markup from strings")
}

// awaitMailFrame waits until the mail's HTML is on screen, by the red behind its greeting.
func (o operator) awaitMailFrame() {
	o.t.Helper()
	require.Eventually(o.t, func() bool {
		chromium.Eval[bool](o.Tab, "scrollTo(0, document.body.scrollHeight), true") // a frame out of sight is not painted
		shot, err := png.Decode(bytes.NewReader(chromium.Run(o.Tab, chromedp.CaptureScreenshot())))
		for y := 0; err == nil && y < shot.Bounds().Dy(); y++ {
			if r, g, b, _ := shot.At(shot.Bounds().Dx()/2, y).RGBA(); r == 0xffff && g+b == 0 {
				return true
			}
		}
		return false
	}, 30*time.Second, 50*time.Millisecond)
}

// tickOffset is the most pixels by which a label of the time axis misses the middle of its step.
const tickOffset = `Math.max(...[...document.querySelectorAll(".ticks span")].filter((tick) => tick.innerText).map((tick) => {
	const plot = document.querySelector(".volume svg"), box = plot.getBoundingClientRect(), label = tick.getBoundingClientRect();
	const step = [...tick.parentNode.children].indexOf(tick);
	return Math.abs(label.left + label.width / 2 - box.left - (step + 0.5) * box.width / plot.viewBox.baseVal.width);
}))`

func TestConsoleSaysWhyARelaysMailIsNeverOnTime(t *testing.T) {
	t.Parallel()
	o := startOperator(t, nil)
	id := o.send(receiptTo("no-event@simulator.test", 1042), task.Accepted)
	_, err := o.App.Tasks().Update(t.Context(), id, func(mail *task.Task) error {
		mail.Attempts[0].Unobserved = true
		return nil
	})
	require.NoError(t, err)
	o.signIn()
	o.Sees("A provider that reports no deliveries took 1 email.")
}

func TestConsoleChartsADayAndFitsEveryScreen(t *testing.T) {
	t.Parallel()
	o := startOperator(t, func(a *app.App) { storePastDay(t, a) })
	for to, state := range map[string]task.State{"bounce@simulator.test": task.Bounced, "reject@simulator.test": task.Dead} {
		o.send(client.Email{To: []string{to}, Type: "bulk", Subject: "New opening hours", Text: "We now open at eight."}, state)
	}
	id := o.send(receiptTo("throttle@simulator.test", 1042), task.Delivered)
	require.Eventually(t, func() bool { // a busy machine needs the rollups to count it all at once
		day, err := o.App.Reports().Report(t.Context(), time.Time{}, time.Time{})
		return err == nil && !day.Partial
	}, time.Minute, time.Second)
	o.signIn()
	assert.Equal(t, fmt.Sprint(pastMails+3), chromium.Eval[string](o.Tab, `document.querySelectorAll(".headline strong")[1].innerText.replace(",", "")`))
	assert.Less(t, chromium.Eval[float64](o.Tab, tickOffset), 1.0, "a time stands under its own bar")
	o.Type(".chart", kb.ArrowLeft)
	o.Sees(" enqueued")

	for _, screen := range []struct {
		name, scheme  string
		width, height int64
	}{{"desk", "light", 1280, 1160}, {"dark", "dark", 1280, 900}, {"phone", "light", 375, 740}} {
		o.Do(chromedp.EmulateViewport(screen.width, screen.height))
		chromium.Eval[string](o.Tab, fmt.Sprintf("document.documentElement.style.colorScheme = %q", screen.scheme))
		for _, page := range [][3]string{
			{"search", "#/mail", "Load more"}, {"mail", "#/mail/" + id, "Throttled attempt 1"}, {"dead", "#/dead-letters", "Resend all"},
			{"suppressions", "#/suppressions", "Lift"}, {"providers", "#/providers", "Primary"}, {"inbox", "#/inbox", "Source"},
			{"overview", "#/", "What became of every email"},
		} {
			o.visit(page[1], page[2])
			o.assertFits()
			o.Screenshot("console-" + screen.name + "-" + page[0])
		}
	}
}
