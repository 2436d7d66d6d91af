package drill

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/posthaste-mail/posthaste/shared/app"
	"github.com/posthaste-mail/posthaste/shared/mail/policy"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/provider"
)

func play(t *testing.T, sabotage func(*app.App), names ...string) []Result {
	t.Helper()
	results, err := Run(t.Context(), Options{Cases: names, Fast: true, sabotage: sabotage})
	require.NoError(t, err)
	return results
}

func broken(r Result) (claims []string) {
	for _, check := range r.Checks {
		if !check.Held {
			claims = append(claims, check.Claim)
		}
	}
	return claims
}

func TestEveryCasePassesAndTellsItsStory(t *testing.T) {
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	// Were any of these read, no mail would reach the simulator.
	t.Setenv("AWS_ENDPOINT_URL_SESV2", "http://127.0.0.1:9")
	t.Setenv("AWS_PROFILE", "absent")
	t.Setenv("POSTHASTE_PROVIDER", "ses")

	plots := map[string][]string{
		"refusal":            {"ses: sends nothing", "attempt 1 refused", "ses: sends the email", "attempt 2 accepted", "delivered"},
		"rejection":          {"answers MessageRejected", "attempt 1 rejected", "dead", "alert: dead-letters"},
		"lost-response":      {"its answer is lost", "attempt 1 unknown", "events arrive", "attempt 1 accepted", "delivered"},
		"delayed-callback":   {"attempt 1 unknown", "attempt 2 accepted", "events arrive", "attempt 1 accepted"},
		"expired-credential": {"attempt 1 misconfigured", "held", "alert: provider-paused", "resume", "ses: sends the email", "delivered"},
		"crashed-worker":     {"attempt 1 claimed", "the process dies", "lease lapsed", "ses: sends the email", "delivered"},
		"failover":           {"attempt 1 refused", "for the backup", "ses: sends the email", "delivered", "alert: backup-in-use"},
		"mail-down":          {"attempt 1 refused", "Text me a code", "sms: sends a text", "redeems the token"},
	}
	results := play(t, nil)
	require.Len(t, results, len(plots))
	for _, r := range results {
		var story strings.Builder
		for _, line := range r.Story {
			fmt.Fprintf(&story, "%s: %s\n", line.Actor, line.Text)
		}
		assert.True(t, r.Passed, "%s: %q\n%s", r.Case, broken(r), &story)
		assert.Regexp(t, "(?s)"+strings.Join(plots[r.Case], ".*"), story.String(), r.Case)
	}
	left, err := os.ReadDir(temporary)
	require.NoError(t, err)
	assert.Empty(t, left)
}

// faulty is an adapter with a bug.
type faulty struct {
	provider.Provider
	submit func(once func() provider.Result) provider.Result
}

func (f faulty) Submit(ctx context.Context, s provider.Submission) provider.Result {
	return f.submit(func() provider.Result { return f.Provider.Submit(ctx, s) })
}

func withAdapters(submit func(once func() provider.Result) provider.Result) func(*app.App) {
	return func(a *app.App) {
		for name, p := range a.Providers {
			a.Providers[name] = faulty{p, submit}
		}
	}
}

func TestAHiddenSecondSubmissionFailsEveryCaseThatSends(t *testing.T) {
	twice := withAdapters(func(once func() provider.Result) provider.Result {
		once()
		time.Sleep(5 * pollInterval) // so that the first copy's events settle the mail before the second leaves
		return once()
	})
	for _, r := range play(t, twice) {
		if r.Case != "rejection" && r.Case != "mail-down" {
			assert.False(t, r.Passed, r.Case)
			assert.Regexp(t, "SES sent", broken(r), r.Case)
		}
	}
}

func TestMisreadAnswersFailTheirCases(t *testing.T) {
	for name, misread := range map[string]struct {
		as    task.Outcome
		claim string
	}{
		"rejection":          {task.OutcomeRefused, "while waiting|attempts on record"},
		"lost-response":      {task.OutcomeRefused, "recorded as unknown"},
		"expired-credential": {task.OutcomeRejected, "the email ended dead"},
		"failover":           {task.OutcomeRejected, "the email ended dead"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sabotage := withAdapters(func(once func() provider.Result) provider.Result {
				result := once()
				if result.Outcome != task.OutcomeAccepted {
					result.Outcome = misread.as
				}
				return result
			})
			r := play(t, func(a *app.App) {
				sabotage(a)
				a.Settings().Types = policy.Types{code: types[code], receipt: {Lane: policy.Standard, Deadline: types[receipt].Deadline}}
			}, name)[0]
			assert.False(t, r.Passed)
			assert.Regexp(t, misread.claim, broken(r))
		})
	}
}

func TestAServiceThatCannotStartFailsItsCase(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir()+"/absent")
	for _, r := range play(t, nil) {
		assert.False(t, r.Passed)
		assert.Regexp(t, "no such file", broken(r))
	}
}
