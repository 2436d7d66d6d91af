package routing

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/posthaste-mail/posthaste/shared/mail/policy"
	"github.com/posthaste-mail/posthaste/shared/provider"
	"github.com/posthaste-mail/posthaste/shared/store"
)

// All lanes share the provider's sending rate. Its meter stores the time up to which that rate is already used.
// Mail may take budget only while the meter is at most its lead ahead of the clock, and a batch takes at most bulkLead
// at once. So mail with a longer lead always finds room, and no rate is wasted when there is no such mail.
const (
	// interactiveLead lets a burst of codes reserve their slots. It is also the most budget that canceled mail can waste.
	interactiveLead  = 8 * time.Second
	urgentLead       = 600 * time.Millisecond
	queuedUrgentLead = 400 * time.Millisecond
	standardLead     = 360 * time.Millisecond
	bulkLead         = 150 * time.Millisecond
	// expressLead is added for mail from the express queue, so that it is granted budget before its lane's backlog.
	expressLead = 50 * time.Millisecond

	// reserveTimeout cuts short the SDK's retries of a meter that DynamoDB is throttling.
	reserveTimeout  = 500 * time.Millisecond
	throttlePenalty = 850 * time.Millisecond
	usableRate      = 0.98
	// defaultRate is SES's usual first production rate.
	defaultRate = 14.0
	lowRate     = 5
	// quotaTTL is how long a reading of the daily quota applies. Only a new reading shows that quota has
	// come free, so without this limit mail would be held for good once the quota could not be read.
	quotaTTL = 6 * time.Hour
)

// Grant answers a request for budget.
type Grant struct {
	Granted bool
	// At is when granted mail may go.
	At time.Time
	// Again is the earliest time at which the lane could be granted more.
	Again time.Time
	// QuotaSpent says that the refusal is for the lane's share of the day, so waiting seconds is no use.
	QuotaSpent bool
}

// BatchLimit is how many recipients a batch should take at once.
func (r *Router) BatchLimit(name string) int {
	q := r.known(name).Quota
	return max(1, int(r.rate(name, q)*bulkLead.Seconds())/q.meters())
}

// Reserve asks for the next slot for one urgent mail to n recipients. It is refused only when other urgent mail has
// used up the near future, and then the mail must wait its turn with Take.
func (r *Router) Reserve(ctx context.Context, name string, rules policy.Type, n int) Grant {
	ctx, cancel := context.WithTimeout(ctx, reserveTimeout)
	defer cancel()
	q := r.known(name).Quota
	draw := r.drawFor(name, q, n)
	draw.NextAtMost = draw.Floor.Add(urgentLead)
	if rules.Interactive() {
		draw.NextAtMost = draw.Floor.Add(interactiveLead)
	}
	m, granted, err := r.Store.Draw(ctx, meterID(name, r.anyMeter(q)), draw)
	if err != nil {
		r.Log.WarnContext(ctx, "budget not read; urgent email goes anyway", "provider", name, "error", err)
		return Grant{Granted: true, At: draw.Floor}
	}
	return Grant{Granted: granted, At: slot(m, draw.Cost, urgentLead)}
}

var queuedLead = map[policy.Lane]time.Duration{policy.Urgent: queuedUrgentLead, policy.Standard: standardLead, policy.Bulk: bulkLead}

// Take asks for the budget to send queued mail to n recipients now.
func (r *Router) Take(ctx context.Context, name string, lane policy.Lane, express bool, n int) (Grant, error) {
	q, lead := r.known(name).Quota, queuedLead[lane]
	if express {
		lead += expressLead
	}
	meter, draw := r.anyMeter(q), r.drawFor(name, q, n)
	draw.NextAtMost = draw.Floor.Add(lead)
	if r.limited(q, lane) {
		draw.TakenAtMost = new(q.Taken[meter] + r.leftToday(q, lane)/int64(q.meters()))
	}
	m, granted, err := r.Store.Draw(ctx, meterID(name, meter), draw)
	spent := !granted && draw.TakenAtMost != nil && m.Taken+draw.Count > *draw.TakenAtMost
	return Grant{Granted: granted, At: slot(m, draw.Cost, lead), Again: m.Next.Add(-lead), QuotaSpent: spent}, err
}

func (r *Router) drawFor(name string, q quota, recipients int) store.Draw {
	return store.Draw{Floor: r.Host.Now(), Cost: timeFor(recipients*q.meters(), usableRate*r.rate(name, q)), Count: int64(recipients)}
}

// limited reports whether the lane must stop at its share of the day.
func (r *Router) limited(q quota, lane policy.Lane) bool {
	return lane != policy.Urgent && q.PerDay > 0 && r.Host.Now().Sub(q.At) < quotaTTL
}

// slot is when the mail that was just drawn for may go. A provider tolerates about a second's
// worth at once, so mail that costs much of a second, as any does in the sandbox, gets no lead.
func slot(m store.Meter, cost, lead time.Duration) time.Time {
	return m.Next.Add(-cost - min(lead, max(0, time.Second-2*cost))).Truncate(time.Millisecond)
}

// LowRate reports a rate so low that mail a second late for its slot would collide with the next.
func (r *Router) LowRate(name string) bool { return r.rate(name, r.known(name).Quota) < lowRate }

// backOff slows every lane after a throttle.
func (r *Router) backOff(ctx context.Context, name string) error {
	meter := r.anyMeter(r.known(name).Quota)
	_, _, err := r.Store.Draw(ctx, meterID(name, meter), store.Draw{Floor: r.Host.Now().Add(throttlePenalty)})
	return err
}

func (r *Router) rate(name string, q quota) float64 {
	budget := r.Settings().Budget
	configured := budget.PrimaryRate
	if name == provider.Backup {
		configured = budget.BackupRate
	}
	if configured > 0 && q.PerSecond > 0 {
		return min(configured, q.PerSecond)
	}
	return cmp.Or(configured, q.PerSecond, defaultRate)
}

// leftToday is what the lane could still send when the quota was read.
func (r *Router) leftToday(q quota, lane policy.Lane) int64 {
	return max(0, int64(r.Settings().Budget.Shares()[lane]*float64(q.PerDay))-q.SentLastDay)
}

func (r *Router) anyMeter(q quota) int { return int(r.Host.Jitter() * float64(q.meters())) }

func meterID(name string, meter int) string { return fmt.Sprintf("budget#%s#%d", name, meter) }
