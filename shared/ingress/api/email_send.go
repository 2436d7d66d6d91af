package api

import (
	"cmp"
	"context"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/posthaste-mail/posthaste/shared/base/fault"
	"github.com/posthaste-mail/posthaste/shared/client"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/service/intake"
)

// maxMailBody is Lambda's limit on a request, which local mode keeps too.
const maxMailBody = 6 << 20

type sendInput struct {
	IdempotencyKey string `header:"Idempotency-Key" doc:"Makes a repeat return the first answer. An event_id takes precedence."`
	DryRun         bool   `header:"Posthaste-Dry-Run" doc:"Check everything and store nothing."`
	UserAgent      string `header:"User-Agent" hidden:"true"`
	Body           rawBody[emailRequest]
}

type batchInput struct {
	IdempotencyKey string `header:"Idempotency-Key" doc:"Covers each item at its index. An item's event_id takes precedence."`
	DryRun         bool   `header:"Posthaste-Dry-Run" doc:"Check everything and store nothing."`
	Validation     string `header:"x-batch-validation" enum:"strict,permissive" doc:"strict, the default, stores nothing if an item is bad."`
	UserAgent      string `header:"User-Agent" hidden:"true"`
	Body           rawBody[[]emailRequest]
}

type emailReceipt struct {
	ID             string     `json:"id"`
	State          task.State `json:"state"`
	Duplicate      bool       `json:"duplicate" doc:"An earlier request made this email; nothing new is sent."`
	ContentDiffers bool       `json:"content_differs,omitempty" doc:"That request, for the same event, had other content."`
	Warning        string     `json:"warning,omitempty" doc:"Why the earlier email will not do what this request asks, as when it was canceled, and what to do."`
}

type batchReceipt struct {
	Data   []emailReceipt `json:"data" doc:"The accepted items, in order."`
	Errors []itemRefusal  `json:"errors,omitzero" doc:"Present if permissive."`
}

type itemRefusal struct {
	Index   int    `json:"index"`
	Status  int    `json:"status" doc:"What the item would have got alone."`
	Code    string `json:"code"`
	Field   string `json:"field,omitempty"`
	Message string `json:"message"`
}

func receiptOf(r intake.Receipt) emailReceipt {
	return emailReceipt{ID: r.Task.ID, State: r.Task.State, Duplicate: r.Duplicate, ContentDiffers: r.ContentDiffers, Warning: r.Warning}
}

func (e emails) send(ctx context.Context, c caller, in *sendInput) (emailReceipt, error) {
	if err := checkUTF8(in.Body); err != nil {
		return emailReceipt{}, err
	}
	request, err := readEmail(in.Body, intake.Idempotency{Key: in.IdempotencyKey}, in.UserAgent)
	if err != nil {
		return emailReceipt{}, err
	}
	return e.enqueue(ctx, c, request, in.DryRun)
}

func (e emails) enqueue(ctx context.Context, c caller, request intake.Request, dryRun bool) (emailReceipt, error) {
	enqueue := e.intake.Enqueue
	if dryRun {
		enqueue = e.intake.Check
	}
	receipt, err := enqueue(ctx, c.forIntake(), request)
	if err != nil {
		return emailReceipt{}, err
	}
	return receiptOf(receipt), nil
}

func (e emails) sendBatch(ctx context.Context, c caller, in *batchInput) (batchReceipt, error) {
	items, err := readBatch(in.Body, in.IdempotencyKey, in.UserAgent)
	if err != nil {
		return batchReceipt{}, err
	}
	batch := intake.Batch{Items: items, Permissive: in.Validation == "permissive", DryRun: in.DryRun}
	results, err := e.intake.EnqueueBatch(ctx, c.forIntake(), batch)
	if err != nil {
		return batchReceipt{}, err
	}
	answer := batchReceipt{Data: []emailReceipt{}}
	if batch.Permissive {
		answer.Errors = []itemRefusal{}
	}
	for i, result := range results {
		if result.Refusal == nil {
			answer.Data = append(answer.Data, receiptOf(result.Receipt))
			continue
		}
		p := problemOf(result.Refusal)
		answer.Errors = append(answer.Errors, itemRefusal{Index: i, Status: p.StatusCode, Code: p.Code, Field: p.Field, Message: p.Message})
	}
	return answer, nil
}

// checkUTF8 keeps text in another encoding out of a mail. The decoder would silently replace its bytes.
func checkUTF8(body []byte) error {
	if utf8.Valid(body) {
		return nil
	}
	return bodyFault(fault.Malformed, "malformed_json", "is not valid UTF-8; convert the text before encoding it")
}

func readBatch(body []byte, key, userAgent string) ([]intake.Item, error) {
	if err := cmp.Or(intake.Idempotency{Key: key}.Check(), checkUTF8(body)); err != nil {
		return nil, err
	}
	var texts []jsontext.Value
	if json.Unmarshal(body, &texts, syntaxOnly) != nil || len(texts) == 0 || len(texts) > client.MaxBatch {
		return nil, fault.Field("body", "invalid_batch", "send an array of 1 to %d emails", client.MaxBatch)
	}
	items := make([]intake.Item, len(texts))
	for i, text := range texts {
		items[i] = func() (intake.Request, error) {
			return readEmail(text, intake.Idempotency{Key: key, Item: i + 1, Of: len(texts)}, userAgent)
		}
	}
	return items, nil
}
