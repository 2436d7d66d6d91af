package delivery_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/posthaste-mail/posthaste/shared/app/apptest"
	"github.com/posthaste-mail/posthaste/shared/mail/message"
	"github.com/posthaste-mail/posthaste/shared/mail/policy"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/queue"
	"github.com/posthaste-mail/posthaste/shared/queue/queuetest"
)

// sendLarge stores receipts so large that two fill the sender's room, and a small one after them.
func sendLarge(s *apptest.Stack, count int) (calls []queue.WakeUp) {
	large := apptest.Mail(ann)
	large.Text = strings.Repeat("a", message.MaxBodyBytes)
	large.Attachments = []message.Attachment{{Filename: "a.pdf", Content: make([]byte, message.MaxAttachmentBytes)}}
	for range count {
		calls = append(calls, queue.WakeUp{ID: s.Send("receipt", large)})
	}
	return append(calls, queue.WakeUp{ID: s.Send("receipt", apptest.Mail(ann))})
}

func TestLargeMailTakesTurnsAndSmallMailDoesNotWait(t *testing.T) {
	apptest.Run(t, func(t *testing.T, s *apptest.Stack) {
		s.Primary.Latency = 10 * time.Second
		calls := sendLarge(s.Start(), 3)
		states := func() map[task.State]int {
			counts := map[task.State]int{}
			for _, call := range calls {
				counts[s.Task(call.ID).State]++
			}
			return counts
		}
		s.Pass(12 * time.Second)
		assert.Equal(t, map[task.State]int{task.Accepted: 3, task.Sending: 1}, states())
		assert.Equal(t, task.Accepted, s.Task(calls[3].ID).State)
		s.Pass(10 * time.Second)
		assert.Equal(t, map[task.State]int{task.Accepted: 4}, states())
	})
}

func TestLargeMailIsQueuedAgainIfItsTurnComesLateInTheInvocation(t *testing.T) {
	apptest.Run(t, func(t *testing.T, s *apptest.Stack) {
		waker, queues, _ := queuetest.NewWaker(s.Host)
		s.Lanes, s.Primary.Latency = waker.Lanes, 12*time.Second
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
		defer cancel()

		assert.Equal(t, make([]error, 4), s.Sender().HandleWakes(ctx, policy.Standard, sendLarge(s, 3)))
		assert.Len(t, s.Primary.Accepted(), 3)
		assert.Len(t, s.Primary.Calls(), 3, "a submission that the invocation's end cut short would have an unknown outcome")
		depth, _ := queues[policy.Standard].Depth(t.Context())
		assert.Equal(t, 1, depth)
	})
}
