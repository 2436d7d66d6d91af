// Package diagnosis interprets the text of refusals and bounces. The adapters share it, because SES uses the same
// wording in its API and over SMTP, and a server's reply means the same from a relay as in a bounce that SES reports.
package diagnosis

import (
	"regexp"
	"strings"

	"github.com/posthaste-mail/posthaste/shared/mail/message"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/provider"
)

// maxReplyBytes is how much of a reply is examined.
const maxReplyBytes = 2000

// address does not match across a slash, so removing it from an ARN leaves the rest of the ARN.
var address = regexp.MustCompile(`("[^"]*"|[^\s/]+)@\S+`)

// withoutAddresses puts a reply on one line and removes its addresses, which could contain misleading words.
func withoutAddresses(reply string) string {
	return strings.Join(strings.Fields(address.ReplaceAllString(reply[:min(len(reply), maxReplyBytes)], "")), " ")
}

// Answer is a submission's result, with a detail that is safe to store and log.
func Answer(outcome task.Outcome, detail string) provider.Result {
	return provider.Result{Answer: task.Answer{Outcome: outcome, Detail: message.MaskText(detail)}}
}

// Misconfigured is the Answer for a fault in the provider's set-up.
func Misconfigured(fault provider.Fault, detail string) provider.Result {
	return Verdict{Outcome: task.OutcomeMisconfigured, Fault: fault}.Answer(detail)
}
