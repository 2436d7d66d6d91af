package rawmail_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"mime"
	"net/mail"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/emersion/go-message/charset"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/posthaste-mail/posthaste/shared/base/fault"
	"github.com/posthaste-mail/posthaste/shared/mail/message"
	"github.com/posthaste-mail/posthaste/shared/mail/message/rawmail"
)

const addressed = "From: app@example.com\nTo: ada@example.com\n"

func crlf(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }

func prepare(t *testing.T, raw string, to ...string) rawmail.Prepared {
	t.Helper()
	p, err := rawmail.Prepare([]byte(raw), rawmail.Envelope{To: to})
	require.NoError(t, err)
	require.NoError(t, p.Content.Validate())
	requireSendable(t, p)
	return p
}

// requireSendable checks what SES demands of a message, with a parser that shares no code with Prepare's.
func requireSendable(t *testing.T, p rawmail.Prepared) {
	t.Helper()
	sent, err := p.Content.MIME("id", time.Unix(0, 0))
	require.NoError(t, err)
	for line := range bytes.SplitSeq(sent, []byte("\r\n")) {
		require.LessOrEqual(t, len(line), message.MaxLine)
		require.False(t, bytes.ContainsAny(line, "\r\n\x00"), "%.80q", line)
	}
	parsed, err := mail.ReadMessage(bytes.NewReader(sent))
	require.NoError(t, err)
	for name := range parsed.Header {
		require.NotRegexp(t, `(?i)^(bcc$|return-path$|resent-|x-ses-|posthaste-|dkim-signature$)`, name)
	}
	for _, name := range []string{"From", "Date", "Message-Id"} {
		require.Len(t, parsed.Header[name], 1, name)
	}
	for _, name := range []string{"From", "Sender", "To", "Cc", "Reply-To"} {
		require.LessOrEqual(t, len(parsed.Header[name]), 1, name)
		for _, value := range parsed.Header[name] {
			listed, err := (&mail.AddressParser{WordDecoder: &mime.WordDecoder{CharsetReader: charset.Reader}}).ParseList(value)
			require.NoError(t, err, "%s: %q", name, value)
			for _, address := range listed {
				if name == "From" || name == "Sender" {
					sender, err := message.ParseAddress(name, message.QuoteLocalPart(address.Address))
					require.NoError(t, err)
					require.True(t, slices.ContainsFunc(p.Senders, func(a message.Address) bool { return a.Email == sender.Email }), "an unchecked sender")
				}
			}
		}
	}
}

const signed = `From: =?ISO-2022-JP?B?GyRCRnxLXBsoQg==?= <app@example.com>
To: Ada <ada@example.com>,
	team: bob@example.com;
Subject: Invitation
MIME-Version: 1.0
Content-Type: multipart/signed; protocol="application/pkcs7-signature";
 boundary="outer"

This is an S/MIME message.

--outer
content-type: multipart/alternative; boundary=outer-2

--outer-2
Content-Type: text/plain;  charset=utf-8
Content-Transfer-Encoding: 8bit

Grüße  
--outer-2
Content-Type: text/calendar; method=REQUEST

BEGIN:VCALENDAR

--outer-2--

--outer
Content-Type: application/pkcs7-signature
Content-Transfer-Encoding: base64

AAAA
--outer--
The end.
`

func TestMailThatSESAcceptsKeepsEveryByte(t *testing.T) {
	for _, raw := range []string{crlf(signed), signed, "\uFEFF" + signed, "From app@example.com Mon Jan  5 10:00:00 2026\n" + signed} {
		m := prepare(t, raw).Content
		assert.Equal(t, crlf(signed), string(m.Raw))
		assert.Equal(t, []string{"日本", "Invitation", "Grüße  "}, []string{m.From.Name, m.Subject, m.Text})
	}
}

