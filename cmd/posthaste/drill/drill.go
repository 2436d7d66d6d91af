// Package drill stages failures against local mode and judges what came of them.
//
// Each case has its own service, database and simulated SES, and reads nothing
// from the environment. Its story is taken from the task's timeline and the simulator's
// list of submissions, and its verdict from comparing the two, so a broken promise shows.
package drill

import (
	"context"
	"slices"
	"time"

	"github.com/posthaste-mail/posthaste/shared/app"
	"github.com/posthaste-mail/posthaste/shared/base/host"
)

// caseTimeout bounds a case, and so the whole drill.
const caseTimeout = 45 * time.Second

// Options choose what to run.
type Options struct {
	// Cases are names from Names. None means all.
	Cases []string
	// Fast moves the service's clock past each wait instead of sitting it out.
	Fast bool

	// sabotage lets tests break the service, to see verdicts fail.
	sabotage func(*app.App)
}

// Result is one case. Its JSON is public.
type Result struct {
	Case   string  `json:"case"`
	Title  string  `json:"title"`
	Passed bool    `json:"passed"`
	Story  []Line  `json:"story"`
	Checks []Check `json:"checks"`
}

// Line is one thing that happened.
type Line struct {
	At    time.Time `json:"at"`
	Actor string    `json:"actor"` // drill, posthaste, ses, sms or alert
	Text  string    `json:"text"`
}

// Check is one thing that should have been so.
type Check struct {
	Claim string `json:"claim"`
	Held  bool   `json:"held"`
}

// Names lists the cases in the order in which they are printed.
func Names() (names []string) {
	for _, c := range cases {
		names = append(names, c.name)
	}
	return names
}

// Run plays the cases at the same time.
func Run(ctx context.Context, options Options) ([]Result, error) {
	chosen := slices.DeleteFunc(slices.Clone(cases), func(c scenario) bool {
		return len(options.Cases) > 0 && !slices.Contains(options.Cases, c.name)
	})
	results := make([]Result, len(chosen))
	host.Real{}.Each(len(chosen), func(i int) { results[i] = chosen[i].run(ctx, options) })
	return results, ctx.Err()
}

func (c scenario) run(ctx context.Context, options Options) Result {
	ctx, cancel := context.WithTimeout(ctx, caseTimeout)
	defer cancel()
	s := newStage(ctx, options, c.backup)
	defer s.close()
	c.play(s)
	if s.err != nil {
		s.checks = append(s.checks, Check{Claim: "the case runs to its end: " + s.err.Error()})
	}
	passed := !slices.ContainsFunc(s.checks, func(c Check) bool { return !c.Held })
	return Result{Case: c.name, Title: c.title, Passed: passed, Story: s.story(), Checks: s.checks}
}
