// Package routing decides which provider takes a task, and when: the shared
// budget, pauses and their probes, and the turn to the backup.
//
// If its state is stale, mail goes a little early or late
// or meets a refusal; no promise about duplicates or deadlines rests on it.
package routing

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/posthaste-mail/posthaste/shared/base/host"
	"github.com/posthaste-mail/posthaste/shared/mail/policy"
	"github.com/posthaste-mail/posthaste/shared/mail/settings"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/provider"
	"github.com/posthaste-mail/posthaste/shared/store"
)

// Router is shared by all the workers of a process.
type Router struct {
	Store     store.Store
	Host      host.Host
	Log       *slog.Logger
	Providers map[string]provider.Provider
	Settings  settings.Source
	// ReviewHeld asks for held mail to be looked at after a delay, to release it or to pick the next probe.
	ReviewHeld func(ctx context.Context, delay time.Duration) error

	mu       sync.Mutex
	cached   map[string]cachedState
	breakers map[string]*breaker
	// arrivedUntil is when the mail that this process accepted for each lane will have gone, at best.
	arrivedUntil   map[policy.Lane]time.Time
	shapeUsedUntil map[uint32]time.Time // each shape's meter, as last seen
}

// Route is where a task goes next.
type Route struct {
	Provider string // empty when none can take it
	// Probe says that the task tests a paused provider, and so need not wait for budget.
	Probe bool
	// Blocked says why Provider is empty.
	Blocked string
}

// Choose picks the provider for a ready task.
func (r *Router) Choose(ctx context.Context, t *task.Task) (Route, error) {
	if err := r.Load(ctx); err != nil {
		return Route{}, err
	}
	var blocked string
	for _, name := range r.preference(t) {
		pauses := r.known(name).blocking(t)
		if len(pauses) == 0 {
			return Route{Provider: name}, nil
		}
		if r.takeProbe(ctx, name, t, pauses) {
			return Route{Provider: name, Probe: true}, nil
		}
		if blocked == "" {
			blocked = "the " + name + " provider is paused: " + string(pauses[0].Cause)
		}
	}
	return Route{Blocked: blocked}, nil
}

// Expect names the provider that Choose will pick for the task, unless it was paused in the last few seconds.
// It does no I/O, so it names none if the provider's state has not been read lately.
func (r *Router) Expect(t *task.Task) (name string, ok bool) {
	name = r.preference(t)[0]
	return name, r.age(name) < staleStateTTL && len(r.known(name).blocking(t)) == 0
}

// preference puts the backup first after the primary refused the task or left it unknown.
// A task is not ready while it waits for evidence, so that wait is never cut short.
func (r *Router) preference(t *task.Task) []string {
	names, last := r.names(), t.Latest()
	if last.Provider == provider.Primary && (last.HandedOver || last.Outcome == task.OutcomeUnknown) {
		slices.Reverse(names)
	}
	return names
}

// BackupReady reports whether the backup could take a task that the named provider did not. It does no I/O.
func (r *Router) BackupReady(after string, t *task.Task) bool {
	return after == provider.Primary && r.Providers[provider.Backup] != nil && len(r.known(provider.Backup).blocking(t)) == 0
}

// Learn takes in the result of the task's latest attempt, and pauses, resumes or slows its provider.
func (r *Router) Learn(ctx context.Context, t *task.Task, result provider.Result) {
	name := t.Latest().Provider
	var tripped []Pause
	r.withBreaker(name, func(b *breaker) { tripped = b.trip(t, result, r.Host.Now()) })

	var err error
	switch result.Outcome {
	case task.OutcomeAccepted:
		err = r.liftAfterSuccess(ctx, name, t)
	case task.OutcomeThrottled:
		err = r.backOff(ctx, name)
	case task.OutcomeMisconfigured:
		err = r.pause(ctx, name, pauseFor(t, result))
	default:
		for _, p := range tripped {
			err = errors.Join(err, r.pause(ctx, name, p))
		}
	}
	if err != nil {
		r.Log.WarnContext(ctx, "provider state not updated", "provider", name, "error", err)
	}
}

func (r *Router) names() []string {
	if r.Providers[provider.Backup] == nil {
		return []string{provider.Primary}
	}
	return []string{provider.Primary, provider.Backup}
}
