package routing

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/posthaste-mail/posthaste/shared/mail/policy"
	"github.com/posthaste-mail/posthaste/shared/provider"
	"github.com/posthaste-mail/posthaste/shared/store"
)

// An application that labels nothing sends its login codes and its newsletter in one lane. So while a lane has a
// backlog, each shape of mail (see package shape) gets a small allowance of express mail, which overtakes the backlog.
// A flood uses up its allowance at once, and a trickle of codes never does. Only the order of sending depends on this.

const (
	// backlogAfter is how long mail must wait, or be about to wait, for its lane to have a backlog.
	backlogAfter = 2 * time.Second
	// backlogTTL is how long a backlog is assumed to last after it was last seen.
	backlogTTL = 20 * time.Second

	// Each shape may use a quarter of the provider's rate, and may save up shapeBurst of that.
	shapeShare = 0.25
	shapeBurst = 6 * time.Second
	// All shapes together may use half of the rate, and may save up expressBurst of that.
	expressShare = 0.5
	expressBurst = 9 * time.Second
	// unusedShapeBonus keeps a little of that for a shape that has not just been seen.
	unusedShapeBonus = 2 * time.Second
	// maxExpressRate caps the rate of which those are shares, since express mail costs extra writes.
	maxExpressRate = 50
	// shapeMeters is how many meters the shapes are spread over, so that the store does not grow with them.
	shapeMeters = 1024
)

// NoteWait tells the router how long a lane's mail has been waiting. It writes only to start or renew a backlog.
func (r *Router) NoteWait(ctx context.Context, lane policy.Lane, waited time.Duration) {
	now := r.Host.Now()
	needsRenewal := func(s state) bool { return s.BacklogUntil[lane].Sub(now) < backlogTTL/2 }
	if lane == policy.Urgent || waited < backlogAfter || !needsRenewal(r.known(provider.Primary)) {
		return
	}
	err := r.update(ctx, provider.Primary, func(s *state) bool {
		if !needsRenewal(*s) {
			return false
		}
		until := map[policy.Lane]time.Time{}
		maps.Copy(until, s.BacklogUntil)
		until[lane], s.BacklogUntil = now.Add(backlogTTL), until
		return true
	})
	if err != nil {
		r.Log.WarnContext(ctx, "backlog not noted", "lane", lane, "error", err)
	}
}

// NoteArrivals counts the recipients of mail that was just accepted, and reports whether express mail is worth
// looking for in their lane. Counting lets ingest see a burst coming before any sender has fallen behind.
func (r *Router) NoteArrivals(ctx context.Context, lane policy.Lane, recipients int) (backlogged bool) {
	now := r.Host.Now()
	takes := timeFor(recipients, r.rate(provider.Primary, r.known(provider.Primary).Quota))

	r.mu.Lock()
	if r.arrivedUntil == nil {
		r.arrivedUntil = map[policy.Lane]time.Time{}
	}
	wait := min(max(r.arrivedUntil[lane].Sub(now), 0)+takes, 2*backlogAfter)
	r.arrivedUntil[lane] = now.Add(wait)
	r.mu.Unlock()

	r.NoteWait(ctx, lane, wait)
	// Only the highest lane with a backlog has express mail. A lower one's would wait for that lane, and be in its way.
	until := r.known(provider.Primary).BacklogUntil
	first := slices.IndexFunc(policy.Lanes(), func(l policy.Lane) bool { return until[l].After(now) })
	return first >= 0 && policy.Lanes()[first] == lane
}

// Express reports whether mail of one shape, to this many recipients in all, is within its allowance.
func (r *Router) Express(ctx context.Context, shape uint32, recipients int) bool {
	now, meter := r.Host.Now(), shape%shapeMeters
	rate := min(r.rate(provider.Primary, r.known(provider.Primary).Quota), maxExpressRate)
	cost := timeFor(recipients, rate*shapeShare)

	r.mu.Lock()
	lastSeen := r.shapeUsedUntil[meter]
	r.mu.Unlock()
	draw := store.Draw{Floor: now, Cost: cost, NextAtMost: now.Add(shapeBurst - cost)}
	if cost > shapeBurst || lastSeen.After(draw.NextAtMost) { // so a flood costs no write for each mail
		return false
	}
	own, granted, err := r.Store.Draw(ctx, fmt.Sprint("budget#shape#", meter), draw)
	if err == nil {
		r.mu.Lock()
		if r.shapeUsedUntil == nil {
			r.shapeUsedUntil = map[uint32]time.Time{}
		}
		r.shapeUsedUntil[meter] = own.Next
		r.mu.Unlock()
	}
	if granted && err == nil {
		// The more a shape has used, the less of the common allowance it gets. So several floods leave room for a rare mail.
		burst := expressBurst - own.Next.Sub(now)
		if wasUnused := own.Next.Sub(now) <= cost; wasUnused {
			burst += unusedShapeBonus
		}
		draw.Cost, draw.NextAtMost = timeFor(recipients, rate*expressShare), now.Add(burst)
		_, granted, err = r.Store.Draw(ctx, "budget#express", draw)
	}
	if err != nil {
		r.Log.WarnContext(ctx, "express allowance not read; the email waits its turn", "error", err)
	}
	return granted && err == nil
}

func timeFor(recipients int, perSecond float64) time.Duration {
	return time.Duration(float64(recipients) / perSecond * float64(time.Second))
}
