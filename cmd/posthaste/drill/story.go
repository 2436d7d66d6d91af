package drill

import (
	"fmt"
	"slices"
	"strings"

	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/simulator"
)

type line struct {
	Line
	claimOf int // the attempt that this line claims, if any
}

// say records what the drill itself does.
func (s *stage) say(format string, args ...any) {
	if s.err == nil {
		s.record(line{Line: Line{s.clock.Now(), "drill", fmt.Sprintf(format, args...)}})
	}
}

// record keeps lines in the order in which they became known. Late evidence is
// dated to when it happened, so it is moved to when it could first be seen.
func (s *stage) record(l line) {
	if n := len(s.lines); n > 0 && l.At.Before(s.lines[n-1].At) {
		l.At = s.lines[n-1].At
	}
	s.lines = append(s.lines, l)
}

// recordTimeline adds what is new.
func (s *stage) recordTimeline() {
	for _, m := range s.mail.Timeline() {
		key := task.Moment{Event: m.Event, Attempt: m.Attempt}
		if s.recorded[key] {
			continue
		}
		s.recorded[key] = true
		l := line{Line: Line{m.At, "posthaste", describe(m)}}
		if m.Event == "claimed" {
			l.claimOf = m.Attempt
		}
		s.record(l)
	}
}

func describe(m task.Moment) string {
	switch {
	case m.Event == "claimed":
		return fmt.Sprintf("attempt %d claimed, for the %s", m.Attempt, m.Provider)
	case m.Attempt > 0:
		m.Event = fmt.Sprintf("attempt %d %s", m.Attempt, m.Event)
	}
	return strings.TrimSuffix(m.Event+": "+m.Detail, ": ")
}

// story puts SES's side of each attempt after its claim.
func (s *stage) story() (story []Line) {
	submissions := slices.Concat(s.primary.Submissions(), s.backup.Submissions())
	for _, l := range s.lines {
		story = append(story, l.Line)
		for _, entry := range submissions {
			if l.claimOf > 0 && entry.Attempt == l.claimOf {
				story = append(story, Line{l.At, "ses", describeSubmission(entry)})
			}
		}
	}
	return story
}

func describeSubmission(entry simulator.Submission) string {
	switch {
	case !entry.Accepted:
		return "sends nothing, and answers " + entry.Error
	case entry.Reply == simulator.LostResponse:
		return "sends the email, and its answer is lost"
	}
	return "sends the email"
}