func TestANameThatIsNotUTF8DoesNotCostItsAddress(t *testing.T) {
	m := prepare(t, "From: Caf\xe9 <app@example.com>\nTo: \"Jos\xe9\" <jose@example.com>, Ada <ada@example.com>\nReply-To: \xbf\xcd\xb7\xfe <help@example.com>\n\nHi").Content
	assert.Equal(t, "app@example.com [jose@example.com Ada <ada@example.com>] [help@example.com]", fmt.Sprint(m.From, m.To, m.ReplyTo))
	assert.Contains(t, string(m.Raw), "X-Original-From: Caf\xe9 <app@example.com>\r\n")

	for _, from := range []string{"caf\xe9@example.com", "app@exam\xe9ple.com"} {
		_, err := rawmail.Prepare([]byte("From: "+from+"\nTo: ada@example.com\n\nHi"), rawmail.Envelope{})
		assert.ErrorContains(t, err, "headers.From", "%q", from)
	}
}

func TestHeadersAreRepaired(t *testing.T) {
	for given, want := range map[string]string{
		"Bcc: eve@example.com\nReturn-Path: <a@b.example>\nResent-To: a@b.example\nx-ses-configuration-set: a\n b\nDKIM-Signature: v=1": "",
		"Posthaste-Type: bulk\nResend-Idempotency-Key: k\nCc:\nReply-To: \nSender:":                                                     "",

		"Subject: Grüße":                            "Subject: =?utf-8?b?R3LDvMOfZQ==?=\n",
		"Subject: Gr\xfc\xdfe":                      "Subject: Gr\xfc\xdfe\n",
		"Subject : a\rBcc: eve@example.com\n \n\tb": "Subject: =?utf-8?b?YSBCY2M6IGV2ZUBleGFtcGxlLmNvbQli?=\n",
		"Subject: a\nSubject: b\nX-A: 1\nX-A: 2":    "Subject: a\nX-A: 1\nX-A: 2\n",
		"Content-Type: text/html":                   "Content-Type: text/html\nMIME-Version: 1.0\n",

		"Cc: a@example.com\nCc: b@example.com":  "Cc: a@example.com, b@example.com\n",
		"Cc: a@example.com; b@example.com":      "Cc: a@example.com, b@example.com\n",
		"Cc: Acme, Inc. <a@example.com>":        "Cc: \"Acme, Inc.\" <a@example.com>\n",
		"Cc: Zoë <a@bücher.example>":            "Cc: =?utf-8?b?Wm/Dqw==?= <a@xn--bcher-kva.example>\n",
		"Cc: undisclosed-recipients:;":          "Cc: undisclosed-recipients:;\n",
		`Cc: "a..b"@example.com`:                "Cc: \"a..b\"@example.com\n",
		"Cc: root, \"B, b\" <b@example.com>":    "Cc: \"B, b\" <b@example.com>\nX-Original-Cc: root, \"B, b\" <b@example.com>\n",
		"Reply-To: WordPress <admin@localhost>": "X-Original-Reply-To: WordPress <admin@localhost>\n",
	} {
		m := prepare(t, addressed+given+"\n\nHi", "ada@example.com").Content
		assert.Equal(t, crlf(addressed+want+"\nHi"), string(m.Raw), given)
	}
}

func TestOverlongHeadersKeepTheirMeaning(t *testing.T) {
	subject, references := strings.Repeat("x", 3000), strings.TrimSpace(strings.Repeat("<id@example.com> ", 100))
	parsed, err := rawmail.Parse(prepare(t, addressed+"Subject: "+subject+"\nReferences: "+references+"\n\nHi").Content.Raw)
	require.NoError(t, err)
	assert.Equal(t, []string{subject, references}, []string{parsed.Subject, parsed.Header.Get("References")})
}

func TestTheBodyStartsWhereTheHeadersEnd(t *testing.T) {
	for raw, want := range map[string]string{"Subject: a\nNo empty line\n": "No empty line\r\n", "From here on, text": "From here on, text", "Subject: a": ""} {
		p, err := rawmail.Prepare([]byte(raw), rawmail.Envelope{From: "app@example.com", To: []string{"ada@example.com"}})
		require.NoError(t, err)
		requireSendable(t, p)
		assert.Equal(t, []string{"app@example.com", want}, []string{p.Content.From.Email, p.Content.Text})
	}
}

