package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/posthaste-mail/posthaste/shared/app/apitest"
	"github.com/posthaste-mail/posthaste/shared/app/dev"
	"github.com/posthaste-mail/posthaste/shared/app/server"
	"github.com/posthaste-mail/posthaste/shared/mail/message"
	"github.com/posthaste-mail/posthaste/shared/provider"
	"github.com/posthaste-mail/posthaste/shared/provider/providertest"
	"github.com/posthaste-mail/posthaste/shared/simulator"
	"github.com/posthaste-mail/posthaste/shared/store"
)

// connectListAPI adds a provider whose quota leaves bulk mail 15 a day.
func connectListAPI(t *testing.T) *apitest.API {
	api := connectAPI(t)
	router := api.App.Router()
	router.Providers = map[string]provider.Provider{provider.Primary: &providertest.Provider{Limits: provider.Quota{PerSecond: 1, PerDay: 20}}}
	_, err := router.Refresh(t.Context())
	require.NoError(t, err)
	return api
}

// savedFile saves text under a new path.
func savedFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), fmt.Sprintf("list-%d.csv", len(text)))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// listLine is the command that sends a list its receipts.
func listLine(t *testing.T, list string, more ...string) []string {
	return append([]string{"send", "--from", "shop@example.com", "--csv", savedFile(t, list), "--template", "receipt", "--var", "product=Acme"}, more...)
}

// plainListLine has no template.
func plainListLine(t *testing.T, list string, more ...string) []string {
	return append([]string{"send", "--from", "shop@example.com", "--csv", savedFile(t, list), "--batch", "news", "--subject", "News"}, more...)
}

func customerList(n int) string {
	list := []string{"email,order,total"}
	for i := range n {
		list = append(list, fmt.Sprintf("user%d@example.com,%[1]d,$5", i))
	}
	return strings.Join(list, "\n")
}

// bulkMail returns what is enqueued, by recipient.
func bulkMail(t *testing.T, api *apitest.API) map[string]message.Message {
	mail := map[string]message.Message{}
	for _, doc := range api.Store.All(store.Tasks) {
		stored, content := api.Stored(t, doc.ID)
		require.Equal(t, "bulk", stored.Type)
		require.NotContains(t, mail, stored.Addresses()[0])
		mail[stored.Addresses()[0]] = content
	}
	return mail
}

func TestAListIsSentOnceHoweverItIsSavedAgain(t *testing.T) {
	api := connectListAPI(t)
	const list = "E-Mail,Name,Order,Total,Locale\nada@example.com,Ada,007,$5,\nli@example.com,李,8,¥30,zh\nADA@example.com,Ada,007,$5,\n"
	out, _ := invoke(t, 0, listLine(t, list, "--dry-run")...)
	assert.Equal(t, "Batch receipt: 2 would be enqueued, 0 enqueued before, 1 repeated, 0 bad.", out)
	assert.Empty(t, bulkMail(t, api))

	invoke(t, 0, listLine(t, list)...)
	mail := bulkMail(t, api)
	assert.Equal(t, "Your Acme receipt for order 007", mail["ada@example.com"].Subject)
	assert.Contains(t, mail["li@example.com"].Subject, "订单")

	const again = "\ufeffTotal;Order;E-Mail;Name;Locale\r\n$9;9;new@example.com\r\n¥30;8;li@example.com;李;zh\r\n$5;7;Ada@Example.com;Ada\r\n"
	out, warnings := invoke(t, 0, listLine(t, again, "--json")...)
	assert.JSONEq(t, `{"batch": "receipt", "dry_run": false, "new": 1, "earlier": 2, "repeated": 0, "bad": 0,
		"earlier_states": {"pending": 2}, "changed": 1}`, out)
	assert.Contains(t, warnings, "pass another --batch")
	assert.NotContains(t, warnings, "quota")
	assert.Len(t, bulkMail(t, api), 3)

	invoke(t, 0, listLine(t, again, "--batch", "february")...)
	assert.Len(t, api.Store.All(store.Tasks), 6)
}

