package message

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/posthaste-mail/posthaste/shared/base/fault"
)

const (
	// MaxRecipients is SES's limit on to, cc and bcc together.
	MaxRecipients = 50
	// MaxAttachmentBytes bounds a mail's files together. As base64 they then fit in Lambda's 6 MB request.
	MaxAttachmentBytes = 4 << 20
	// MaxBodyBytes bounds the text, and again the HTML.
	MaxBodyBytes = 2 << 20
	// MaxHeaderName bounds the name of a header.
	MaxHeaderName = 76

	maxAttachments = 100
	maxHeaders     = 100
	maxLineBytes   = 8 << 10 // a subject, a name, a file name or a header's value
)

// Validate refuses, with a fault that names the field, a mail that could not be sent as written.
func (m Message) Validate() error {
	if m.IsRaw() { // package rawmail has checked its MIME
		return cmp.Or(m.checkAddresses(), checkRawAttachments(m.Attachments))
	}
	return cmp.Or(m.checkAddresses(), m.checkContent(), checkHeaders(m.Headers), checkAttachments(m.Attachments))
}

func (m Message) checkAddresses() error {
	switch n := len(m.To) + len(m.Cc) + len(m.Bcc); {
	case m.From.Email == "":
		return fault.Field("from", "missing_required_field", "is missing; give the sender's address")
	case n == 0:
		return fault.Field("to", "missing_required_field", "is missing; give at least one recipient")
	case n > MaxRecipients:
		return fault.Field("to", "too_many_recipients",
			"to, cc and bcc hold %d addresses and the limit is %d; send several emails", n, MaxRecipients)
	case len(m.ReplyTo) > MaxRecipients:
		return fault.Field("reply_to", "too_many_recipients", "holds %d addresses; the limit is %d", len(m.ReplyTo), MaxRecipients)
	}
	return cmp.Or(m.From.check("from"),
		checkEach("to", m.To), checkEach("cc", m.Cc), checkEach("bcc", m.Bcc), checkEach("reply_to", m.ReplyTo))
}

func checkEach(field string, addresses []Address) error {
	for i, address := range addresses {
		if err := address.check(fmt.Sprintf("%s[%d]", field, i)); err != nil {
			return err
		}
	}
	return nil
}

func (a Address) check(field string) error {
	_, err := parseEmail(a.Email)
	if err := cmp.Or(checkLine(a.Name), checkLine(a.Email), err); err != nil {
		return fault.Field(field, "invalid_address", "%v", err)
	}
	return nil
}

func (m Message) checkContent() error {
	if strings.TrimSpace(m.Subject) == "" {
		return fault.Field("subject", "missing_required_field", "is missing; give the email a subject")
	}
	if err := checkLine(m.Subject); err != nil {
		return fault.Field("subject", "invalid_subject", "%v", err)
	}
	if m.Text == "" && m.HTML == "" {
		return fault.Field("html", "missing_required_field", "is missing; give html, text or a template")
	}
	return cmp.Or(checkBody("text", m.Text), checkBody("html", m.HTML))
}

func checkBody(field, body string) error {
	if len(body) > MaxBodyBytes {
		return tooLarge(field, "is %d bytes and the limit is %d (2 MiB); link to large images instead of embedding them",
			len(body), MaxBodyBytes)
	}
	if !utf8.ValidString(body) {
		return fault.Field(field, "invalid_body", "%v", errNotUTF8)
	}
	return nil
}

// reservedHeaders are written by us or by servers on the way. A trailing hyphen stands for a whole family.
var reservedHeaders = []string{
	"from", "to", "cc", "bcc", "reply-to", "subject", "date", "message-id", "mime-version",
	"content-type", "content-transfer-encoding", "content-disposition", "content-id", "content-length",
	"sender", "return-path", "received", "dkim-signature", "resent-", "x-ses-",
}

func isReserved(name string) bool {
	return slices.ContainsFunc(reservedHeaders, func(reserved string) bool { return nameMatches(name, reserved) })
}

func checkHeaders(headers []Header) error {
	if len(headers) > maxHeaders {
		return fault.Field("headers", "invalid_header", "holds %d headers; the limit is %d", len(headers), maxHeaders)
	}
	for _, h := range headers {
		if h.Name == "" || len(h.Name) > MaxHeaderName || !isVisibleASCII(h.Name) || strings.Contains(h.Name, ":") {
			return fault.Field("headers", "invalid_header",
				"%.80q is not a header name; use 1 to %d ASCII characters with no space or colon", h.Name, MaxHeaderName)
		}
		err := checkLine(h.Value)
		switch {
		case isReserved(h.Name):
			err = errors.New("is set by Posthaste or the provider; remove it, and use the email's own field if there is one")
		case isMachineRead(h.Name) && !isASCII(h.Value):
			err = errors.New("must be ASCII, because programs read it; percent-encode any URL")
		}
		if err != nil {
			return fault.Field("headers."+h.Name, "invalid_header", "%v", err)
		}
	}
	return nil
}

var errNotUTF8 = errors.New("is not valid UTF-8; convert it from its present encoding")

// checkLine checks any text that goes into a header.
func checkLine(text string) error {
	switch {
	case len(text) > maxLineBytes:
		return fmt.Errorf("is %d bytes long; the limit is %d", len(text), maxLineBytes)
	case !utf8.ValidString(text):
		return errNotUTF8
	case strings.ContainsFunc(text, breaksLine):
		return errors.New("contains a line break or another control character; remove it")
	}
	return nil
}

func breaksLine(r rune) bool {
	return r != '\t' && unicode.IsControl(r) || r == '\u2028' || r == '\u2029'
}

func isVisibleASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' })
}

func tooLarge(field, format string, args ...any) error {
	refusal := fault.Field(field, "too_large", format, args...)
	refusal.Kind = fault.TooLarge
	return refusal
}