func TestOnlyThePartThatNeedsItIsEncoded(t *testing.T) {
	long, binary := strings.Repeat("<a href=x>é</a>", 500), "\x00\xff\n\r"+strings.Repeat("\x80", 2000)
	const untouched = "--b\r\nContent-Transfer-Encoding: 8bit\r\n\r\nGrüße\r\n--b"
	for name, c := range map[string]struct{ header, body, want string }{
		"a long line":           {"Content-Type: text/html", long, long},
		"long Chinese text":     {"Content-Type: text/html", strings.Repeat("验证码", 500), strings.Repeat("验证码", 500)},
		"a lone CR":             {"Content-Type: text/html", "10%\r20%", "10%\r20%"},
		"long quoted-printable": {"Content-Type: text/html\nContent-Transfer-Encoding: Quoted-Printable", strings.Repeat("a=C3=A9 ", 900) + "=\nb", strings.Repeat("aé ", 900) + "b"},
		"unbroken base64":       {"Content-Type: image/png\nContent-Transfer-Encoding: base64", base64.StdEncoding.EncodeToString([]byte(binary)), binary},
		"binary":                {"Content-Type: image/png\nContent-Transfer-Encoding: binary", binary, binary},
		"binary with an LF":     {"Content-Type: image/png\nContent-Transfer-Encoding: binary", "a\nb", "a\nb"},
	} {
		// The boundary lacks its quotes and its final line, as in handwritten PHP.
		raw := addressed + "Content-Type: multipart/mixed; boundary=b; x=y\n\n" + untouched + "\n" + c.header + "\n\n" + c.body
		for _, raw := range []string{raw + "\n--b--\n", strings.NewReplacer("=b;", "=--=_b;", "--b", "----=_b").Replace(raw)} {
			m := prepare(t, raw).Content
			got := m.HTML
			if len(m.Attachments) > 0 {
				got = string(m.Attachments[0].Content)
			}
			assert.Equal(t, c.want, got, name)
			assert.Contains(t, strings.ReplaceAll(string(m.Raw), "--=_b", "b"), untouched, name)
			_, err := rawmail.Parse(m.Raw)
			require.NoError(t, err, name)
		}
	}
}

func TestAForwardedMailIsRepairedFromWithin(t *testing.T) {
	long := strings.Repeat("x", 2000)
	m := prepare(t, addressed+"Content-Type: message/rfc822\n\nSubject: Inner\n\n"+long).Content
	inner, err := rawmail.Parse(m.Attachments[0].Content)
	require.NoError(t, err)
	assert.Equal(t, []string{"Inner", long}, []string{inner.Subject, inner.Text})
}

func TestTheEnvelopeDecidesWhoGetsTheMail(t *testing.T) {
	const raw = "From: app@example.com\nTo: Ada <ADA@example.com>, left@example.com\nCc: bob@example.com\nBcc: eve@example.com\n\nHi"
	recipients := func(to ...string) string {
		m := prepare(t, raw, to...).Content
		return fmt.Sprint(m.To, m.Cc, m.Bcc)
	}
	assert.Equal(t, "[Ada <ADA@example.com> left@example.com] [bob@example.com] [eve@example.com]", recipients())
	assert.Equal(t, "[Ada <ada@example.com>] [] [other@example.com]", recipients("ada@example.com", "other@example.com", "Ada@example.com"))
}

