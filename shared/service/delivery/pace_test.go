package delivery_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/posthaste-mail/posthaste/shared/app/apptest"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/provider"
	"github.com/posthaste-mail/posthaste/shared/store"
)

// slowContent takes a second over each email's content, and counts the recipients for which budget is taken.
type slowContent struct {
	store.Store
	taken atomic.Int64
}

func (s *slowContent) Get(ctx context.Context, key store.Key) (store.Doc, error) {
	if strings.HasPrefix(key.ID, "body#") {
		time.Sleep(time.Second)
	}
	return s.Store.Get(ctx, key)
}

func (s *slowContent) Draw(ctx context.Context, id string, d store.Draw) (store.Meter, bool, error) {
	s.taken.Add(d.Count)
	return s.Store.Draw(ctx, id, d)
}

func TestOnlyACodeTakesItsBudgetWhileItsContentIsRead(t *testing.T) {
	for name, c := range map[string]struct {
		typeName             string
		paused               bool
		whileRead, afterward int64
		state                task.State
	}{
		"a code":                     {"verification", false, 1, 1, task.Accepted},
		"a reset":                    {"recovery", false, 0, 1, task.Accepted},
		"a code that will be paused": {"verification", true, 0, 0, task.Pending},
	} {
		apptest.Run(t, func(t *testing.T, s *apptest.Stack) {
			slow := &slowContent{Store: s.Store}
			s.Store = slow
			require.NoError(t, s.Start().Router().Load(t.Context()))
			if c.paused {
				_, err := s.Router().Pause(t.Context(), provider.Primary, "")
				require.NoError(t, err)
			}
			id := s.Send(c.typeName, apptest.Mail(ann))
			s.Pass(time.Millisecond)
			assert.Equal(t, c.whileRead, slow.taken.Load(), name)
			s.Pass(time.Second)
			assert.Equal(t, c.afterward, slow.taken.Load(), name)
			assert.Equal(t, c.state, s.Task(id).State, name)
		})
	}
}
