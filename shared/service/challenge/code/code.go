// Package code derives one-time codes. A code is never stored: it is a keyed
// hash of a stored seed, worked out when it is mailed and when it is checked.
package code

import (
	"encoding/binary"
	"fmt"
	"strings"
	"unicode"

	"github.com/posthaste-mail/posthaste/shared/base/keyring"
	"github.com/posthaste-mail/posthaste/shared/mail/message"
)

// Derive returns the seed's code. Taking at most ten digits from 64 bits leaves a bias below one in a billion.
func Derive(ring keyring.Ring, seed string, digits int) string {
	number := fmt.Sprintf("%020d", binary.BigEndian.Uint64(ring.Sum("challenge code", seed)))
	return number[len(number)-digits:]
}

// Reference is the label that the page and the mail both show. It has no digit,
// so that nobody takes it for the code, and no vowel, so that it spells no word.
func Reference(seed string) string {
	const letters = "BCDFGHJKLMNPQRSTVWXZ"
	reference := keyring.Digest("challenge reference", seed)[:4]
	for i, b := range reference {
		reference[i] = letters[int(b)%len(letters)]
	}
	return string(reference)
}

// Normalise undoes what typing and pasting do to a code: spaces, dashes,
// invisible marks and full-width digits. It reports whether what is left could be one.
func Normalise(typed string, digits int) (string, bool) {
	var code strings.Builder
	for _, r := range typed {
		switch {
		case r >= '0' && r <= '9':
			code.WriteRune(r)
		case r >= '０' && r <= '９':
			code.WriteRune(r - '０' + '0')
		case !unicode.In(r, unicode.White_Space, unicode.Pd, unicode.Cf):
			return "", false
		}
	}
	return code.String(), code.Len() == digits
}

// Fill puts the code in its placeholder's place. It is the sender's last step before MIME.
func Fill(ring keyring.Ring, m message.Message) message.Message {
	if m.Code == nil {
		return m
	}
	fill := strings.NewReplacer(m.Code.Placeholder, Derive(ring, m.Code.Seed, m.Code.Digits)).Replace
	m.Subject, m.Text, m.HTML, m.Code = fill(m.Subject), fill(m.Text), fill(m.HTML), nil
	return m
}
