package challenge

import (
	"context"
	"errors"
	"log/slog"

	"github.com/posthaste-mail/posthaste/shared/base/fault"
	"github.com/posthaste-mail/posthaste/shared/base/host"
	"github.com/posthaste-mail/posthaste/shared/base/keyring"
	"github.com/posthaste-mail/posthaste/shared/base/telemetry"
	"github.com/posthaste-mail/posthaste/shared/provider/sms"
	"github.com/posthaste-mail/posthaste/shared/service/challenge/code"
)

// Text sends the phone's code or, with rotate, a new one that voids it. The mailed code is not affected.
//
// A text skips the queue, since the queue may be what has failed. It is submitted once, while the caller waits.
func (s *Service) Text(ctx context.Context, caller Caller, id string, rotate bool) (Status, error) {
	return s.begin(caller).text(ctx, id, rotate)
}

func (s *call) text(ctx context.Context, id string, rotate bool) (Status, error) {
	var t *text
	c, err := s.change(ctx, id, nil, func(d *draft) error {
		if err := s.mayText(d.challenge); err != nil {
			return err
		}
		if wait := d.SMS.cooldownLeft(s.rules, d.now); wait > 0 {
			return cooldown("a text", wait)
		}
		t = &text{ID: host.Nonce(s.Host), Seed: d.SMS.seed(), At: d.now}
		if rotate || t.Seed == "" {
			t.Seed = d.unusedSeed(s.Ring, s.newSeed)
		}
		d.SMS.Texts, d.SMS.AskedAt = append(d.SMS.Texts, t), d.now
		return s.countText(ctx, d, t)
	})
	if refusal, ok := errors.AsType[*fault.Error](err); ok && refusal.Extra["limit"] == dailyLimit {
		s.Metrics.Record(telemetry.TextLimitSpent, 1)
		s.Log.WarnContext(ctx, "text failed", "outcome", sms.LimitSpent, "detail", "challenges."+dailyLimit+" is reached")
	}
	if err != nil {
		return Status{}, err
	}

	ctx = context.WithoutCancel(ctx) // a visitor who closes the page must not make the outcome unknown
	outcome := s.submit(ctx, c, t)
	_, err = s.change(ctx, id, nil, func(d *draft) error {
		if d.SMS.settle(t.ID, outcome) {
			return s.uncountText(ctx, d, t)
		}
		return nil
	})
	s.logFailure(ctx, "record what became of a text", err)
	if c.SMS.settle(t.ID, outcome) {
		return Status{}, textRefusal(outcome)
	}
	// An error here would tell the visitor to ask again for a text that has been sent.
	status, err := s.currentStatus(ctx, id, c)
	if err != nil {
		s.logFailure(ctx, "read a challenge's email", err)
		return s.status(id, c, Delayed), nil
	}
	return status, nil
}

func (s *call) mayText(c *challenge) error {
	err := c.mayText(s.rules.SMS, s.Host.Now())
	if err == nil && s.SMS == nil {
		return errSMSNotDeployed
	}
	if err == nil && !s.current.Recipients.Allows(c.address().Normal()) { // a staging system must not text a real customer either
		return errRecipientNotAllowed
	}
	return err
}

// submit hands the text to the provider, and tells the operator of any trouble.
func (s *call) submit(ctx context.Context, c *challenge, t *text) sms.Outcome {
	now := s.Host.Now()
	result := sms.Result{Outcome: sms.Unavailable, Detail: "the challenge ran out while the text was being recorded"}
	if lifetime := c.textLifetime(now); lifetime >= sms.ShortestLifetime {
		result = s.SMS.Send(ctx, sms.Text{
			Origin: s.rules.SMS.Origin, To: c.SMS.Phone, Lifetime: lifetime, Person: Person(s.Ring, c.address().Normal()),
			Body: s.rules.SMS.Body(s.rules.Product, code.Derive(s.Ring, t.Seed, c.Digits), c.minutesLeft(now), c.Locale, s.current.DefaultLocale),
		})
	}
	level := slog.LevelWarn
	switch result.Outcome {
	case sms.Accepted:
		return result.Outcome
	case sms.OptedOut, sms.BadNumber: // the operator can mend neither
	case sms.LimitSpent:
		s.Metrics.Record(telemetry.TextLimitSpent, 1)
	case sms.Misconfigured:
		level = slog.LevelError
		fallthrough
	case sms.Unknown, sms.Unavailable, sms.CountryBlocked: // the settings list this country, so AWS is set up differently
		s.Metrics.Record(telemetry.FailedTexts, 1)
	}
	s.Log.Log(ctx, level, "text failed", "outcome", result.Outcome, "detail", result.Detail, "phone", c.SMS.Phone.Masked(), "email_id", c.taskID(c.latest()))
	return result.Outcome
}

// Person returns the sms.Text.Person for an address in normal form. By it, an erasure finds the texts that were sent.
func Person(ring keyring.Ring, address string) string { return hash(ring, "person", address) }

// TextStatus is a challenge's second channel as its holder sees it. Its JSON is public.
type TextStatus struct {
	Phone       string   `json:"phone" doc:"Masked."`
	Delivery    Delivery `json:"delivery,omitempty" enum:"on_its_way,sent,unknown" doc:"Of the latest text, if there is one."`
	ResendAfter int      `json:"resend_after" doc:"Seconds until the cooldown for texts is over."`
	SendsLeft   int      `json:"sends_left"`
}

// textStatus is zero unless the challenge's phone can be texted or has been.
func (s *call) textStatus(c *challenge) (status TextStatus, available bool) {
	now, available := s.Host.Now(), s.mayText(c) == nil
	if available || c.SMS.hasCode() {
		status = TextStatus{
			Phone: c.SMS.Phone.Masked(), Delivery: c.SMS.delivery(now),
			ResendAfter: seconds(c.SMS.cooldownLeft(s.rules, now)), SendsLeft: c.SMS.textsLeft(s.rules.SMS),
		}
	}
	return status, available
}
