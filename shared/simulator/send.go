package simulator

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/posthaste-mail/posthaste/shared/base/host"
	"github.com/posthaste-mail/posthaste/shared/provider/sesevent"
	"github.com/posthaste-mail/posthaste/shared/store"
)

// envelope is an accepted mail without its content. The mail's events are made from it.
type envelope struct {
	ID               string              `json:"id"`
	At               time.Time           `json:"at"`
	From             string              `json:"from"`
	Recipients       []string            `json:"recipients"`
	Suppressed       []string            `json:"suppressed,omitempty"` // the recipients on the account's list
	ConfigurationSet string              `json:"configuration_set,omitempty"`
	Tags             map[string][]string `json:"tags,omitempty"`
}

func (s *Simulator) sendEmail(w http.ResponseWriter, r *http.Request) {
	var request sendRequest
	if !readJSON(w, r, &request) {
		return
	}
	e, refusal := request.envelope()
	if refusal == nil {
		refusal = s.checkAccount(e)
	}
	entry := Submission{Ref: sesevent.RefOf(e.Tags), At: s.host.Now(), From: e.From, Recipients: e.Recipients, ConfigurationSet: e.ConfigurationSet}
	if refusal == nil {
		// SES does not stop for a caller that hung up.
		refusal = s.submit(context.WithoutCancel(r.Context()), &entry, e, request.Content.Raw.Data)
	}
	if refusal != nil {
		entry.Error = refusal.code
	}
	s.record(entry)

	if s.options.Latency > 0 && s.host.Sleep(r.Context(), s.options.Latency) != nil {
		return
	}
	switch {
	case refusal != nil:
		refusal.write(w)
	case entry.Reply == Hang:
		<-r.Context().Done()
		fallthrough
	case entry.Reply == LostResponse:
		panic(http.ErrAbortHandler) // net/http's way to cut the connection
	default:
		writeJSON(w, object{"MessageId": entry.MessageID})
	}
}

// submit accepts or refuses a valid submission, records that in entry, and returns the error to answer with, if any.
func (s *Simulator) submit(ctx context.Context, entry *Submission, e envelope, raw []byte) *apiError {
	entry.Reply = s.admit(&e, s.scripted(*entry), func() string {
		if entry.TaskID != "" {
			return entry.TaskID + entry.Nonce
		}
		return fmt.Sprintf("%x", sha256.Sum256(raw))
	})
	failure, fails := failures[entry.Reply]
	if !fails || failure.accepts {
		if err := s.accept(ctx, e, raw); err != nil {
			return &apiError{internalFailure.status, internalFailure.code, "The simulator could not store the email: " + err.Error()}
		}
		entry.Accepted, entry.MessageID = true, e.ID
	}
	if failure.status == 0 {
		return nil
	}
	return &failure.apiError
}

// admit chooses the reply. If the mail is accepted, it also spends quota and gives the envelope its id and time.
func (s *Simulator) admit(e *envelope, reply Reply, mailKey func() string) Reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	if reply == Usual {
		reply = s.requestedReply(e.Recipients, mailKey)
	}
	if failure, fails := failures[reply]; fails && !failure.accepts {
		return reply
	}
	e.At = s.host.Now()
	if refusal := s.quota.take(len(e.Recipients), e.At); refusal != Usual {
		return refusal
	}
	e.ID = s.nextID(e.At)
	for _, address := range e.Recipients {
		if slices.Contains(keywords(address), "suppressed") { // so that a look-up agrees with the bounce
			s.suppressed[strings.ToLower(address)] = suppression{address, "BOUNCE", e.At.Unix()}
		}
		if _, listed := s.suppressed[strings.ToLower(address)]; listed {
			e.Suppressed = append(e.Suppressed, address)
		}
	}
	return reply
}

// nextID makes ids that sort in order of acceptance. The caller holds the lock.
func (s *Simulator) nextID(now time.Time) string {
	s.lastID = max(s.lastID+1, now.UnixMicro())
	return fmt.Sprintf("%016x-%s", s.lastID, host.Token(s.host, 10))
}

func (s *Simulator) accept(ctx context.Context, e envelope, raw []byte) error {
	writes := inboxWrites(e, raw)
	hasEvents := s.options.OnEvent != nil && s.hasConfigurationSet(e.ConfigurationSet)
	if hasEvents {
		writes = append(writes, indexedWrite(envelopeKind, unpublishedKey(e.ID), e, store.IndexKey{Partition: unpublishedPartition, Sort: e.ID}, e.At))
	}
	if len(writes) > 0 {
		if err := s.options.Store.Commit(ctx, writes...); err != nil {
			return err
		}
	}
	if hasEvents {
		s.spawn(func() { s.publish(e) })
	}
	return nil
}