func TestRefusalsNameTheCause(t *testing.T) {
	const multipart = addressed + "Content-Type: multipart/mixed; boundary=b\n\n"
	for raw, want := range map[string]string{
		" \r\n":                                          "raw: is empty",
		"To: ada@example.com\n\nsecret":                  "from: is missing",
		"From: secret\nTo: ada@example.com\n\n":          "headers.From: is not an address",
		"From: app@example.com\n\nsecret":                "to: is missing",
		addressed + "Cc: secret@localhost\n\n":           "headers.Cc: has no valid domain",
		addressed + "from : secret@example.com\n\n":      "headers.From: is given twice",
		addressed + "Sender: a@example.com\nSender:\n\n": "headers.Sender: is given twice",

		addressed + "Bcc: " + manyAddresses(50):                          "hold 51 addresses and the limit is 50",
		addressed + strings.Repeat("X-A: secret\n", 1000):                "over 1000 headers",
		addressed + "X-A: " + strings.Repeat("secret", 50_000):           "over 256 KiB",
		addressed + strings.Repeat("X", 77) + ": secret":                 "name is over 76",
		addressed + "\n" + strings.Repeat("x", message.MaxRawBytes):      "the limit is 4500000",
		multipart + "secret":                                             "boundary is missing or never occurs",
		multipart + strings.Repeat("--b\n\nsecret\n", 501):               "more than 500 parts",
		multipart + "--b\nContent-Type: a/b; name=secret.EXE\n\n\n--b--": "SES refuses .exe files",
	} {
		p, err := rawmail.Prepare([]byte(raw), rawmail.Envelope{})
		if err == nil {
			err = p.Content.Validate()
		}
		require.ErrorContains(t, err, want)
		assert.True(t, fault.Is(err), want)
		assert.NotContains(t, err.Error(), "secret")
	}
}

func manyAddresses(n int) string {
	addresses := make([]string, n)
	for i := range addresses {
		addresses[i] = fmt.Sprintf("user%d@example.com", i)
	}
	return strings.Join(addresses, ", ")
}

func TestLaterChangesLeaveTheBodyAlone(t *testing.T) {
	m := prepare(t, addressed+"Cc: bob@example.com\nMessage-ID: <1@app>\nDate: Mon, 5 Jan 2026 10:00:00 +0100\n\nTo: the body").Content
	m.Headers = []message.Header{{Name: "List-Unsubscribe", Value: "<https://example.com/u>"}}
	sent, err := m.AsNew().WithRecipients([]message.Address{{Email: "new@example.com"}}).MIME("id", time.Unix(0, 0))
	require.NoError(t, err)
	assert.Equal(t, crlf("From: app@example.com\nTo: new@example.com\nDate: Thu, 01 Jan 1970 00:00:00 +0000\n"+
		"Message-ID: <id@example.com>\nList-Unsubscribe: <https://example.com/u>\n\nTo: the body"), string(sent))
}

// FuzzPrepare checks that whatever is accepted can be sent, hides what it must, and claims no sender that went unchecked.
func FuzzPrepare(f *testing.F) {
	f.Add([]byte(signed), false)
	f.Add([]byte(addressed+mixed), true)
	f.Add([]byte("Sender: \"a@b.example\" <c@d.example> (e)\r\nFrom : Zoë <z@bücher.example>, y@example.com\nBcc: a@example.com;\n\tb@example.com\nSubject: é\rX: y\nhi"), true)
	f.Add([]byte(addressed+"Reply-To: =?utf-8?q?a=0D=0ABcc:?= <a@example.com>\nDate:\nPosthaste-Type: x\nContent-Transfer-Encoding: quoted-printable\n\n\x00=\r"), false)
	f.Fuzz(func(t *testing.T, raw []byte, withEnvelope bool) {
		var envelope rawmail.Envelope
		if withEnvelope {
			envelope = rawmail.Envelope{From: "app@example.com", To: []string{"ada@example.com"}}
		}
		// A tilde stands for a long run, which the fuzzer would seldom reach by itself.
		p, err := rawmail.Prepare(bytes.Replace(raw, []byte("~"), bytes.Repeat([]byte("x"), 990), 3), envelope)
		if err != nil {
			require.True(t, fault.Is(err))
			return
		}
		if p.Content.Validate() == nil {
			requireSendable(t, p)
		}
	})
}

func TestCRLineEndsGiveTheSameEmail(t *testing.T) {
	for _, clean := range []string{signed, addressed + "Subject: Hi\n\nOne\n\nTwo\n", "From app Mon Jan  1 00:00:00 2001\n" + addressed + "\nHi\n"} {
		old := strings.ReplaceAll(clean, "\n", "\r")
		assert.Equal(t, prepare(t, crlf(clean)), prepare(t, old))
		assert.Equal(t, prepare(t, crlf(clean)), prepare(t, old+"\n"), "as SMTP ends it")
	}
}
