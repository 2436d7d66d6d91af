package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
)

const (
	// MaxBatch is the most mail that one call to /emails/batch takes.
	MaxBatch = 100
	// MaxBatchBytes keeps a call clear of Lambda's 6 MB, which counts the body after a second round of JSON escaping.
	MaxBatchBytes = 2 << 20
)

// EncodedEmail is the JSON of one email, as Marshal returns it.
type EncodedEmail = json.RawMessage

// Outcome is one mail's receipt, or why it was refused.
type Outcome struct {
	Receipt
	Err *Error
}

// SendEach enqueues any number of mails, accepting or refusing each separately, and returns their outcomes in order.
// Every mail must have an event id: after an error some may be enqueued, and the caller repeats them all.
func (c *Client) SendEach(ctx context.Context, emails []EncodedEmail) ([]Outcome, error) {
	return c.sendInBatches(ctx, emails, http.Header{"X-Batch-Validation": {"permissive"}})
}

// CheckEach returns the outcomes that SendEach would, and enqueues nothing.
func (c *Client) CheckEach(ctx context.Context, emails []EncodedEmail) ([]Outcome, error) {
	return c.sendInBatches(ctx, emails, http.Header{"X-Batch-Validation": {"permissive"}, "Posthaste-Dry-Run": {"true"}})
}

// sendInBatches halves the list until each part fits in a call. This also isolates a mail that makes a whole call fail.
func (c *Client) sendInBatches(ctx context.Context, emails []EncodedEmail, header http.Header) ([]Outcome, error) {
	size := 0
	for _, email := range emails {
		size += len(email)
	}
	if len(emails) == 0 {
		return nil, nil
	}
	if len(emails) == 1 || len(emails) <= MaxBatch && size <= MaxBatchBytes {
		var answer BatchAnswer
		err := c.Do(ctx, Request{Method: http.MethodPost, Path: "/emails/batch", Header: header, Body: emails, Repeatable: true}, &answer)
		refusal, _ := errors.AsType[*Error](err)
		switch {
		case err == nil:
			return c.outcomes(answer, len(emails))
		case refusal == nil || refusal.Status != http.StatusRequestEntityTooLarge && refusal.Code != "malformed_json":
			return nil, err
		case len(emails) == 1:
			return []Outcome{{Err: refusal}}, nil
		}
	}
	first, err := c.sendInBatches(ctx, emails[:len(emails)/2], header)
	if err != nil {
		return nil, err
	}
	second, err := c.sendInBatches(ctx, emails[len(emails)/2:], header)
	if err != nil {
		return nil, err
	}
	return slices.Concat(first, second), nil
}

// outcomes requires an answer for every mail, because callers delete their copy of a mail that has a receipt.
func (c *Client) outcomes(answer BatchAnswer, n int) ([]Outcome, error) {
	errMismatch := fmt.Errorf("%s did not answer for each email as Posthaste does; check the URL", c.URL)
	if len(answer.Data)+len(answer.Errors) != n {
		return nil, errMismatch
	}
	outcomes := make([]Outcome, n)
	for _, e := range answer.Errors {
		if e.Index < 0 || e.Index >= n || outcomes[e.Index].Err != nil {
			return nil, errMismatch
		}
		outcomes[e.Index].Err = &Error{Status: e.Status, Code: e.Code, Field: e.Field, Message: e.Message}
	}
	receipts := answer.Data
	for i := range outcomes {
		if outcomes[i].Err == nil {
			if receipts[0].ID == "" {
				return nil, errMismatch
			}
			outcomes[i].Receipt, receipts = receipts[0], receipts[1:]
		}
	}
	return outcomes, nil
}
