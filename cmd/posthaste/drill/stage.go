package drill

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/posthaste-mail/posthaste/shared/app"
	"github.com/posthaste-mail/posthaste/shared/app/dev"
	"github.com/posthaste-mail/posthaste/shared/app/server"
	"github.com/posthaste-mail/posthaste/shared/client"
	"github.com/posthaste-mail/posthaste/shared/mail/policy"
	"github.com/posthaste-mail/posthaste/shared/mail/settings"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/provider"
	"github.com/posthaste-mail/posthaste/shared/provider/ses"
	"github.com/posthaste-mail/posthaste/shared/simulator"
)

const (
	code         = "verification"
	receipt      = "receipt"
	pollInterval = 10 * time.Millisecond
)

// types copies what the cases need of the default types. An operator's own could make a drill last hours.
var types = policy.Types{
	code: {
		Lane: policy.Urgent, Deadline: 10 * time.Minute, Retries: []time.Duration{time.Second, 2 * time.Second, 4 * time.Second},
		Strict: true, AfterUnknown: policy.AfterUnknown{Wait: 5 * time.Second, Resends: 1},
	},
	receipt: {Lane: policy.Standard, Deadline: 24 * time.Hour, Retries: []time.Duration{time.Minute}, AfterUnknown: policy.AfterUnknown{Wait: 3 * time.Minute, Resends: 1}},
}

// stage is the service and the simulators that one case runs on. After the first error its steps do nothing, so that a case reads as a script.
type stage struct {
	ctx     context.Context
	options Options
	err     error

	dir             string
	clock           *clock
	primary, backup *simulator.Simulator // outside the service, so that they outlive its crash
	hasBackup       bool
	events          sync.RWMutex // locked while SES's events are held back
	server          atomic.Pointer[dev.Server]
	process         *process

	mail     *task.Task // as last read
	lines    []line
	recorded map[task.Moment]bool
	checks   []Check
}

func newStage(ctx context.Context, options Options, hasBackup bool) *stage {
	s := &stage{ctx: ctx, options: options, hasBackup: hasBackup, clock: &clock{fast: options.Fast}, process: &process{}, mail: &task.Task{}, recorded: map[task.Moment]bool{}}
	s.primary, s.backup = simulator.New(simulator.Options{OnEvent: s.publish}), simulator.New(simulator.Options{OnEvent: s.publish})
	s.dir, s.err = os.MkdirTemp("", "posthaste-drill-")
	s.start()
	return s
}

// start runs the service, in place of any that ran before.
func (s *stage) start() {
	if s.err != nil {
		return
	}
	s.stop()
	cfg, err := settings.BuiltIn()
	if s.err = err; err != nil {
		return
	}
	cfg.Types, cfg.DefaultType, cfg.Webhooks, cfg.Challenges = types, receipt, nil, challenges()
	s.process = &process{}
	server, err := dev.Start(s.ctx, server.Options{Data: s.dir, Settings: cfg, Prepare: s.prepare}, simulator.Options{})
	if s.err = err; err == nil {
		s.server.Store(server)
	}
}

func (s *stage) prepare(a *app.App) {
	a.Host = s.clock
	a.Providers[provider.Primary] = ses.New(s.primary.AWSConfig(), ses.Options{})
	if s.hasBackup {
		a.Providers[provider.Backup] = ses.New(s.backup.AWSConfig(), ses.Options{})
	}
	if s.options.sabotage != nil {
		s.options.sabotage(a)
	}
	s.process.wrap(a)
}

func (s *stage) stop() {
	if server := s.server.Load(); server != nil {
		server.Close()
	}
}

func (s *stage) close() {
	s.primary.Close()
	s.backup.Close()
	s.stop()
	_ = os.RemoveAll(s.dir) // the system clears what is left in its temporary folder
}

func (s *stage) withClient(ctx context.Context, calls func(context.Context, *client.Client) error) error {
	server := s.server.Load()
	api, err := client.New(server.URL, server.App.AdminKey)
	if err != nil {
		return err
	}
	defer api.HTTP.CloseIdleConnections()
	return calls(ctx, api)
}

// use is a step that calls the API.
func (s *stage) use(calls func(context.Context, *client.Client) error) {
	if s.err == nil {
		s.err = s.withClient(s.ctx, calls)
	}
}

func (s *stage) post(path string, body, out any) { s.use(posting(path, body, out)) }

func posting(path string, body, out any) func(context.Context, *client.Client) error {
	return func(ctx context.Context, api *client.Client) error {
		return api.Do(ctx, client.Request{Method: http.MethodPost, Path: path, Body: body}, out)
	}
}

func (s *stage) publish(ctx context.Context, event []byte) error {
	s.events.RLock()
	defer s.events.RUnlock()
	return s.withClient(ctx, posting("/dev/ses-events", jsontext.Value(event), nil))
}

func (s *stage) holdEvents() (release func()) {
	s.events.Lock()
	return s.events.Unlock
}

func (s *stage) send(mailType string) {
	var answer client.Receipt
	s.post("/emails", client.Email{From: "shop@example.com", To: []string{"ada@example.com"}, Type: mailType, Subject: "A drill", Text: "Only a drill."}, &answer)
	s.mail.ID = answer.ID
}

func (s *stage) paused() bool {
	if s.err != nil {
		return false
	}
	statuses, err := s.server.Load().App.Router().Statuses(s.ctx)
	s.err = err
	return err == nil && statuses[0].Paused
}

// await follows the mail until it has reached a point.
func (s *stage) await(what string, reached func(*task.Task) bool) { s.follow(what, reached, false) }

// awaitRetry is await for a point that lies beyond a backoff.
func (s *stage) awaitRetry(what string, reached func(*task.Task) bool) {
	s.follow(what, reached, s.options.Fast)
}

func (s *stage) follow(what string, reached func(*task.Task) bool, skipWaits bool) {
	for s.err == nil {
		service := s.server.Load().App
		t, err := service.Tasks().Get(s.ctx, s.mail.ID)
		if err == nil {
			s.mail = t
			s.recordTimeline()
			switch wait := t.Due.Sub(s.clock.Now()); {
			case reached(t):
				return
			case t.Closed() && !t.State.Sent():
				err = fmt.Errorf("the email ended %s", t.State)
			case skipWaits && !t.Closed() && wait > 0:
				s.clock.skip(wait)
				err = service.Waker().After(s.ctx, t.Lane, 0, t.ID)
			}
		}
		if err = cmp.Or(err, s.clock.Real.Sleep(s.ctx, pollInterval)); err != nil {
			s.err = fmt.Errorf("while waiting for %s, %w", what, err)
		}
	}
}