func TestPastedExportsKeepTheirValuesApart(t *testing.T) {
	api := connectListAPI(t)
	const list = "email,order,total\nada@example.com,1,$5\nemail,total,order\nbo@example.com,$7,2\nemail,total,order,first name\ncy@example.com,$9,3,Cy\n"
	_, warnings := invoke(t, 1, listLine(t, list)...)
	assert.Contains(t, warnings, `line 6: the header on line 5 has a column "first name"`)
	assert.Equal(t, "Your Acme receipt for order 2", bulkMail(t, api)["bo@example.com"].Subject)

	out, _ := invoke(t, 0, plainListLine(t, list, "--text-file", savedFile(t, "Hello"))...)
	assert.Contains(t, out, "3 enqueued")
}

func TestACellCountsOnceTowardsTheSizeLimit(t *testing.T) {
	api := connectListAPI(t)
	long := strings.Repeat("a", 250<<10)
	_, warnings := invoke(t, 1, listLine(t, "Email,Order,Total,Name\nada@example.com,1,$5,"+long+"\nbo@example.com,2,$5,"+long+long[:8<<10])...)
	assert.Regexp(t, "^line 3: too_large", warnings)
	assert.True(t, strings.Contains(bulkMail(t, api)["ada@example.com"].Text, long))
}

func TestBadRowsAreReportedByLineAndTheRestAreSent(t *testing.T) {
	api := connectListAPI(t)
	out, warnings := invoke(t, 1, listLine(t, `Customers

Email,Order,Total,URL
ada@example.com,1,$5
bo@example,2,$5
cy@example.com,3,
,4,$5
ada@example.com,5,$5
di@example.com,6,$5,ftp://example.com
ed@example.com,7,$5
`)...)
	assert.Equal(t, "Batch receipt: 2 enqueued, 0 enqueued before, 0 repeated, 5 bad.", out)
	assert.Regexp(t, `^line 5: Email: has no valid domain.*\nline 6: Total: it is empty.*\nline 7: Email: it is empty\nline 8: line 4 has the same address.*\nline 9: invalid_variable`, warnings)
	assert.Len(t, bulkMail(t, api), 2)
}

func TestALocaleThatIsNoLanguageTagIsABadRow(t *testing.T) {
	api := connectListAPI(t)
	list := "email,order,total,locale\n"
	for i, locale := range []string{"zh_CN", "Chinese", "中文", "cn"} {
		list += fmt.Sprintf("user%d@example.com,1,$5,%s\n", i, locale)
	}
	_, warnings := invoke(t, 1, listLine(t, list)...)
	assert.Equal(t, 3, strings.Count(warnings, "is not a language tag"), warnings)
	assert.Contains(t, bulkMail(t, api)["user0@example.com"].Subject, "订单")
}

func TestWithoutATemplateOnlyTheAddressMatters(t *testing.T) {
	api := connectListAPI(t)
	const list = "email,order,locale\nada@example.com,1,English\nada@example.com,2,English\n"
	out, _ := invoke(t, 0, plainListLine(t, list, "--text-file", savedFile(t, "\ufeffWrite {{braces}}."))...)
	assert.Equal(t, "Batch news: 1 enqueued, 0 enqueued before, 1 repeated, 0 bad.", out)
	assert.Equal(t, "Write {{braces}}.", bulkMail(t, api)["ada@example.com"].Text)
}

func TestAFaultOfTheWholeListSendsNothing(t *testing.T) {
	api := connectListAPI(t)
	good := customerList(3)
	for want, line := range map[string][]string{
		"The columns give email, order, sum":     listLine(t, strings.Replace(good, "total", "sum", 1)),
		"line 452 is not UTF-8":                  listLine(t, customerList(450)+"\nzoe@example.com,1,\xa35"),
		"no rows below its header":               listLine(t, customerList(0)),
		"unknown_template":                       listLine(t, good, "--template", "nope"),
		"invalid_address: from":                  listLine(t, good, "--from", "shop"),
		"unknown_type":                           listLine(t, good, "--type", "nope"),
		"leave out --to, --cc":                   listLine(t, good, "--bcc", "boss@example.com"),
		"leave out --event-id":                   listLine(t, good, "--event-id", "e"),
		"a batch's name is":                      listLine(t, good, "--batch", "a/b"),
		"{{.order}} would be sent as it stands":  listLine(t, good, "--subject", "Order {{.order}}"),
		"{{ Total }} would be sent as it stands": listLine(t, good, "--html", "You owe {{ Total }}"),
		"give html, text or a template":          plainListLine(t, good),
		"go with --csv":                          sendLine("--text", "Hi", "--dry-run"),
	} {
		_, warnings := invoke(t, 1, line...)
		assert.Equal(t, 1, strings.Count(warnings, want), warnings)
	}
	assert.Empty(t, api.Store.All(store.Tasks))
}

