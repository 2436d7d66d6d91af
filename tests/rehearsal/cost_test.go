//go:build rehearsal

package rehearsal_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/tests/rehearsal/stack"
)

// TestTargets counts what docs/design/performance.md reports. Run it with -v to see the figures.
func TestTargets(t *testing.T) {
	r := deploy(t, stack.Options{})
	r.scene("an idle month", idleMonth)
	r.scene("round trips for a code", roundTrips)
	r.scene("a million mails", millionMails)
}

// roundTrips takes the best of a few tries, because a stall on a busy machine can only add to the count.
func roundTrips(t *testing.T, r rehearsal) {
	const target = 5
	r.Pause("UrgentSenderMessages", true)
	defer r.Pause("UrgentSenderMessages", false)
	r.await(r.send("verification", "warm-up@example.com"), task.Delivered)

	var path []string
	for try := 0; try == 0 || try < 10 && len(path) > target; try++ {
		r.settle()
		r.Calls()
		r.Latency = 100 * time.Millisecond // so that calls which start together are seen to overlap
		r.send("verification", "counted@example.com", object{"event_id": fmt.Sprint("login-", try)})
		r.Step()
		r.Latency = 0

		calls := r.Calls()
		// The stream takes over when the task is stored, whatever ingest does next.
		stored := slices.IndexFunc(calls, func(c stack.Call) bool { return strings.Contains(string(c.Request), `"news":{"S":"created"}`) })
		submitted := slices.IndexFunc(calls, func(c stack.Call) bool { return c.Operation == "SendEmail" })
		require.True(t, stored >= 0 && submitted > stored)
		path = slices.Concat(chainTo(calls, stored), chainTo(calls, submitted))
	}
	t.Logf("%d round trips: %s", len(path), strings.Join(path, ", "))
	assert.LessOrEqual(t, len(path), target)
}

// chainTo is the longest run of one role's calls, each begun after the one before it ended, that ends in calls[last].
func chainTo(calls []stack.Call, last int) (chain []string) {
	for i, call := range calls[:last] {
		if call.Role == calls[last].Role && !call.End.After(calls[last].Start) {
			if before := chainTo(calls, i); len(before) > len(chain) {
				chain = before
			}
		}
	}
	return append(chain, calls[last].Operation)
}

func millionMails(t *testing.T, r rehearsal) {
	for _, kind := range []string{"receipt", "bulk", "verification"} {
		r.await(r.send(kind, "warm-up@example.com"), task.Delivered)
		r.until("the warm-up is over", func() bool { return r.queued("UrgentQueue") == 0 })
		r.Calls()
		// One mail at a time is the dearest case, since nothing is batched.
		const mails = 3
		b := newBill(r.Resources)
		for i := range mails {
			id := r.send(kind, fmt.Sprintf("customer-%d@example.com", i), object{"event_id": fmt.Sprint("order-100", i), "text": nil, "html": markup(10_000)})
			r.until("it is delivered", func() bool { return r.queued("UrgentQueue") == 0 && strings.Contains(r.stored(id), `\"delivered\"`) })
		}
		b.count(r.Calls())
		b.keep()
		total := b.total(t, "a million of type "+kind, 1e6/mails)
		if kind == "receipt" {
			assert.LessOrEqual(t, total, 19.0)
			assert.Zero(t, b.used[logs], "a healthy mail logs nothing")
		}
	}
}

// stored reads a task's item without calling a function.
func (r rehearsal) stored(id string) string {
	return string(stack.Do[json.RawMessage](r.Stack, "dynamodb", "GetItem", object{"TableName": r.Resources["TasksTable"].Ref, "Key": object{"id": object{"S": id}}}))
}

// markup is an HTML table of random words, which gzip shrinks to about a quarter.
func markup(size int) string {
	random := rand.New(rand.NewPCG(1, 2))
	var html strings.Builder
	for html.Len() < size {
		fmt.Fprintf(&html, `<tr><td style="padding:8px;font-family:sans-serif">%x %x</td><td>%d.00</td></tr>`+"\n", random.Uint64(), random.Uint64(), random.IntN(500))
	}
	return html.String()
}

func idleMonth(t *testing.T, r rehearsal) {
	const minutes = 30 * 24 * 60
	b := newBill(r.Resources)
	for _, times := range []int{1, 4} { // a first sweep closes a window, as one in five does
		require.NoError(t, r.Tick())
		r.settle() // each sweep has the urgent sender review held mail
		calls := r.Calls()
		for range times {
			b.count(calls)
		}
	}
	for item := range b.used {
		b.used[item] *= minutes / 5
	}
	b.used[customMetrics] = float64(strings.Count(r.Logs(), `{"_aws"`) / 2)
	for _, m := range stack.All[stack.Mapping](r.Resources, "AWS::Lambda::EventSourceMapping") {
		if !m.ReadsStream() {
			b.used[sqsRequests] += 5 * 3 * minutes // five pollers, each waiting 20 s
		}
	}
	for _, alarm := range stack.All[stack.Alarm](r.Resources, "AWS::CloudWatch::Alarm") {
		b.used[alarmMetrics] += float64(len(alarm.Watched()))
	}
	b.used[secrets] = float64(len(maps.Collect(stack.All[object](r.Resources, "AWS::SecretsManager::Secret"))))
	b.used[dashboards] = float64(len(maps.Collect(stack.All[object](r.Resources, "AWS::CloudWatch::Dashboard"))))
	b.total(t, "idle, at list prices", 1)

	for item := range b.used {
		b.used[item] = math.Max(0, b.used[item]-item.free)
	}
	assert.LessOrEqual(t, b.total(t, "idle, after the always-free allowances", 1), 5.0)
}
