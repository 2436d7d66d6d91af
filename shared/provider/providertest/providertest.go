// Package providertest is a scripted provider for the tests of its callers.
package providertest

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/provider"
)

// Provider accepts everything until it is scripted otherwise. The zero value is
// ready; set its fields before the first call.
type Provider struct {
	Description provider.Description // an observed SES if left empty
	Limits      provider.Quota
	// Latency is how long a submission takes. One that the context cuts short is unknown.
	Latency time.Duration
	// Decide answers the submissions that Script has no answer queued for.
	Decide func(provider.Submission) provider.Result
	// UnsuppressErr makes that call fail.
	UnsuppressErr error

	mu           sync.Mutex
	script       []provider.Result
	calls        []Call
	unsuppressed []string
}

// Call records one submission.
type Call struct {
	provider.Submission
	At     time.Time
	Result provider.Result
}

// Answer is a result with the given outcome.
func Answer(outcome task.Outcome) provider.Result {
	return provider.Result{Answer: task.Answer{Outcome: outcome}}
}

// Throttled is a throttle that asks for a wait.
func Throttled(retryAfter time.Duration) provider.Result {
	return provider.Result{Answer: task.Answer{Outcome: task.OutcomeThrottled, RetryAfter: retryAfter}}
}

// Misconfigured is a fault in the provider's set-up.
func Misconfigured(fault provider.Fault) provider.Result {
	return provider.Result{Answer: task.Answer{Outcome: task.OutcomeMisconfigured, Detail: string(fault)}, Fault: fault}
}

// Script queues the answers to the next submissions.
func (p *Provider) Script(results ...provider.Result) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.script = append(p.script, results...)
}

func (p *Provider) Submit(ctx context.Context, s provider.Submission) provider.Result {
	call := Call{Submission: s, At: time.Now().UTC(), Result: p.next(s)}
	if p.Latency > 0 {
		ctx, cancel := context.WithTimeout(ctx, s.Timeout)
		defer cancel()
		select {
		case <-time.After(p.Latency):
		case <-ctx.Done():
			call.Result = Answer(task.OutcomeUnknown)
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if call.Result.Outcome == task.OutcomeAccepted {
		call.Result.MessageID = fmt.Sprintf("message-%d", len(p.calls)+1)
		call.Result.Unobserved = !p.Describe().Observed
	}
	p.calls = append(p.calls, call)
	return call.Result
}

func (p *Provider) next(s provider.Submission) provider.Result {
	if result, ok := p.popScript(); ok {
		return result
	}
	if p.Decide != nil {
		return p.Decide(s)
	}
	return Answer(task.OutcomeAccepted)
}

func (p *Provider) popScript() (result provider.Result, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.script) == 0 {
		return result, false
	}
	result, p.script = p.script[0], p.script[1:]
	return result, true
}

func (p *Provider) Quota(context.Context) (provider.Quota, error) { return p.Limits, nil }

func (p *Provider) Unsuppress(_ context.Context, address string) error {
	if p.UnsuppressErr != nil {
		return p.UnsuppressErr
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.unsuppressed = append(p.unsuppressed, address)
	return nil
}

func (p *Provider) Describe() provider.Description {
	if p.Description.Kind == "" {
		return provider.Description{Kind: "ses", Region: "us-east-1", Observed: true}
	}
	return p.Description
}

// Calls lists every submission, in the order in which they were answered.
func (p *Provider) Calls() []Call {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.calls)
}

// Accepted lists the submissions that were answered as accepted.
func (p *Provider) Accepted() []Call {
	return slices.DeleteFunc(p.Calls(), func(c Call) bool { return c.Result.Outcome != task.OutcomeAccepted })
}

// Unsuppressed lists the addresses whose suppression was cleared.
func (p *Provider) Unsuppressed() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.unsuppressed)
}
