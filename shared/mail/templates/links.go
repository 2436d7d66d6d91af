package templates

import (
	"errors"

	"github.com/posthaste-mail/posthaste/shared/base/fault"
	"github.com/posthaste-mail/posthaste/shared/base/lazy"
)

// UnsubscribeLink in a mail's text or HTML becomes its recipient's link when it is sent.
const UnsubscribeLink = "POSTHASTE_UNSUBSCRIBE_URL"

var (
	href = lazy.Regexp(`(?i)\shref\s*=\s*["']\s*([^"']*)`)
	// workingLink has a scheme, or is yet to be filled in. A link without a scheme leads nowhere from a mailbox.
	workingLink = lazy.Regexp(`^([a-zA-Z][a-zA-Z0-9+.-]*:|#|` + UnsubscribeLink + `)|\{\{`)

	errDeadLink = errors.New("a link must start with https://, http:// or mailto: to work from a mailbox")
)

// checkWrittenLinks refuses the links that no variable could fix.
func checkWrittenLinks(file, source string) error {
	if at := firstDeadLink(source); at >= 0 {
		return fault.At(file, lineAt(source, at), "%v", errDeadLink)
	}
	return nil
}

func checkRenderedLinks(html string) error {
	if firstDeadLink(html) >= 0 {
		return errDeadLink
	}
	return nil
}

// firstDeadLink returns its offset, or -1.
func firstDeadLink(html string) int {
	for _, match := range href().FindAllStringSubmatchIndex(html, -1) {
		if start, end := match[2], match[3]; !workingLink().MatchString(html[start:end]) {
			return start
		}
	}
	return -1
}
