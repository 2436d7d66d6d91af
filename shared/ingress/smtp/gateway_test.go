package smtp_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/posthaste-mail/posthaste/shared/app/apitest"
	"github.com/posthaste-mail/posthaste/shared/ingress/smtp"
	"github.com/posthaste-mail/posthaste/shared/mail/message"
	"github.com/posthaste-mail/posthaste/shared/mail/message/rawmail"
)

func TestEveryWayToLogIn(t *testing.T) {
	w := start(t, smtp.Options{})
	_, key := w.newKey(`"scopes":["send"]`)
	for _, lines := range [][]string{
		{plain(key)},
		{"AUTH PLAIN", encode("\x00\x00" + key)},
		{"AUTH LOGIN", encode("anyone"), encode(key)},
		{"auth login " + encode("anyone"), encode(key + "\n")},
	} {
		upgraded := w.greet(w.Addr)
		upgraded.startTLS(w.trust)
		for _, p := range []*peer{w.greet(w.Addr), w.greet(w.TLSAddr), upgraded} {
			for _, line := range lines[:len(lines)-1] {
				p.expect(line, "334 ")
			}
			p.expect(lines[len(lines)-1], "235 ")
			assert.Equal(t, header+"Hi\r\n", string(w.stored(p.send(header+"Hi")).Raw))
		}
	}
}

func TestOnlyAKeyThatMaySendLogsIn(t *testing.T) {
	w, logged := startLogging(t)
	_, reader := w.newKey(`"scopes":["read"]`)
	p := w.greet(w.Addr)
	p.expect("MAIL FROM:<app@example.com>", "530 5.7.0 Log in first")
	for _, password := range []string{reader, "wrong", "two\nlines"} {
		p.expect(plain(password), "535 5.7.8 ")
	}
	assert.Regexp(t, "^421 ", p.reply(), "three failures end the connection")
	assert.Equal(t, 3, strings.Count(logged(), "an SMTP login was refused"))
	assert.NotRegexp(t, reader+"|lines", logged())
}

func TestAKeyIsCheckedAgainWithEveryMail(t *testing.T) {
	w := start(t, smtp.Options{})
	id, key := w.newKey(`"scopes":["send"],"domains":["example.com"]`)
	p := w.greet(w.Addr)
	p.expect(plain(key), "235 ")
	assert.Regexp(t, "^550 5.7.1 .*other.example", p.send("Sender: a@other.example\r\n"+header))
	w.api.Call("DELETE /keys/"+id, "")
	assert.Regexp(t, "^535 ", p.send(header))
	w.greet(w.Addr).expect(plain(key), "535 ")
	assert.Zero(t, w.storedCount())
}

func TestTheLoopbackKey(t *testing.T) {
	w := start(t, smtp.Options{LoopbackKey: apitest.AdminKey})
	post := w.connect(w.Addr)
	post.write("POST / HTTP/1.1\r\nHost: localhost\r\nOrigin: https://site.example\r\nContent-Length: 150\r\n\r\n" +
		"EHLO page\r\nMAIL FROM:<app@example.com>\r\nRCPT TO:<ada@example.com>\r\nDATA\r\n" + header + ".\r\n")
	for post.reply() != "closed" {
	}
	w.stored(w.greet(w.Addr).send(header))
	w.Close()
	assert.Equal(t, 1, w.storedCount(), "a web page cannot use it")

	w = start(t, smtp.Options{LoopbackKey: "revoked"})
	assert.Regexp(t, "^451 ", w.greet(w.Addr).send(header), "the operator's mistake does not bounce mail")
}

func TestOffLoopbackItNeedsTLS(t *testing.T) {
	for _, address := range []string{":2525", "0.0.0.0:2525", "[::]:2525", "192.0.2.1:2525", "mail.example:2525"} {
		require.ErrorIs(t, smtp.Options{Listen: address}.Check(), smtp.ErrNeedsTLS, address)
		require.NoError(t, smtp.Options{Listen: address, AllowPlaintext: true}.Check())
		require.NoError(t, smtp.Options{Listen: address, CertFile: "a", KeyFile: "b"}.Check())
	}
	for _, address := range []string{"127.0.0.1:2525", "[::1]:2525", "localhost:2525"} {
		require.NoError(t, smtp.Options{Listen: address}.Check())
	}
	require.ErrorContains(t, smtp.Options{Listen: "2525"}.Check(), "write HOST:PORT")
	require.ErrorContains(t, smtp.Options{TLSListen: "127.0.0.1:2465"}.Check(), "needs both a certificate")
}

