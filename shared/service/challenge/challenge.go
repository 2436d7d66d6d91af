// Package challenge proves that somebody can read an address's mail, or a phone's texts:
// it sends a one-time code, checks it, and hands out a token that a backend redeems once.
//
// The threat model: anyone may hold the publishable key, forge an Origin and
// race any number of requests. Only a challenge's id gives power over it, so the
// id is neither stored nor logged. A guess is answered only after a conditional
// write has counted it, and that write may commit yet report failure.
package challenge

import (
	"cmp"
	"crypto/subtle"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"github.com/posthaste-mail/posthaste/shared/base/keyring"
	"github.com/posthaste-mail/posthaste/shared/base/unknown"
	"github.com/posthaste-mail/posthaste/shared/mail/message"
	"github.com/posthaste-mail/posthaste/shared/mail/project"
	"github.com/posthaste-mail/posthaste/shared/mail/settings"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/service/challenge/code"
)

// tokenLifetime is how long a backend has to redeem a token after the right code was entered.
const tokenLifetime = 2 * time.Minute

// State is where a challenge stands. The names are public.
type State string

const (
	Pending  State = "pending"  // waits for the code
	Verified State = "verified" // waits for the backend to redeem its token
	Used     State = "used"
	Locked   State = "locked" // too many wrong codes
	Expired  State = "expired"
)

// challenge is one login or confirmation attempt. Its methods are pure, and its JSON is a stored format.
type challenge struct {
	Project project.Name `json:"project,omitempty"`
	// Serial names the challenge in mail events and in its address's usage. Unlike the id, it does not let anyone use the challenge.
	Serial      string `json:"serial"`
	Fingerprint string `json:"print"` // keyed hash of the request, to recognise a repeat
	Email       string `json:"email"`
	Purpose     string `json:"purpose"`
	Locale      string `json:"locale,omitempty"`
	Account     string `json:"account,omitempty"` // keyed hash
	Nonce       string `json:"nonce"`             // keyed hash, even if the request gave none

	// These are fixed at the start, so that new settings do not change a login under way.
	Digits    int       `json:"digits"`
	Checks    int       `json:"checks"`
	ExpiresAt time.Time `json:"expires"`

	Seeds  []string `json:"seeds"` // each gives one code, called a generation; the last is current
	Sends  []*send  `json:"sends"`
	Failed int      `json:"failed,omitempty"`
	SMS    texting  `json:"sms,omitzero"`

	TokenExpiresAt time.Time `json:"token_expires,omitzero"` // set once the right code was entered
	RedeemedAt     time.Time `json:"redeemed,omitzero"`
	// Writers are the nonces of the latest writes, by which a writer recognises its own.
	Writers []string `json:"writers"`

	unknown.Fields `json:"-"`
}

// send is one mail of a challenge.
type send struct {
	Generation int       `json:"generation"`
	Number     int       `json:"n"`
	At         time.Time `json:"at"`
	Nonce      string    `json:"nonce"` // its task's

	unknown.Fields `json:"-"`
}

func (c *challenge) address() message.Address { return message.Address{Email: c.Email} }
func (c *challenge) generation() int          { return len(c.Seeds) }
func (c *challenge) seed() string             { return c.Seeds[len(c.Seeds)-1] }
func (c *challenge) latest() *send            { return c.Sends[len(c.Sends)-1] }
func (c *challenge) checksLeft() int          { return c.Checks - c.Failed }
func (c *challenge) verified() bool           { return !c.TokenExpiresAt.IsZero() }
func (c *challenge) redeemed() bool           { return !c.RedeemedAt.IsZero() }

func (c *challenge) event(s *send) string {
	return fmt.Sprintf("challenge:%s:%d:%d", c.Serial, s.Generation, s.Number)
}

func (c *challenge) taskID(s *send) string {
	return c.Project.MailID(task.DeriveID("challenge", c.event(s)))
}

// taskIDs lists the mails that carry one generation's code.
func (c *challenge) taskIDs(generation int) []string {
	var ids []string
	for _, s := range c.Sends {
		if s.Generation == generation {
			ids = append(ids, c.taskID(s))
		}
	}
	return ids
}

// token differs by channel, so that the phone's holder gains nothing when the mailed code is entered later.
func (c *challenge) token(ring keyring.Ring) string {
	return hex.EncodeToString(ring.Sum("challenge token", c.Serial, cmp.Or(c.SMS.Proof, c.seed())))
}

