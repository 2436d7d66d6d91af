package diagnosis

import (
	"slices"
	"strings"
	"unicode"

	"github.com/posthaste-mail/posthaste/shared/base/lazy"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
)

var (
	dotted = lazy.Regexp(`\d+(\.\d+)+`)         // a whole number, so that no part of an IP address passes for a status
	status = lazy.Regexp(`^[45]\.\d\.\d{1,3}$`) // RFC 3463
	// A multi-line reply repeats its codes on each line, which puts them in the middle of a sentence.
	codes = lazy.Regexp(`\b[45]\d\d[ -]#?[45]\.\d\.\d+ `)

	// Many servers give only a general code, and say the rest in words.
	saysUnknown = lazy.Regexp(`(user|recipient|mailbox|address|account) (is |was )?(unknown|not found|does not exist|doesn't exist)` +
		`|(unknown|no such|invalid|nonexistent) (local )?(user|recipient|mailbox)|user doesn't have an? \S+ account`)
	// Beside a status that says the address is bad, looser words are enough.
	hintsUnknown = lazy.Regexp(`unknown|not (be )?found|notfound|n't be found|(not|n't|non-?) ?exist|no ?such|nobody|not know|no (mailbox|longer)` +
		`|invalid|not (a )?valid|illegal|malformed|syntax|bad (destination|recipient|address)|unroute?able|null mx|has moved`)
	// saysNothing is what servers put around a status when they add no reason of their own.
	saysNothing = lazy.Regexp(`smtp|(recipient address|recipient|address) rejected`)

	saysFull = lazy.Regexp(`(mailbox|inbox|box|account) (is )?full|quota|storage|(out of|insufficient|no) (disk )?space`)
	// Servers also say "user unknown" of the sender, and of an account that will come back.
	saysOtherFault = lazy.Regexp(`\b(sender|spam|blocked|blocklist|blacklist|policy|reputation|spf|dkim|dmarc|rate|too many|try (again )?later` +
		`|temporar\w+|gr[ae]ylist\w*|disabled|inactive|suspended|locked|frozen|authenticat\w+|access denied)\b`)
)

// Cause classifies the reply with which a server permanently refused a recipient. It reports that the address
// does not exist only if the status and the words agree, or if one says so and the other says nothing.
// A wrong no_such_address locks a user out of all mail, whereas a missed one costs a few more bounces.
func Cause(reply string) task.BounceCause {
	reply = strings.ToLower(withoutAddresses(reply))
	statuses, words := specificStatuses(reply), codes().ReplaceAllString(reply, "")
	has := func(part string) bool {
		return slices.ContainsFunc(statuses, func(s string) bool { return strings.HasPrefix(s[1:], part) })
	}
	switch {
	case has(".7."):
		return task.BounceRefused
	case has(".4.7"):
		return task.BounceTimedOut
	case has(".2.2") || saysFull().MatchString(words):
		return task.BounceMailboxFull
	case saysOtherFault().MatchString(words) || slices.ContainsFunc(statuses, isNotAboutAddress):
		return task.BounceRefused
	case saysUnknown().MatchString(words):
		return task.BounceNoSuchAddress
	case len(statuses) > 0 && (hintsUnknown().MatchString(words) || !strings.ContainsFunc(saysNothing().ReplaceAllString(words, ""), unicode.IsLetter)):
		return task.BounceNoSuchAddress
	}
	return task.BounceRefused
}

func isNotAboutAddress(status string) bool {
	return !slices.Contains([]string{"5.1.1", "5.1.2", "5.1.3", "5.1.6", "5.1.10"}, status)
}

// specificStatuses lists a reply's status codes. It leaves out general ones, such as 5.0.0, which gateways put before the real one.
func specificStatuses(reply string) []string {
	return slices.DeleteFunc(dotted().FindAllString(reply, -1), func(number string) bool {
		return !status().MatchString(number) || strings.HasSuffix(number, ".0") && number[2] != '7'
	})
}
