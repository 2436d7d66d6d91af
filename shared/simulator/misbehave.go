package simulator

import (
	"net/http"
	"slices"
	"strings"
)

// Domain is where the misbehaving addresses are.
const Domain = "simulator.test"

// Reply is a way to answer a submission. Each is also an address at Domain.
type Reply string

const (
	// Usual leaves the answer to SES's rules, the quota and the recipients.
	Usual Reply = ""

	Throttle       Reply = "throttle"
	Unavailable    Reply = "unavailable" // 503
	Error500       Reply = "error-500"   // without accepting
	Reject         Reply = "reject"
	DailyQuota     Reply = "daily-quota"
	BadCredentials Reply = "bad-credentials"
	SendingPaused  Reply = "sending-paused"

	// These send the mail, but the caller gets an error or no answer.
	LostResponse Reply = "lost-response"
	Accept500    Reply = "accept-500"
	Accept504    Reply = "accept-504"
	Hang         Reply = "hang"
)

// failure is what a Reply other than Usual does. One without a status gives no HTTP answer.
type failure struct {
	apiError
	accepts bool
}

var failures = map[Reply]failure{
	Throttle:       {apiError: apiError{http.StatusTooManyRequests, "TooManyRequestsException", "Maximum sending rate exceeded."}},
	DailyQuota:     {apiError: apiError{http.StatusTooManyRequests, "TooManyRequestsException", "Daily message quota exceeded."}},
	Unavailable:    {apiError: apiError{http.StatusServiceUnavailable, "ServiceUnavailable", "The service is unavailable."}},
	Error500:       {apiError: internalFailure},
	Reject:         {apiError: apiError{http.StatusBadRequest, "MessageRejected", "The simulator rejects email to this address."}},
	BadCredentials: {apiError: apiError{http.StatusForbidden, "UnrecognizedClientException", "The security token included in the request is invalid."}},
	SendingPaused:  {apiError: apiError{http.StatusBadRequest, "SendingPausedException", "Sending is paused for this account."}},
	Accept500:      {accepts: true, apiError: internalFailure},
	Accept504:      {accepts: true, apiError: apiError{http.StatusGatewayTimeout, "GatewayTimeout", "The request timed out."}},
	LostResponse:   {accepts: true},
	Hang:           {accepts: true},
}

// Script makes a function choose the reply to each valid submission, until Script(nil). It is called concurrently.
func (s *Simulator) Script(decide func(Submission) Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.script = decide
}

// Force answers every submission alike, until Force(Usual): Unavailable is an outage, BadCredentials a revoked key.
func (s *Simulator) Force(reply Reply) { s.Script(func(Submission) Reply { return reply }) }

func (s *Simulator) scripted(submission Submission) Reply {
	s.mu.Lock()
	decide := s.script
	s.mu.Unlock()
	if decide == nil {
		return Usual
	}
	return decide(submission)
}

// sesMailboxes are the addresses of SES's own mailbox simulator that do not simply deliver, with their keywords here.
var sesMailboxes = map[string]string{"bounce": "bounce", "complaint": "complaint", "ooto": "out-of-office", "suppressionlist": "bounce"}

// keywords splits an address at Domain: hang+no-event+7@ gives hang, no-event and 7. Most other addresses have none.
func keywords(address string) []string {
	local, domain, _ := strings.Cut(strings.ToLower(address), "@")
	parts := strings.Split(local, "+")
	switch {
	case domain == Domain:
		return parts
	case domain == "simulator.amazonses.com" && sesMailboxes[parts[0]] != "":
		return []string{sesMailboxes[parts[0]]}
	}
	return nil
}

// requestedReply is the failure that a recipient's address names. Except for a rejection, each
// mail fails only once, so that a retry succeeds. The caller holds the lock.
func (s *Simulator) requestedReply(recipients []string, mailKey func() string) Reply {
	for _, address := range recipients {
		parts := keywords(address)
		for _, part := range parts {
			reply := Reply(part)
			if _, known := failures[reply]; !known {
				continue
			}
			if reply == Reject || slices.Contains(parts, "always") || s.failedOnce.add(mailKey()) {
				return reply
			}
		}
	}
	return Usual
}