func TestAnInterruptedListGoesOnWhereItStopped(t *testing.T) {
	api := connectListAPI(t)
	var sends atomic.Int32
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost && r.Header.Get("Posthaste-Dry-Run") == "" && sends.Add(1) == 2 {
			api.ServeHTTP(httptest.NewRecorder(), r) // stored, but the answer is lost
			http.Error(w, `{"code": "unavailable", "retry_after": 60}`, http.StatusServiceUnavailable)
			return
		}
		api.ServeHTTP(w, r)
	}))
	defer front.Close()
	line := listLine(t, customerList(450), "--url", front.URL)
	_, warnings := invoke(t, 1, line...)
	assert.Contains(t, warnings, "Run the same command")
	out, _ := invoke(t, 0, line...)
	assert.Equal(t, "Batch receipt: 50 enqueued, 400 enqueued before, 0 repeated, 0 bad.", out)
	assert.Len(t, bulkMail(t, api), 450)
}

func TestAListBeyondTheQuotaGetsAWarning(t *testing.T) {
	connectListAPI(t)
	_, warnings := invoke(t, 0, listLine(t, customerList(16), "--dry-run")...)
	assert.Contains(t, warnings, "room for 15 of these 16 emails")
	_, warnings = invoke(t, 0, listLine(t, customerList(16), "--dry-run", "--expires-in", "2d")...)
	assert.NotContains(t, warnings, "quota")

	sendOnly, _ := invoke(t, 0, "keys", "create", "sender")
	_, warnings = invoke(t, 0, listLine(t, customerList(1), "--api-key", sendOnly)...)
	assert.Contains(t, warnings, "The quota was not checked")
}

func TestWatchAndCancelInLocalMode(t *testing.T) {
	server, err := dev.Start(t.Context(), server.Options{Data: t.TempDir()}, simulator.Options{})
	require.NoError(t, err)
	defer server.Close()
	t.Setenv("POSTHASTE_URL", server.URL)
	t.Setenv("POSTHASTE_API_KEY", server.App.AdminKey)

	invoke(t, 0, listLine(t, customerList(2))...)
	out, _ := invoke(t, 0, "batches", "watch", "receipt", "--every", "10ms")
	assert.Regexp(t, `^Batch receipt: 2 in all; (2 accepted|1 accepted, 1 delivered|2 delivered)\.$`, out)

	invoke(t, 0, "providers", "pause", "primary")
	invoke(t, 0, listLine(t, customerList(3), "--batch", "春")...)
	out, _ = invoke(t, 0, "batches", "watch", "春", "--once", "--json")
	assert.JSONEq(t, `{"total": 3, "open": 3, "states": {"pending": 3}}`, out)
	out, _ = invoke(t, 0, "batches", "cancel", "春")
	assert.Equal(t, "Batch 春: 3 in all; 3 canceled.", out)
	_, warnings := invoke(t, 0, listLine(t, customerList(3), "--batch", "春")...)
	assert.Contains(t, warnings, "not sent again (3 canceled)")

	_, warnings = invoke(t, 1, "batches", "cancel", "misspelt")
	assert.Contains(t, warnings, "no email belongs to the batch")
}

func TestWatchRereadsSettledPagesOnlyAtTheEnd(t *testing.T) {
	script := make(chan [2]string, 6) // the cursor expected, and the answer
	for _, step := range [][2]string{
		{"", `{"total": 1, "states": {"accepted": 1}, "next": "a"}`},
		{"a", `{"total": 1, "open": 1, "states": {"pending": 1}}`},
		{"a", `{"total": 1, "states": {"accepted": 1}}`},
		{"", `{"total": 1, "states": {"bounced": 1}, "next": "a"}`},
		{"a", `{"total": 1, "states": {"delivered": 1}}`},
	} {
		script <- step
	}
	close(script)
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		step := <-script
		assert.Equal(t, step[0], r.URL.Query().Get("cursor"))
		fmt.Fprint(w, step[1])
	}))
	defer api.Close()
	out, _ := invoke(t, 0, "batches", "watch", "spring", "--every", "1ms", "--url", api.URL, "--api-key", "key")
	assert.Equal(t, "Batch spring: 2 in all; 1 delivered, 1 bounced.", out)
}
