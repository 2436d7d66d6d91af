package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/posthaste-mail/posthaste/shared/app/apitest"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
)

// connectAPI points commands at a new API, as a user would, through the environment.
func connectAPI(t *testing.T) *apitest.API {
	api := apitest.New(t)
	t.Setenv("POSTHASTE_URL", api.Listen(t)+"/")
	t.Setenv("POSTHASTE_API_KEY", apitest.AdminKey)
	return api
}

// invoke runs a command line that must end with the given status.
func invoke(t *testing.T, status int, args ...string) (stdout, stderr string) {
	t.Helper()
	var out, errs strings.Builder
	require.Equal(t, status, run(t.Context(), args, &out, &errs), errs.String())
	return strings.TrimSpace(out.String()), errs.String()
}

func sendLine(more ...string) []string {
	return append([]string{"send", "--from", "shop@example.com", "--to", "Lovelace, Ada <ada@example.com>", "--subject", "Hello"}, more...)
}

func TestSendOneMail(t *testing.T) {
	api := connectAPI(t)
	file := filepath.Join(t.TempDir(), "note.txt")
	require.NoError(t, os.WriteFile(file, []byte("From a file."), 0o600))
	line := sendLine("--text-file", file, "--attach", file, "--tag", "ref=a=b;c", "--event-id", "e", "--expires-in", "10m")

	id, _ := invoke(t, 0, line...)
	stored, content := api.Stored(t, id)
	assert.Equal(t, []task.Tag{{Name: "ref", Value: "a=b;c"}}, stored.Tags)
	assert.Equal(t, "10m0s", stored.ExpiresAt.Sub(stored.CreatedAt).String())
	assert.Equal(t, []string{"Lovelace, Ada", "From a file.", "note.txt"}, []string{content.To[0].Name, content.Text, content.Attachments[0].Filename})

	again, warning := invoke(t, 0, line...)
	assert.Equal(t, id, again)
	assert.Contains(t, warning, "Nothing new was sent")
}

func TestTraceByIDOrEvent(t *testing.T) {
	api := connectAPI(t)
	const event = "0b0e5d6c-7a55-4c0e-9d0a-3f1f4c7d2e11" // shaped like a mail's id
	id, _ := invoke(t, 0, sendLine("--text", "Hi", "--event-id", event)...)
	invoke(t, 0, sendLine("--text", "Hi", "--event-id", event, "--type", "billing")...)
	_, err := api.App.Tasks().Update(t.Context(), id, func(mail *task.Task) error {
		rules := api.App.Settings().Types[mail.Type]
		mail.Claim(rules, "primary", "nonce", mail.Due)
		mail.Record(rules, 1, task.Answer{Outcome: task.OutcomeRejected, Detail: "no\x1b[2J\u009bway"}, mail.Due, 0)
		return nil
	})
	require.NoError(t, err)

	story, _ := invoke(t, 0, "trace", id)
	assert.Regexp(t, `State +dead\n`, story)
	assert.Regexp(t, `rejected +attempt 1, primary: no\\u001b\[2J\\u009bway\n`, story)

	assert.NotContains(t, story, "not observed")

	text, _ := invoke(t, 0, "trace", event, "--json")
	assert.NotContains(t, text, "\u009b")
	var mails []struct{ ID, Reason string }
	require.NoError(t, json.Unmarshal([]byte(text), &mails, json.MatchCaseInsensitiveNames(true)))
	assert.Len(t, mails, 2)
	assert.Contains(t, mails, struct{ ID, Reason string }{id, "rejected by the provider: no\x1b[2J\u009bway"})

	for _, nothing := range []string{"order-1", ""} {
		_, complaint := invoke(t, 1, "trace", nothing)
		assert.Contains(t, complaint, "no email has the id or event_id")
	}
}

func TestTraceSaysWhenNoDeliveryWillBeReported(t *testing.T) {
	api := connectAPI(t)
	id, _ := invoke(t, 0, sendLine("--text", "Hi")...)
	_, err := api.App.Tasks().Update(t.Context(), id, func(mail *task.Task) error {
		rules := api.App.Settings().Types[mail.Type]
		mail.Claim(rules, "primary", "nonce", mail.Due)
		mail.Record(rules, 1, task.Answer{Outcome: task.OutcomeAccepted, Unobserved: true}, mail.Due, 0)
		return nil
	})
	require.NoError(t, err)
	story, _ := invoke(t, 0, "trace", id)
	assert.Regexp(t, `State +accepted\nDelivery +not observed`, story)
}

func TestKeysFromCreationToRevocation(t *testing.T) {
	connectAPI(t)
	token, _ := invoke(t, 0, "keys", "create", "shop", "--scope", "send,read", "--domain", "example.com")
	invoke(t, 0, sendLine("--text", "Hi", "--api-key", token)...)

	table, _ := invoke(t, 0, "keys", "list")
	row := strings.Fields(strings.Split(table, "\n")[1])
	assert.Equal(t, []string{"shop", "read,send", "example.com"}, row[1:4])

	invoke(t, 0, "keys", "revoke", row[0])
	_, complaint := invoke(t, 1, sendLine("--text", "Hi", "--api-key", token)...)
	assert.Contains(t, complaint, "invalid_api_key")
}

func TestMistakesGetOneClearLine(t *testing.T) {
	connectAPI(t)
	_, complaint := invoke(t, 2, "sned")
	assert.Contains(t, complaint, `"send"`)
	_, complaint = invoke(t, 1, sendLine()...)
	assert.Equal(t, "posthaste: missing_required_field: html: is missing; give html, text or a template\n", complaint)

	latin1 := filepath.Join(t.TempDir(), "body.txt")
	require.NoError(t, os.WriteFile(latin1, []byte("re\xe7u"), 0o600))
	_, complaint = invoke(t, 1, sendLine("--text-file", latin1)...)
	assert.Contains(t, complaint, "not UTF-8")

	t.Setenv("POSTHASTE_API_KEY", "")
	_, complaint = invoke(t, 1, "keys", "list")
	assert.Contains(t, complaint, "set POSTHASTE_API_KEY")
}
