package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/posthaste-mail/posthaste/shared/app/apptest"
	"github.com/posthaste-mail/posthaste/shared/app/web"
	"github.com/posthaste-mail/posthaste/shared/base/telemetry"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/provider"
	"github.com/posthaste-mail/posthaste/shared/provider/providertest"
)

// incident is a running stack whose provider fails the first mail to an address as the address's name says.
type incident struct {
	*apptest.Stack
	t *testing.T
}

func startIncident(t *testing.T) incident {
	s := apptest.New(t)
	s.Primary.Limits.PerSecond = 1e6
	bulk := s.Settings().Types["bulk"]
	bulk.AfterUnknown.Wait = time.Millisecond
	s.Settings().Types["bulk"] = bulk
	s.Primary.Decide = func(sub provider.Submission) provider.Result {
		mail, err := s.Tasks().Get(t.Context(), sub.TaskID)
		name := sub.Recipients[0]
		switch {
		case err != nil || mail.ResendOf != "" && !strings.HasPrefix(name, "hopeless"):
			return providertest.Answer(task.OutcomeAccepted)
		case strings.HasPrefix(name, "unknown"):
			return providertest.Answer(task.OutcomeUnknown)
		}
		return providertest.Answer(task.OutcomeRejected)
	}
	server := httptest.NewServer(web.Handler(s.Start().App))
	t.Cleanup(server.Close)
	t.Setenv("POSTHASTE_URL", server.URL)
	t.Setenv("POSTHASTE_API_KEY", s.AdminKey)
	return incident{s, t}
}

func (i incident) fail(n int, typeName, name string) (lastID string) {
	for k := range n {
		lastID = i.Send(typeName, apptest.Mail(fmt.Sprintf("%s%d@example.com", name, k)))
	}
	return lastID
}

// await waits for a count of submissions, and of notices ever sent to the dead-letter queue.
func (i incident) await(submissions, notices int) {
	i.t.Helper()
	require.EventuallyWithT(i.t, func(t *assert.CollectT) {
		assert.Equal(t, []int{submissions, notices}, []int{len(i.Primary.Calls()), int(i.Recorded.Read(telemetry.DeadLetters).Sum)})
	}, time.Minute, 50*time.Millisecond)
}

func TestResendingFourThousandDeadLettersTwiceSendsEachOnce(t *testing.T) {
	i := startIncident(t)
	i.fail(3960, "receipt", "user")
	i.fail(40, "billing", "hopeless")
	i.fail(5, "bulk", "unknown")
	i.fail(1, "recovery", "user")
	i.await(4006, 4006)

	out, notes := invoke(t, 0, "dead-letters", "resend")
	assert.Equal(t, "Resent 4000 of 4000.", out, "children that die during the run are not part of it")
	assert.Contains(t, notes, "Left out 5: unknown")
	assert.Contains(t, notes, "Left out 1: secret")
	i.await(8006, 4046)
	out, _ = invoke(t, 0, "dead-letters", "resend")
	assert.Equal(t, "Resent 40 of 40.", out, "only the children that died, and so sent nothing")
	i.await(8046, 4086)
	out, _ = invoke(t, 0, "dead-letters", "resend", "--type", "bulk", "--include-unknown")
	assert.Equal(t, "Resent 5 of 5.", out)
	out, _ = invoke(t, 0, "dead-letters", "dismiss", "--all")
	assert.Equal(t, "Dismissed 41 of 41.", out)

	i.await(8051, 4086)
	require.Eventually(t, func() bool { // the stack's own sweep may have hidden some notices for a while
		swept := i.Sweeper().ClearNotices(t.Context())
		depth, err := i.DeadLetters.Depth(t.Context())
		return swept == nil && err == nil && depth == 0
	}, 2*time.Minute, 50*time.Millisecond)
	var reached []string
	for _, call := range i.Primary.Accepted() {
		reached = append(reached, call.Recipients...)
	}
	assert.Equal(t, []int{3965, 3965}, []int{len(reached), len(slices.Compact(slices.Sorted(slices.Values(reached))))})
}

