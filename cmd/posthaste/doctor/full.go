package doctor

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/posthaste-mail/posthaste/shared/base/host"
	"github.com/posthaste-mail/posthaste/shared/client"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
)

// The probes that are meant to fail are bulk mail. It has no target, so they do not lower the on-time share.
const (
	codeType    = "verification"
	resetType   = "recovery"
	receiptType = "receipt"
	bulkType    = "bulk"
)

// attachmentSize is well above what the store keeps in the table.
const attachmentSize = 200 << 10

// mailCheck is a check that sends mail.
type mailCheck struct {
	name string
	run  func(*prober, context.Context) Finding
}

// fullChecks are listed with the quick ones first, since findings are printed in this order.
var fullChecks = []mailCheck{
	{"code", (*prober).checkCode},
	{"attachment", (*prober).checkAttachment},
	{"bounce", (*prober).checkBounce},
	{"challenge", (*prober).checkChallenge},
	{"scheduled", (*prober).checkScheduled},
	{"dead-letter", (*prober).checkDeadLetter},
}

// simulated is a new address at SES's mailbox simulator, so that no two checks share a suppression or a limit.
func simulated(mailbox string) string { return mailbox + "+" + newToken() + "@simulator.amazonses.com" }

func (p *prober) checkCode(ctx context.Context) Finding {
	mail, problem := p.sendAndFollow(ctx, p.request(codeType, simulated("success")))
	if problem != nil {
		return *problem
	}
	return p.deliveryFinding(mail, "a code was delivered")
}

// checkAttachment uses urgent mail, whose content is deleted as soon as it is sent.
func (p *prober) checkAttachment(ctx context.Context) Finding {
	request := p.request(resetType, simulated("success"))
	request.Attachments = []client.Attachment{{Filename: "probe.dat", Content: host.Real{}.Random(attachmentSize)}}
	mail, problem := p.sendAndFollow(ctx, request)
	if problem != nil {
		return *problem
	}
	if p.stack == nil {
		return p.deliveryFinding(mail, "an email with an attachment was delivered")
	}
	return p.deliveryFinding(mail, "an attachment went through S3 and was delivered")
}

func (p *prober) checkBounce(ctx context.Context) (result Finding) {
	address := simulated("bounce")
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
		defer cancel()
		err := p.api.Do(ctx, client.Request{Method: http.MethodDelete, Path: suppressionPath, Query: url.Values{"email": {address}}}, nil)
		if err != nil && result.Status == OK {
			result = *p.refused("lift the suppression of "+address, err)
		}
	}()
	bounced, problem := p.sendAndFollow(ctx, p.request(bulkType, address))
	switch {
	case problem != nil:
		return *problem
	case bounced.underway():
		return p.deliveryFinding(bounced, "")
	case bounced.State == task.Accepted:
		return skipped("the provider reports no bounces")
	case bounced.State != task.Bounced:
		return bounced.endedWrongly()
	}
	if problem := p.checkSuppressed(ctx, address); problem != nil {
		return *problem
	}
	return passed("an email bounced in %s, and the next one to its address was suppressed (%s)", bounced.latency(), bounced.ID).took(bounced.latency())
}

const suppressionPath = "/suppressions/entry"

func (p *prober) checkSuppressed(ctx context.Context, address string) (problem *Finding) {
	// The mail's state can change a moment before its address is suppressed.
	_, err := poll(ctx, p.Wait, func() (bool, error) {
		err := p.api.Get(ctx, suppressionPath, url.Values{"email": {address}}, nil)
		if client.RefusedWith(err, http.StatusNotFound) {
			return false, nil
		}
		return true, err
	})
	if err != nil {
		return p.refused("read the suppression", err)
	}
	next, problem := p.sendAndFollow(ctx, p.request(bulkType, address))
	if problem == nil && next.State != task.Suppressed {
		return new(p.seeLogs(failed("an email bounced, but the next one to its address was %s, not suppressed (%s)", next.State, next.ID), "Read the service's errors."))
	}
	return problem
}

// checkChallenge cannot enter the right code, because nothing but the mailbox ever holds it.
func (p *prober) checkChallenge(ctx context.Context) Finding {
	var challenge struct {
		ID      string
		Digits  int
		EmailID string `json:"email_id"`
	}
	if err := p.api.Do(ctx, client.Request{
		Method: http.MethodPost, Path: "/challenges", Header: http.Header{"Idempotency-Key": {"doctor-" + newToken()}},
		Body: map[string]string{"email": simulated("success"), "purpose": "doctor"},
	}, &challenge); err != nil {
		return *p.refused("create a challenge", err)
	}
	p.sent = append(p.sent, challenge.EmailID)
	mail, problem := p.follow(ctx, challenge.EmailID, p.Wait)
	if problem != nil {
		return *problem
	}
	err := p.post(ctx, "/challenges/"+challenge.ID+"/verify", map[string]string{"code": strings.Repeat("0", challenge.Digits)}, nil)
	switch {
	case err == nil:
		return failed("the challenge accepted a code of zeros").fix("That can be chance, so run the doctor again.")
	case !client.RefusedWith(err, http.StatusUnprocessableEntity):
		return *p.refused("check a code", err)
	}
	return p.deliveryFinding(mail, "a wrong code was refused, and the challenge's email was delivered")
}

// fromNow is a time by the service's clock, in the whole seconds that Scheduler takes.
func (p *prober) fromNow(d time.Duration) time.Time {
	return time.Now().Add(p.skew + d + time.Second).Truncate(time.Second)
}
