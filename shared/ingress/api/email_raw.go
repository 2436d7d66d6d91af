package api

import (
	"context"
	"crypto/sha256"

	"github.com/posthaste-mail/posthaste/shared/base/fault"
	"github.com/posthaste-mail/posthaste/shared/mail/message/rawmail"
	"github.com/posthaste-mail/posthaste/shared/service/intake"
)

// rawEmailRequest is the body of POST /emails/raw.
type rawEmailRequest struct {
	Raw  string      `json:"raw" doc:"A MIME message, in base64."`
	From string      `json:"from,omitempty" doc:"The envelope's sender. By default, the From header."`
	To   addressList `json:"to,omitempty" doc:"The envelope's recipients, who alone get the email. By default, the To, Cc and Bcc headers."`
	sendOptions
}

type rawInput struct {
	IdempotencyKey string `header:"Idempotency-Key" doc:"Makes a repeat return the first answer. An event_id takes precedence."`
	DryRun         bool   `header:"Posthaste-Dry-Run" doc:"Check everything and store nothing."`
	Body           rawBody[rawEmailRequest]
}

func (e emails) sendRaw(ctx context.Context, c caller, in *rawInput) (emailReceipt, error) {
	request, err := readRawEmail(in.Body, intake.Idempotency{Key: in.IdempotencyKey})
	if err != nil {
		return emailReceipt{}, err
	}
	return e.enqueue(ctx, c, request, in.DryRun)
}

func readRawEmail(text []byte, key intake.Idempotency) (r intake.Request, err error) {
	var e rawEmailRequest
	if err := checkUTF8(text); err != nil {
		return r, err
	}
	if err := decodeStrictly(text, &e); err != nil {
		return r, err
	}
	if e.To != nil && len(e.To) == 0 { // falling back to the headers could mail people whom the caller has filtered out
		return r, fault.Field("to", "missing_required_field", "is empty; give at least one recipient, or leave it out to use the headers")
	}
	raw, ok := decodeAnyBase64(e.Raw)
	if !ok {
		return r, fault.Field("raw", "invalid_field", "is not base64; encode the whole MIME message")
	}
	prepared, err := rawmail.Prepare(raw, rawmail.Envelope{From: e.From, To: e.To})
	if err != nil {
		return r, err
	}
	if _, err := e.takeOwnHeaders(prepared.Options); err != nil {
		return r, err
	}
	r.Raw = &intake.Raw{Content: prepared.Content, Senders: prepared.Senders}
	if prepared.HasMessageID {
		digest := sha256.Sum256(raw)
		r.RawDigest = digest[:]
	}
	err = e.readOptions(&r, key)
	return r, err
}
