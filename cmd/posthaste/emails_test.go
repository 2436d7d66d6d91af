package main

import (
	"encoding/csv"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/posthaste-mail/posthaste/shared/app/apitest"
	"github.com/posthaste-mail/posthaste/shared/mail/policy"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
)

// sendAnd enqueues a mail to Ada, and plays the sender's part with it.
func sendAnd(t *testing.T, api *apitest.API, play func(*task.Task, policy.Type), flags ...string) string {
	id, _ := invoke(t, 0, sendLine(append(flags, "--text", "Hi")...)...)
	_, err := api.App.Tasks().Update(t.Context(), id, func(mail *task.Task) error {
		play(mail, api.App.Settings().Types[mail.Type])
		return nil
	})
	require.NoError(t, err)
	return id
}

func claimed(mail *task.Task, rules policy.Type) { mail.Claim(rules, "primary", "nonce", mail.Due) }

// deliveredOnlyToAda has an unclear answer that a late event settles.
func deliveredOnlyToAda(mail *task.Task, rules policy.Type) {
	now := mail.Due
	mail.Suppress(map[string]string{"left@example.com": "manual"}, now)
	claimed(mail, rules)
	mail.Record(rules, 1, task.Answer{Outcome: task.OutcomeUnknown, Detail: "timed out"}, now, 0)
	mail.Observe(task.Evidence{Attempt: 1, AcceptedAt: now, Recipients: []task.RecipientEvent{
		{Address: "ada@example.com", Status: task.RecipientDelivered, At: now},
		{Address: "gone@example.com", Status: task.RecipientBounced, Cause: task.BounceNoSuchAddress, At: now},
	}}, now.Add(time.Minute))
}

var others = []string{"--bcc", "gone@example.com", "--cc", "left@example.com"}

func TestTraceAndListGiveEachRecipientsOutcome(t *testing.T) {
	api := connectAPI(t)
	file := filepath.Join(t.TempDir(), "invoice.pdf")
	require.NoError(t, os.WriteFile(file, []byte("%PDF"), 0o600))
	sendAnd(t, api, deliveredOnlyToAda, append(others, "--attach", file)...)
	invoke(t, 0, sendLine("--text", "Hi")...)

	story, _ := invoke(t, 0, "trace", "mailto:Gone@example.com,")
	assert.Regexp(t, `Bcc +gone@example.com \(bounced: no_such_address\)\nTo +ada@example.com \(delivered\)\nCc +left@example.com \(suppressed: manual\)\n`, story)
	assert.Regexp(t, `Attachment +invoice.pdf \(application/pdf, 4 bytes\)`, story)
	assert.Regexp(t, `State +delivered in part`, story)
	assert.Regexp(t, `0s +unknown +attempt 1, primary: no clear answer: timed out\n.* 1m0s +accepted .*event settled.*it happened at`, story)
	assert.Equal(t, 1, strings.Count(story, "TIME (UTC)"))
	_, complaint := invoke(t, 1, "trace", "ada@example")
	assert.Contains(t, complaint, "no valid domain")

	table, _ := invoke(t, 0, "emails", "--to", "gone@example.com", "--month", "this")
	assert.Regexp(t, `delivered in part +ada@example.com \(delivered\), left@example.com \(suppressed\), gone@example.com \(bounced\)$`, table)
	_, note := invoke(t, 0, "emails", "list", "--limit", "1")
	assert.Contains(t, note, "There are more")
	table, _ = invoke(t, 0, "emails", "list", "--month", "last")
	assert.Contains(t, table, "No email with these filters")
}

func TestCancelSaysWhatItCouldNotStop(t *testing.T) {
	api := connectAPI(t)
	sent := sendAnd(t, api, deliveredOnlyToAda, others...)
	sendAnd(t, api, claimed)
	waiting, _ := invoke(t, 0, sendLine("--text", "Hi")...)

	_, complaint := invoke(t, 2, "emails", "cancel")
	assert.Contains(t, complaint, "give ids, a filter or --all")
	_, complaint = invoke(t, 1, "emails", "cancel", sent)
	assert.Contains(t, complaint, "already delivered")
	plan, _ := invoke(t, 0, "emails", "cancel", "--all", "--dry-run")
	assert.Contains(t, plan, "Would cancel 2 (1 pending, 1 sending)")

	result, note := invoke(t, 0, "emails", "cancel", "--to", "ada@example.com")
	assert.Equal(t, "Canceled 1 of 2.\n1 had been handed to the provider and may still arrive, but will not be tried again.", result)
	assert.Contains(t, note, "Left out 1")
	stored, _ := api.Stored(t, waiting)
	assert.Equal(t, task.Canceled, stored.State)
}

func TestExportWritesARowForEachRecipientOrNoFile(t *testing.T) {
	api := connectAPI(t)
	id := sendAnd(t, api, deliveredOnlyToAda, append(others, "--subject", `=HYPERLINK("x","发票")`, "--event-id", "007")...)
	file := filepath.Join(t.TempDir(), "mail.csv")
	invoke(t, 0, "emails", "export", file)
	invoke(t, 1, "emails", "export", file, "--state", "nonsense")
	_, complaint := invoke(t, 1, "emails", "export", filepath.Dir(file))
	assert.Contains(t, complaint, "is not a file")

	written, err := os.ReadFile(file)
	require.NoError(t, err)
	rows, err := csv.NewReader(strings.NewReader(string(written))).ReadAll()
	require.NoError(t, err)
	require.Len(t, rows, 4)
	last := map[string]string{}
	for i, name := range rows[0] {
		last[name] = rows[3][i]
	}
	assert.Subset(t, last, map[string]string{
		"\ufeffid": id, "recipient": "gone@example.com", "field": "bcc", "status": "bounced", "cause": "no_such_address",
		"project": "default", "state": "delivered", "event_id": "'007", "subject": `'=HYPERLINK("x","发票")`,
	})
	left, _ := filepath.Glob(file + "*")
	assert.Equal(t, []string{file}, left)
}

func TestCellsStayTextInASpreadsheet(t *testing.T) {
	for _, text := range []string{"=1+1", "+ada@example.com", "-2", "@SUM(A1)", " =1", "＝1", "007", "1e5", "2027-01", "1.10", "123456789012345678"} {
		assert.Equal(t, "'"+text, textCell(text))
	}
	for text, want := range map[string]string{"": "", "1042": "1042", "order-7": "order-7", "a;=1": "a;'=1", `a;"=1`: `a;'"=1`, "\t=1": `\u0009=1`} {
		assert.Equal(t, want, textCell(text))
	}
}

func TestReportOnACalendarMonth(t *testing.T) {
	sendMixedMail(t)
	first := time.Now().UTC().Format("2006-01") + "-01 00:00"
	report, _ := invoke(t, 0, "report", "--month", "this")
	assert.Contains(t, report, "Email enqueued from "+first)
	report, _ = invoke(t, 0, "report", "--month", "last")
	assert.Regexp(t, "^No email was enqueued from .*-01 00:00 to "+first, report)
	invoke(t, 2, "report", "--month", "last", "--since", "2h")
}
