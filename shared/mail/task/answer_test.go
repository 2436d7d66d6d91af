package task_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/posthaste-mail/posthaste/shared/mail/task"
)

func TestRefusalsFollowTheScheduleAndThenDie(t *testing.T) {
	l := begin(t, receipt)
	for _, wait := range receipt.Retries {
		assert.Equal(t, wait, l.try(task.OutcomeRefused).Due.Sub(l.now))
	}
	assert.True(t, l.claim().LastChance(receipt, l.now))
	assert.Equal(t, task.Dead, l.answer(3, task.OutcomeRefused).State)
	assert.True(t, l.DeadLetter(l.now))
}

func TestJitterLengthensAWaitUnlessItIsACeiling(t *testing.T) {
	longer, _ := receipt.RetryWait(1, 0.5)
	shorter, _ := code.RetryWait(1, 0.5)
	assert.Equal(t, 66*time.Second, longer)
	assert.Equal(t, 750*time.Millisecond, shorter)
}

func TestAThrottleSpendsAnAttemptOnlyForAStrictType(t *testing.T) {
	patient, strict := begin(t, receipt), begin(t, code)
	for range 3 {
		patient.try(task.OutcomeThrottled)
		strict.try(task.OutcomeThrottled)
	}
	assert.Equal(t, task.Retrying, patient.State)
	assert.Equal(t, task.Dead, strict.State)
}

func TestALongOutageDoesNotGrowTheItem(t *testing.T) {
	week := receipt
	week.Deadline = 7 * 24 * time.Hour
	l := begin(t, week)
	for range 500 {
		l.try(task.OutcomeMisconfigured)
	}
	assert.Len(t, l.Attempts, 20)
	assert.Equal(t, 500, l.Latest().Number)
	assert.Equal(t, task.Accepted, l.event(3).State, "proof about a forgotten attempt still counts")
}

func TestAWaitThatReachesTheDeadlineEndsTheTaskNow(t *testing.T) {
	l := begin(t, receipt).claim()
	l.Record(receipt, 1, task.Answer{Outcome: task.OutcomeThrottled, RetryAfter: receipt.Deadline}, l.now, 0)
	assert.Equal(t, task.Expired, l.State)
	assert.Equal(t, epoch, l.ClosedAt)
}

func TestTheBackupTakesOverARefusalButAThrottleOnlyToSaveTheMail(t *testing.T) {
	for _, c := range []struct {
		answer     task.Answer
		handedOver bool
	}{
		{task.Answer{Outcome: task.OutcomeRefused}, true},
		{task.Answer{Outcome: task.OutcomeMisconfigured}, true},
		{task.Answer{Outcome: task.OutcomeThrottled, RetryAfter: 2 * time.Hour}, true},
		{task.Answer{Outcome: task.OutcomeThrottled}, false},
		{task.Answer{Outcome: task.OutcomeUnknown}, false},
		{task.Answer{Outcome: task.OutcomeRejected}, false},
	} {
		l := begin(t, receipt).claim()
		c.answer.BackupReady = true
		l.Record(receipt, 1, c.answer, l.now, 0)
		assert.Equal(t, c.handedOver, l.Wake(receipt, l.now), "%+v", c.answer)
		assert.Equal(t, c.handedOver, l.Latest().HandedOver, "%+v", c.answer)
	}
}

func TestAHeldTaskIsWrittenOnceAndCanGoUntilItsDeadline(t *testing.T) {
	l := begin(t, receipt)
	l.Hold("paused", l.now)
	held := l.Clone()
	l.Hold("paused", l.now.Add(time.Hour))
	assert.Equal(t, held, l.Task)

	l.Release(receipt, l.ExpiresAt.Add(-time.Second))
	assert.False(t, l.Held())
	assert.Empty(t, l.Reason)
	assert.Equal(t, task.Pending, l.State)

	held.Release(receipt, held.ExpiresAt)
	assert.Equal(t, task.Expired, held.State)
	assert.Equal(t, "the deadline passed: paused", held.Reason)
}

func TestOnlyStandardMailThatExpiresIsADeadLetter(t *testing.T) {
	for rules, want := range map[*life]bool{begin(t, receipt): true, begin(t, code): false} {
		rules.Wake(rules.rules, rules.ExpiresAt)
		assert.Equal(t, want, rules.DeadLetter(rules.ExpiresAt))
	}
	dead := begin(t, code).try(task.OutcomeRejected)
	assert.True(t, dead.DeadLetter(dead.now))
	assert.False(t, dead.DeadLetter(dead.ExpiresAt), "a code's notice lapses with its deadline")
	require.ErrorContains(t, dead.Resend("child", dead.now), "secret email cannot be resent")
}

func TestReschedulingMovesTheDeadline(t *testing.T) {
	l := begin(t, receipt)
	require.ErrorContains(t, l.Reschedule(epoch.Add(time.Hour), epoch), "without scheduled_at")

	l.ScheduledAt = epoch
	require.NoError(t, l.Reschedule(epoch.Add(48*time.Hour), epoch))
	assert.Equal(t, epoch.Add(49*time.Hour), l.ExpiresAt)
	assert.False(t, l.Wake(receipt, epoch.Add(47*time.Hour)))
	require.ErrorContains(t, l.Reschedule(epoch.Add(31*24*time.Hour), epoch), "scheduled_at")
	require.ErrorContains(t, l.claim().Reschedule(epoch, epoch), "already sending")
}
