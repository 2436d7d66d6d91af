package suppression_test

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/mail"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/posthaste-mail/posthaste/shared/app/apptest"
	"github.com/posthaste-mail/posthaste/shared/app/web"
	"github.com/posthaste-mail/posthaste/shared/mail/message"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/provider"
	"github.com/posthaste-mail/posthaste/shared/provider/providertest"
	"github.com/posthaste-mail/posthaste/shared/service/intake"
	"github.com/posthaste-mail/posthaste/shared/service/suppression"
)

const ann, bob = "ann@example.com", "bob@example.com"

func scenario(t *testing.T, play func(*testing.T, *apptest.Stack)) {
	synctest.Test(t, func(t *testing.T) { play(t, apptest.New(t).WithBackup().Start()) })
}

func send(s *apptest.Stack, typeName string, to ...string) *task.Task {
	id := s.Send(typeName, apptest.Mail(to...))
	s.Pass(time.Second)
	return s.Task(id)
}

func call(s *apptest.Stack, method, url, body string) *httptest.ResponseRecorder {
	request, response := httptest.NewRequest(method, url, strings.NewReader(body)), httptest.NewRecorder()
	if strings.HasPrefix(url, "/suppressions") {
		request.Header.Set("Authorization", "Bearer "+s.AdminKey)
	} else {
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	web.Handler(s.App).ServeHTTP(response, request)
	return response
}

func TestWhatEachFindingSuppresses(t *testing.T) {
	for _, c := range []struct {
		finding    task.RecipientEvent
		bulk, code task.State
	}{
		{task.RecipientEvent{Status: task.RecipientBounced, Cause: task.BounceNoSuchAddress}, task.Suppressed, task.Suppressed},
		{task.RecipientEvent{Status: task.RecipientComplained}, task.Suppressed, task.Accepted},
		{task.RecipientEvent{Status: task.RecipientBounced, Cause: task.BounceRefused}, task.Accepted, task.Accepted},
		{task.RecipientEvent{Status: task.RecipientBounced, Cause: task.BounceMailboxFull}, task.Accepted, task.Accepted},
		{task.RecipientEvent{Status: task.RecipientBounced, Cause: task.BounceUnclear}, task.Accepted, task.Accepted},
	} {
		scenario(t, func(t *testing.T, s *apptest.Stack) {
			c.finding.Address = ann
			s.Report(send(s, "receipt", ann).ID, 1, c.finding)
			assert.Equal(t, c.bulk, send(s, "bulk", "Ann@example.com").State, "%+v", c.finding)
			assert.Equal(t, c.code, send(s, "verification", ann).State, "%+v", c.finding)
		})
	}
}

func TestEveryAttemptOnEveryProviderLeavesOutTheSuppressed(t *testing.T) {
	scenario(t, func(t *testing.T, s *apptest.Stack) {
		s.Primary.Latency = 2 * time.Second
		s.Primary.Script(providertest.Answer(task.OutcomeRefused))
		id := send(s, "receipt", ann, bob).ID
		require.Equal(t, http.StatusOK, call(s, "POST", "/suppressions", `{"email":"BOB@Example.com"}`).Code)
		s.Pass(2 * time.Second)

		assert.Equal(t, []string{ann, bob}, s.Primary.Calls()[0].Recipients)
		assert.Equal(t, []string{ann}, s.Backup.Calls()[0].Recipients)
		assert.Equal(t, task.RecipientSuppressed, s.Task(id).Recipients[1].Status())
	})
}

func TestARelaysRefusalOfAnAddressSuppressesIt(t *testing.T) {
	scenario(t, func(t *testing.T, s *apptest.Stack) {
		s.Primary.Script(provider.Result{Answer: task.Answer{
			Outcome:  task.OutcomeAccepted,
			Refusals: []task.RecipientEvent{{Address: bob, Status: task.RecipientBounced, Cause: task.BounceNoSuchAddress}},
		}})
		assert.Equal(t, task.RecipientBounced, send(s, "receipt", ann, bob).Recipients[1].Status())
		assert.Equal(t, task.Suppressed, send(s, "receipt", bob).State)
	})
}

func TestLiftingClearsTheProvidersAndSurvivesARepeatedEvent(t *testing.T) {
	scenario(t, func(t *testing.T, s *apptest.Stack) {
		id, bounce := send(s, "receipt", ann).ID, task.RecipientEvent{Address: ann, Status: task.RecipientBounced, Cause: task.BounceNoSuchAddress}
		s.Report(id, 1, bounce)

		s.Backup.UnsuppressErr = errors.New("unreachable")
		assert.Equal(t, http.StatusServiceUnavailable, call(s, "DELETE", "/suppressions/"+ann, "").Code)
		assert.Contains(t, call(s, "GET", "/suppressions/"+ann, "").Body.String(), `"stops":"all"`)

		s.Backup.UnsuppressErr = nil
		assert.Equal(t, http.StatusOK, call(s, "DELETE", "/suppressions/"+ann, "").Code)
		assert.Contains(t, s.Primary.Unsuppressed(), ann)
		s.Report(id, 1, bounce)
		assert.Equal(t, http.StatusNotFound, call(s, "GET", "/suppressions/"+ann, "").Code)
	})
}

func TestOneClickUnsubscribe(t *testing.T) {
	scenario(t, func(t *testing.T, s *apptest.Stack) {
		const news = "user+news@example.com"
		send(s, "bulk", news)
		sent, err := mail.ReadMessage(bytes.NewReader(s.Primary.Calls()[0].MIME))
		require.NoError(t, err)
		assert.Equal(t, "List-Unsubscribe=One-Click", sent.Header.Get("List-Unsubscribe-Post"))
		link := strings.Trim(sent.Header.Get("List-Unsubscribe"), "<>")
		require.True(t, strings.HasPrefix(link, "https://mail.example.com/unsubscribe/"), link)

		page := call(s, "GET", link, "")
		assert.Contains(t, page.Body.String(), `<form method="post">`)
		assert.NotContains(t, page.Body.String(), news)
		assert.Equal(t, task.Accepted, send(s, "bulk", news).State, "a link scanner changes nothing")
		assert.Equal(t, http.StatusNotFound, call(s, "POST", link[:len(link)-3], "").Code)

		for range 2 {
			assert.Equal(t, http.StatusOK, call(s, "POST", link, "List-Unsubscribe=One-Click").Code)
		}
		assert.Equal(t, task.Suppressed, send(s, "bulk", news).State)
		assert.Equal(t, task.Accepted, send(s, "bulk", "user@example.com").State)
		assert.Equal(t, task.Accepted, send(s, "verification", news).State)
		assert.NotContains(t, string(s.Primary.Calls()[3].MIME), "List-Unsubscribe")
	})
}

func TestALinkSharedBySeveralAsksWhoIsReading(t *testing.T) {
	scenario(t, func(t *testing.T, s *apptest.Stack) {
		readers := []string{ann, bob}
		for len(readers) < message.MaxRecipients {
			readers = append(readers, fmt.Sprintf("reader%d@example.com", len(readers)))
		}
		send(s, "bulk", readers...)
		sent, err := mail.ReadMessage(bytes.NewReader(s.Primary.Calls()[0].MIME))
		require.NoError(t, err)
		assert.Empty(t, sent.Header.Get("List-Unsubscribe-Post"))
		link := strings.Trim(sent.Header.Get("List-Unsubscribe"), "<>")

		page := call(s, "GET", link+"?email="+ann, "")
		assert.Equal(t, http.StatusOK, page.Code)
		assert.Contains(t, page.Body.String(), `name="email"`)
		assert.NotContains(t, page.Body.String(), "example.com")
		for _, form := range []string{"List-Unsubscribe=One-Click", "email=stranger@example.com", `email="><script>`} {
			page = call(s, "POST", link, form)
			assert.Equal(t, http.StatusBadRequest, page.Code, form)
			assert.NotRegexp(t, "are unsubscribed|<script>", page.Body.String(), form)
		}
		assert.Contains(t, call(s, "POST", link, "email=+Bob@Example.com").Body.String(), "You are unsubscribed")
		assert.Equal(t, http.StatusOK, call(s, "POST", link, "email=reader49@example.com").Code)

		entries, _, err := s.Suppressions().Page(t.Context(), "", 10)
		require.NoError(t, err)
		require.Len(t, entries, 2)
		assert.Equal(t, []string{bob, "reader49@example.com"}, []string{entries[0].Address, entries[1].Address})
	})
}

func TestTheLinkIsFilledInForMailOfAnyType(t *testing.T) {
	scenario(t, func(t *testing.T, s *apptest.Stack) {
		for i, typeName := range []string{"bulk", "receipt"} {
			content := apptest.Mail(ann)
			content.Text = "POSTHASTE_UNSUBSCRIBE_URL"
			s.Send(typeName, content)
			s.Pass(time.Second)
			_, body, _ := strings.Cut(string(s.Primary.Calls()[i].MIME), "\r\n\r\n")
			assert.True(t, strings.HasPrefix(body, "https://mail.example.com/unsubscribe/"), body)
		}
	})
}

func TestAnEmailWithTooManyLinksIsRefusedAndAnyOtherIsSent(t *testing.T) {
	scenario(t, func(t *testing.T, s *apptest.Stack) {
		const room = 36157 // for ann's token
		content := apptest.Mail(ann)
		content.Text = strings.Repeat("POSTHASTE_UNSUBSCRIBE_URL\n", room)
		id := s.Send("receipt", content)
		s.Pass(time.Second)
		assert.Equal(t, task.Accepted, s.Task(id).State)

		content.HTML = "POSTHASTE_UNSUBSCRIBE_URL"
		_, err := s.Intake().Enqueue(t.Context(), intake.Caller{}, content)
		assert.ErrorContains(t, err, "text: the email has 36158 unsubscribe links and room for 36157; write POSTHASTE_UNSUBSCRIBE_URL fewer times")
	})
}

func TestImportIsAllOrNothingAndPagesInOrder(t *testing.T) {
	scenario(t, func(t *testing.T, s *apptest.Stack) {
		refused := call(s, "POST", "/suppressions/batch", `[{"email":"ann@example.com"},{"email":"nobody"}]`)
		assert.Contains(t, refused.Body.String(), `"field":"[1].email"`)

		var want []string
		var additions []suppression.Addition
		for i := range 25 {
			want = append(want, fmt.Sprintf("user%02d@example.com", i))
			additions = append(additions, suppression.Addition{Address: want[i]})
		}
		require.NoError(t, s.Suppressions().Import(t.Context(), additions))

		var got []string
		for after, more := "", true; more; more = after != "" {
			entries, next, err := s.Suppressions().Page(t.Context(), after, 10)
			require.NoError(t, err)
			for _, entry := range entries {
				got = append(got, entry.Address)
			}
			after = next
		}
		assert.Equal(t, want, got)
	})
}

func TestAnErasedEntryStillStopsMail(t *testing.T) {
	scenario(t, func(t *testing.T, s *apptest.Stack) {
		_, err := s.Suppressions().Add(t.Context(), ann, suppression.Manual)
		require.NoError(t, err)
		require.NoError(t, s.Suppressions().Anonymize(t.Context(), ann))
		assert.NotContains(t, call(s, "GET", "/suppressions", "").Body.String(), "ann")
		assert.Equal(t, task.Suppressed, send(s, "receipt", ann).State)
	})
}
