package smtp

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"sync"

	gosmtp "github.com/emersion/go-smtp"

	"github.com/posthaste-mail/posthaste/shared/client"
	"github.com/posthaste-mail/posthaste/shared/mail/message"
)

const maxRepeatedRecipients = 100

// session is one client's conversation, which may carry many mails.
type session struct {
	gateway      *Gateway
	smtp         *gosmtp.Conn
	conn         *conn
	failedLogins int

	mu   sync.Mutex // with BDAT, go-smtp calls Data on another goroutine
	key  string     // empty until the client has logged in
	mail *transaction
}

// transaction is the envelope of the mail that a client has begun.
type transaction struct {
	key, from string
	to        []string
	repeats   int // recipients that were given again
	tooMany   bool
}

func (g *Gateway) newSession(c *gosmtp.Conn) (gosmtp.Session, error) {
	s := &session{gateway: g, smtp: c, conn: connOf(c)}
	// After it hangs up on a client, go-smtp still runs the commands that it has already read. A web page
	// could hide some in a POST to this port, and so send mail with the loopback key.
	if s.conn.stopped() {
		return nil, net.ErrClosed
	}
	if s.mayOmitLogin() {
		s.conn.loginTimer.Stop()
	}
	s.watchLibraryReplies()
	return s, nil
}

func (s *session) mayOmitLogin() bool { return s.conn.local && s.gateway.options.LoopbackKey != "" }

// refuse logs a refusal of the gateway's own. Many applications hide an SMTP error, so the log may be the only place that shows it.
func (s *session) refuse(refusal *gosmtp.SMTPError) *gosmtp.SMTPError {
	s.gateway.options.Log.Warn("an email was refused", "code", refusal.Code, "reason", message.MaskText(refusal.Message))
	return refusal
}

// Mail accepts the empty sender of a bounce. The From header then supplies one.
func (s *session) Mail(from string, _ *gosmtp.MailOptions) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.key == "" && !s.mayOmitLogin():
		return s.refuse(errNoLogin)
	case s.mail != nil:
		return reply(503, 5, 1, "An email has already begun; send RSET first")
	case from != "":
		sender, err := message.ParseAddress("sender", message.QuoteLocalPart(from))
		if err != nil {
			return s.refuse(reply(553, 1, 7, "%v", err))
		}
		from = sender.Email
	}
	s.mail = &transaction{key: s.key, from: from}
	return nil
}

func (s *session) Rcpt(to string, _ *gosmtp.RcptOptions) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	recipient, err := message.ParseAddress("recipient", message.QuoteLocalPart(to))
	switch {
	case err != nil:
		return s.refuse(reply(553, 1, 3, "%v", err))
	case slices.ContainsFunc(s.mail.to, func(earlier string) bool { return strings.EqualFold(earlier, recipient.Email) }):
		// go-smtp keeps every accepted recipient, repeats too, so they count towards a limit of their own.
		if s.mail.repeats++; s.mail.repeats <= maxRepeatedRecipients {
			return nil
		}
	case len(s.mail.to) < message.MaxRecipients:
		s.mail.to = append(s.mail.to, recipient.Email)
		return nil
	}
	if s.mail.tooMany {
		return errTooMany // one line in the log is enough
	}
	s.mail.tooMany = true // most clients would go on, and the mail would silently miss some of its readers
	return s.refuse(errTooMany)
}

// Data always returns an error, because that is go-smtp's only way to choose the text of a 250.
func (s *session) Data(r io.Reader) error {
	s.mu.Lock()
	mail := s.mail
	s.mu.Unlock()
	s.conn.setReceiving(true)
	if !isChunked(r) {
		defer s.conn.allowance.Store(maxDiscardedBytes) // go-smtp skips the rest of a refused mail before it replies
	}
	raw, release, refusal := s.receive(r)
	if refusal != nil {
		return refusal
	}
	defer release()
	if mail.tooMany {
		return errTooMany
	}
	return s.gateway.submit(mail, raw)
}

func (s *session) Reset() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.mail = nil
	s.conn.setReceiving(false)
}

func (*session) Logout() error { return nil }

func (g *Gateway) apiFor(key string) *client.Client {
	api := *g.options.API
	api.Key = key
	return &api
}

func (g *Gateway) submit(mail *transaction, raw []byte) *gosmtp.SMTPError {
	api := g.apiFor(cmp.Or(mail.key, g.options.LoopbackKey))
	receipt, err := Submit(context.Background(), api, Mail{Raw: raw, From: mail.from, To: mail.to})
	if err == nil {
		if receipt.Warning != "" {
			g.options.Log.Warn("an email repeats one that will not be sent", "task", receipt.ID)
		}
		return reply(250, 0, 0, "OK: queued as %s", receipt.ID)
	}
	refusal, _ := errors.AsType[*client.Error](err)
	switch blame := BlameFor(err); {
	case blame == BlameMail:
		g.options.Log.Warn("an email was refused", "code", refusal.Code, "field", refusal.Field)
		return refusalReply(refusal)
	case blame == BlameKey && mail.key != "": // a bad loopback key is not the client's fault
		g.options.Log.Warn("an email was refused", "code", refusal.Code)
		g.keys.remove(mail.key)
		return errBadKey
	}
	g.options.Log.Error("an email was deferred", "error", err)
	return errNotNow
}
