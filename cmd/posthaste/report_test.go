package main

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/service/report"
)

var supportCosts = []string{"benefit", "--contact-rate", "0.4", "--minutes-per-ticket", "12", "--hourly-cost", "60"}

func benefitLine(more string) []string { return slices.Concat(supportCosts, strings.Fields(more)) }

// sendMixedMail leaves four receipts: one delivered, one saved by a retry through a relay, one dead and one pending.
func sendMixedMail(t *testing.T) {
	api := connectAPI(t)
	rules := api.App.Settings().Types["receipt"]
	answer := func(mail *task.Task, provider string, a task.Answer) {
		now := api.App.Host.Now()
		mail.Claim(rules, provider, provider, now)
		mail.Record(rules, mail.Latest().Number, a, now, 0)
	}
	for _, fate := range []func(*task.Task){
		func(mail *task.Task) {
			answer(mail, "primary", task.Answer{Outcome: task.OutcomeAccepted})
			mail.Observe(task.Evidence{Attempt: 1, Recipients: []task.RecipientEvent{{Status: task.RecipientDelivered}}}, mail.CreatedAt.Add(time.Second))
		},
		func(mail *task.Task) {
			answer(mail, "primary", task.Answer{Outcome: task.OutcomeRefused, BackupReady: true})
			answer(mail, "backup", task.Answer{Outcome: task.OutcomeAccepted, Unobserved: true})
		},
		func(mail *task.Task) { answer(mail, "primary", task.Answer{Outcome: task.OutcomeRejected}) },
		func(*task.Task) {},
	} {
		id, _ := invoke(t, 0, sendLine("--text", "Hi")...)
		_, err := api.App.Tasks().Update(t.Context(), id, func(mail *task.Task) error { fate(mail); return nil })
		require.NoError(t, err)
	}
}

func TestReportTable(t *testing.T) {
	sendMixedMail(t)
	out, _ := invoke(t, 0, "report", "--since", "2 hours ago")
	for _, row := range []string{
		"receipt (5m) 4 2 1 0 1/4 25% 2/4 50% ∞ ∞ 1 not observed, 1 open, 1 dead",
		"primary 2 1 1 0 1/2 50% 1/2 50% ≤1s ∞ 1 dead",
		"backup 1 1 not observed 0 ?/1 1/1 100%",
		"ON TARGET ACCEPTED IN TIME P50",
		"example.com 4 2 1 0 1/4 25%",
		"Saved by a retry 1/2 50%",
	} {
		assert.Contains(t, strings.Join(strings.Fields(out), " "), row)
	}

	out, _ = invoke(t, 0, "report", "--until", "1h")
	assert.Contains(t, out, "No email was enqueued")
	_, refusal := invoke(t, 1, "report", "--since", "01/02/2027")
	assert.Contains(t, refusal, "write the year first")
}

func TestReportShowsAcceptanceOnlyWhereDeliveryIsNotObserved(t *testing.T) {
	api := connectAPI(t)
	id, _ := invoke(t, 0, sendLine("--text", "Hi")...)
	out, _ := invoke(t, 0, "report")
	assert.NotContains(t, out, "ACCEPTED IN TIME")

	_, err := api.App.Tasks().Update(t.Context(), id, func(mail *task.Task) error {
		rules, now := api.App.Settings().Types["receipt"], api.App.Host.Now()
		mail.Claim(rules, "primary", "nonce", now)
		mail.Record(rules, 1, task.Answer{Outcome: task.OutcomeAccepted, Unobserved: true}, now, 0)
		return nil
	})
	require.NoError(t, err)
	out, _ = invoke(t, 0, "report")
	assert.Contains(t, strings.Join(strings.Fields(out), " "), "all 1 1 not observed 0 ?/1 1/1 100% - -")
}

func TestBenefitShowsEachStep(t *testing.T) {
	for _, figures := range []string{"--mails 3000 --first-failure 0.02 --recoverable 0.8", "--mails 3000 --first-failure 2% --recoverable 80%"} {
		out, _ := invoke(t, 0, benefitLine(figures)...)
		assert.Equal(t, `First failures                    3000 emails × 0.02            = 60
Final failures                    60 × (1 − 0.8 recoverable)    = 12
Expected tickets without retries  60 × 0.4 who contact support  = 24
Expected tickets with retries     12 × 0.4                      = 4.8
Support time saved                (24 − 4.8) × 12 minutes ÷ 60  = 3.84 hours
Worth                             3.84 hours × $60              = $230.40 a month

These are expectations, not cash: they are only as good as the assumptions, and time saved is not money received.`, out)
	}
}

func TestBenefitKeepsSixDigitsOfEachFigure(t *testing.T) {
	for n, want := range map[float64]string{0: "0", 0.00000012: "0.00000012", 13.0 / 46: "0.282609", 41858.586957: "41858.6", 123456789.4: "123456789"} {
		assert.Equal(t, want, decimal(n))
	}
}

func TestBenefitSaysWhenAReportIsAPoorGuide(t *testing.T) {
	sendMixedMail(t)
	for source, doubt := range map[string]string{"--since 10m": "Less than a day", "--since 30d": "It has no email before", "--since 1d": "still open (1)"} {
		out, _ := invoke(t, 0, benefitLine(source)...)
		assert.Contains(t, out, doubt, source)
	}
	out, _ := invoke(t, 0, benefitLine("--since 10m --mails 3000 --recoverable 0.8")...)
	assert.Contains(t, out, "a retry saved 1.\n\nFirst failures", "figures that were given are not scaled or doubted")
}

func TestBenefitRefusesWhatItCannotUse(t *testing.T) {
	for figures, remedy := range map[string]string{
		"--first-failure 2": "such as 2%", "--recoverable 101%": "--recoverable", "--mails=-1": "--mails", "--mails NaN": "--mails", "--mails 3,000": "no unit or comma",
	} {
		_, refusal := invoke(t, 2, benefitLine(figures)...)
		assert.Contains(t, refusal, remedy)
	}
	_, refusal := invoke(t, 1, benefitLine("--mails 3000")...)
	assert.Contains(t, refusal, "--since 30d")
	_, refusal = invoke(t, 1, benefitLine("--report report_test.go")...)
	assert.Contains(t, refusal, "is not a report")
}

func TestBenefitFromAReport(t *testing.T) {
	sendMixedMail(t)
	text, _ := invoke(t, 0, "report", "--since", "15d", "--json")
	asPowerShellSaves, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	require.NoError(t, err)
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("report.json", []byte(asPowerShellSaves), 0o600))

	for source, want := range map[string][]float64{
		"--since 15d":                         {6, 0.666667, 0.5},
		"--report report.json --type receipt": {6, 0.666667, 0.5},
		"--since 15d --recoverable 0":         {6, 0.666667, 0},
	} {
		out, _ := invoke(t, 0, benefitLine(source+" --json")...)
		var b report.Benefit
		require.NoError(t, json.Unmarshal([]byte(out), &b, json.MatchCaseInsensitiveNames(true)))
		assert.InDeltaSlice(t, want, []float64{b.Mails, b.FirstFailure, b.Recoverable}, 1e-6, source)
	}
	_, refusal := invoke(t, 1, benefitLine("--since 15d --type billing")...)
	assert.Contains(t, refusal, "no billing email was submitted")
}
