package challenge

import (
	"context"
	"time"

	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/service/challenge/code"
)

// Delivery is what the holder of a challenge is told about its latest mail or text. The names are public.
type Delivery string

const (
	OnItsWay Delivery = "on_its_way"
	Sent     Delivery = "sent"
	Delayed  Delivery = "delayed"
	Failed   Delivery = "failed"
	Unknown  Delivery = "unknown" // only of a text, which may or may not have been sent
)

// onItsWayFor is how long mail that meets no trouble is reported as on its way. It is
// a fixed time, because the mail's real progress would reveal a suppressed address.
const onItsWayFor = 10 * time.Second

// Status is a challenge as its holder sees it. Its JSON is public. It has ExpiresIn for callers whose clocks cannot be trusted.
type Status struct {
	ID           string     `json:"id" doc:"Whoever has it can check and resend the code."`
	State        State      `json:"status" enum:"pending,verified,used,locked,expired"`
	Delivery     Delivery   `json:"delivery" enum:"on_its_way,sent,delayed,failed"`
	Reference    string     `json:"reference" doc:"Also shown in the email with the current code."`
	Digits       int        `json:"digits"`
	ExpiresAt    time.Time  `json:"expires_at"`
	ExpiresIn    int        `json:"expires_in" doc:"Seconds."`
	ResendAfter  int        `json:"resend_after" doc:"Seconds until the cooldown is over."`
	ChecksLeft   int        `json:"checks_left"`
	SendsLeft    int        `json:"sends_left"`
	EmailID      string     `json:"email_id,omitempty" doc:"The latest email. Secret keys only."`
	SMSAvailable bool       `json:"sms_available" doc:"The challenge has a number that can be texted."`
	SMS          TextStatus `json:"sms,omitzero" doc:"Present if a text can be sent or has been."`
}

// Status reads a challenge.
func (s *Service) Status(ctx context.Context, caller Caller, id string) (Status, error) {
	c, err := s.load(ctx, id)
	if err != nil {
		return Status{}, err
	}
	return s.begin(caller).currentStatus(ctx, id, c)
}

func (s *call) currentStatus(ctx context.Context, id string, c *challenge) (Status, error) {
	t, err := s.Tasks.Get(ctx, c.taskID(c.latest()))
	if err != nil {
		return Status{}, err
	}
	held, err := s.Provider.Holds(ctx, t) // asked for every mail, so that a suppressed one takes no longer
	if err != nil {
		return Status{}, err
	}
	return s.status(id, c, delivery(t, held, s.Host.Now())), nil
}

func (s *call) status(id string, c *challenge, d Delivery) Status {
	now := s.Host.Now()
	status := Status{
		ID: id, State: c.state(now), Delivery: d, Reference: code.Reference(c.seed()), Digits: c.Digits,
		ExpiresAt: c.ExpiresAt, ExpiresIn: seconds(max(c.ExpiresAt.Sub(now), 0)),
		ResendAfter: seconds(c.cooldownLeft(s.rules, now)),
		ChecksLeft:  c.checksLeft(), SendsLeft: max(s.rules.Sends-len(c.Sends), 0),
	}
	status.SMS, status.SMSAvailable = s.textStatus(c)
	if !s.caller.Browser {
		status.EmailID = c.taskID(c.latest())
	}
	return status
}

// delivery shows trouble on the way, but nothing about the mailbox: mail that
// was suppressed or that bounced looks like mail that arrived. While a pause
// holds other mail, suppressed mail seems held too.
func delivery(t *task.Task, held bool, now time.Time) Delivery {
	switch {
	case t.State == task.Canceled && !t.CompletedAt.IsZero(): // another copy of the code has arrived
		return Sent
	case t.State == task.Dead || t.State == task.Expired || t.State == task.Canceled,
		t.State == task.Unknown && t.Closed() && t.CompletedAt.IsZero():
		return Failed
	case !t.Closed() && (t.State == task.Retrying || t.State == task.Unknown || len(t.Attempts) > 1),
		t.Recipients[0].Status() == task.RecipientDelayed,
		held && !t.State.Sent():
		return Delayed
	case now.Before(t.CreatedAt.Add(onItsWayFor)):
		return OnItsWay
	case !t.Closed():
		return Delayed
	}
	return Sent
}
