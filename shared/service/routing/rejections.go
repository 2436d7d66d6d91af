package routing

import (
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/posthaste-mail/posthaste/shared/base/unknown"
	"github.com/posthaste-mail/posthaste/shared/mail/message"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/provider"
)

// No list of phrases covers every way in which a provider says that the account is at fault. So when it rejects
// mail to several unrelated domains in the same words, and accepts nothing between, the provider is suspected.

const (
	suspectDomains = 3
	// clearedFor is how long a rejection in the same words casts no suspicion, once the provider has accepted other mail.
	// Without it, one mailing with bad content would be held and released over and over.
	clearedFor = time.Hour
)

// rejections is a run of mail that was rejected in the same words.
type rejections struct {
	wording string
	domains []string
}

// cleared is the wording of a suspicion that an acceptance disproved. Its JSON is stored.
type cleared struct {
	Wording string    `json:"wording"`
	At      time.Time `json:"at"`

	unknown.Fields `json:"-"`
}

// Reclassify turns a rejection into a fault of the provider when it is one of many alike. It does no I/O.
func (r *Router) Reclassify(t *task.Task, result provider.Result) provider.Result {
	name := t.Latest().Provider
	known, suspect := r.known(name), false
	r.withBreaker(name, func(b *breaker) {
		switch {
		case result.Outcome == task.OutcomeAccepted:
			b.rejections = rejections{}
		case result.Outcome == task.OutcomeRejected && !slices.ContainsFunc(result.Refusals, blamesMailbox):
			wording := wordingOf(result.Detail)
			repeated := b.rejections.add(wording, t.Recipients[0].Address) || known.pausedForRejecting(wording)
			suspect = repeated && (wording != known.Cleared.Wording || r.Host.Now().Sub(known.Cleared.At) > clearedFor)
		}
	})
	if suspect {
		result.Outcome, result.Fault, result.Refusals = task.OutcomeMisconfigured, provider.FaultRejecting, nil
	}
	return result
}

func blamesMailbox(f task.RecipientEvent) bool {
	return f.Cause == task.BounceNoSuchAddress || f.Cause == task.BounceMailboxFull
}

// add notes a rejection, and reports whether the run has reached enough domains.
func (run *rejections) add(wording, address string) (reached bool) {
	if wording != run.wording {
		*run = rejections{wording: wording}
	}
	if domain := address[strings.LastIndexByte(address, '@')+1:]; len(run.domains) < suspectDomains && !slices.Contains(run.domains, domain) {
		run.domains = append(run.domains, domain)
	}
	return len(run.domains) == suspectDomains
}

func (s state) pausedForRejecting(wording string) bool {
	return slices.ContainsFunc(s.Pauses, func(p Pause) bool { return p.Cause == causeRejecting && wordingOf(p.Detail) == wording })
}

// wordingOf keeps the plain words of a reply, since addresses, ids and quotations differ from mail to mail.
func wordingOf(reply string) string {
	words := slices.DeleteFunc(strings.Fields(reply), func(word string) bool { return strings.Contains(word, "@") })
	masked := message.MaskEchoes(strings.Join(words, " "))
	return strings.Join(strings.FieldsFunc(strings.ToLower(masked), func(r rune) bool { return !unicode.IsLetter(r) }), " ")
}
