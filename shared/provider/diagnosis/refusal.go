package diagnosis

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/posthaste-mail/posthaste/shared/base/lazy"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/provider"
)

// Verdict is what the text of a refusal means.
type Verdict struct {
	Outcome task.Outcome
	Fault   provider.Fault // for task.OutcomeMisconfigured
	// Words is the part of the reply that matched a rule. Unlike the rest, it cannot be quoting the mail.
	Words string
}

// Answer turns the verdict into a submission's result.
func (v Verdict) Answer(detail string) provider.Result {
	result := Answer(v.Outcome, detail)
	result.Fault = v.Fault
	return result
}

var (
	account    = Verdict{Outcome: task.OutcomeMisconfigured, Fault: provider.FaultAccount}
	dailyQuota = Verdict{Outcome: task.OutcomeMisconfigured, Fault: provider.FaultDailyQuota}
	sender     = Verdict{Outcome: task.OutcomeMisconfigured, Fault: provider.FaultSender}
	throttle   = Verdict{Outcome: task.OutcomeThrottled}
	// sandbox is for a trial account, which mails only the recipients that its owner has listed.
	sandbox = Verdict{Outcome: task.OutcomeRejected}
)

type rule struct {
	verdict Verdict
	words   *regexp.Regexp
}

func says(verdict Verdict, pattern string) rule {
	return rule{verdict, regexp.MustCompile("(?i)" + pattern)}
}

// providerRules match the replies of particular providers, which mean the same at any stage. The first match decides.
var providerRules = sync.OnceValue(func() []rule {
	return []rule{
		// SES, through its API and its SMTP interface
		says(dailyQuota, `daily message quota exceeded`),
		says(throttle, `maximum sending rate exceeded|throttling failure`),
		says(sender, `email address is not verified|\bses:send\w+\W+on resource:? \S+:(identity|configuration-set)/`),
		says(account, `not authorized to perform\W+ses:\w+`),
		// Microsoft 365
		says(dailyQuota, `SubmissionQuotaExceededException|^5\.1\.90\b|^5\.7\.23[23]\b`),
		says(sender, `SendAsDenied|^5\.7\.60\b|^5\.2\.252\b`),
		says(account, `Submission\.Exception:(QuotaExceeded|OutboundSpam|InvalidLicense)\w*|bad outbound sender|TenantAttribution`+
			`|^5\.2\.25[1345]\b|^5\.7\.(50[123]|70[58]|750)\b`),
		says(throttle, `^4\.3\.2 .*?(concurrent connections|thread) limit exceeded`),
		// Gmail and Google Workspace
		says(dailyQuota, `^5\.4\.5 daily( \pL+)*|daily SMTP relay (sending )?limit exceeded`),
		says(throttle, `peak SMTP relay limit exceeded`),
		says(account, `invalid credentials for relay|mail sending denied|too many login attempts`),
		// SendGrid
		says(dailyQuota, `maximum credits exceeded`),
		says(sender, `does not match a verified sender identity|not authorized to send from`),
		says(account, `unauthenticated senders not allowed`),
		// Mailgun
		says(sandbox, `are for test purposes only`),
		says(throttle, `limit \(\d+\) exceeded, try again after`),
		says(account, `activate your Mailgun account|account is on probation`),
		// Brevo
		says(account, `SMTP account is not yet activated|unauthorized IP address`),
		// Postfix, which holds most refusals back until RCPT TO. The name in HELO is the sender's domain.
		says(throttle, `error: too (much mail|many \w+( commands)?) from`),
		says(account, `client host (rejected|\[\S+\] blocked)`),
		says(sender, `(sender address|helo command) rejected|^5\.1\.[78]\b`),
	}
})

// generalRules match wording that any provider might use. A recipient's server uses the same
// wording about its own accounts, so these rules are not applied to the reply to RCPT TO.
var generalRules = sync.OnceValue(func() []rule {
	const stopped = `( (is|was|has been))?( temporarily)? (paused|suspended|disabled|deactivated|blocked|locked)`
	return []rule{
		says(sender, `configuration set|domain (is )?not verified|sender (address )?(is )?not (verified|allowed|authorized)`),
		says(dailyQuota, `daily (\pL+ ){0,3}(quota|limit)|sending (quota|limit)|(insufficient|not enough|out of) credits`),
		says(throttle, `rate.?limit|throttl(ed|ing)|too many (concurrent )?(SMTP )?(connections|messages|e?mails)`),
		says(account, `(sending|(^|: |^[\d.]+ |your |sending )account)`+stopped+`|^([\d.]+ )?access denied|authentication (is )?required`),
		says(sender, `is not allowed to send:`), // Mailgun, of a domain
	}
})

var (
	// A relay that asks the recipient's server passes that server's words on.
	aboutRecipient = lazy.Regexp(`(?i)recipient address rejected| said: |gr[ae]ylist`)
	// A filter may quote the mail, whose subject can be "Your account is suspended".
	aboutMail = lazy.Regexp(`(?i)\b(spam|virus|phishing|content|attachment|filename|header|subject|size|mailbox|recipient's)\b`)
)

// Refusal reads a provider's refusal, without its three-digit code, for a cause other than the mail itself.
// It is cautious, because a wrong verdict would let one mail pause all the others.
func Refusal(s provider.Submission, reply string, toOneRecipient bool) (verdict Verdict, found bool) {
	text := withoutAddresses(reply)
	if aboutRecipient().MatchString(text) {
		return Verdict{}, false
	}
	rules := providerRules()
	if !toOneRecipient && !aboutMail().MatchString(text) {
		rules = slices.Concat(rules, generalRules())
	}
	for _, r := range rules {
		if words := r.words.FindString(text); words != "" {
			if verdict = r.verdict; verdict == sender && namesOnlyRecipients(s, reply) {
				verdict = sandbox
			}
			verdict.Words = strings.Trim(words, ": ")
			return verdict, true
		}
	}
	return Verdict{}, false
}

// namesOnlyRecipients reads the identities that SES lists in an error. In its sandbox they include
// recipients, and taking one of those for the sender would let a stranger's address pause all mail.
func namesOnlyRecipients(s provider.Submission, reply string) bool {
	reply = strings.ToLower(reply)
	if !strings.Contains(reply, "not verified") && !strings.Contains(reply, ":identity/") {
		return false
	}
	words := strings.FieldsFunc(strings.ReplaceAll(reply, ":identity/", " "), func(r rune) bool { return strings.ContainsRune(" \n,<>", r) })
	listed := func(address string) bool {
		return slices.ContainsFunc(words, func(word string) bool {
			const quotes = "`'\"."
			return strings.EqualFold(strings.Trim(word, quotes), strings.Trim(address, quotes))
		})
	}
	return !listed(s.From) && slices.ContainsFunc(s.Recipients, listed)
}
