package message

import (
	_ "embed"
	"strings"
	"sync"

	"github.com/posthaste-mail/posthaste/shared/base/lazy"
)

// quotations matches, in this order: quoted text, whatever follows the word subject, a link, and a code in two halves.
var quotations = lazy.Regexp(`(?i)"[^"]*"?|\B'[^']*'?|“[^”]*”?|\bsubject\b.*|\S*(://|\.[a-z]+[/?])\S*|\b\d{3}[ -]\d{3}\b`)

var addressesAndWords = lazy.Regexp(`\S+@\S+|[\pL\pN_']+`)

//go:embed reply_words.txt
var replyWordList string

var replyWords = sync.OnceValue(func() map[string]bool {
	words := map[string]bool{}
	for word := range strings.FieldsSeq(replyWordList) {
		words[word] = true
	}
	return words
})

// MaskEchoes hides what a server's reply may be repeating of a secret mail, as spam filters do with subjects and links.
// It cannot compare the reply with the mail, since a bounce can come after the content was erased, and a code can look
// like any word. So it keeps only status numbers, masked addresses and the words that mail servers commonly use.
func MaskEchoes(text string) string {
	return addressesAndWords().ReplaceAllStringFunc(quotations().ReplaceAllString(text, "***"), func(word string) string {
		isStatus := len(word) <= len("550") && strings.Trim(word, "0123456789") == ""
		if isStatus || strings.Contains(word, "@") || replyWords()[strings.ToLower(word)] {
			return word
		}
		return "***"
	})
}
