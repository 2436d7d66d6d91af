package simulation

import (
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/posthaste-mail/posthaste/shared/mail/project"
	"github.com/posthaste-mail/posthaste/shared/service/intake"
)

const (
	stormLength  = 10 * time.Minute
	stormMails   = 250
	stormLogins  = 10
	stormLeavers = 3
	stormPushes  = 2
	stormFlood   = 80
)

// newStorm plans ten minutes of mixed mail, logins, erasures and pushes of settings, with the faults, providers and outages that the seed picks.
// Its size multiplies the mail and the providers' rates alike, so a larger storm is busier but no more overloaded.
func newStorm(seed uint64, size int, trace io.Writer) (*world, error) {
	random := rand.New(rand.NewPCG(seed, 1))
	s := setup{
		seed: seed, trace: trace, chances: drawChances(random), calmAfter: stormLength,
		primary: &carrier{rate: float64(size) * pick(random, 1.0, 14, 14, 100), observed: true},
	}
	if random.IntN(2) == 0 {
		s.backup = &carrier{rate: float64(size) * 14, observed: random.IntN(2) == 0}
	}
	if random.IntN(2) == 0 { // without endpoints, routine news stays out of the stream
		s.endpoints = endpoints
	}
	w, err := newWorld(s)
	if err != nil {
		return nil, err
	}
	if w.config, err = w.config.With(w.stormFiles(ruleTypes[0]), nil); err != nil {
		return nil, err
	}
	w.planPushes(stormPushes)
	w.planOutages(s.primary, 3)
	if s.backup != nil {
		w.planOutages(s.backup, 1)
	}
	w.planLogins(stormLogins)
	for range stormLeavers {
		w.planLeaver()
	}
	if w.oneIn(4) {
		w.planFlood(w.between(0, stormLength).Truncate(time.Millisecond), size*stormFlood)
	}
	for len(w.orders) < size*stormMails {
		burst := w.between(0, stormLength).Truncate(time.Millisecond)
		for range min(pick(w.random, 1, 1, 1, 3, 20), size*stormMails-len(w.orders)) {
			w.planMail(burst)
		}
	}
	for range 3 {
		w.ban(w.between(0, stormLength), pick(w.random, projects...), w.regular())
	}
	return w, nil
}

// planFlood sends a mailing with no label, and then other mail into its backlog.
func (w *world) planFlood(at time.Duration, mails int) {
	for i := range mails {
		w.order(at, "").request.HTML = fmt.Sprintf("<h1>Hello, reader %d</h1>", i)
	}
	for range 10 {
		w.planMail(at + w.between(0, 5*time.Second).Truncate(time.Millisecond))
	}
}

func (w *world) planOutages(c *carrier, most int) {
	for range w.random.IntN(most + 1) {
		from := w.between(0, stormLength)
		c.outages = append(c.outages, outage{pick(w.random, outages...), from, min(from+w.between(0, longestWhile), stormLength)})
	}
}

func (w *world) oneIn(n int) bool { return w.random.IntN(n) == 0 }

// regular is one of the few addresses that get mail again and again, and so can be found suppressed.
func (w *world) regular() string {
	kind := pick(w.random, "user", "user", "slow", "away", "gone", "full", "moved", "angry")
	return fmt.Sprintf("%s.regular%d@example.org", kind, w.random.IntN(3))
}

func (w *world) planMail(at time.Duration) *mail {
	m := w.order(at, pick(w.random, "verification", "verification", "recovery", "receipt", "", "", "billing", "bulk"))
	m.jinxed, m.project = w.oneIn(4), pick(w.random, project.Default, project.Default, shop, staging)
	r := &m.request
	if w.oneIn(4) {
		r.To = []string{w.regular()}
	}
	if other := w.regular(); w.oneIn(8) && !slices.Contains(r.To, other) {
		r.Cc = []string{other}
	}
	if w.oneIn(4) {
		r.From = shopSender
	}
	if w.oneIn(3) {
		r.EventID, r.Key = "", intake.Idempotency{Key: r.EventID}
	}
	if w.oneIn(4) {
		w.sendRaw(m)
	}
	if w.oneIn(3) {
		r.ExpiresIn = time.Second + w.aWhile().Truncate(time.Second)
	}
	if w.oneIn(10) {
		r.ScheduledAt = m.askedAt.Add(pick[time.Duration](w.random, 1, 1, 5) * w.aWhile().Truncate(time.Second))
		if w.oneIn(2) {
			w.reschedule(at+w.aWhile(), m, m.askedAt.Add(w.aWhile().Truncate(time.Second)))
		}
	}
	if w.oneIn(10) {
		w.submitOrder(at+pick(w.random, 0, w.aWhile()), m)
	}
	if w.oneIn(6) {
		w.cancel(at+pick(w.random, w.between(0, streamPoll), w.aWhile()), m)
	}
	if w.oneIn(6) {
		w.dismiss(at+longestWhile, m)
	}
	if w.oneIn(3) { // by two operators at once
		w.resend(at+longestWhile, m)
		w.resend(at+longestWhile, m)
	}
	return m
}