func TestWhatRealClientsSendIsAccepted(t *testing.T) {
	w := start(t, smtp.Options{})
	p, long := w.logIn(w.TLSAddr), strings.Repeat("x", 4_000_000)
	for sent, want := range map[string]string{
		"Subject: LF\n\none\n..two\n.\nMAIL FROM:<a@b.example>": "one\r\n.two\r\n.\r\nMAIL FROM:<a@b.example>",
		header + "one\r\n...two":                                "one\r\n..two",
		header + "Grüße":                                        "Grüße",
		header + long:                                           long,
	} {
		assert.True(t, want+"\r\n" == rawmail.WithParts(w.stored(p.send(sent))).Text, "%.50q", sent)
	}

	p.write("MAIL FROM:<> BODY=8BITMIME SMTPUTF8\r\nRCPT TO:<\"a..b\"@bücher.example>\r\nRCPT TO:<root@localhost>\r\n")
	assert.Regexp(t, "^250 .*250 .*553 5.1.3 recipient: has no valid domain", p.reply()+p.reply()+p.reply())
	assert.Equal(t, []message.Address{{Email: `"a..b"@xn--bcher-kva.example`}}, w.stored(p.data("From: app@example.com\r\n")).Bcc)
}

func TestBadMailGetsA5xxAndTheConnectionGoesOn(t *testing.T) {
	w := start(t, smtp.Options{})
	p := w.logIn(w.Addr)
	p.expect("MAIL FROM:<root@localhost>", "553 5.1.7 sender: has no valid domain")
	p.expect("MAIL FROM:<app@example.com> SIZE=4500001", "552 5.3.4 ")
	assert.Regexp(t, "^552 5.3.4 .*4500000 bytes", p.send(header+strings.Repeat("x", 2*message.MaxRawBytes)))
	assert.Regexp(t, "^554 5.6.0 .*From: is given twice", p.send("From: b@example.com\r\n"+header))
	assert.Regexp(t, "^554 5.6.0 unknown_type", p.send("Posthaste-Type: typo\r\n"+header))

	p.expect("MAIL FROM:<>", "250 ")
	p.expect("RCPT TO:<ada@example.com>", "250 ")
	p.expect("MAIL FROM:<app@example.com>", "503 ")
	assert.Regexp(t, "^554 5.6.0 .*from: is missing", p.data("Subject: From nobody"))

	p.begin()
	for i := range message.MaxRecipients - 1 {
		p.expect(fmt.Sprintf("RCPT TO:<user%d@example.com>", i), "250 ")
	}
	p.expect("RCPT TO:<ADA@example.com>", "250 ")
	p.expect("RCPT TO:<last@example.com>", "550 5.5.3 .*at most 50 recipients")
	assert.Regexp(t, "^550 5.5.3 ", p.data(header))

	assert.Zero(t, w.storedCount())
	w.stored(p.send(header))
}

func TestChunkedMail(t *testing.T) {
	w := start(t, smtp.Options{})
	chunk := func(text, last string) string { return fmt.Sprintf("BDAT %d%s\r\n%s", len(text), last, text) }
	body := strings.Repeat("..a line\n", 100_000)
	for _, address := range []string{w.Addr, w.TLSAddr} {
		p := w.logIn(address)
		p.begin()
		p.write(chunk(header, "") + chunk(body, "") + chunk(body, " LAST"))
		require.Regexp(t, "^250 .*250 ", p.reply()+p.reply())
		assert.True(t, header+strings.ReplaceAll(body+body, "\n", "\r\n") == string(w.stored(p.reply()).Raw))
	}
}

func TestAMailThatIsCutShortIsNotSent(t *testing.T) {
	w := start(t, smtp.Options{})
	for _, address := range []string{w.Addr, w.TLSAddr} {
		for _, command := range []string{"DATA", "BDAT 1000 LAST"} {
			p := w.logIn(address)
			p.begin()
			p.write(command + "\r\n" + header + "The first half")
			require.NoError(t, p.conn.(interface{ CloseWrite() error }).CloseWrite())
			assert.Regexp(t, "^(354 .*)?451 4.4.2 ", p.reply()+p.reply(), command)
		}
	}
	assert.Zero(t, w.storedCount())
}

func TestAFaultOfOursIsA4xx(t *testing.T) {
	w := start(t, smtp.Options{})
	_, unchecked := w.newKey(`"scopes":["send"]`)
	p := w.logIn(w.Addr)
	for answer, status := range map[string]int{
		`{"code":"unavailable","retry_after":60}`: http.StatusServiceUnavailable,
		`{"code":"method_not_allowed"}`:           http.StatusMethodNotAllowed,
		`{"message":"Forbidden"}`:                 http.StatusForbidden,
		`{}`:                                      http.StatusOK,
	} {
		w.answerWith(func(out http.ResponseWriter, _ *http.Request) { http.Error(out, answer, status) })
		assert.Regexp(t, "^451 4.3.0 ", p.send(header), answer)
		w.greet(w.Addr).expect(plain(unchecked), "454 4.7.0 ")
	}
	t.Setenv("TMPDIR", t.TempDir()+"/missing")
	w.intercept.Store(nil)
	assert.Regexp(t, "^451 4.3.0 ", p.send(header+strings.Repeat("x", 1<<20)), "a large mail cannot be spooled")
	w.stored(p.send(header))
}

