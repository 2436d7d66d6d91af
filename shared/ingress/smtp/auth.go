package smtp

import (
	"context"
	"crypto/sha256"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/emersion/go-sasl"
	gosmtp "github.com/emersion/go-smtp"
)

const (
	maxFailedLogins = 3
	keyChecksAtOnce = 8
	// keyCacheTTL spares a client that connects for each mail a second call to the API. The API still checks the key with every mail.
	keyCacheTTL = time.Minute

	loginRefused = "an SMTP login was refused"
)

func (*session) AuthMechanisms() []string { return []string{sasl.Plain, sasl.Login} }

func (s *session) Auth(mechanism string) (sasl.Server, error) {
	switch mechanism {
	case sasl.Plain:
		return sasl.NewPlainServer(func(_, _, password string) error { return s.logIn(password) }), nil
	case sasl.Login:
		return &loginServer{logIn: s.logIn}, nil
	}
	return nil, gosmtp.ErrAuthUnknownMechanism
}

// logIn takes the password for an API key. The user name is ignored.
func (s *session) logIn(password string) error {
	key := strings.TrimSpace(password)
	refusal := errBadKey
	switch {
	case s.failedLogins >= maxFailedLogins: // the connection is ending
	case strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }):
		s.gateway.options.Log.Warn(loginRefused, "error", "the password has a space or another character that no API key has")
	default:
		refusal = s.gateway.checkKey(key)
	}
	if refusal != nil {
		if s.failedLogins++; s.failedLogins >= maxFailedLogins {
			s.conn.stopReading(os.ErrDeadlineExceeded)
		}
		return refusal
	}
	s.conn.loginTimer.Stop()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.key = key
	return nil
}

// checkKey sends the API a mail with no content. The API checks the key first, so any other refusal shows that the key is good.
func (g *Gateway) checkKey(key string) *gosmtp.SMTPError {
	if g.keys.has(key) {
		return nil
	}
	release, err := waitForTurn(g.keyChecks, 1)
	if err == nil {
		defer release()
		if g.keys.has(key) { // another connection has checked it meanwhile
			return nil
		}
		_, err = Submit(context.Background(), g.apiFor(key), Mail{})
	}
	switch BlameFor(err) {
	case BlameMail:
		g.keys.add(key)
		return nil
	case BlameKey:
		g.options.Log.Warn(loginRefused, "error", err)
		return errBadKey
	default:
		g.options.Log.Error("an SMTP login could not be checked", "error", err)
		return reply(454, 7, 0, "Posthaste's API did not answer, so the key cannot be checked; try again later")
	}
}

// keyCache remembers good keys by their hash. It holds no others, so strangers cannot grow it.
type keyCache struct{ until sync.Map }

func (c *keyCache) has(key string) bool {
	until, ok := c.until.Load(sha256.Sum256([]byte(key)))
	return ok && time.Now().Before(until.(time.Time))
}

func (c *keyCache) add(key string) {
	c.until.Store(sha256.Sum256([]byte(key)), time.Now().Add(keyCacheTTL))
}

func (c *keyCache) remove(key string) { c.until.Delete(sha256.Sum256([]byte(key))) }

// loginServer is AUTH LOGIN, which go-sasl no longer has and which is the only password mechanism that .NET knows.
type loginServer struct {
	logIn   func(password string) error
	hasUser bool
}

func (l *loginServer) Next(response []byte) (challenge []byte, done bool, err error) {
	switch {
	case response == nil: // some clients give the user name on the AUTH line instead
		return []byte("Username:"), false, nil
	case !l.hasUser:
		l.hasUser = true
		return []byte("Password:"), false, nil
	}
	return nil, true, l.logIn(string(response))
}