func TestChoosingDeadLetters(t *testing.T) {
	i := startIncident(t)
	typo, emptied := i.fail(1, "receipt", "typo"), i.fail(2, "billing", "user")
	i.await(3, 3)

	out, count := invoke(t, 0, "dead-letters", "--type", "billing", "--since", "7d", "--reason", "REJECTED")
	assert.Contains(t, out, "user1@example.com")
	assert.Equal(t, "Listed 2 (2 dead).\n", count)
	_, count = invoke(t, 0, "dead-letters", "--limit", "2")
	assert.Equal(t, "Listed 2 (2 dead).\nThere are more; raise --limit, or set it to 0 for all.\n", count)
	_, count = invoke(t, 0, "dead-letters", "--limit", "3")
	assert.Equal(t, "Listed 3 (3 dead).\n", count)
	out, _ = invoke(t, 0, "dead-letters", "list", "--until", "1h", "--json")
	assert.Equal(t, "[]", out)
	for _, command := range []string{"list", "resend", "dismiss"} {
		out, _ = invoke(t, 0, "dead-letters", command, "--type", "receipts")
		assert.Contains(t, out, "with these filters", "a typo is no all-clear")
	}
	out, _ = invoke(t, 0, "dead-letters", "resend", "--dry-run")
	assert.Contains(t, out, "Would resend 3 (3 dead).")
	invoke(t, 2, "dead-letters", "dismiss")
	invoke(t, 2, "dead-letters", "resend", "--corrected-to", "ada@example.com")
	invoke(t, 2, "dead-letters", "resend", typo, "--corrected-to", "ada@")
	invoke(t, 1, "dead-letters", "resend", typo, "--type", "billing")

	out, _ = invoke(t, 0, "dead-letters", "resend", typo, "--corrected-to", "ada@example.com")
	child := i.Task(i.Task(typo).ResentAs)
	assert.Contains(t, out, "posthaste trace "+child.ID)
	assert.Equal(t, []string{"ada@example.com"}, child.Addresses())

	require.NoError(t, i.Bodies().Erase(t.Context(), i.Task(emptied)))
	out, refusal := invoke(t, 1, "dead-letters", "resend")
	assert.Equal(t, "Resent 1 of 2.", out, "one refusal does not stop the rest")
	assert.Contains(t, refusal, emptied+": content_gone")
}

func TestADryRunPromisesOnlyWhatTheAPIWouldDo(t *testing.T) {
	i := startIncident(t)
	resent, erased, awaitingWord := i.fail(1, "receipt", "resent"), i.fail(1, "receipt", "erased"), i.fail(1, "receipt", "unknown")
	i.await(3, 2)
	invoke(t, 0, "dead-letters", "resend", resent)
	invoke(t, 0, "erase", "erased0@example.com")

	out, notes := invoke(t, 0, "dead-letters", "dismiss", "--dry-run", resent, erased, awaitingWord)
	assert.Equal(t, "Nothing to dismiss.", out)
	assert.Contains(t, notes, "Left out 3")
	out, notes = invoke(t, 0, "dead-letters", "resend", "--dry-run", "--include-unknown", resent, erased, awaitingWord)
	assert.Equal(t, "Nothing to resend.", out)
	assert.Contains(t, notes, "Left out 2: email that is still under way, or was erased")
}

func TestMailThatIsDismissedDuringAResendIsSkipped(t *testing.T) {
	i := startIncident(t)
	i.fail(1, "receipt", "wanted")
	unwanted := i.fail(1, "receipt", "unwanted")
	i.await(2, 2)
	api := web.Handler(i.App)
	racing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/emails/"+unwanted+"/resend" {
			_, err := i.Recovery().Dismiss(r.Context(), i.Task(unwanted))
			assert.NoError(t, err)
		}
		api.ServeHTTP(w, r)
	}))
	t.Cleanup(racing.Close)

	out, _ := invoke(t, 0, "dead-letters", "resend", "--url", racing.URL)
	assert.Equal(t, "Resent 1 of 2.\nSkipped 1 that had just left the dead letters.", out)
	assert.Empty(t, i.Task(unwanted).ResentAs)
}
