//go:build browser

package browser

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/posthaste-mail/posthaste/shared/app"
	"github.com/posthaste-mail/posthaste/shared/client"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/provider"
	"github.com/posthaste-mail/posthaste/shared/provider/ses"
	"github.com/posthaste-mail/posthaste/shared/simulator"
	"github.com/posthaste-mail/posthaste/shared/store/tasks"
	"github.com/posthaste-mail/posthaste/tests/internal/chromium"
)

func (o operator) cancelDialog() {
	o.t.Helper()
	o.Do(chromedp.WaitReady(chromedp.CSS("#view[aria-busy=false]")))
	o.Click("dialog [type=button]")
}

func TestConsoleExplainsAPauseAndSaysWhenItComesBack(t *testing.T) {
	t.Parallel()
	o := startOperator(t, nil)
	o.Simulators[provider.Primary].Force(simulator.BadCredentials)
	var receipt client.Receipt
	mail := receiptTo("ada@example.com", 1042)
	mail.From = "shop@example.com"
	o.post("/emails", mail, &receipt)
	require.Eventually(t, func() bool {
		stored, err := o.App.Tasks().Get(t.Context(), receipt.ID)
		return err == nil && stored.Held()
	}, 30*time.Second, 20*time.Millisecond)

	o.signIn()
	o.Sees("is paused. SES does not accept the AWS credentials")
	o.visit("#/providers", "Check that the credentials are current")
	o.Sees("It resumes by itself")
	o.confirm("[name=resume]")
	o.Sees("It has paused again.")
	o.cancelDialog()

	o.Click("[name=pause]")
	o.post("/providers/primary/pause", map[string]string{"note": "rotating the key"}, nil) // another operator is quicker
	o.Type("dialog input", "asked AWS"+kb.Enter)
	o.Sees("rotating the key\nasked AWS")
	o.Screenshot("console-paused")
}

func TestConsoleNamesEachDayUnderItsNoonAndReadsOutATappedBar(t *testing.T) {
	t.Parallel()
	o := startOperator(t, nil)
	o.send(receiptTo("ada@example.com", 1042), task.Delivered)
	o.Do(chromedp.EmulateViewport(375, 740))
	o.signIn()
	o.visit("#/?period=7d", "7 days")
	o.Click(".dense")

	taps := chromium.Eval[[][2]string](o.Tab, `[...document.querySelectorAll(".ticks span")].filter((tick) => tick.textContent).map((tick) => {
		const box = tick.getBoundingClientRect(), finger = { pointerType: "touch", clientX: box.left + box.width / 2 };
		for (const step of ["pointerdown", "pointerup", "pointerleave"]) tick.closest("figure").dispatchEvent(new PointerEvent(step, finger));
		return [tick.textContent, document.querySelector("figcaption").innerText];
	})`)
	require.GreaterOrEqual(t, len(taps), 7)
	for _, tap := range taps {
		assert.Regexp(t, "^"+tap[0]+", 12:", tap[1])
	}
	o.Screenshot("console-week")
}

// outageAtSES is a provider whose suppression list is out of reach while down is set.
type outageAtSES struct {
	*ses.Provider
	down *atomic.Bool
}

var errDenied = errors.New("AccessDeniedException")

func (p outageAtSES) Suppression(ctx context.Context, address string) (provider.Suppression, error) {
	if p.down.Load() {
		return provider.Suppression{}, errDenied
	}
	return p.Provider.Suppression(ctx, address)
}

func (p outageAtSES) Unsuppress(ctx context.Context, address string) error {
	if p.down.Load() {
		return errDenied
	}
	return p.Provider.Unsuppress(ctx, address)
}

func TestConsoleLooksUpAnAddressHereAndAtSES(t *testing.T) {
	t.Parallel()
	var down atomic.Bool
	o := startOperator(t, func(a *app.App) {
		a.Providers[provider.Primary] = outageAtSES{a.Providers[provider.Primary].(*ses.Provider), &down}
	})
	o.signIn()
	o.visit("#/suppressions", "No address is suppressed")
	o.Click("[name=suppress]")
	o.Type("dialog input", "*@spam.example.com"+kb.Enter)
	o.Sees("That is a pattern")
	o.cancelDialog()

	o.visit("#/suppressions?email=ada@example", "That has no valid domain")
	o.Screenshot("console-typo")
	o.Type("main input", kb.End+".com"+kb.Enter)
	o.Sees("Email to ada@example.com is sent as usual")
	o.Simulators[provider.Primary].Suppress("Ada@example.com")
	o.Type("main input", kb.Enter) // the same look-up again
	o.Sees("On SES's own list (primary): bounce")
	o.Screenshot("console-ses-list")

	down.Store(true)
	o.confirm("[name=lift]")
	o.Sees("could not be cleared (AccessDeniedException)")
	o.Sees("what else may block it")
	down.Store(false)
	o.Click("dialog .primary")
	o.Sees("Not suppressed")
}

func TestConsoleAccountsForEveryDeadLetter(t *testing.T) {
	t.Parallel()
	o := startOperator(t, nil)
	o.post("/providers/primary/pause", nil, nil)
	var receipts [150]client.Receipt
	for order := range receipts {
		mail := receiptTo(fmt.Sprintf("late%d@example.com", order), order)
		mail.From, mail.ExpiresIn = "shop@example.com", 1
		o.post("/emails", mail, &receipts[order])
	}
	require.Eventually(t, func() bool {
		page, err := o.App.Tasks().Find(t.Context(), tasks.Filter{DeadLetters: true, Limit: len(receipts)})
		return err == nil && len(page.Tasks) == len(receipts)
	}, time.Minute, 200*time.Millisecond)
	o.post("/suppressions", map[string]string{"email": "late149@example.com"}, nil)
	o.signIn()
	o.Sees("150 dead letters to decide on")
	o.visit("#/dead-letters", "Load more")
	o.Sees("150 dead letters to decide on")

	for _, dismissed := range receipts[:2] { // by another operator, after this page was loaded
		o.post("/emails/"+dismissed.ID+"/dismiss", nil, nil)
	}
	o.confirm("[name=resend-all]")
	o.Sees("Resent 147 of 150. Skipped 2 no longer among the dead letters. Skipped 1 to a suppressed address.")
	o.Sees("1 dead letter to decide on")
	o.Screenshot("console-resent-all")
	o.confirm("[name=resend]")
	o.Sees("nothing would be sent")
	o.cancelDialog()
	o.confirm("[name=dismiss-all]")
	o.Sees("Dismissed 1 of 1.")
	o.Sees("No dead letters")
}
