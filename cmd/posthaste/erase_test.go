package main

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/posthaste-mail/posthaste/shared/app/dev"
	"github.com/posthaste-mail/posthaste/shared/app/server"
	"github.com/posthaste-mail/posthaste/shared/client"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/provider"
	"github.com/posthaste-mail/posthaste/shared/simulator"
	"github.com/posthaste-mail/posthaste/shared/store"
)

func TestEraseGoesOnPastOneCallsLimit(t *testing.T) {
	api := connectAPI(t)
	mail := `{"from":"shop@example.com","to":"ada@example.com","subject":"Hi","text":"Hi"}`
	for range 11 {
		api.Call("POST /emails/batch", "["+strings.Repeat(mail+",", 99)+mail+"]")
	}
	out, _ := invoke(t, 0, "erase", "ada@example.com")
	assert.Contains(t, out, "1100 in all")
	assert.NotContains(t, api.Call("GET /emails", "").Text, "ada@")
}

func TestEraseClaimsNoMoreThanItDid(t *testing.T) {
	connectAPI(t)
	out, _ := invoke(t, 0, "erase", "nobody@example.com")
	assert.Contains(t, out, "check its spelling")
	assert.Contains(t, out, "new email to it is still sent")
	_, refusal := invoke(t, 1, "erase", "nobody")
	assert.Contains(t, refusal, "invalid_address")
	assert.NotContains(t, refusal, "run the command again")
}

func TestEraseReachesChallengesAndTheLocalInbox(t *testing.T) {
	server, err := dev.Start(t.Context(), server.Options{Data: t.TempDir()}, simulator.Options{})
	require.NoError(t, err)
	t.Cleanup(server.Close)
	t.Setenv("POSTHASTE_URL", server.URL)
	t.Setenv("POSTHASTE_API_KEY", server.App.AdminKey)
	api, err := client.New(server.URL, server.App.AdminKey)
	require.NoError(t, err)
	inbox := func(to string) int {
		mails, err := server.Simulators[provider.Primary].Inbox(t.Context(), simulator.InboxQuery{To: to})
		assert.NoError(t, err)
		return len(mails)
	}

	var challenge struct{ ID string }
	login := map[string]string{"email": "Ada@example.com", "purpose": "login"}
	require.NoError(t, api.Do(t.Context(), client.Request{Method: http.MethodPost, Path: "/challenges", Body: login}, &challenge))
	invoke(t, 0, "send", "--from", "shop@example.com", "--to", "grace@example.com", "--subject", "Hers", "--text", "Hi")
	invoke(t, 0, sendLine("--to", "grace@example.com", "--text", "Hi")...)
	require.Eventually(t, func() bool { return inbox("") == 3 }, 30*time.Second, 10*time.Millisecond)

	invoke(t, 0, "erase", "ada@example.com")
	assert.Equal(t, []int{1, 0, 1}, []int{inbox(""), inbox("ada@example.com"), inbox("grace@example.com")})
	err = api.Do(t.Context(), client.Request{Method: http.MethodGet, Path: "/challenges/" + challenge.ID}, nil)
	assert.ErrorContains(t, err, "not_found")
}

func TestADamagedRecordIsNamedByListsAndErased(t *testing.T) {
	api := connectAPI(t)
	line := sendLine("--text", "Hi", "--event-id", "order-1")
	id, _ := invoke(t, 0, line...)
	invoke(t, 0, sendLine("--text", "Hi", "--event-id", "order-1", "--type", "billing")...)
	doc, err := api.Store.Get(t.Context(), store.Key{Table: store.Tasks, ID: id})
	require.NoError(t, err)
	doc.Body = doc.Body[1:]
	require.NoError(t, api.Store.Commit(t.Context(), store.Write{Doc: doc}))

	listed := api.Call("GET /emails", "")
	assert.Len(t, listed.JSON["data"], 1)
	assert.Contains(t, listed.String("warning"), id)
	assert.Contains(t, api.Log.String(), id)
	_, warning := invoke(t, 0, "trace", "order-1")
	assert.Contains(t, warning, id)
	confined := api.Call("POST /keys", `{"name":"other","scopes":["read"],"domains":["example.net"]}`).String("token")
	hidden := api.Call("GET /emails", "", "Authorization", "Bearer "+confined)
	assert.Equal(t, http.StatusOK, hidden.Status)
	assert.NotContains(t, hidden.Text, id)

	_, warning = invoke(t, 0, "erase", "ada@example.com")
	assert.Contains(t, warning, "body#"+id+"#")
	assert.Contains(t, api.Call("GET /emails/"+id, "").Text, task.ErasedAddress)
	_, warning = invoke(t, 0, line...)
	assert.Contains(t, warning, "Nothing new was sent")
}
