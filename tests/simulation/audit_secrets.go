package simulation

import (
	"bytes"
	"io"

	"github.com/posthaste-mail/posthaste/shared/store"
)

// readable is all that somebody with access to the table could read in an item.
func (w *world) readable(doc store.Doc) []byte {
	text := bytes.NewBufferString(doc.ID + " ")
	text.Write(doc.Body)
	if doc.Blob != nil {
		err := w.unzipper.Reset(bytes.NewReader(doc.Blob))
		if err == nil {
			_, err = io.Copy(text, &w.unzipper)
		}
		if err != nil {
			w.violated("the content in %s cannot be searched: %v", doc.ID, err)
		}
	}
	return text.Bytes()
}

// noteNumbers remembers whatever could be a code, since one may be stored before it is mailed and deleted after.
func (w *world) noteNumbers(doc store.Doc) {
	for number := range bytes.FieldsFuncSeq(w.readable(doc), func(r rune) bool { return r < '0' || r > '9' }) {
		if len(number) == codeDigits {
			w.storedNumbers[string(number)] = doc.ID
		}
	}
}

func (w *world) auditCodeUnstored(m *mail) {
	item := w.storedNumbers[m.login.codes[m.generation]]
	w.require(item == "", m, "the code is in no stored item, but was in "+item)
}
