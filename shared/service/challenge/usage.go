package challenge

import (
	"cmp"
	"slices"
	"time"

	"github.com/posthaste-mail/posthaste/shared/base/unknown"
	"github.com/posthaste-mail/posthaste/shared/mail/settings"
)

// usage is what one address has lately used of its limits. It is committed with every change to
// one of that address's challenges, so its limits are exact under any race.
// Its methods are pure, and its JSON is a stored format.
type usage struct {
	Mails        []sentMail    `json:"mails,omitempty"`
	Reservations []reservation `json:"stakes,omitempty"`

	unknown.Fields `json:"-"`
}

// source says whose allowance a request counts against: a browser's network, as a keyed hash, or the backend.
type source string

const backend source = ""

func (s source) sharesAllowance(other source) bool { return (s == backend) == (other == backend) }

type sentMail struct {
	At     time.Time `json:"at"`
	Source source    `json:"source,omitempty"`

	unknown.Fields `json:"-"`
}

// reservation sets all of a challenge's checks aside from its address's limit on guesses.
// The unspent ones return when the challenge ends. So the limit can
// refuse a new challenge, but never locks one that exists.
type reservation struct {
	Serial string    `json:"serial"`
	Source source    `json:"source,omitempty"`
	Checks int       `json:"checks"`
	Failed int       `json:"failed,omitempty"`
	Ends   time.Time `json:"ends"`

	unknown.Fields `json:"-"`
}

func allowance(limits settings.ChallengeLimits, s source) settings.Allowance {
	if s == backend {
		return limits.Backend
	}
	return limits.Browser.Allowance
}

// use is part of an allowance that is taken until a time.
type use struct {
	count int
	until time.Time
}

// waitFor returns how long it is until n more fit under the limit.
func waitFor(uses []use, n, most int, now time.Time) time.Duration {
	slices.SortFunc(uses, func(a, b use) int { return b.until.Compare(a.until) })
	for _, u := range uses {
		if n += u.count; n > most {
			return max(u.until.Sub(now), 0)
		}
	}
	return 0
}

// addMail counts a mail, or refuses it.
func (u *usage) addMail(limits settings.ChallengeLimits, from source, now time.Time) error {
	room := func(name string, limit settings.Limit, counts func(source) bool) error {
		var uses []use
		for _, m := range u.Mails {
			if counts(m.Source) {
				uses = append(uses, use{1, m.At.Add(limit.Per)})
			}
		}
		return refuseFor(name, waitFor(uses, 1, limit.Count, now))
	}
	err := cmp.Or(
		room("address_and_ip", limits.Browser.AddressAndIP, func(s source) bool { return s == from && s != backend }),
		room("address", allowance(limits, from).Address, from.sharesAllowance),
	)
	if err == nil {
		u.Mails = append(u.Mails, sentMail{At: now, Source: from})
	}
	return err
}

// reserveGuesses sets a new challenge's checks aside, or refuses it.
func (u *usage) reserveGuesses(limits settings.ChallengeLimits, from source, c *challenge, now time.Time) error {
	limit := allowance(limits, from).Guesses
	wait := func(most int, counts func(source) bool) time.Duration {
		var uses []use
		for _, s := range u.Reservations {
			if counts(s.Source) {
				uses = append(uses, use{s.Checks - s.Failed, s.Ends}, use{s.Failed, s.Ends.Add(limit.Per)})
			}
		}
		return waitFor(uses, c.Checks, most, now)
	}
	longest := wait(limit.Count, from.sharesAllowance)
	if from != backend { // one network alone must not be able to shut an address out
		longest = max(longest, wait(limit.Count/2, func(s source) bool { return s == from }))
	}
	if longest == 0 {
		u.Reservations = append(u.Reservations, reservation{Serial: c.Serial, Source: from, Checks: c.Checks, Ends: c.ExpiresAt})
	}
	return refuseFor("guesses", longest)
}

func refuseFor(limit string, wait time.Duration) error {
	if wait > 0 {
		return limited(limit, wait)
	}
	return nil
}

// update brings a challenge's reservation up to date, and forgets whatever no limit counts any more.
// It returns when the rest will be forgotten.
func (u *usage) update(limits settings.ChallengeLimits, c *challenge, now time.Time) (expires time.Time) {
	if i := slices.IndexFunc(u.Reservations, func(s reservation) bool { return s.Serial == c.Serial }); i >= 0 {
		u.Reservations[i].Failed = c.Failed
		if c.redeemed() {
			u.Reservations[i].Ends = now
		}
	}
	expires = now
	over := func(until time.Time) bool {
		if until.After(expires) {
			expires = until
		}
		return !until.After(now)
	}
	u.Mails = slices.DeleteFunc(u.Mails, func(m sentMail) bool {
		return over(m.At.Add(max(allowance(limits, m.Source).Address.Per, limits.Browser.AddressAndIP.Per)))
	})
	u.Reservations = slices.DeleteFunc(u.Reservations, func(s reservation) bool {
		if s.Failed == 0 {
			return over(s.Ends)
		}
		return over(s.Ends.Add(allowance(limits, s.Source).Guesses.Per))
	})
	return expires
}
