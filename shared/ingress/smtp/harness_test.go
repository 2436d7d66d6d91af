package smtp_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/textproto"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/posthaste-mail/posthaste/shared/app/apitest"
	"github.com/posthaste-mail/posthaste/shared/client"
	"github.com/posthaste-mail/posthaste/shared/ingress/smtp"
	"github.com/posthaste-mail/posthaste/shared/mail/message"
	"github.com/posthaste-mail/posthaste/shared/provider/smtp/smtptest"
)

const header = "From: app@example.com\r\nTo: ada@example.com\r\n\r\n"

// world is a gateway in front of a real API.
type world struct {
	*smtp.Gateway
	t     *testing.T
	api   *apitest.API
	trust *tls.Config
	// intercept, if set, answers in the API's place.
	intercept atomic.Pointer[http.HandlerFunc]
}

func start(t *testing.T, options smtp.Options) *world {
	w := &world{t: t, api: apitest.New(t)}
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		if handler := w.intercept.Load(); handler != nil {
			handler.ServeHTTP(out, r)
		} else {
			w.api.ServeHTTP(out, r)
		}
	}))
	t.Cleanup(server.Close)
	pem := smtptest.Certificate(t)
	certificate, err := os.ReadFile(pem)
	require.NoError(t, err)
	w.trust = &tls.Config{RootCAs: x509.NewCertPool(), ServerName: "127.0.0.1"}
	w.trust.RootCAs.AppendCertsFromPEM(certificate)

	options.Listen, options.TLSListen, options.CertFile, options.KeyFile = "127.0.0.1:0", "127.0.0.1:0", pem, pem
	options.API, err = client.New(server.URL, "")
	require.NoError(t, err)
	w.Gateway, err = smtp.Start(options)
	require.NoError(t, err)
	t.Cleanup(w.Close)
	return w
}

func (w *world) answerWith(handler http.HandlerFunc) { w.intercept.Store(&handler) }

func (w *world) newKey(grant string) (id, token string) {
	answer := w.api.Call("POST /keys", `{"name":"test",`+grant+`}`)
	require.Equal(w.t, http.StatusOK, answer.Status, answer.Text)
	return answer.String("id"), answer.String("token")
}

func (w *world) storedCount() int {
	return len(w.api.Call("GET /emails?limit=100", "").JSON["data"].([]any))
}

// stored returns the mail that a 250 names.
func (w *world) stored(reply string) message.Message {
	w.t.Helper()
	id, ok := strings.CutPrefix(reply, "250 2.0.0 OK: queued as ")
	require.True(w.t, ok, reply)
	_, content := w.api.Stored(w.t, id)
	return content
}

// peer is a client that sends exactly the bytes that it is given.
type peer struct {
	t    *testing.T
	conn net.Conn
	text *textproto.Conn
}

func (w *world) connect(address string) *peer {
	conn, err := net.Dial("tcp", address)
	require.NoError(w.t, err)
	w.t.Cleanup(func() { _ = conn.Close() })
	require.NoError(w.t, conn.SetDeadline(time.Now().Add(time.Minute)))
	if address == w.TLSAddr {
		conn = tls.Client(conn, w.trust)
	}
	return &peer{t: w.t, conn: conn, text: textproto.NewConn(conn)}
}

func (w *world) greet(address string) *peer {
	p := w.connect(address)
	require.Regexp(w.t, "^220 ", p.reply())
	p.expect("EHLO test", "250 ")
	return p
}

func (w *world) logIn(address string) *peer {
	p := w.greet(address)
	p.expect(plain(apitest.AdminKey), "235 ")
	return p
}

func encode(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func plain(key string) string { return "AUTH PLAIN " + encode("\x00anyone\x00"+key) }

func (p *peer) write(text string) {
	p.t.Helper()
	_, err := p.conn.Write([]byte(text))
	require.NoError(p.t, err)
}

// reply reads one reply, or returns "closed".
func (p *peer) reply() string {
	code, text, err := p.text.ReadResponse(0)
	if err != nil {
		require.NotErrorIs(p.t, err, os.ErrDeadlineExceeded)
		return "closed"
	}
	return fmt.Sprintf("%d %s", code, text)
}

func (p *peer) expect(command, pattern string) {
	p.t.Helper()
	p.write(command + "\r\n")
	require.Regexp(p.t, "(?s)^"+pattern, p.reply(), "%.80s", command)
}

func (p *peer) startTLS(trust *tls.Config) {
	p.t.Helper()
	p.expect("STARTTLS", "220 ")
	p.conn = tls.Client(p.conn, trust)
	p.text = textproto.NewConn(p.conn)
	p.expect("EHLO test", "250 .*AUTH PLAIN LOGIN.*SIZE 4500000")
}

func (p *peer) begin() {
	p.t.Helper()
	p.expect("MAIL FROM:<app@example.com>", "250 ")
	p.expect("RCPT TO:<ada@example.com>", "250 ")
}

func (p *peer) data(mail string) string {
	p.t.Helper()
	p.expect("DATA", "354 ")
	p.write(mail + "\r\n.\r\n")
	return p.reply()
}

func (p *peer) send(mail string) string {
	p.t.Helper()
	p.begin()
	return p.data(mail)
}
