package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/posthaste-mail/posthaste/shared/mail/task"
)

// probeHeader marks a mailbox's probe. Unlike the subject, it is not rewritten by spam filters or quoted in replies.
const probeHeader = "X-Posthaste-Probe"

// checkMailbox sends a mail to the operator's own mailbox, and looks for it there. It logs in first, so a wrong password sends nothing.
func (p *prober) checkMailbox(ctx context.Context, m Mailbox) Finding {
	ctx, cancel := context.WithTimeout(ctx, p.Wait+2*stepTimeout)
	defer cancel()
	unreadable := func(err error) Finding {
		return unchecked("could not read the mailbox of %s: %s", m.Address.Email, m.redact(err)).
			fix("Check the host, the user name and the password. Most providers need an app password for IMAP.")
	}
	reader, err := m.open(ctx, p.DNS)
	if err != nil {
		return unreadable(err)
	}
	defer reader.close()

	token, started := newToken(), time.Now()
	request := p.request(p.Type, m.Address.String())
	request.Headers = map[string]string{probeHeader: token}
	id, problem := p.send(ctx, request)
	if problem != nil {
		return *problem
	}
	var arrived *arrival
	mail := probeMail{ID: id}
	_, err = poll(ctx, p.Wait, func() (done bool, err error) {
		if arrived, err = reader.find(token); arrived != nil || err != nil {
			return true, err
		}
		mail, problem = p.follow(ctx, id, 0)
		return problem != nil || !mail.underway() && !mail.handedOver(), nil
	})
	latency := time.Since(started).Round(10 * time.Millisecond)
	if err == nil && problem == nil && arrived == nil && mail.handedOver() {
		// Dovecot shows a folder that the mail server has just made, such as the first Junk, only to a new session.
		if reader, err = m.open(ctx, p.DNS); err == nil {
			defer reader.close()
			arrived, err = reader.find(token)
			latency = 0
		}
	}
	switch {
	case err != nil:
		return unreadable(err)
	case problem != nil:
		return *problem
	case arrived == nil:
		return p.missingFinding(m, mail, reader.searched)
	}
	return p.arrivalFinding(m, *arrived, latency)
}

// handedOver reports that the provider has the mail, and has not said that it bounced.
func (m probeMail) handedOver() bool { return m.State == task.Accepted || m.State == task.Delivered }

func (p *prober) missingFinding(m Mailbox, mail probeMail, searched []string) Finding {
	if !mail.handedOver() {
		result := p.deliveryFinding(mail, "")
		result.Summary = m.Address.Email + " got no email: " + result.Summary
		return result
	}
	return failed("%s got no email in %s, although the probe is %s; the folders searched were %s", m.Address.Email, p.Wait, mail.State, strings.Join(searched, ", ")).
		fix("The receiver may have delayed, quarantined or dropped it, or a filter may have moved it. Try a longer --wait, and read the server's reply.", mail.traceCommand())
}

// arrivalFinding takes a latency of zero for one that is not known.
func (p *prober) arrivalFinding(m Mailbox, a arrival, latency time.Duration) Finding {
	place := "the inbox"
	if a.folder.spam {
		place = fmt.Sprintf("spam (%s)", a.folder.name)
	}
	if latency > 0 {
		place += " after " + latency.String()
	}
	v := readVerdicts(a.authenticationResults, p.domain())
	summary := fmt.Sprintf("%s got the email in %s; spf=%s dkim=%s dmarc=%s", m.Address.Email, place, v.spf, v.dkim, v.dmarc)
	const fixRecords = "Fix the dkim, spf and dmarc findings, or ask the relay's operator which records to publish."
	authenticated := !slices.ContainsFunc([]string{v.spf, v.dkim, v.dmarc}, func(verdict string) bool { return verdict != "pass" })
	result := passed("%s", summary)
	switch {
	case a.folder.spam && authenticated:
		result = failed("%s", summary).fix("The email is authenticated, so the cause is the domain's reputation, the content or a filter of this mailbox.")
	case a.folder.spam || v.dmarc == "fail":
		result = failed("%s", summary).fix(fixRecords)
	case len(a.authenticationResults) == 0:
		result = warning("%s", summary).fix("This receiver adds no Authentication-Results header. Try a mailbox at another provider.")
	case !authenticated:
		result = warning("%s", summary).fix(fixRecords)
	}
	return result.took(latency)
}