func (c *challenge) minutesLeft(now time.Time) int {
	return max(int(c.ExpiresAt.Sub(now).Round(time.Minute)/time.Minute), 1)
}

func (c *challenge) state(now time.Time) State {
	switch {
	case c.redeemed():
		return Used
	case now.Before(c.TokenExpiresAt):
		return Verified
	case c.checksLeft() <= 0:
		return Locked
	case !now.Before(c.ExpiresAt):
		return Expired
	case c.verified():
		return Verified
	}
	return Pending
}

// checkUsable refuses a challenge whose code can no longer pass. A token may outlive its code.
func (c *challenge) checkUsable(now time.Time) error {
	switch {
	case c.redeemed():
		return errUsed
	case c.checksLeft() <= 0:
		return errLocked
	case !now.Before(c.ExpiresAt):
		return errExpired
	}
	return nil
}

func (c *challenge) cooldownLeft(rules settings.Challenges, now time.Time) time.Duration {
	return max(c.latest().At.Add(rules.Cooldown).Sub(now), 0)
}

func (c *challenge) maySendAgain(rules settings.Challenges, now time.Time) error {
	if err := c.checkUsable(now); err != nil {
		return err
	}
	switch wait := c.cooldownLeft(rules, now); {
	case c.verified():
		return errAlreadyVerified
	case len(c.Sends) >= rules.Sends:
		return errNoSendsLeft
	case wait > 0:
		return cooldown("an email", wait)
	}
	return nil
}

func (c *challenge) addSend(now time.Time) {
	c.Sends = append(c.Sends, &send{Generation: c.generation(), Number: len(c.Sends) + 1, At: now})
}

// startGeneration voids the mailed code. Expiry and failed checks stay.
func (c *challenge) startGeneration(ring keyring.Ring, newSeed func() string) {
	c.Seeds = append(c.Seeds, c.unusedSeed(ring, newSeed))
}

// unusedSeed skips a seed that would bring back a void code, give both channels one code, or make two mails look alike.
func (c *challenge) unusedSeed(ring keyring.Ring, newSeed func() string) string {
	used := slices.Clone(c.Seeds)
	for _, t := range c.SMS.Texts {
		used = append(used, t.Seed)
	}
	for {
		seed := newSeed()
		if !slices.ContainsFunc(used, func(old string) bool {
			return code.Derive(ring, old, c.Digits) == code.Derive(ring, seed, c.Digits) || code.Reference(old) == code.Reference(seed)
		}) {
			return seed
		}
	}
}

// check judges a well-formed guess at an open challenge, and returns nil for the right code.
// A superseded code costs a check like any other, since it was compared with the current one.
func (c *challenge) check(ring keyring.Ring, guess string, now time.Time) error {
	matches := func(seed string) bool { return equal(guess, code.Derive(ring, seed, c.Digits)) }
	switch texted := c.SMS.seed(); {
	case matches(c.seed()):
		c.TokenExpiresAt, c.SMS.Proof = now.Add(tokenLifetime), ""
		return nil
	case texted != "" && matches(texted):
		c.TokenExpiresAt, c.SMS.Proof = now.Add(tokenLifetime), texted
		return nil
	}
	c.Failed++
	if slices.ContainsFunc(c.Seeds, matches) {
		return superseded(c.checksLeft(), code.Reference(c.seed()))
	}
	return wrongCode(c.checksLeft())
}

// redeem spends the token. A refusal spends nothing.
func (c *challenge) redeem(ring keyring.Ring, r Redemption, now time.Time) error {
	switch {
	case !c.verified() || !equal(r.Token, c.token(ring)):
		return errInvalidToken
	case r.Purpose != c.Purpose:
		return errPurposeMismatch
	case !equal(hash(ring, "nonce", r.Nonce), c.Nonce): // also when only the backend has one
		return errNonceMismatch
	case !r.accepts(c.provenBy()):
		return channelNotAccepted(c.provenBy())
	case c.redeemed():
		return errUsed
	case !now.Before(c.TokenExpiresAt):
		return errTokenExpired
	}
	c.RedeemedAt = now
	return nil
}

func equal(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

// hash stands in for a value that is compared or counted, but need not be kept.
func hash(ring keyring.Ring, kind string, parts ...string) string {
	return hex.EncodeToString(ring.Sum("challenge "+kind, parts...)[:12])
}
