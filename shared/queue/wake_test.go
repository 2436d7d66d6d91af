package queue_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/posthaste-mail/posthaste/shared/base/host"
	"github.com/posthaste-mail/posthaste/shared/mail/policy"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/queue"
	"github.com/posthaste-mail/posthaste/shared/queue/queuetest"
	"github.com/posthaste-mail/posthaste/shared/store"
)

var now = time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)

type stopped struct{ host.Real }

func (stopped) Now() time.Time { return now }

func waiting(lane policy.Lane, due, deadline time.Duration) *task.Task {
	return &task.Task{
		ID: "0b9e0d0c-6f0e-5d57-9a51-3c1f5c0e7a11", Nonce: host.Nonce(host.Real{}), Lane: lane,
		State: task.Retrying, Due: now.Add(due), ExpiresAt: now.Add(deadline),
	}
}

func TestArmChoosesBetweenTheQueueAndTheScheduler(t *testing.T) {
	const ms, minute, hour = time.Millisecond, time.Minute, time.Hour
	for _, c := range []struct {
		name          string
		due, deadline time.Duration
		scheduled     bool
		after         time.Duration
	}{
		{"overdue", -minute, hour, false, 0},
		{"just under a minute", minute - ms, hour, false, minute - ms},
		{"a minute", minute, hour, true, minute},
		{"a late one-shot would just make it", 5 * minute, 6*minute + ms, true, 5 * minute},
		{"a late one-shot would meet the deadline", 5 * minute, 6 * minute, false, 5 * minute},
		{"tight, and the longest that a queue can wait", 15 * minute, 15*minute + ms, false, 15 * minute},
		{"tight, and too long for a queue", 15*minute + ms, 16 * minute, true, 13*minute + ms},
	} {
		t.Run(c.name, func(t *testing.T) {
			waker, queues, scheduler := queuetest.NewWaker(stopped{})
			mail := waiting(policy.Standard, c.due, c.deadline)
			require.NoError(t, waker.Arm(t.Context(), mail))

			messages, shots := queues[policy.Standard].Take(), scheduler.Take()
			if !c.scheduled {
				require.Equal(t, []queue.Message{{Body: queue.Body(mail.ID), Delay: c.after}}, messages)
				require.Empty(t, shots)
				return
			}
			require.Empty(t, messages)
			require.Len(t, shots, 1)
			require.Equal(t, queuetest.OneShot{Name: shots[0].Name, At: now.Add(c.after), Lane: policy.Standard, Body: queue.Body(mail.ID)}, shots[0])
		})
	}
}

func TestAClaimedTaskIsWokenWhenItsLeaseEnds(t *testing.T) {
	waker, queues, _ := queuetest.NewWaker(stopped{})
	mail := waiting(policy.Urgent, 0, time.Hour)
	require.True(t, mail.Claim(policy.Type{}, "primary", "nonce", now))
	require.NoError(t, waker.Arm(t.Context(), mail))
	require.Equal(t, []queue.Message{{Body: queue.Body(mail.ID), Delay: 14 * time.Second}}, queues[policy.Urgent].Take())
}

func TestEachWaitHasOneNameThatSchedulerAllows(t *testing.T) {
	waker, _, scheduler := queuetest.NewWaker(stopped{})
	mail := waiting(policy.Bulk, time.Hour, 24*time.Hour)
	mail.Attempts = []task.Attempt{{Number: 99999}}
	moved := mail.Clone()
	moved.Due = mail.Due.Add(time.Second)
	sameID := waiting(policy.Bulk, time.Hour, 24*time.Hour)
	sameID.Attempts = mail.Attempts
	for _, armed := range []*task.Task{mail, mail, moved, sameID} {
		require.NoError(t, waker.Arm(t.Context(), armed))
	}
	shots := scheduler.Take()
	require.Len(t, shots, 3)
	require.Regexp(t, `^[0-9A-Za-z_.-]{1,64}$`, shots[0].Name)
}

func TestOnlyUrgentMailIsInsured(t *testing.T) {
	waker, queues, _ := queuetest.NewWaker(stopped{})
	for _, lane := range policy.Lanes() {
		require.NoError(t, waker.QueueBackupWake(t.Context(), &task.Task{ID: "a", Lane: lane}))
	}
	require.Equal(t, []queue.Message{{Body: queue.Body("a"), Delay: 2 * time.Second}}, queues[policy.Urgent].Take())
	require.Empty(t, append(queues[policy.Standard].Take(), queues[policy.Bulk].Take()...))
}

func TestNoWakeUpsNeedNoQueue(t *testing.T) {
	waker, queues, _ := queuetest.NewWaker(stopped{})
	queues[policy.Bulk].Err = errors.New("down")
	require.NoError(t, waker.After(t.Context(), policy.Bulk, 0))
	require.Error(t, waker.After(t.Context(), policy.Bulk, 0, "a"))
}

func TestABodyNamesOneTask(t *testing.T) {
	require.Equal(t, `{"format":1,"id":"a"}`, queue.Body("a"))
	wakeUp, err := queue.Read(queue.Body("a"))
	require.NoError(t, err)
	require.Equal(t, "a", wakeUp.ID)

	for _, body := range []string{"", "a", "null", `{"id":"a"}`, `{"format":1,"id":1}`, queue.Body(""), queue.Body(strings.Repeat("a", 65))} {
		_, err := queue.Read(body)
		require.ErrorIs(t, err, store.ErrUndecodable, body)
	}
}
