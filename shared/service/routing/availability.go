package routing

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/posthaste-mail/posthaste/shared/mail/policy"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/provider"
)

// DailyQuota is the primary provider's, or zero if it has none or has not been asked yet.
func (r *Router) DailyQuota(ctx context.Context) (int64, error) {
	err := r.Load(ctx)
	return r.known(provider.Primary).Quota.PerDay, err
}

// Holds reports that every provider is paused for mail like t. Unlike Choose, it takes no probe.
func (r *Router) Holds(ctx context.Context, t *task.Task) (bool, error) {
	err := r.Load(ctx)
	return !slices.ContainsFunc(r.names(), func(name string) bool { return len(r.known(name).blocking(t)) == 0 }), err
}

// Availability says what could be done now for held mail of one lane and sender.
type Availability struct {
	// Room is how many mails a provider could take.
	Room int64
	// QuotaSpent says that there is no room because of the lane's share of the day.
	QuotaSpent bool
	// Probe is set if one mail may now test a paused provider. Mail that would test the same pauses has the same value.
	Probe string
}

// Availability answers from the state that Load last read.
func (r *Router) Availability(lane policy.Lane, sender string) (a Availability) {
	for _, name := range r.names() {
		s := r.known(name)
		pauses := s.blocking(&task.Task{Lane: lane, From: sender})
		switch {
		case len(pauses) == 0 && r.limited(s.Quota, lane):
			a.Room = r.leftToday(s.Quota, lane)
			a.QuotaSpent = a.Room == 0
			return a
		case len(pauses) == 0:
			return Availability{Room: math.MaxInt64}
		case a.Probe == "" && probeDue(pauses, r.Host.Now()):
			a.Probe = fmt.Sprint(name, pauses)
		}
	}
	return a
}
