package smtp

import (
	"fmt"
	"strings"

	gosmtp "github.com/emersion/go-smtp"

	"github.com/posthaste-mail/posthaste/shared/client"
	"github.com/posthaste-mail/posthaste/shared/mail/message"
)

// go-smtp turns any other error into a permanent 554, so sessions return only what reply makes.
var (
	errBadKey   = reply(535, 7, 8, "The password must be a Posthaste API key with the send scope")
	errNoLogin  = reply(530, 7, 0, "Log in first, with an API key as the password; from another machine, use TLS")
	errTooLarge = reply(552, 3, 4, "The email is over the limit of %d bytes; send a link to large files", message.MaxRawBytes)
	errTooMany  = reply(550, 5, 3, "An email can have at most %d recipients, so none of them gets this one; send several emails", message.MaxRecipients)
	errCutShort = reply(451, 4, 2, "The email did not arrive whole; send it again, with every line ending in CRLF")
	errNotNow   = reply(451, 3, 0, "Posthaste could not take the email; try again later")
)

// reply makes one line of printable ASCII. The subject and the detail complete an enhanced status code (RFC 3463).
func reply(code, subject, detail int, format string, args ...any) *gosmtp.SMTPError {
	text := strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' {
			return '?'
		}
		return r
	}, fmt.Sprintf(format, args...))
	const maxText = 490 // a reply line has at most 512 bytes (RFC 5321 section 4.5.3.1.5)
	return &gosmtp.SMTPError{Code: code, EnhancedCode: gosmtp.EnhancedCode{code / 100, subject, detail}, Message: text[:min(len(text), maxText)]}
}

// refusalReply passes on the API's reason for refusing a mail.
func refusalReply(refusal *client.Error) *gosmtp.SMTPError {
	switch refusal.Code {
	case "sender_not_allowed":
		return reply(550, 7, 1, "%s", refusal.Message)
	case "too_large", "body_too_large":
		return reply(552, 3, 4, "%s", refusal.Message)
	}
	return reply(554, 6, 0, "%s", refusal.Message)
}
