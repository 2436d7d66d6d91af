package message

import (
	"mime"
	"slices"
	"strings"

	"github.com/posthaste-mail/posthaste/shared/base/lazy"
)

// Mail libraries such as Symfony's hand over header values as they would go on the wire:
// folded, and with RFC 2047 encoded words. This file reads such values.

var (
	encodedWord = lazy.Regexp(`^=\?[\w.:*-]+\?[bBqQ]\?[!->@-~]*\?=$`)
	unfolder    = strings.NewReplacer("\r\n ", " ", "\r\n\t", "\t", "\n ", " ", "\n\t", "\t")
)

// Unfold joins the lines of a folded header value (RFC 5322 section 2.2.3). Any other line break stays, and is refused later.
func Unfold(value string) string { return unfolder.Replace(value) }

// ParseSubject is the text of a subject that its sender may have folded or encoded.
// A subject that only mentions an encoded word, or whose words cannot be decoded to one line, stays as it is.
func ParseSubject(subject string) string {
	subject = Unfold(subject)
	if !isEncoded(subject) {
		return subject
	}
	text, err := new(mime.WordDecoder).DecodeHeader(subject)
	mentioned := isASCII(text) && slices.ContainsFunc(strings.Fields(subject), func(word string) bool { return !encodedWord().MatchString(word) })
	if err != nil || mentioned || checkLine(text) != nil || strings.TrimSpace(text) == "" {
		return subject
	}
	return text
}

// isInOtherCharset reports whether value is encoded in a charset that ParseSubject cannot read, such as
// ISO-2022-JP. It is sent as it is, which keeps the charsets' tables out of every function.
func isInOtherCharset(value string) bool {
	_, err := new(mime.WordDecoder).DecodeHeader(value)
	return err != nil && isEncoded(value)
}

// isEncoded reports whether value is an encoder's output: ASCII words that each fit a line, at least one of them encoded.
func isEncoded(value string) bool {
	if !strings.Contains(value, "=?") || !isASCII(value) {
		return false
	}
	words := strings.Fields(value)
	return slices.ContainsFunc(words, encodedWord().MatchString) && !slices.ContainsFunc(words, func(word string) bool { return len(word) > maxWord })
}
