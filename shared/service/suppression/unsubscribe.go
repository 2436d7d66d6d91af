package suppression

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/posthaste-mail/posthaste/shared/base/fault"
	"github.com/posthaste-mail/posthaste/shared/base/keyring"
	"github.com/posthaste-mail/posthaste/shared/mail/message"
	"github.com/posthaste-mail/posthaste/shared/mail/policy"
	"github.com/posthaste-mail/posthaste/shared/mail/project"
	"github.com/posthaste-mail/posthaste/shared/mail/settings"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/mail/templates"
)

// UnsubscribePath is where the API takes a token.
const UnsubscribePath = "/unsubscribe/"

// These say why a token gives no address.
var (
	ErrBrokenLink    = errors.New("the link is incomplete")
	ErrAddressNeeded = errors.New("the link is shared by several recipients")
	ErrNotARecipient = errors.New("the email was not sent to that address")
)

// digestSize keeps a token for 50 recipients shorter than one for the longest address. Digests
// are keyed, so a stranger's address matches by chance only, once in 85 million tries at best.
const digestSize = 4

// sharedToken is authenticated with a shared token's content, so that it cannot be opened as a personal one.
const sharedToken = "shared"

// projectToken does the same for a token that wraps another, together with the name of its project.
const projectToken = "project"

// Unsubscriber gives mail its unsubscribe link. A token is encrypted, so it needs no storage, never expires and shows nothing.
//
// Mail to one recipient gets a personal token, which holds the address and works in one click (RFC 8058). All copies of a mail
// to several are the same, so it gets a shared token. That holds a digest of each address, and the reader says which is theirs.
type Unsubscriber struct {
	List     List
	Ring     keyring.Ring
	Settings settings.Source
	// APIURL is where links point unless the settings have a public_url.
	APIURL string
}

// Finish fills in the link where a mail asks for it, and adds it to bulk mail's headers.
func (u Unsubscriber) Finish(t *task.Task, m message.Message) (message.Message, error) {
	if t.Lane != policy.Bulk && countLinks(m.Text)+countLinks(m.HTML) == 0 {
		return m, nil
	}
	if err := CheckLinks(u.Ring, t, m); err != nil { // an earlier release may have accepted the email without this check
		return m, err
	}
	link := strings.TrimRight(cmp.Or(u.Settings().PublicURL, u.APIURL), "/") + UnsubscribePath + u.tokenFor(t)
	m.Text = strings.ReplaceAll(m.Text, templates.UnsubscribeLink, link)
	m.HTML = strings.ReplaceAll(m.HTML, templates.UnsubscribeLink, link)
	if t.Lane == policy.Bulk && !m.HasHeader("List-Unsubscribe") {
		m.Headers = append(slices.Clip(m.Headers), message.Header{Name: "List-Unsubscribe", Value: "<" + link + ">"})
		if len(t.Readers()) == 1 { // without this header, a mail client opens the page
			m.Headers = append(m.Headers, message.Header{Name: "List-Unsubscribe-Post", Value: "List-Unsubscribe=One-Click"})
		}
	}
	return m, nil
}

// CheckLinks refuses an email that its links would make too large, since each is longer than the placeholder that the
// size check counted. It counts only their tokens, so a change of public_url cannot stop an email that was accepted.
func CheckLinks(ring keyring.Ring, t *task.Task, m message.Message) error {
	inText, inHTML := countLinks(m.Text), countLinks(m.HTML)
	if m.IsRaw() || inText+inHTML == 0 {
		return nil
	}
	limit := message.MaxBodyBytes / len(Unsubscriber{Ring: ring}.tokenFor(t))
	if inText+inHTML <= limit {
		return nil
	}
	field := "html"
	if inText > inHTML {
		field = "text"
	}
	return fault.New(fault.TooLarge, "too_large", "the email has %d unsubscribe links and room for %d; write %s fewer times",
		inText+inHTML, limit, templates.UnsubscribeLink).In(field)
}

func countLinks(body string) int { return strings.Count(body, templates.UnsubscribeLink) }

// Open returns the address that a token unsubscribes, and from which list. Only a shared token needs the one that its reader typed.
func (u Unsubscriber) Open(token, typed string) (list List, address string, err error) {
	var name string
	if content, wrapped := u.box().Open(token, projectToken); wrapped {
		name, token, _ = strings.Cut(content, " ")
	}
	address, err = u.address(token, typed)
	return u.List.in(project.Name(name)), address, err
}

func (u Unsubscriber) address(token, typed string) (string, error) {
	if address, ok := u.box().Open(token, ""); ok {
		return address, nil
	}
	digests, ok := u.box().Open(token, sharedToken)
	if !ok {
		return "", ErrBrokenLink
	}
	if typed == "" {
		return "", ErrAddressNeeded
	}
	if address, err := message.ParseAddress("email", typed); err == nil {
		wanted := u.digest(address.Normal())
		for digest := range slices.Chunk([]byte(digests), digestSize) {
			if string(digest) == wanted {
				return address.Normal(), nil
			}
		}
	}
	return "", ErrNotARecipient
}

func (u Unsubscriber) tokenFor(t *task.Task) string {
	token := u.token(t.Readers())
	if t.Project == project.Default {
		return token
	}
	return u.box().Seal(string(t.Project)+" "+token, projectToken)
}

func (u Unsubscriber) token(addresses []string) string {
	if len(addresses) == 1 {
		return u.box().Seal(addresses[0], "")
	}
	var digests strings.Builder
	for _, address := range addresses {
		digests.WriteString(u.digest(address))
	}
	return u.box().Seal(digests.String(), sharedToken)
}

func (u Unsubscriber) digest(address string) string {
	return string(u.Ring.Sum("unsubscribe digest", address)[:digestSize])
}

func (u Unsubscriber) box() keyring.Box { return u.Ring.Box("unsubscribe") }
