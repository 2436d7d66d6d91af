package doctor

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/posthaste-mail/posthaste/shared/base/host"
	"github.com/posthaste-mail/posthaste/shared/client"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/provider"
)

// cleanupTimeout bounds the calls that tidy up after a check. They run even if the doctor was interrupted.
const cleanupTimeout = 10 * time.Second

// probeMail is as much of GET /emails/{id} as the probes need.
type probeMail struct {
	ID          string
	State       task.State
	Reason      string
	Observed    bool      `json:"delivery_observed"`
	CreatedAt   time.Time `json:"created_at"`
	ScheduledAt time.Time `json:"scheduled_at"`
	DeadLetter  bool      `json:"dead_letter"`
	Attempts    []probeAttempt
	Timeline    []task.Moment
}

type probeAttempt struct {
	Provider  string
	Outcome   task.Outcome
	StartedAt time.Time `json:"started_at"`
}

func (m probeMail) unsent() bool {
	return slices.Contains([]task.State{task.Pending, task.Sending, task.Retrying, task.Unknown}, m.State)
}

func (m probeMail) underway() bool { return m.unsent() || m.State == task.Accepted && m.Observed }

// latency runs from when the mail was due to the last thing that happened to it, by the service's clock.
func (m probeMail) latency() time.Duration {
	return m.Timeline[len(m.Timeline)-1].At.Sub(cmp.Or(m.ScheduledAt, m.CreatedAt))
}

func (m probeMail) traceCommand() string { return "posthaste trace " + m.ID }

// probeRequest is the body of POST /emails.
type probeRequest struct {
	client.Email
	ExpiresAt time.Time `json:"expires_at,omitzero"`
}

// prober sends mail as an application would, and follows it. One check uses one prober.
type prober struct {
	Options
	api   *client.Client
	stack *stack // nil without --stack
	// skew is how far the service's clock is ahead of this machine's. It errs on the high side.
	skew time.Duration
	sent []string // the ids for cleanUp
}

func newToken() string { return host.Token(host.Real{}, 10) }

func (p *prober) request(mailType, to string) probeRequest {
	return probeRequest{Email: client.Email{
		From: p.From.String(), To: []string{to}, Type: mailType, EventID: "doctor-" + newToken(),
		Subject: "Posthaste probe", Text: "posthaste doctor sent this email to check that email arrives.",
		Tags: []client.Tag{{Name: "posthaste", Value: "doctor"}},
	}}
}

func (p *prober) post(ctx context.Context, path string, body, out any) error {
	return p.api.Do(ctx, client.Request{Method: http.MethodPost, Path: path, Body: body, Repeatable: true}, out)
}

// send enqueues a mail. Like the other steps of a check, it returns a problem unless the check can go on.
func (p *prober) send(ctx context.Context, request probeRequest) (id string, problem *Finding) {
	id, err := p.enqueue(ctx, request)
	if err != nil {
		return "", p.refused("take the probe", err)
	}
	return id, nil
}

func (p *prober) enqueue(ctx context.Context, request probeRequest) (id string, _ error) {
	var receipt client.Receipt
	if err := p.post(ctx, "/emails", request, &receipt); err != nil {
		return "", err
	}
	p.sent = append(p.sent, receipt.ID)
	return receipt.ID, nil
}

// refused explains an error from the API.
func (p *prober) refused(what string, err error) *Finding {
	result := failed("the API did not %s: %s", what, err)
	switch {
	case refusedKey(err):
		result.Status = Unchecked
		return new(result.fix("Use an admin key."))
	case client.RefusedWith(err, http.StatusUnprocessableEntity):
		return new(result.fix("Check the flags and the settings that it names."))
	}
	return new(p.seeLogs(result, "Read the service's errors."))
}

func (p *prober) seeLogs(f Finding, advice string) Finding {
	if p.stack == nil {
		return f.fix(advice)
	}
	return f.fix(advice, p.stack.logsCommand())
}