func TestALostAnswerFromTheAPISendsOneMail(t *testing.T) {
	w := start(t, smtp.Options{})
	p := w.logIn(w.Addr)
	for i, mail := range []string{header, "Message-ID: <1@app>\r\n" + header} {
		w.answerWith(func(_ http.ResponseWriter, r *http.Request) {
			w.intercept.Store(nil)
			w.api.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		})
		w.stored(p.send(mail))
		assert.Equal(t, i+1, w.storedCount())
	}
}

func TestLimitsOnConnections(t *testing.T) {
	w := start(t, smtp.Options{MaxConnections: 2})
	first, second := w.greet(w.Addr), w.greet(w.TLSAddr)
	assert.Regexp(t, "^421 4.3.2 Too many connections", w.connect(w.Addr).reply())

	for _, p := range []*peer{first, second} {
		_, _ = p.conn.Write([]byte("NOOP " + strings.Repeat("x", 200_000) + "\r\nNOOP\r\n")) // the gateway may hang up before the end
		for replies := 0; p.reply() != "closed"; replies++ {
			require.Less(t, replies, 2, "an endless line ends the connection")
		}
	}
	w.stored(w.logIn(w.Addr).send(header))
}

func TestAStalledClientIsDropped(t *testing.T) {
	w := start(t, smtp.Options{IdleTimeout: 100 * time.Millisecond, LoopbackKey: apitest.AdminKey})
	idle, stalled := w.connect(w.Addr), w.connect(w.Addr)
	stalled.write("EHLO test\r\nMAIL FROM:<app@example.com>\r\nRCPT TO:<ada@example.com>\r\nDATA\r\n" + header)
	assert.Regexp(t, "^220 .*421 .*closed$", idle.reply()+idle.reply()+idle.reply())
	var codes []string
	for reply := stalled.reply(); reply != "closed"; reply = stalled.reply() {
		codes = append(codes, reply[:3])
	}
	assert.Equal(t, "220 250 250 250 354 451 421", strings.Join(codes, " "))
}

func TestClosingLetsAMailFinish(t *testing.T) {
	w := start(t, smtp.Options{})
	idle, busy := w.logIn(w.Addr), w.logIn(w.Addr)
	arrived, proceed := make(chan struct{}), make(chan struct{})
	w.answerWith(func(out http.ResponseWriter, r *http.Request) {
		close(arrived)
		<-proceed
		w.api.ServeHTTP(out, r)
	})
	busy.begin()
	busy.expect("DATA", "354 ")
	busy.write(header + ".\r\n")
	<-arrived
	go w.Close()
	assert.Regexp(t, "^421 ", idle.reply())
	close(proceed)
	w.stored(busy.reply())
	assert.Regexp(t, "^421 ", busy.reply())
}

func TestRefusalsAreLoggedWithoutTheAddress(t *testing.T) {
	w, logged := startLogging(t)
	w.greet(w.Addr).expect("MAIL FROM:<app@example.com>", "530 ")
	p := w.logIn(w.Addr)
	p.expect("MAIL FROM:<webmaster@localhost>", "553 ")
	assert.Regexp(t, "^552 ", p.send(header+strings.Repeat("x", message.MaxRawBytes)))
	p.begin()
	p.expect("RCPT TO:<ada@gmail>", "553 ")
	for i := range message.MaxRecipients + 5 {
		p.expect(fmt.Sprintf("RCPT TO:<user%d@example.com>", i), "(250|550) ")
	}

	assert.Regexp(t, `^.*Log in first.*\n.*sender: has no valid domain.*\n.*over the limit.*\n.*recipient: has no valid domain.*\n.*at most 50 recipients.*\n$`, logged())
	assert.NotRegexp(t, `\w@\w`, logged())
}

func TestTheLibrarysRefusalsAreClearAndLogged(t *testing.T) {
	w, logged := startLogging(t)
	upgraded := w.greet(w.Addr)
	upgraded.startTLS(w.trust)
	upgraded.expect(plain(apitest.AdminKey), "235 ")
	for _, p := range []*peer{w.logIn(w.Addr), w.logIn(w.TLSAddr), upgraded} {
		before := len(logged())
		p.expect("MAIL FROM:<app@example.com> SIZE=4500001", "552 5.3.4 .*4500000 bytes; send a link")
		for range 3 {
			p.expect("RCPT TO:<ada@example.com>", "502 ")
		}
		p.expect("MAIL FROM:<root>", "501 5.1.7 sender: is not an address with a domain")
		p.begin()
		p.expect("RCPT TO:<nobody>", "501 5.1.3 recipient: is not an address with a domain")
		p.expect("ada@example.com", "501 ")
		w.stored(p.data(header))
		assert.Regexp(t, `^.*over the limit.*\n.*Missing MAIL FROM.*\n.*sender: is not.*\n.*recipient: is not.*\n.*Bad command.*\n$`, logged()[before:])
	}
	assert.NotContains(t, logged(), "example.com")
}

func startLogging(t *testing.T) (w *world, logged func() string) {
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = log.Close() })
	return start(t, smtp.Options{Log: slog.New(slog.NewTextHandler(log, nil))}), func() string {
		text, err := os.ReadFile(log.Name())
		require.NoError(t, err)
		return string(text)
	}
}
