package message

import (
	"net/url"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/posthaste-mail/posthaste/shared/base/lazy"
)

var (
	mailto = lazy.Regexp(`(?i)mailto: *([^?> ]*)(\?[^> ]*)?`)
	// typography undoes what word processors and Chinese keyboards do to punctuation, beyond what NFKC undoes.
	typography = strings.NewReplacer("’", "'", "‘", "'", "“", `"`, "”", `"`, "。", ".", "、", ",")
)

// PastedAddress reads an address that was copied from a ticket, a link or a list, and returns its normal form.
// Only searches are this lenient, because a wrong guess there sends nothing.
func PastedAddress(field, text string) (string, error) {
	if address, err := ParseAddress(field, text); err == nil {
		return address.Normal(), nil
	}
	text = strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Cf, r) { // invisible, such as a zero-width space
			return -1
		}
		return r
	}, typography.Replace(norm.NFKC.String(text)))
	if link := mailto().FindStringSubmatch(text); link != nil {
		if unescaped, err := url.PathUnescape(link[1]); err == nil {
			text = strings.Replace(text, link[0], unescaped, 1)
		}
	}
	text = strings.TrimRight(text, " ,;.")
	address, err := ParseAddress(field, text)
	if err != nil {
		address, err = ParseAddress(field, strings.Trim(text, " ,;.\"'`()[]«»「」"))
	}
	return address.Normal(), err
}
