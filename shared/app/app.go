// Package app connects the use cases to a store, queues and providers. The Lambda functions and local mode
// differ only in the adapters that they put into an App.
package app

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/posthaste-mail/posthaste/shared/base/host"
	"github.com/posthaste-mail/posthaste/shared/base/keyring"
	"github.com/posthaste-mail/posthaste/shared/base/telemetry"
	"github.com/posthaste-mail/posthaste/shared/mail/policy"
	"github.com/posthaste-mail/posthaste/shared/mail/project"
	"github.com/posthaste-mail/posthaste/shared/mail/settings"
	"github.com/posthaste-mail/posthaste/shared/provider"
	"github.com/posthaste-mail/posthaste/shared/provider/sms"
	"github.com/posthaste-mail/posthaste/shared/queue"
	"github.com/posthaste-mail/posthaste/shared/service/bundle"
	"github.com/posthaste-mail/posthaste/shared/service/erasure"
	"github.com/posthaste-mail/posthaste/shared/service/report"
	"github.com/posthaste-mail/posthaste/shared/service/routing"
	"github.com/posthaste-mail/posthaste/shared/store"
	"github.com/posthaste-mail/posthaste/shared/store/bodies"
	"github.com/posthaste-mail/posthaste/shared/store/projects"
	"github.com/posthaste-mail/posthaste/shared/store/tasks"
)

// App holds those adapters. A function fills in only those that its use cases touch.
type App struct {
	// InitialSettings are the built-in settings, or those that local mode was given. Pushed versions lie over them.
	InitialSettings *settings.Settings

	Host    host.Host
	Log     *slog.Logger
	Metrics telemetry.Recorder

	Store                    store.Store
	Lanes                    map[policy.Lane]queue.Queue
	Express                  queue.Queue
	Scheduler                queue.Scheduler
	DeadLetters              queue.Queue
	Webhooks, FailedWebhooks queue.Queue
	Providers                map[string]provider.Provider
	// SMS is nil where texts may not be sent.
	SMS sms.Sender

	// FreeTransactions says that the Store commits several writes for the price of one.
	FreeTransactions bool

	Ring     keyring.Ring
	AdminKey string
	// CaptchaSecret goes with challenges.captcha.siteverify_url. Empty means none.
	CaptchaSecret string
	// WebhookSecret signs webhooks. ChatURL, if set, receives alerts, and ChatSecret signs them.
	WebhookSecret, ChatURL, ChatSecret string
	// Outbound carries webhooks and alerts. Nil means the default transport.
	Outbound http.RoundTripper
	// PublicURL is the API's own address.
	PublicURL string

	// Erasers clear an address from places that only this way of running has, such as the local inbox.
	Erasers []erasure.Eraser

	// project is where new mail goes. If confined is set, the services can reach no other project's data.
	project  project.Name
	confined bool
	state    *state
}

// state is what a process remembers. An App shares it with the views that In makes.
type state struct {
	settings   bundle.Cache
	routerOnce sync.Once
	router     *routing.Router
}

// stateLock lets an App be written as a literal, and copied.
var stateLock sync.Mutex

func (a *App) shared() *state {
	stateLock.Lock()
	defer stateLock.Unlock()
	if a.state == nil {
		a.state = &state{}
	}
	return a.state
}

// In returns the App as one project has it. The App itself works for the whole stack.
func (a *App) In(name project.Name) *App {
	a.shared()
	view := *a
	view.project, view.confined = name, true
	return &view
}

// Settings is the settings.Source of every service.
func (a *App) Settings() *settings.Settings { return a.Bundles().Current().In(a.project) }

func (a *App) Bundles() bundle.Service {
	return bundle.Service{Store: a.Store, Host: a.Host, Log: a.Log, Initial: a.InitialSettings, Cache: &a.shared().settings}
}

func (a *App) Projects() projects.Registry { return projects.Registry{Store: a.Store} }

func (a *App) Tasks() tasks.Repo {
	repo := tasks.Repo{
		Store: a.Store, Host: a.Host, Ring: a.Ring, Log: a.Log,
		HasWebhooks: a.hasWebhooks, NeedsRecount: report.NeedsRecount, Projects: a.Projects().All,
	}
	if a.confined {
		return repo.In(a.project)
	}
	return repo
}

func (a *App) hasWebhooks(name project.Name) bool { return len(a.Settings().In(name).Webhooks) > 0 }

func (a *App) Bodies() bodies.Repo { return bodies.Repo{Store: a.Store} }

func (a *App) Waker() queue.Waker {
	return queue.Waker{Lanes: a.Lanes, Express: a.Express, Scheduler: a.Scheduler, Host: a.Host}
}

// Router is made once, because it remembers the providers' state between calls.
func (a *App) Router() *routing.Router {
	shared := a.shared()
	shared.routerOnce.Do(func() {
		shared.router = &routing.Router{
			Store: a.Store, Host: a.Host, Log: a.Log, Providers: a.Providers, Settings: a.Settings,
			ReviewHeld: func(ctx context.Context, delay time.Duration) error { return a.Waker().ReviewHeld(ctx, delay) },
		}
	})
	return shared.router
}
