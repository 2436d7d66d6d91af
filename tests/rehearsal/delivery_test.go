//go:build rehearsal

package rehearsal_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/tests/rehearsal/stack"
)

// typeIn has a type of mail for each lane.
var typeIn = map[string]string{"urgent": "recovery", "standard": "receipt", "bulk": "bulk"}

func aCode(t *testing.T, r rehearsal) {
	r.Pause("UrgentSenderMessages", true) // the stream alone must carry it
	id := r.send("verification", "ada@example.com", object{"text": "Your code is 493817."})
	require.True(t, r.Step())
	require.Len(t, r.submissions(id), 1, "the stream should have carried the code")
	assert.Equal(t, r.Resources["UrgentConfigurationSet"].Ref, r.submissions(id)[0].ConfigurationSet)
	r.Pause("UrgentSenderMessages", false)

	r.await(id, task.Delivered)
	assert.Contains(t, r.lastMail("ada@example.com").Text, "493817")
	assert.NotContains(t, r.scan("DataTable"), "body#"+id, "the body should be erased")
	r.until("the second wake-up is handled", func() bool { return r.queued("UrgentQueue") == 0 })
	assert.Len(t, r.submissions(id), 1)
}

func (r rehearsal) scan(table string) string {
	return string(stack.Do[json.RawMessage](r.Stack, "dynamodb", "Scan", object{"TableName": r.Resources[table].Ref}))
}

// queued counts a queue's messages, delayed and hidden ones too.
func (r rehearsal) queued(queue string) (n float64) {
	for _, kind := range []string{"Delayed", "Visible", "NotVisible"} { // the order that a message moves in, so that none is missed
		depth := stack.Metric{Namespace: "AWS/SQS", MetricName: "ApproximateNumberOfMessages" + kind}
		depth.Dimensions = []stack.Dimension{{Name: "QueueName", Value: r.Resources[queue].ARN}}
		n += r.Figures(depth)[0]
	}
	return n
}

func aRetriedReceipt(t *testing.T, r rehearsal) {
	id := r.send("receipt", "unavailable+no-event@simulator.test")
	r.await(id, task.Retrying)
	schedule := r.fire(id, 59*time.Second)
	assert.Equal(t, r.Resources["StandardQueue"].ARN, schedule.Target.ARN)
	r.Fire(schedule) // Scheduler may fire twice

	attempts := r.await(id, task.Accepted).Attempts
	require.Len(t, attempts, 2)
	assert.Equal(t, task.OutcomeRefused, attempts[0].Outcome)
	assert.Len(t, r.submissions(id), 2)
}

func aScheduleTooLate(t *testing.T, r rehearsal) {
	id := r.send("receipt", "unavailable+late@simulator.test", object{"expires_in": 300})
	r.await(id, task.Retrying)
	r.fire(id, 5*time.Minute)
	r.await(id, task.Expired)
	assert.Len(t, r.submissions(id), 1, "only the refused attempt")
}

func aLostResponse(t *testing.T, r rehearsal) {
	var ids []string
	r.Pause("FeedbackMessages", true)
	for i := range 5 {
		ids = append(ids, r.send("receipt", fmt.Sprintf("lost-response+%d@simulator.test", i)))
	}
	for _, id := range ids {
		r.await(id, task.Unknown)
	}
	r.alarmed("UnknownOutcomesAlarm")

	r.Pause("FeedbackMessages", false)
	for _, id := range ids {
		assert.False(t, r.await(id, task.Delivered).PossibleDuplicate)
	}
	r.fire(ids[0], 0) // the resend that the event made needless
	r.settle()
	assert.Len(t, r.submissions(ids[0]), 1)
}

func poisonRecords(t *testing.T, r rehearsal) {
	const private = "to ada@example.com"
	table, text := r.Resources["TasksTable"].Ref, func(s string) object { return object{"S": s} }
	poison := object{"id": text("poison"), "lane": text("urgent"), "news": text("created"), "b": text(private)}
	stack.Do[object](r.Stack, "dynamodb", "PutItem", object{"TableName": table, "Item": poison})
	stack.Do[object](r.Stack, "dynamodb", "DeleteItem", object{"TableName": table, "Key": object{"id": text("poison")}})
	queues := []string{"StandardQueue", "BulkQueue", "FeedbackQueue", "WebhookQueue"}
	for _, queue := range queues {
		r.Send(queue, private)
	}
	id := r.send("verification", "behind-poison@example.com")

	r.Step()
	assert.Len(t, r.submissions(id), 1, "the code should go in the same batch")
	r.alarmed("UnprocessableAlarm")
	notes := r.Receive("UnprocessableQueue", 10, 0)
	assert.Len(t, notes, 1+len(queues))
	for _, note := range notes {
		assert.NotContains(t, note.Body, "ada")
	}
	r.purge("UnprocessableQueue")
}

// aFailingRecord takes away a table, so that handlers fail until the mapping and the queue give up.
func aFailingRecord(t *testing.T, r rehearsal) {
	id := r.send("receipt", "patient@example.com")
	r.Outage = r.Resources["DataTable"].Ref
	r.Send("StandardQueue", fmt.Sprintf(`{"format":1,"id":%q}`, id))
	r.settle()
	assert.Equal(t, 2.0, r.queued("UnprocessableQueue"), "one from the stream, one by redrive")
	for range 3 {
		assert.GreaterOrEqual(t, r.status("/keys"), http.StatusInternalServerError)
	}
	r.alarmed("FunctionErrorsAlarm", "ApiErrorsAlarm", "SweeperSilentAlarm")

	r.Outage = ""
	r.purge("UnprocessableQueue")
	r.age(id, 2*time.Minute)
	require.NoError(t, r.Tick())
	r.await(id, task.Delivered)
	assert.False(t, r.Breaching("SweeperSilentAlarm"))
}

func aStoppedStream(t *testing.T, r rehearsal) {
	streams := []string{"UrgentSenderStream", "StandardSenderStream"}
	for _, stream := range streams {
		r.Pause(stream, true)
	}
	code := r.send("verification", "insured@example.com")
	r.await(code, task.Delivered) // by the queue's second wake-up

	ids := []string{code}
	for lane, overdue := range map[string]time.Duration{"urgent": time.Minute, "standard": 10 * time.Minute, "bulk": 7 * time.Hour} {
		id := r.send(typeIn[lane], "swept-"+lane+"@example.com")
		r.age(id, overdue)
		ids = append(ids, id)
	}
	require.NoError(t, r.Tick())
	r.alarmed("UrgentWaitAlarm", "StandardWaitAlarm", "BulkWaitAlarm")
	for _, id := range ids {
		r.await(id, task.Delivered)
	}

	for _, stream := range streams {
		r.Pause(stream, false)
	}
	r.settle()
	assert.False(t, slices.ContainsFunc(ids, func(id string) bool { return len(r.submissions(id)) != 1 }), "the late records should send nothing")
}

func aDeadLetter(t *testing.T, r rehearsal) {
	r.purge("DeadLetterQueue")
	id := r.send("receipt", "reject@simulator.test")
	r.await(id, task.Dead)
	r.alarmed("DeadLettersAlarm")

	child := r.call(http.MethodPost, "/emails/"+id+"/resend", object{"to": "corrected@example.com"})["id"].(string)
	r.await(child, task.Delivered)
	require.NoError(t, r.Tick())
	assert.False(t, r.Breaching("DeadLettersAlarm"))

	r.await(r.send("verification", "reject@simulator.test"), task.Dead)
	require.NoError(t, r.Tick())
	r.alarmed("CodesLostAlarm", "DeadLettersAlarm") // the sweeper has the notice in flight
}
