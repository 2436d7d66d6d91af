package batch_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/posthaste-mail/posthaste/shared/app/apptest"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/service/batch"
	"github.com/posthaste-mail/posthaste/shared/service/intake"
	"github.com/posthaste-mail/posthaste/shared/store"
)

func anyone(string) bool { return true }

func enqueue(s *apptest.Stack, event string, n int) (last string) {
	for i := range n {
		last = s.Send("bulk", apptest.Mail(fmt.Sprintf("user%d@example.com", i)), func(r *intake.Request) { r.EventID = event })
	}
	return last
}

type slowStore struct{ store.Store }

func (s slowStore) Commit(ctx context.Context, writes ...store.Write) error {
	time.Sleep(time.Second)
	return s.Store.Commit(ctx, writes...)
}

func TestCancelGoesOnFromPageToPageWithinLambdasTime(t *testing.T) {
	apptest.Run(t, func(t *testing.T, s *apptest.Stack) {
		enqueue(s, "batch:spring", 600)
		others := []string{enqueue(s, "batch:summer", 1), enqueue(s, "spring", 1)}
		s.Store = slowStore{s.Store}

		var total batch.Tally
		for q := (batch.Query{Name: "Spring", Senders: anyone}); ; {
			started := time.Now()
			part, err := s.Batches().Cancel(t.Context(), q)
			require.NoError(t, err)
			assert.Less(t, time.Since(started), 20*time.Second)
			total.Add(part.Tally)
			if q.Cursor = part.Next; q.Cursor == "" {
				break
			}
		}
		want := batch.Tally{Total: 600, States: map[task.State]int{task.Canceled: 600}}
		assert.Equal(t, want, total)
		counted, err := s.Batches().Count(t.Context(), batch.Query{Name: "spring", Senders: anyone})
		require.NoError(t, err)
		assert.Equal(t, batch.Part{Tally: want}, counted)
		for _, id := range others {
			assert.Equal(t, task.Pending, s.Task(id).State)
		}
	})
}

func TestCancelMidwayAccountsForEveryMail(t *testing.T) {
	apptest.Run(t, func(t *testing.T, s *apptest.Stack) {
		s.Primary.Limits.PerSecond = 10
		s.Start()
		enqueue(s, "batch:spring", 100)
		s.Pass(3 * time.Second)
		q := batch.Query{Name: "spring", Senders: anyone}
		canceled, err := s.Batches().Cancel(t.Context(), q)
		require.NoError(t, err)
		s.Pass(time.Minute)

		later, err := s.Batches().Cancel(t.Context(), q)
		require.NoError(t, err)
		assert.Equal(t, canceled, later)
		assert.Positive(t, later.States[task.Accepted])
		assert.Positive(t, later.States[task.Canceled])
		assert.Equal(t, 100, later.States[task.Accepted]+later.States[task.Canceled])
	})
}

func TestAKeyReachesOnlyItsOwnSendersMail(t *testing.T) {
	s := apptest.New(t)
	id := enqueue(s, "batch:spring", 1)
	_, err := s.Batches().Cancel(t.Context(), batch.Query{Name: "spring", Senders: func(string) bool { return false }})
	assert.ErrorContains(t, err, "no email belongs to the batch")
	assert.Equal(t, task.Pending, s.Task(id).State)
}

func TestNamesFitAPathAndAnEventID(t *testing.T) {
	event, err := batch.EventID("Frühling_2027.1")
	require.NoError(t, err)
	assert.Equal(t, "batch:frühling_2027.1", event)
	for _, name := range []string{"", "..", "a/b", "a b", strings.Repeat("春", 67)} {
		_, err := batch.EventID(name)
		assert.Error(t, err, name)
	}
}
