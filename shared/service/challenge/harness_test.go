package challenge

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/posthaste-mail/posthaste/shared/base/fault"
	"github.com/posthaste-mail/posthaste/shared/base/host"
	"github.com/posthaste-mail/posthaste/shared/base/keyring"
	"github.com/posthaste-mail/posthaste/shared/mail/message"
	"github.com/posthaste-mail/posthaste/shared/mail/policy"
	"github.com/posthaste-mail/posthaste/shared/mail/settings"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/mail/templates"
	"github.com/posthaste-mail/posthaste/shared/queue/queuetest"
	"github.com/posthaste-mail/posthaste/shared/service/challenge/code"
	"github.com/posthaste-mail/posthaste/shared/service/intake"
	"github.com/posthaste-mail/posthaste/shared/store"
	"github.com/posthaste-mail/posthaste/shared/store/bodies"
	"github.com/posthaste-mail/posthaste/shared/store/memory"
	"github.com/posthaste-mail/posthaste/shared/store/storetest"
	"github.com/posthaste-mail/posthaste/shared/store/tasks"
)

const ada = "ada@example.com"

var (
	server  = Caller{KeyID: "secret"}
	visitor = browserAt("192.0.2.1")
)

func browserAt(ip string) Caller {
	return Caller{KeyID: "publishable", Browser: true, IP: netip.MustParseAddr(ip)}
}

func stranger(n int) Caller { return browserAt("198.51.100." + strconv.Itoa(n)) }

// world is a Service on a virtual clock, which starts at midnight. No sender runs in it.
type world struct {
	*Service
	Rules  *settings.Challenges
	t      *testing.T
	memory *memory.Store
	faulty *storetest.Faulty
	urgent *queuetest.Queue
	log    bytes.Buffer
	quota  int64
	paused bool
}

func (w *world) DailyQuota(context.Context) (int64, error)       { return w.quota, nil }
func (w *world) Holds(context.Context, *task.Task) (bool, error) { return w.paused, nil }

// slow makes every commit take a moment, so that racing requests all read before any writes.
type slow struct{ store.Store }

func (s slow) Commit(ctx context.Context, writes ...store.Write) error {
	time.Sleep(time.Microsecond)
	return s.Store.Commit(ctx, writes...)
}

func inWorld(t *testing.T, test func(*testing.T, *world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{t: t, memory: memory.New()}
		w.faulty = &storetest.Faulty{Store: slow{w.memory}}
		waker, queues, _ := queuetest.NewWaker(host.Real{})
		w.urgent = queues[policy.Urgent]
		current := &settings.Settings{Challenges: settings.DefaultChallenges()}
		w.Rules = &current.Challenges
		w.Service = &Service{
			Settings: func() *settings.Settings { return current }, Store: w.faulty, Provider: w, Ring: keyring.New("test secret"),
			Acceptor: intake.Acceptor{
				Tasks: tasks.Repo{Store: w.faulty, Host: host.Real{}}, Bodies: bodies.Repo{Store: w.faulty},
				Waker: waker, Host: host.Real{}, Log: slog.New(slog.NewTextHandler(&w.log, nil)),
			},
		}
		w.useTemplate("Subject: {{.reference}} {{.minutes}}\n{{.code}}")
		test(t, w)
	})
}

func (w *world) useTemplate(text string) {
	w.Settings().Templates = templates.New(map[string]string{"code/en.txt": text}, "en", "")
}

func (w *world) ask(who Caller, email string) (Status, error) {
	return w.Create(w.t.Context(), who, Request{Email: email, Purpose: "login"})
}

func (w *world) start(who Caller, email string) string {
	w.t.Helper()
	status, err := w.ask(who, email)
	require.NoError(w.t, err)
	return status.ID
}

func (w *world) resend(id string, rotate bool) Status {
	w.t.Helper()
	time.Sleep(w.Rules.Cooldown)
	status, err := w.Resend(w.t.Context(), visitor, id, rotate)
	require.NoError(w.t, err)
	return status
}

func (w *world) look(id string) Status {
	w.t.Helper()
	status, err := w.Status(w.t.Context(), server, id)
	require.NoError(w.t, err)
	return status
}

// mail returns a challenge's latest mail, as the sender would finish it. Its text is the code.
func (w *world) mail(id string) (*task.Task, message.Message) {
	w.t.Helper()
	t := w.task(w.look(id).EmailID)
	m, err := w.Bodies.Get(w.t.Context(), t)
	require.NoError(w.t, err)
	return t, code.Fill(w.Ring, m)
}

func (w *world) task(id string) *task.Task {
	w.t.Helper()
	t, err := w.Tasks.Get(w.t.Context(), id)
	require.NoError(w.t, err)
	return t
}

func (w *world) code(id string) string {
	_, m := w.mail(id)
	return strings.TrimSpace(m.Text)
}

// wrong returns the nth six-digit code after the right one.
func wrong(right string, n int) string {
	value, _ := strconv.Atoi(right)
	return fmt.Sprintf("%06d", (value+1+n)%1_000_000)
}

func (w *world) guess(id, code string) string {
	_, err := w.Verify(w.t.Context(), id, code)
	return outcome(err)
}

func (w *world) prove(id string) Redemption {
	w.t.Helper()
	proof, err := w.Verify(w.t.Context(), id, w.code(id))
	require.NoError(w.t, err)
	return Redemption{Token: proof.Token, Purpose: "login"}
}

func (w *world) redeem(id string, r Redemption) string {
	_, err := w.Redeem(w.t.Context(), id, r)
	return outcome(err)
}

// stored counts the items whose ids begin with prefix.
func (w *world) stored(table store.Table, prefix string) (n int) {
	for _, doc := range w.memory.All(table) {
		if bytes.HasPrefix([]byte(doc.ID), []byte(prefix)) {
			n++
		}
	}
	return n
}

func (w *world) mails() int { return w.stored(store.Tasks, "") }

// outcome is "ok", a refusal's code (a limit's name, for a limit), or "error".
func outcome(err error) string {
	refusal, refused := errors.AsType[*fault.Error](err)
	switch {
	case err == nil:
		return "ok"
	case !refused:
		return "error"
	case refusal.Code == "rate_limited":
		return refusal.Extra["limit"].(string)
	}
	return refusal.Code
}

func outcomeOf[T any](_ T, err error) string { return outcome(err) }

func refusalOf(t *testing.T, err error) *fault.Error {
	t.Helper()
	var refusal *fault.Error
	require.ErrorAs(t, err, &refusal)
	return refusal
}

// race runs n requests at once and counts their outcomes.
func race(n int, request func(i int) string) map[string]int {
	var mu sync.Mutex
	counts := map[string]int{}
	host.Real{}.Each(n, func(i int) {
		result := request(i)
		mu.Lock()
		defer mu.Unlock()
		counts[result]++
	})
	return counts
}