// follow reads a mail until nothing more is expected to happen to it, or for at most wait.
func (p *prober) follow(ctx context.Context, id string, wait time.Duration) (mail probeMail, problem *Finding) {
	_, err := poll(ctx, wait, func() (bool, error) {
		mail = probeMail{ID: id}
		err := p.api.Get(ctx, "/emails/"+id, nil, &mail)
		return !mail.underway(), err
	})
	if err != nil {
		return mail, new(couldNot("follow the probe", err).fix("See what became of it.", mail.traceCommand()))
	}
	return mail, nil
}

func (p *prober) sendAndFollow(ctx context.Context, request probeRequest) (probeMail, *Finding) {
	id, problem := p.send(ctx, request)
	if problem != nil {
		return probeMail{}, problem
	}
	return p.follow(ctx, id, p.Wait)
}

// poll calls check until it is done or fails, or until wait has passed.
func poll(ctx context.Context, wait time.Duration, check func() (done bool, err error)) (done bool, err error) {
	deadline := time.Now().Add(wait)
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		if done, err = check(); done || err != nil || time.Now().After(deadline) {
			return done, err
		}
		if err := (host.Real{}).Sleep(ctx, pause); err != nil {
			return false, err
		}
	}
}

// run makes a check, and then cleans up after it.
func (p prober) run(ctx context.Context, check func(*prober, context.Context) Finding) []Finding {
	findings := one(check(&p, ctx))
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	for _, id := range p.sent {
		if err := p.cleanUp(ctx, id); err != nil {
			findings = append(findings, warning("could not clean up the probe %s: %s", id, err).
				fix("Dismiss it if it ends as a dead letter.", "posthaste dead-letters dismiss "+id))
		}
	}
	return findings
}

// cleanUp keeps a probe from raising an alarm long after the doctor has gone.
func (p *prober) cleanUp(ctx context.Context, id string) error {
	var mail probeMail
	err := p.api.Get(ctx, "/emails/"+id, nil, &mail)
	switch {
	case err == nil && mail.DeadLetter:
		err = p.post(ctx, "/emails/"+id+"/dismiss", nil, nil)
	case err == nil && mail.unsent():
		err = p.post(ctx, "/emails/"+id+"/cancel", nil, nil)
	}
	if client.RefusedWith(err, http.StatusConflict) { // it has just been sent
		return nil
	}
	return err
}

// checkProbe sends the mail that --to and --type describe. It also returns the clocks' skew.
func (p *prober) checkProbe(ctx context.Context) (_ Finding, skew time.Duration) {
	started := time.Now()
	mail, problem := p.sendAndFollow(ctx, p.request(p.Type, p.To.String()))
	if problem != nil {
		return *problem, 0
	}
	return p.deliveryFinding(mail, "delivered to "+p.To.Email), mail.CreatedAt.Sub(started)
}

// deliveryFinding judges a mail that should have been delivered. Success says what that proves.
func (p *prober) deliveryFinding(m probeMail, success string) Finding {
	trace := m.traceCommand()
	byBackup := func(a probeAttempt) bool { return a.Provider == provider.Backup && a.Outcome == task.OutcomeAccepted }
	switch {
	case m.unsent():
		return failed("the probe was still %s after %s: %s", m.State, p.Wait, cmp.Or(m.Reason, "no sender has finished with it")).
			fix("Fix the other findings, and read its attempts.", trace)
	case m.underway():
		return failed("the provider accepted the probe, but no delivery event came in %s", p.Wait).
			fix("Either the event path is broken or the recipient's server is slow. See whether the event comes later.", trace)
	case m.State == task.Accepted:
		return warning("the provider accepted the probe, but it reports no deliveries").fix("Use --mailbox to see that email arrives.")
	case m.State != task.Delivered:
		return m.endedWrongly()
	case slices.ContainsFunc(m.Attempts, byBackup):
		return warning("the probe was delivered, but by the backup").fix("See why the primary did not take it.", trace)
	}
	return passed("%s in %s (%s)", success, m.latency(), m.ID).took(m.latency())
}

func (m probeMail) endedWrongly() Finding {
	summary := fmt.Sprintf("the probe ended %s", m.State)
	if m.Reason != "" {
		summary += ": " + m.Reason
	}
	return failed("%s", summary).fix("Read its attempts.", m.traceCommand())
}
