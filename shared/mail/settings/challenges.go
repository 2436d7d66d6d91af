package settings

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/posthaste-mail/posthaste/shared/base/fault"
	"github.com/posthaste-mail/posthaste/shared/mail/message"
	"github.com/posthaste-mail/posthaste/shared/mail/policy"
	"github.com/posthaste-mail/posthaste/shared/mail/templates"
)

// Challenges governs one-time codes.
type Challenges struct {
	From     string          `yaml:"from"`
	Product  string          `yaml:"product"`
	Type     string          `yaml:"type"`
	Digits   int             `yaml:"digits"`
	Lifetime time.Duration   `yaml:"lifetime"`
	Checks   int             `yaml:"checks"`
	Sends    int             `yaml:"sends"`
	Cooldown time.Duration   `yaml:"cooldown"`
	Limits   ChallengeLimits `yaml:"limits"`
	Captcha  Captcha         `yaml:"captcha"`
	SMS      SMS             `yaml:"sms"`
}

// ChallengeLimits bound abuse. Browsers and the backend are counted apart, so neither can use up the other's.
type ChallengeLimits struct {
	Browser BrowserLimits `yaml:"browser"`
	Backend Allowance     `yaml:"backend"`
}

// Allowance holds the limits that apply to every kind of key.
type Allowance struct {
	Address Limit `yaml:"address"` // counts mails
	Account Limit `yaml:"account"` // counts mails
	Guesses Limit `yaml:"guesses"` // counts failed checks for one address, across its challenges
}

// BrowserLimits apply to publishable keys.
type BrowserLimits struct {
	Allowance    `yaml:",inline"`
	AddressAndIP Limit `yaml:"address_and_ip"`
	IP           Limit `yaml:"ip"`
	Key          Limit `yaml:"key"`
	// QuotaShare is the part of the provider's daily quota that one key may use.
	QuotaShare float64 `yaml:"quota_share"`
}

// Limit allows Count of something in a period.
type Limit struct {
	Count int           `yaml:"count"`
	Per   time.Duration `yaml:"per"`
}

// Captcha names the service that checks CAPTCHA tokens. Its secret is not kept here.
type Captcha struct {
	SiteverifyURL string `yaml:"siteverify_url"`
}

// CodeTemplate is the template of a challenge's mail.
const CodeTemplate = "code"

// CodeVariables are all that a challenge gives its template.
func CodeVariables(product, code, reference string, minutes int) map[string]any {
	return map[string]any{"product": product, "code": code, "reference": reference, "minutes": minutes}
}

// CheckCodeTemplate tries the template with what challenges really give it, whatever its sample says.
func CheckCodeTemplate(set *templates.Set) (mistakes fault.Mistakes) {
	const code = "8093412675509318274"
	for _, locale := range set.Locales(CodeTemplate) {
		_, stem := set.Source(CodeTemplate, locale)
		mail, err := set.Render(CodeTemplate, locale, CodeVariables("Acme", code, "BCDF", 10))
		if err != nil {
			mistakes.Add(fault.At(stem+".txt", 0, "challenges give only product, code, reference and minutes, and with those it fails: %v", err))
		} else if !strings.Contains(mail.Subject+mail.Text+mail.HTML, code) {
			mistakes.Add(fault.At(stem+".txt", 0, "the email must show the code; write {{.code}}, whole, in it"))
		}
	}
	return mistakes
}

const defaultCodeType = "verification"

// DefaultChallenges is what a file without a challenges section means.
func DefaultChallenges() Challenges {
	hourly := func(count int) Limit { return Limit{Count: count, Per: time.Hour} }
	each := Allowance{Address: hourly(20), Account: hourly(20), Guesses: Limit{Count: 60, Per: 24 * time.Hour}}
	return Challenges{
		From: "Posthaste <codes@example.com>", Product: "Posthaste", Type: defaultCodeType,
		Digits: 6, Lifetime: 10 * time.Minute, Checks: 5, Sends: 5, Cooldown: 30 * time.Second,
		Limits: ChallengeLimits{
			Browser: BrowserLimits{Allowance: each, AddressAndIP: hourly(10), IP: hourly(60), Key: hourly(2000), QuotaShare: 0.1},
			Backend: each,
		},
		SMS: defaultSMS(),
	}
}

func (c Challenges) check(types policy.Types) error {
	// Codes always travel in the urgent lane, so the default type need not be listed.
	if t, listed := types[c.Type]; t.Lane != policy.Urgent && (listed || c.Type != defaultCodeType) {
		return fmt.Errorf("challenges.type: %q must be a type in the urgent lane", c.Type)
	}
	if _, err := message.ParseAddress("challenges.from", c.From); err != nil {
		return err
	}
	if c.Product == "" {
		return errors.New("challenges.product: give the name that the email should show")
	}
	browser := c.Limits.Browser
	return cmp.Or(
		challengeRange("digits", c.Digits, 6, 10),
		challengeRange("lifetime", c.Lifetime, time.Second, 24*time.Hour),
		challengeRange("checks", c.Checks, 1, 20),
		challengeRange("sends", c.Sends, 1, 20),
		challengeRange("cooldown", c.Cooldown, 0, 24*time.Hour),
		// One network may use half of an address's guesses, and that half must cover a challenge.
		browser.check("limits.browser", 2*c.Checks),
		c.Limits.Backend.check("limits.backend", c.Checks),
		browser.AddressAndIP.check("limits.browser.address_and_ip", 1, maxPerAddress),
		browser.IP.check("limits.browser.ip", 1, maxCount),
		browser.Key.check("limits.browser.key", 1, maxCount),
		challengeRange("limits.browser.quota_share", browser.QuotaShare, 0.001, 1),
		c.Captcha.check(),
		c.SMS.check(),
	)
}

const (
	maxPerAddress = 500 // one stored item lists an address's recent mails and challenges
	maxCount      = 1_000_000_000
)

func (a Allowance) check(name string, fewestGuesses int) error {
	return cmp.Or(
		a.Address.check(name+".address", 1, maxPerAddress),
		a.Account.check(name+".account", 1, maxCount),
		a.Guesses.check(name+".guesses", fewestGuesses, maxPerAddress),
	)
}

func (l Limit) check(name string, fewest, most int) error {
	return cmp.Or(challengeRange(name+".count", l.Count, fewest, most), challengeRange(name+".per", l.Per, time.Second, 7*24*time.Hour))
}

func (c Captcha) check() error {
	if _, err := ParseEndpoint(c.SiteverifyURL); err != nil && c.SiteverifyURL != "" {
		return fmt.Errorf("challenges.captcha.siteverify_url: %q must be an https URL, because the secret is sent to it", c.SiteverifyURL)
	}
	return nil
}

func challengeRange[T cmp.Ordered](name string, value, least, most T) error {
	if value >= least && value <= most {
		return nil
	}
	return fmt.Errorf("challenges.%s: %v must be from %v to %v", name, value, least, most)
}
