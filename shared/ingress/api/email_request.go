package api

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/posthaste-mail/posthaste/shared/base/fault"
	"github.com/posthaste-mail/posthaste/shared/mail/message"
	"github.com/posthaste-mail/posthaste/shared/mail/policy"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/service/intake"
)

const maxVariableBytes = 256 << 10

// emailRequest is the body of POST /emails: Resend's fields, then ours.
type emailRequest struct {
	From        string              `json:"from" doc:"An address, or Name <address>."`
	To          addressList         `json:"to"`
	Cc          addressList         `json:"cc,omitempty"`
	Bcc         addressList         `json:"bcc,omitempty"`
	ReplyTo     addressList         `json:"reply_to,omitempty"`
	Subject     string              `json:"subject,omitempty" doc:"Required without a template."`
	HTML        string              `json:"html,omitempty"`
	Text        string              `json:"text,omitempty" doc:"Made from html if left out."`
	Template    *templateRequest    `json:"template,omitempty"`
	Headers     headerValues        `json:"headers,omitempty" doc:"Email headers. Posthaste-* ones stand in for the added fields, and are not sent."`
	Attachments []attachmentRequest `json:"attachments,omitempty"`
	TopicID     string              `json:"topic_id,omitempty" hidden:"true"`
	React       *jsontext.Value     `json:"react,omitempty" hidden:"true"`
	sendOptions
}

// sendOptions are the fields that a raw mail has too.
type sendOptions struct {
	Tags        []tagRequest `json:"tags,omitempty"`
	ScheduledAt string       `json:"scheduled_at,omitempty" format:"date-time" doc:"Up to 30 days ahead."`

	Type       scalar `json:"type,omitempty" doc:"Sets the lane, the deadline and the retries."`
	EventID    scalar `json:"event_id,omitempty" doc:"The business event. One event sends one email of a type to an address."`
	OccurredAt scalar `json:"occurred_at,omitempty" doc:"When the event happened, in ISO 8601. The deadline runs from it."`
	ExpiresIn  scalar `json:"expires_in,omitempty" doc:"The deadline, in seconds from the event or from scheduled_at."`
	ExpiresAt  scalar `json:"expires_at,omitempty" doc:"The deadline, in ISO 8601."`
	Locale     scalar `json:"locale,omitempty" doc:"The template's language."`

	idempotencyKey scalar
}

type templateRequest struct {
	ID        string    `json:"id"`
	Variables variables `json:"variables,omitempty"`
}

type tagRequest struct {
	Name  string `json:"name"`
	Value scalar `json:"value"`
}

// readEmail decodes one mail from text that passed checkJSON.
func readEmail(text []byte, key intake.Idempotency, userAgent string) (intake.Request, error) {
	var e emailRequest
	if err := decodeStrictly(text, &e); err != nil {
		return intake.Request{}, err
	}
	var given []message.Header
	for _, name := range slices.Sorted(maps.Keys(e.Headers)) {
		given = append(given, message.Header{Name: name, Value: message.Unfold(string(e.Headers[name]))})
	}
	headers, err := e.takeOwnHeaders(given)
	if err != nil {
		return intake.Request{}, err
	}
	r := intake.Request{From: e.From, To: e.To, Cc: e.Cc, Bcc: e.Bcc, ReplyTo: e.ReplyTo, Subject: e.Subject, Text: e.Text, HTML: e.HTML, Headers: headers}
	err = cmp.Or(e.checkSupported(), e.readOptions(&r, key), e.readTemplate(&r), e.readAttachments(&r, userAgent))
	return r, err
}

// takeOwnHeaders moves headers such as Posthaste-Type into the fields that they stand for, and returns the other headers.
func (e *sendOptions) takeOwnHeaders(headers []message.Header) (rest []message.Header, _ error) {
	fields := map[string]*scalar{
		"posthaste-type": &e.Type, "posthaste-event-id": &e.EventID, "posthaste-occurred-at": &e.OccurredAt,
		"posthaste-expires-in": &e.ExpiresIn, "posthaste-expires-at": &e.ExpiresAt, "posthaste-locale": &e.Locale,
		"resend-idempotency-key": &e.idempotencyKey,
	}
	for _, h := range headers {
		name, value, lower := h.Name, scalar(h.Value), strings.ToLower(h.Name)
		switch field := fields[lower]; {
		case field == nil && strings.HasPrefix(lower, "posthaste-"):
			return nil, fault.Field(fmt.Sprintf("headers.%.80s", name), "unknown_field",
				"use Posthaste-Type, -Event-Id, -Occurred-At, -Expires-In, -Expires-At or -Locale")
		case field == nil:
			rest = append(rest, h)
		case *field != "" && *field != value:
			return nil, fault.Field("headers."+name, "invalid_field", "contradicts the field that it stands for; give only one")
		default:
			*field = value
		}
	}
	return rest, nil
}

func (e *emailRequest) checkSupported() error {
	switch {
	case e.TopicID != "":
		return fault.Field("topic_id", "unsupported", "Posthaste has no topics; use the type bulk, which honours unsubscribes")
	case e.React != nil:
		return fault.Field("react", "unsupported", "render the component first, and send it as html")
	}
	return nil
}

// readOptions copies the options into r. A Resend-Idempotency-Key among the mail's headers overrides key.
func (e *sendOptions) readOptions(r *intake.Request, key intake.Idempotency) error {
	r.Locale, r.Type, r.EventID, r.Key = string(e.Locale), string(e.Type), string(e.EventID), key
	if e.idempotencyKey != "" {
		r.Key = intake.Idempotency{Key: string(e.idempotencyKey)}
	}
	for _, tag := range e.Tags {
		r.Tags = append(r.Tags, task.Tag{Name: tag.Name, Value: string(tag.Value)})
	}
	var errs [4]error
	r.ScheduledAt, errs[0] = parseTime("scheduled_at", e.ScheduledAt)
	r.OccurredAt, errs[1] = parseTime("occurred_at", string(e.OccurredAt))
	r.ExpiresAt, errs[2] = parseTime("expires_at", string(e.ExpiresAt))
	if e.ExpiresIn != "" {
		if seconds, _ := strconv.ParseFloat(string(e.ExpiresIn), 64); seconds >= 1 && seconds <= policy.MaxLifetime.Seconds() {
			r.ExpiresIn = time.Duration(seconds*1000) * time.Millisecond
		} else {
			errs[3] = fault.Field("expires_in", "invalid_field", "give a number of seconds from 1 to %.0f", policy.MaxLifetime.Seconds())
		}
	}
	return cmp.Or(errs[:]...)
}

func (e *emailRequest) readTemplate(r *intake.Request) (err error) {
	if e.Template == nil {
		return nil
	}
	r.Template = e.Template.ID
	switch size := e.Template.Variables.size(); {
	case r.Template == "":
		return fault.Field("template.id", "missing_required_field", "is missing; name a template from config/templates")
	case size > maxVariableBytes:
		return fault.Field("template.variables", "too_large", "hold %d bytes; the limit is %d", size, maxVariableBytes)
	}
	if r.Variables, err = e.Template.Variables.decode(); err != nil {
		return fault.Field("template.variables", "invalid_field", "expected an object of names and values")
	}
	return nil
}
