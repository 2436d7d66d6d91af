package simulation

import (
	"compress/gzip"
	"fmt"
	"slices"
	"time"

	"github.com/posthaste-mail/posthaste/shared/mail/policy"
	"github.com/posthaste-mail/posthaste/shared/mail/project"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/service/intake"
)

// audit is what an observer outside the system knows.
type audit struct {
	orders []*mail
	mails  map[string]*mail // by task id
	// open counts unclosed tasks, and callers the requests that are yet to finish.
	open, callers int
	// banned has the addresses that somebody asked to suppress by hand.
	banned map[reader]bool
	// stopped says since when a lane's mail must not go to an address.
	stopped  map[stop]time.Duration
	leavers  map[string]*leaver  // by address
	webhooks map[string]*webhook // by id
	// storedNumbers names an item that held each number of a code's length.
	storedNumbers map[string]string
	unzipper      gzip.Reader

	seen      map[string]int
	violation error
}

// reader is an address as one project knows it.
type reader struct {
	project project.Name
	address string
}

type stop struct {
	reader
	lane policy.Lane
}

func newAudit() audit {
	return audit{
		mails: map[string]*mail{}, banned: map[reader]bool{}, stopped: map[stop]time.Duration{}, seen: map[string]int{},
		leavers: map[string]*leaver{}, webhooks: map[string]*webhook{}, storedNumbers: map[string]string{},
	}
}

// mail is one thing that an application wants sent, however often it asks.
type mail struct {
	request intake.Request
	project project.Name
	jinxed  bool
	raw     bool

	askedAt               time.Time
	cancelAsked, canceled bool

	// task is as last written.
	task *task.Task
	// doubts has, for each attempt, the earlier ones that were unknown when it was claimed.
	doubts   map[int][]int
	departed []int
	ledger   []submission
	// proven are the attempts, and heard the findings, whose events have been applied.
	proven []int
	heard  []task.RecipientEvent
	// newsLost excuses what rides on the stream: a dead letter's notice, and erasing a code.
	newsLost bool
	// hidden excuses a stale count in the report: the stream or an index kept a write from the sweeper.
	hidden bool
	// child is the mail that an operator sent in its place.
	child *mail

	// login is set if the mail carries the code of one of its generations.
	login      *login
	generation int

	announcements []announcement
	webhooks      []*webhook

	// indexedAt is when an erasure could first find it, and erased when each address left its task.
	indexedAt time.Duration
	erased    map[string]time.Duration
}

// copies are the submissions that went out and that the promises cover.
func (m *mail) copies() []submission {
	return slices.DeleteFunc(slices.Clone(m.ledger), func(s submission) bool { return !s.sent || s.denied() })
}

func (m *mail) answers(outcomes ...task.Outcome) (n int) {
	for _, s := range m.ledger {
		if slices.Contains(outcomes, s.said) {
			n++
		}
	}
	return n
}

// Situations that a check is about. A long run must meet each, or that check proved nothing.
const (
	sawLostRace        = "a write lost a race"
	sawTimeout         = "an invocation outlasted its timeout"
	sawRateExceeded    = "the provider's rate was exceeded"
	sawRepeat          = "a request was repeated"
	sawRawRepeat       = "a raw mail was repeated, with only its Message-ID to show it"
	sawPush            = "settings were pushed"
	sawRule            = "a rule chose a type"
	sawExpress         = "mail overtook a backlog"
	sawLeaseLapse      = "a lease lapsed"
	sawNotSubmitted    = "a claim was given up before submitting"
	sawStaleAnswer     = "an answer came for an attempt that was not the latest"
	sawSecondCopy      = "a second copy was sent"
	sawLateAfterFreeze = "a frozen process submitted past the deadline"
	sawBackupCopy      = "the backup sent mail"
	sawCancelInDoubt   = "a cancel came during sending or unknown"
	sawOverriddenEnd   = "evidence overrode an unsuccessful end"
	sawEarlyEvent      = "an event came before the answer"
	sawReorderedEvent  = "events came out of order"
	sawLeftOut         = "a suppressed recipient was left out"
	sawWithheld        = "a recipient outside the allowlist got nothing"
	sawOthersBan       = "mail went to an address that only another project had suppressed"
	sawRescheduled     = "mail was rescheduled"
	sawDismissed       = "a dead letter was dismissed"
	sawResent          = "a dead letter was resent"
	sawExactReport     = "a report was checked with no mail excused"
	sawRedeemed        = "a token was redeemed"
	sawRepeatedWebhook = "an endpoint took a webhook twice"
	sawFailedWebhook   = "a webhook ran out of retries"
	sawErasedWebhook   = "a webhook was posted for erased mail"
	sawWholeErasure    = "an erasure was checked with nothing excused"
	sawErasedResend    = "a resend that raced an erasure was erased"
	sawErasedRepeat    = "a request was repeated after its mail was erased"
)

var situations = []string{
	sawLostRace, sawTimeout, sawRateExceeded, sawRepeat, sawRawRepeat, sawLeaseLapse, sawNotSubmitted, sawStaleAnswer,
	sawSecondCopy, sawLateAfterFreeze, sawBackupCopy, sawCancelInDoubt, sawOverriddenEnd, sawEarlyEvent,
	sawReorderedEvent, sawLeftOut, sawWithheld, sawOthersBan, sawRescheduled, sawDismissed, sawResent, sawExactReport,
	sawRedeemed, answered("wrong_code"), answered("superseded"), answered("locked"), answered("expired"), answered("used"), answered("token_expired"),
	sawRepeatedWebhook, sawFailedWebhook, sawErasedWebhook, sawWholeErasure, sawErasedResend, sawErasedRepeat,
	sawPush, sawRule, sawExpress,
}

func endedAs(state task.State) string { return "a task ended " + string(state) }

func (w *world) saw(what string) {
	w.seen[what]++
	w.tracef("%s", what)
}

// violated ends the run. Only the first violation is kept, since the rest may follow from it.
func (w *world) violated(format string, args ...any) {
	if w.violation == nil {
		w.violation = fmt.Errorf("at %v: %s", w.elapsed.Truncate(time.Millisecond), fmt.Sprintf(format, args...))
	}
}

// require reports a broken promise together with both sides of the mail's story.
func (w *world) require(holds bool, m *mail, promise string) {
	if holds {
		return
	}
	story := fmt.Sprintf("%s\ntask %s is %s (%s)", promise, m.task.ID, m.task.State, m.task.Reason)
	for _, a := range m.task.Attempts {
		story += fmt.Sprintf("\n  stored: attempt %d on %s at %v: %q", a.Number, a.Provider, a.At.Sub(epoch), a.Outcome)
	}
	for _, s := range m.ledger {
		story += fmt.Sprintf("\n  ledger: attempt %d on %s at %v: said %q, sent %t", s.Attempt, s.carrier, s.at.Sub(epoch), s.said, s.sent)
	}
	w.violated("%s", story)
}

func attemptOf(t *task.Task, number int) (attempt task.Attempt, kept bool) {
	i := slices.IndexFunc(t.Attempts, func(a task.Attempt) bool { return a.Number == number })
	if i < 0 {
		return attempt, false
	}
	return t.Attempts[i], true
}
