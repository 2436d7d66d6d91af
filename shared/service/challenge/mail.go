package challenge

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/posthaste-mail/posthaste/shared/base/fault"
	"github.com/posthaste-mail/posthaste/shared/mail/message"
	"github.com/posthaste-mail/posthaste/shared/mail/policy"
	"github.com/posthaste-mail/posthaste/shared/mail/settings"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/service/challenge/code"
	"github.com/posthaste-mail/posthaste/shared/service/intake"
)

// addMail adds a mail with the current code to the draft, if every limit allows one.
func (s *call) addMail(ctx context.Context, d *draft) error {
	if err := d.usage.addMail(s.rules.Limits, s.source(), d.now); err != nil {
		return err
	}
	d.addSend(d.now)
	m, err := s.compose(d.challenge, d.now)
	if err != nil {
		return err
	}
	if len(s.staged) == 0 {
		counters, err := s.counters(ctx, d.challenge)
		if err != nil {
			return err
		}
		if s.charged, err = s.chargeAll(ctx, counters, d.now); err != nil {
			return err
		}
	}
	// A code always travels in the urgent lane, even if its type is not listed.
	envelope := intake.Envelope{ID: d.taskID(d.latest()), EventID: d.event(d.latest()), Type: s.rules.Type, Lane: policy.Urgent, Secret: true, ExpiresAt: d.ExpiresAt}
	t := s.NewTask(s.current, envelope, m, d.now)
	s.staged, d.latest().Nonce = append(s.staged, t), t.Nonce
	writes, err := s.Stage(ctx, t, m)
	d.extraWrites = append(d.extraWrites, writes...)
	return err
}

// compose renders the mail around a placeholder, which the sender replaces with the code.
func (s *call) compose(c *challenge, now time.Time) (message.Message, error) {
	// Digits alone come through any change of letter case that a template makes.
	placeholder := code.Derive(s.Ring, s.newSeed(), 19)
	variables := settings.CodeVariables(s.rules.Product, placeholder, code.Reference(c.seed()), c.minutesLeft(now))
	content, err := s.current.Templates.Render(settings.CodeTemplate, c.Locale, variables)
	if err != nil { // the operator's mistake, so it must not reach the caller as a refusal
		return message.Message{}, errors.New("render the code's email: " + err.Error())
	}
	m := message.Message{
		To: []message.Address{c.address()}, Subject: content.Subject, Text: content.Text, HTML: content.HTML,
		Code:    &message.Code{Placeholder: placeholder, Seed: c.seed(), Digits: c.Digits},
		Headers: []message.Header{{Name: "Auto-Submitted", Value: "auto-generated"}}, // RFC 3834: no out-of-office replies
	}
	m.From, err = message.ParseAddress("challenges.from", s.rules.From)
	return m, err
}

// finish cleans up after a change, and makes its answer. After an error that is not a refusal
// the commit may yet have happened, so then the body and the charges stay.
func (s *call) finish(ctx context.Context, id string, c *challenge, err error) (Status, error) {
	if err != nil && !fault.Is(err) {
		return Status{}, err
	}
	var sent *task.Task
	for _, t := range s.staged {
		if c != nil && slices.ContainsFunc(c.Sends, func(sent *send) bool { return sent.Nonce == t.Nonce }) {
			sent = t
		} else {
			s.Discard(ctx, t)
		}
	}
	if sent != nil {
		s.Accepted(ctx, sent)
		return s.status(id, c, OnItsWay), nil
	}
	s.refund(ctx, s.charged)
	if err != nil {
		return Status{}, err
	}
	return s.currentStatus(ctx, id, c)
}
