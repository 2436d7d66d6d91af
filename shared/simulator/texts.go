package simulator

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/posthaste-mail/posthaste/shared/mail/phone"
	"github.com/posthaste-mail/posthaste/shared/store"
)

// This file stands in for SendTextMessage of AWS End User Messaging.

// Text is a text message that was accepted.
type Text struct {
	ID         string    `json:"id"`
	ReceivedAt time.Time `json:"received_at"`
	From       string    `json:"from"`
	To         string    `json:"to"`
	Text       string    `json:"text"`
	TimeToLive int       `json:"time_to_live"` // seconds
	// Context is what the sender attached for AWS's events.
	Context map[string]string `json:"context,omitempty"`
}

// These numbers misbehave every time. They count as American, and their area code is not in use.
const (
	OptedOutNumber     = "+19995550101"
	BlockedNumber      = "+19995550102" // its country is blocked
	InvalidNumber      = "+19995550103"
	SpendLimitNumber   = "+19995550104"
	ThrottledNumber    = "+19995550105"
	SandboxNumber      = "+19995550106" // not verified
	Error500Number     = "+19995550107" // gets no text
	LostResponseNumber = "+19995550108" // gets the text, but the connection is cut
	HangNumber         = "+19995550109" // gets the text, but no answer comes
)

const textsPartition = "texts"

var textKind = store.Kind[Text]{Name: "simulated text", Format: 1}

func textKey(id string) store.Key { return store.Key{Table: store.Data, ID: "inbox-text#" + id} }

type textRequest struct {
	DestinationPhoneNumber, OriginationIdentity, MessageBody string
	TimeToLive                                               int
	Context                                                  map[string]string
}

// refusal returns the body of an error in the AWS JSON protocol, or nil.
func (r textRequest) refusal() object {
	refuse := func(code, reason string) object {
		return object{"__type": code + "Exception", "Reason": reason, "Message": fmt.Sprintf("Cannot send %q to %s.", r.MessageBody, r.DestinationPhoneNumber)}
	}
	invalid := func(field string) object {
		refusal := refuse("Validation", "INVALID_PARAMETER")
		refusal["Fields"] = []object{{"Name": field, "Message": "The value is not valid."}}
		return refusal
	}
	switch to := r.DestinationPhoneNumber; {
	case to == InvalidNumber || !regexp.MustCompile(`^\+?[1-9][0-9]{1,18}$`).MatchString(to):
		return invalid("DestinationPhoneNumber")
	case strings.TrimSpace(r.MessageBody) == "" || len([]rune(r.MessageBody)) > 1600:
		return invalid("MessageBody")
	case r.TimeToLive < 5 || r.TimeToLive > maxTimeToLive:
		return invalid("TimeToLive")
	case to == OptedOutNumber:
		return refuse("Conflict", "DESTINATION_PHONE_NUMBER_OPTED_OUT")
	case to == BlockedNumber:
		return refuse("Conflict", "DESTINATION_COUNTRY_BLOCKED_BY_PROTECT_CONFIGURATION")
	case to == SandboxNumber:
		return refuse("Conflict", "DESTINATION_PHONE_NUMBER_NOT_VERIFIED")
	case to == SpendLimitNumber:
		return refuse("ServiceQuotaExceeded", "MONTHLY_SPEND_LIMIT_REACHED_FOR_TEXT")
	case to == ThrottledNumber:
		return refuse("Throttling", "")
	}
	return nil
}

// maxTimeToLive, 72 hours, is also the default.
const maxTimeToLive = 259_200

func (s *Simulator) sendText(w http.ResponseWriter, r *http.Request) {
	request := textRequest{TimeToLive: maxTimeToLive}
	if r.Header.Get("X-Amz-Target") != "PinpointSMSVoiceV2.SendTextMessage" {
		unknownOperation.write(w)
		return
	}
	if !readJSON(w, r, &request) {
		return
	}
	if refusal := request.refusal(); refusal != nil {
		writeStatus(w, http.StatusBadRequest, refusal)
		return
	}
	if request.DestinationPhoneNumber == Error500Number {
		internalFailure.write(w)
		return
	}
	id, err := s.acceptText(context.WithoutCancel(r.Context()), request)
	switch to := request.DestinationPhoneNumber; {
	case err != nil:
		(&apiError{internalFailure.status, internalFailure.code, "The simulator could not store the text: " + err.Error()}).write(w)
	case to == HangNumber:
		<-r.Context().Done()
		fallthrough
	case to == LostResponseNumber:
		panic(http.ErrAbortHandler)
	default:
		writeJSON(w, object{"MessageId": id})
	}
}

func (s *Simulator) acceptText(ctx context.Context, r textRequest) (id string, err error) {
	t := Text{ReceivedAt: s.host.Now().UTC(), From: r.OriginationIdentity, To: r.DestinationPhoneNumber, Text: r.MessageBody, TimeToLive: r.TimeToLive, Context: r.Context}
	s.mu.Lock()
	t.ID = s.nextID(t.ReceivedAt)
	s.mu.Unlock()
	return t.ID, s.options.Store.Commit(ctx, indexedWrite(textKind, textKey(t.ID), t, store.IndexKey{Partition: textsPartition, Sort: t.ID}, t.ReceivedAt))
}

// Texts lists the texts of the last days, newest first.
func (s *Simulator) Texts(ctx context.Context) (texts []Text, err error) {
	query := store.Query{Index: store.ByGroup, Partition: textsPartition, Descending: true, Limit: maxPageSize}
	err = store.EachDoc(ctx, s.options.Store, query, func(doc store.Doc) error {
		t, err := textKind.Decode(doc)
		if err == nil {
			texts = append(texts, t)
		}
		return err
	})
	return texts, err
}

// EraseTexts removes the texts that were sent with this sms.Text.Person.
func (s *Simulator) EraseTexts(ctx context.Context, person string) error {
	texts, err := s.Texts(ctx)
	for _, t := range texts {
		if err == nil && t.Context["person"] == person {
			err = s.options.Store.Commit(ctx, store.Remove(textKey(t.ID)))
		}
	}
	return err
}

// listTexts takes to, before and limit, as the list of mail does.
func (s *Simulator) listTexts(w http.ResponseWriter, r *http.Request) {
	limit, err := limitOf(r)
	if err != nil {
		fail(w, err)
		return
	}
	texts, err := s.Texts(r.Context())
	if err != nil {
		fail(w, err)
		return
	}
	to, before := r.FormValue("to"), r.FormValue("before")
	number, _ := phone.Parse("to", "+"+strings.TrimLeft(to, " +")) // an unescaped plus sign arrives as a space
	texts = slices.DeleteFunc(texts, func(t Text) bool { return to != "" && t.To != string(number) || before != "" && t.ID >= before })
	writeJSON(w, object{"object": "list", "data": texts[:min(len(texts), limit)], "has_more": len(texts) > limit})
}
