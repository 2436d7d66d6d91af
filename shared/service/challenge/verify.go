package challenge

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/posthaste-mail/posthaste/shared/base/fault"
	"github.com/posthaste-mail/posthaste/shared/mail/phone"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/service/challenge/code"
)

// Proof is the answer to the right code. Its JSON is public.
type Proof struct {
	Token     string    `json:"token" doc:"For the backend to redeem."`
	ExpiresAt time.Time `json:"expires_at"`
}

// Verify checks a code. Right and wrong guesses commit the same items before
// either is answered. If the right one were quicker, it would win a race against any number of wrong ones.
func (s *Service) Verify(ctx context.Context, id, typed string) (Proof, error) {
	var verdict error
	c, err := s.begin(Caller{}).change(ctx, id, nil, func(d *draft) error {
		if err := d.checkUsable(d.now); err != nil {
			return err
		}
		guess, ok := code.Normalise(typed, d.Digits)
		if !ok {
			return malformedCode(d.Digits, d.checksLeft())
		}
		verdict = d.check(s.Ring, guess, d.now)
		return nil
	})
	if err := cmp.Or(err, verdict); err != nil {
		return Proof{}, err
	}
	if c.provenBy() == Email {
		s.stopMail(ctx, c)
	}
	return Proof{Token: c.token(s.Ring), ExpiresAt: c.TokenExpiresAt}, nil
}

// stopMail cancels the copies of the mailed code that are still unsent. If that
// code was entered, it marks every copy as completed, since nothing tells which one was read.
func (s *Service) stopMail(ctx context.Context, c *challenge) {
	ids, now := c.taskIDs(c.generation()), s.Host.Now()
	s.Host.Each(len(ids), func(i int) {
		_, err := s.Tasks.Update(ctx, ids[i], func(t *task.Task) error {
			t.CancelIfOpen(now)
			if c.provenBy() == Email {
				t.Complete(now)
			}
			return nil
		})
		s.logFailure(ctx, "stop a code's email", err)
	})
}

// Redemption is a token, and what the backend expects it to be for.
type Redemption struct {
	Token   string
	Purpose string
	Nonce   string
	// Channels are those whose proof the backend accepts. Without any it accepts mail only, since it expects an address.
	Channels []Channel
}

func (r Redemption) accepts(channel Channel) bool {
	return slices.Contains(r.Channels, channel) || len(r.Channels) == 0 && channel == Email
}

// Proven is an address or a number, never both. Its JSON is public.
type Proven struct {
	Channel Channel      `json:"channel,omitempty" enum:"email,sms" doc:"Present if the request gave channels."`
	Email   string       `json:"email,omitempty" doc:"Absent only if the channel is sms, since a texted code does not prove the mailbox."`
	Phone   phone.Number `json:"phone,omitempty" doc:"Present if the channel is sms."`
}

// Redeem returns what was proven to exactly one caller, who must be the backend.
func (s *Service) Redeem(ctx context.Context, id string, r Redemption) (Proven, error) {
	if err := cmp.Or(required("token", r.Token), required("purpose", r.Purpose)); err != nil {
		return Proven{}, err
	}
	if slices.ContainsFunc(r.Channels, func(c Channel) bool { return c != Email && c != SMS }) {
		return Proven{}, fault.Field("channels", "invalid_field", `list "email", "sms" or both`)
	}
	c, err := s.begin(Caller{}).change(ctx, id, nil, func(d *draft) error { return d.redeem(s.Ring, r, d.now) })
	if err != nil {
		return Proven{}, err
	}
	if c.provenBy() == Email {
		return Proven{Channel: Email, Email: c.Email}, nil
	}
	s.stopMail(ctx, c) // only now, because a backend that refuses the phone's proof leaves the mail as the way in
	return Proven{Channel: SMS, Phone: c.SMS.Phone}, nil
}
