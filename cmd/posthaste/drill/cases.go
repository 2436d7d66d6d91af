package drill

import (
	"slices"
	"strings"
	"sync/atomic"

	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/provider"
	"github.com/posthaste-mail/posthaste/shared/simulator"
)

type scenario struct {
	name, title string
	backup      bool
	play        func(*stage)
}

var cases = []scenario{
	{name: "refusal", title: "SES refuses a code for now", play: refusal},
	{name: "rejection", title: "SES rejects a receipt for good", play: rejection},
	{name: "lost-response", title: "SES accepts a receipt, and its response is lost", play: lostResponse},
	{name: "delayed-callback", title: "A code's response is lost, and SES's callback is late too", play: delayedCallback},
	{name: "expired-credential", title: "The credential expires", play: expiredCredential},
	{name: "crashed-worker", title: "A worker dies between claiming a code and sending it", play: crashedWorker},
	{name: "failover", title: "The primary is down", backup: true, play: failover},
	{name: "mail-down", title: "No email gets out, and the user logs in with a texted code", play: mailDown},
}

func refusal(s *stage) {
	s.say("SES will answer the first submission with 503")
	s.primary.Script(first(simulator.Unavailable))
	s.send(code)
	s.awaitRetry("delivery", delivered)

	s.checkOutcomes(task.OutcomeRefused, task.OutcomeAccepted)
	s.check(len(s.mail.Attempts) > 1 && s.mail.Attempts[1].At.Sub(s.mail.Attempts[0].EndedAt) >= types[code].Retries[0]/2, "the retry waited for its backoff")
	s.checkCopies(1, false)
}

func rejection(s *stage) {
	s.say("SES will reject the email")
	s.primary.Force(simulator.Reject)
	s.send(receipt)
	s.await("the email's end", (*task.Task).Closed)

	s.checkOutcomes(task.OutcomeRejected)
	s.check(s.mail.DeadLetter(s.clock.Now()) && strings.Contains(s.mail.Reason, "MessageRejected"), "it is a dead letter, with SES's reason")
	s.checkCopies(0, false)
	s.checkAlert("dead-letters")
}

func lostResponse(s *stage) {
	s.say("SES will accept the email and cut the connection")
	s.primary.Script(first(simulator.LostResponse))
	release := s.holdEvents()
	s.send(receipt)
	s.await("the first attempt's end", answered)
	s.check(s.mail.State == task.Unknown, "the outcome was recorded as unknown, not as a failure")

	s.say("SES's events arrive, well within the %g minutes that a receipt waits for them", types[receipt].AfterUnknown.Wait.Minutes())
	release()
	s.await("delivery", delivered)
	s.checkOutcomes(task.OutcomeAccepted)
	s.checkCopies(1, false)
}

func delayedCallback(s *stage) {
	s.say("SES will accept the email, cut the connection, and hold back its events")
	var flaggedInTime atomic.Bool
	s.primary.Script(func(submission simulator.Submission) simulator.Reply {
		if t, err := s.server.Load().App.Tasks().Get(s.ctx, submission.TaskID); err == nil && submission.Attempt == 2 {
			flaggedInTime.Store(t.PossibleDuplicate)
		}
		return first(simulator.LostResponse)(submission)
	})
	release := s.holdEvents()
	s.send(code)
	s.await("the first attempt's end", answered)
	s.awaitRetry("the resend", (*task.Task).Closed)
	s.checkWaitedForEvidence()
	s.check(flaggedInTime.Load(), "possible_duplicate was stored before the second copy left")

	s.say("SES's events arrive at last")
	release()
	s.await("the first copy's event", func(t *task.Task) bool { return delivered(t) && t.Attempts[0].Outcome == task.OutcomeAccepted })
	s.checkOutcomes(task.OutcomeAccepted, task.OutcomeAccepted)
	s.checkCopies(2, true)
}

func expiredCredential(s *stage) {
	s.say("SES stops recognising the credential")
	s.primary.Force(simulator.BadCredentials)
	s.send(code)
	s.awaitRetry("the email to be held", (*task.Task).Held)
	s.check(s.paused(), "the provider was paused")
	s.checkAlert("provider-paused")

	s.say("the operator replaces the credential, and runs `posthaste providers resume primary`")
	s.primary.Force(simulator.Usual)
	s.post("/providers/primary/resume", nil, nil)
	s.awaitRetry("delivery", delivered)
	s.check(!slices.ContainsFunc(s.mail.Attempts, func(a task.Attempt) bool { return a.Spent }), "the wait used up none of the email's retries")
	s.checkCopies(1, false)
}

func crashedWorker(s *stage) {
	s.process.crashOnSubmit.Store(true)
	s.send(code)
	s.await("the crash", func(t *task.Task) bool { return s.process.dead.Load() && len(t.Attempts) > 0 })
	s.check(s.mail.State == task.Sending, "the attempt was on disk before the crash")

	s.say("the process dies, and starts again on the same database")
	s.start()
	s.awaitRetry("delivery", delivered)
	s.checkOutcomes(task.OutcomeUnknown, task.OutcomeAccepted)
	s.checkWaitedForEvidence()
	s.checkCopies(1, true) // nobody can tell that the first attempt never left
}

func failover(s *stage) {
	s.say("the primary answers everything with 503")
	s.primary.Force(simulator.Unavailable)
	s.send(code)
	s.awaitRetry("delivery", delivered)

	s.checkOutcomes(task.OutcomeRefused, task.OutcomeAccepted)
	s.check(s.mail.Latest().Provider == provider.Backup && len(s.backup.Accepted()) == 1, "the backup sent it")
	s.check(len(s.mail.Attempts) > 0 && !s.mail.Attempts[0].Spent, "the turn to the backup used up no retry")
	s.checkCopies(1, false)
	s.checkAlert("backup-in-use")
}

// first answers a mail's first attempt with reply, and the rest as usual.
func first(reply simulator.Reply) func(simulator.Submission) simulator.Reply {
	return func(submission simulator.Submission) simulator.Reply {
		if submission.Attempt == 1 {
			return reply
		}
		return simulator.Usual
	}
}

func delivered(t *task.Task) bool { return t.State == task.Delivered }
func answered(t *task.Task) bool {
	return len(t.Attempts) > 0 && t.Attempts[0].Outcome != task.InFlight
}
