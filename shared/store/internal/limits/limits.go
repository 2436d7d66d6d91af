// Package limits holds every adapter to what the strictest of them, DynamoDB,
// can do, so that a write which works in a test or in local mode works deployed.
package limits

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"time"
	"unicode/utf8"

	"github.com/posthaste-mail/posthaste/shared/store"
)

const (
	MaxWrites = store.MaxWrites
	MaxBody   = 300 << 10
	MaxBlob   = 16 << 20
	maxKey    = 1024 // an id, a partition or a sort key
)

// Writes checks the arguments of a Commit.
func Writes(writes []store.Write) error {
	if len(writes) > MaxWrites {
		return fmt.Errorf("a commit of %d writes; the most is %d", len(writes), MaxWrites)
	}
	for i, w := range writes {
		for _, earlier := range writes[:i] {
			if earlier.Doc.Key == w.Doc.Key {
				return errors.New("a commit writes one item twice")
			}
		}
		if err := write(w); err != nil {
			return fmt.Errorf("write %d of a commit: %w", i+1, err)
		}
	}
	return nil
}

func write(w store.Write) error {
	doc := w.Doc
	switch {
	case !Possible(doc.Key):
		return fmt.Errorf("an item needs a known table and an id of 1 to %d bytes of UTF-8", maxKey)
	case w.Delete:
		return nil
	case len(doc.Body) > MaxBody || !utf8.Valid(doc.Body):
		return fmt.Errorf("a body of %d bytes; it must be UTF-8 of at most %d", len(doc.Body), MaxBody)
	case len(doc.Blob) > MaxBlob:
		return fmt.Errorf("a blob of %d bytes; the most is %d", len(doc.Blob), MaxBlob)
	case len(doc.Blob) > 0 && doc.Table != store.Data:
		return errors.New("a blob outside the data table")
	}
	for index, place := range doc.IndexKeys {
		if index.Table() != doc.Table || !isKey(place.Partition) || !isKey(place.Sort) {
			return fmt.Errorf("index %s covers table %s, with keys of 1 to %d bytes of UTF-8", index, index.Table(), maxKey)
		}
	}
	return nil
}

// Possible reports whether an item could have this key. Reading any other finds nothing.
func Possible(key store.Key) bool {
	return (key.Table == store.Tasks || key.Table == store.Data) && isKey(key.ID)
}

func isKey(s string) bool { return s != "" && len(s) <= maxKey && utf8.ValidString(s) }

// Query checks q, and reports whether anything could match it. A bound can be
// a cursor from outside; one that no key could equal matches nothing.
func Query(q store.Query) (possible bool, err error) {
	if q.Limit < 1 {
		return false, errors.New("a query needs a limit")
	}
	return isKey(q.Partition) && (q.After == "" || isKey(q.After)) && (q.Before == "" || isKey(q.Before) && q.After < q.Before), nil
}

// Holds reports whether a write's condition is met by the stored version, which is Absent for a missing item.
func Holds(w store.Write, stored int64) bool {
	return w.Doc.Version == store.AnyVersion || w.Doc.Version == stored
}

// NextVersion is the version that a put stores.
func NextVersion(doc store.Doc) int64 { return max(doc.Version, store.Absent) + 1 }

// Stored is a put's document as a later read returns it.
func Stored(doc store.Doc) store.Doc {
	doc.Version, doc.Expires = NextVersion(doc), Expiry(Seconds(doc.Expires))
	return Clone(doc)
}

// Clone keeps callers from sharing memory with a store.
func Clone(doc store.Doc) store.Doc {
	doc.Body, doc.Blob = bytes.Clone(doc.Body), bytes.Clone(doc.Blob)
	doc.IndexKeys, doc.Labels = maps.Clone(doc.IndexKeys), maps.Clone(doc.Labels)
	return doc
}

// Seconds is an expiry as it is stored: Unix time rounded up, or 0 for none.
func Seconds(expires time.Time) int64 {
	if expires.IsZero() {
		return 0
	}
	return expires.Add(time.Second - 1).Unix()
}

// Expiry is the inverse of Seconds.
func Expiry(seconds int64) time.Time {
	if seconds == 0 {
		return time.Time{}
	}
	return time.Unix(seconds, 0).UTC()
}
