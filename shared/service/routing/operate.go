package routing

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/posthaste-mail/posthaste/shared/base/fault"
	"github.com/posthaste-mail/posthaste/shared/mail/policy"
	"github.com/posthaste-mail/posthaste/shared/provider"
)

// ProviderStatus is a provider as operators see it. Its JSON is public.
type ProviderStatus struct {
	Name   string `json:"name"`
	Kind   string `json:"kind"`
	Region string `json:"region,omitempty"`
	// DeliveryObserved is false for a provider that reports nothing after accepting.
	DeliveryObserved bool          `json:"delivery_observed"`
	Paused           bool          `json:"paused"`
	Pauses           []PauseStatus `json:"pauses"`
	Rate             float64       `json:"rate"`
	// DailyQuota is zero, and LeftToday absent, when there is no limit.
	DailyQuota  int64                 `json:"daily_quota"`
	SentToday   int64                 `json:"sent_last_24_hours"`
	LeftToday   map[policy.Lane]int64 `json:"left_today,omitempty"`
	QuotaReadAt time.Time             `json:"quota_read_at,omitzero"`
}

// Statuses describes the providers, primary first.
func (r *Router) Statuses(ctx context.Context) ([]ProviderStatus, error) {
	var statuses []ProviderStatus
	for _, name := range r.names() {
		s, err := r.read(ctx, name)
		if err != nil {
			return nil, err
		}
		statuses = append(statuses, r.status(name, s))
	}
	return statuses, nil
}

func (r *Router) status(name string, s state) ProviderStatus {
	about := r.Providers[name].Describe()
	status := ProviderStatus{
		Name: name, Kind: about.Kind, Region: about.Region, DeliveryObserved: about.Observed,
		Pauses: []PauseStatus{}, Rate: r.rate(name, s.Quota),
		DailyQuota: s.Quota.PerDay, SentToday: s.Quota.SentLastDay, QuotaReadAt: s.Quota.At,
	}
	for _, p := range s.Pauses {
		status.Pauses = append(status.Pauses, explained(p, about.Kind))
		status.Paused = status.Paused || p.Lane == "" && p.Sender == ""
	}
	if s.Quota.PerDay > 0 {
		status.LeftToday = map[policy.Lane]int64{}
		for _, lane := range policy.Lanes() {
			status.LeftToday[lane] = r.leftToday(s.Quota, lane)
		}
	}
	return status
}

// Pauses lists each provider's pauses from the store alone, for a process that has no provider set up.
func (r *Router) Pauses(ctx context.Context) (map[string][]Pause, error) {
	pauses := map[string][]Pause{}
	for _, name := range []string{provider.Primary, provider.Backup} {
		s, err := r.read(ctx, name)
		if err != nil {
			return nil, err
		}
		pauses[name] = s.Pauses
	}
	return pauses, nil
}

// Pause stops all mail through a provider until Resume. If an operator has already done so, it adds the note to theirs.
func (r *Router) Pause(ctx context.Context, name, note string) (ProviderStatus, error) {
	return r.operate(name, func() error { return r.pause(ctx, name, Pause{Cause: CauseOperator, Detail: note}) })
}

// Resume lifts every pause on a provider. A fault that remains pauses it again.
func (r *Router) Resume(ctx context.Context, name string) (ProviderStatus, error) {
	return r.operate(name, func() error { return r.lift(ctx, name, func(*state, Pause) bool { return true }) })
}

func (r *Router) operate(name string, change func() error) (ProviderStatus, error) {
	if r.Providers[name] == nil {
		return ProviderStatus{}, fault.New(fault.NotFound, "unknown_provider", "no provider is named %q; use %s", name, strings.Join(r.names(), " or "))
	}
	if err := change(); err != nil {
		return ProviderStatus{}, err
	}
	return r.status(name, r.known(name)), nil
}

// Refresh rereads each provider's quota and drops abandoned pauses. Only the
// sweeper calls it, because SES allows one GetAccount a second.
func (r *Router) Refresh(ctx context.Context) (pauses int, err error) {
	for _, name := range r.names() {
		last, err := r.read(ctx, name)
		if err != nil {
			return pauses, err
		}
		q, err := r.readQuota(ctx, name, last.Quota)
		if err != nil { // mail that meets the same fault will pause the provider
			r.Log.WarnContext(ctx, "quota not read; keeping the last one", "provider", name, "error", err)
		}
		abandoned := r.Host.Now().Add(-abandonedAfter)
		if err := r.update(ctx, name, func(s *state) bool {
			s.Quota = q
			s.Pauses = slices.DeleteFunc(s.Pauses, func(p Pause) bool { return p.automatic() && p.ProbeAt.Before(abandoned) })
			return true
		}); err != nil {
			return pauses, err
		}
		pauses += len(r.known(name).Pauses)
	}
	return pauses, nil
}
