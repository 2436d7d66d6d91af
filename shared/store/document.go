package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1" // encoding/json as Go 1.27 has it, which reads twice as fast

	"github.com/posthaste-mail/posthaste/shared/base/unknown"
)

var (
	// ErrUndecodable marks an item that no retry will make readable.
	ErrUndecodable = errors.New("undecodable item")
	// ErrNewerFormat marks an item that a newer release wrote. During a deploy the function that
	// reads it is about to be replaced, so the caller leaves the item alone and tries again later.
	ErrNewerFormat = errors.New("written by a newer release")
)

// Lost reports that a read failed for good: the item is missing or undecodable.
func Lost(err error) bool { return errors.Is(err, ErrNotFound) || errors.Is(err, ErrUndecodable) }

// Kind is one kind of stored item or queue message, with a format version of its own.
//
// A new field needs no new format if older code may ignore it: package unknown carries it through
// a rewrite. A change that older code would mishandle raises Format, so that older code refuses the item.
type Kind[T any] struct {
	Name string // for errors
	// Format is the newest format that this release reads. It reads every earlier one into the same T.
	Format int
	// FormatOf, if set, gives the oldest format that can hold a value, so that older
	// code refuses only the values that it would mishandle. Otherwise Format is written.
	FormatOf func(T) int
}

// Encode makes a document of value, to be written over the given version.
func (k Kind[T]) Encode(key Key, version int64, value T) Doc {
	return Doc{Key: key, Version: version, Format: k.formatOf(value), Body: marshal(value)}
}

// Decode reads a document's body.
func (k Kind[T]) Decode(doc Doc) (value T, err error) {
	if err := k.check(doc.Format); err != nil {
		return value, err
	}
	// Nearly every item has only known fields, and is read much faster without looking for others.
	if json.Unmarshal(doc.Body, &value, onlyKnownFields) == nil {
		return value, nil
	}
	var whole T
	err = k.unmarshal(doc.Body, &whole)
	return whole, err
}

// Load reads and decodes an item. A missing one gives the zero value and version Absent.
func (k Kind[T]) Load(ctx context.Context, s Store, key Key) (value T, version int64, err error) {
	doc, err := s.Get(ctx, key)
	if errors.Is(err, ErrNotFound) {
		return value, Absent, nil
	}
	if err != nil {
		return value, Absent, err
	}
	value, err = k.Decode(doc)
	return value, doc.Version, err
}

// EncodeMessage makes the body of a queue message: the fields of value, a struct, with "format" before them.
func (k Kind[T]) EncodeMessage(value T) string {
	return JSON(stamped{Format: k.formatOf(value), Fields: marshal(value)})
}

// DecodeMessage reads what EncodeMessage made.
func (k Kind[T]) DecodeMessage(body string) (value T, err error) {
	message := stamped{Fields: []byte("{}")}
	if err := k.unmarshal([]byte(body), &message); err != nil {
		return value, err
	}
	return k.Decode(Doc{Format: message.Format, Body: message.Fields})
}

// stamped parts a message's format from its other fields, which a newer format may have changed in any way.
type stamped struct {
	Format int               `json:"format"`
	Fields jsonv1.RawMessage `json:",embed"`
}

func (k Kind[T]) formatOf(value T) int {
	if k.FormatOf == nil {
		return k.Format
	}
	return k.FormatOf(value)
}

func (k Kind[T]) check(format int) error {
	switch {
	case format < 1:
		return fmt.Errorf("%w: the %s has no format", ErrUndecodable, k.Name)
	case format > k.Format:
		return fmt.Errorf("%w: the %s has format %d, and this release reads up to %d", ErrNewerFormat, k.Name, format, k.Format)
	}
	return nil
}

var (
	options         = json.JoinOptions(jsonv1.DefaultOptionsV1(), jsontext.EscapeForHTML(false), unknown.Keep)
	onlyKnownFields = json.JoinOptions(jsonv1.DefaultOptionsV1(), jsonv1.ReportErrorsWithLegacySemantics(false), json.RejectUnknownMembers(true))
)

func (k Kind[T]) unmarshal(body []byte, into any) error {
	if err := json.Unmarshal(body, into, options); err != nil {
		return fmt.Errorf("%w: %s: %w", ErrUndecodable, k.Name, err)
	}
	return nil
}

// JSON encodes a value that has no format of its own, such as a label.
func JSON(value any) string { return string(marshal(value)) }

func marshal(value any) []byte {
	body, err := json.Marshal(value, options)
	if err != nil {
		panic(fmt.Sprintf("%T is not storable: %v", value, err)) // a property of the type, not of the data
	}
	return body
}

// Retry repeats a read, change and commit for as long as it loses to other writers.
// Every lost round is another writer's progress, so the bound is rarely near.
func Retry(round func() error) (err error) {
	for range 100 {
		if err = round(); !errors.Is(err, ErrConflict) {
			break
		}
	}
	return err
}
