// Package store is the interface to durable state: versioned documents, counters
// and a budget meter. It knows no rules, so each rule is written once, in Go,
// and every adapter passes the one suite in storetest.
//
// The failure model: a write that returns an error may still have committed.
// That includes ErrConflict, when a retried request collides with its own first
// try. A writer that needs to know stores a nonce and rereads.
package store

import (
	"context"
	"errors"
	"time"
)

var (
	ErrNotFound = errors.New("no such item")
	ErrConflict = errors.New("the item changed since it was read")
)

// Table separates what the stream may carry from what it must not.
type Table string

const (
	Tasks Table = "tasks" // streamed; holds no content
	Data  Table = "data"  // bodies, challenges, suppressions, keys, counters
)

// Key names an item. By convention an ID in Data starts with its kind, as in "body#…".
type Key struct {
	Table Table
	ID    string
}

// Index is a sparse secondary index. It holds keys only, and may lag behind its table.
type Index string

const (
	ByDue       Index = "due"       // on Tasks
	ByTime      Index = "time"      // on Tasks
	ByEvent     Index = "event"     // on Tasks
	ByRecipient Index = "recipient" // on Tasks
	ByGroup     Index = "group"     // on Data
)

// Table is the table that the index covers.
func (i Index) Table() Table {
	if i == ByGroup {
		return Data
	}
	return Tasks
}

// IndexKey is a document's position in an index. Sort is unique within its partition, and compared bytewise.
type IndexKey struct{ Partition, Sort string }

// Doc is one stored item.
type Doc struct {
	Key
	// Version counts writes from 1. In a Write it is the version that was read.
	Version int64
	// Format is the version of Body's layout.
	Format int
	Body   []byte // JSON, up to 300 KB
	// Blob is opaque, up to 16 MB, and only for Data items that are written once.
	Blob []byte
	// Expires is when the store may drop the item; zero keeps it. Dropping can take days.
	Expires   time.Time
	IndexKeys map[Index]IndexKey
	// Labels are top-level string attributes, for stream filters to match.
	Labels map[string]string
}

const (
	// Absent as a Write's version requires that the item does not exist.
	Absent int64 = 0
	// AnyVersion makes a Write unconditional. A put then stores version 1, so
	// it is only for items that nobody writes conditionally.
	AnyVersion int64 = -1
)

// MaxWrites is the most that one Commit takes.
const MaxWrites = 100

// Write replaces or deletes an item on condition that Doc.Version is still its version.
// A put stores Doc.Version + 1.
type Write struct {
	Doc    Doc
	Delete bool
}

// Remove deletes an item whatever its version, and whether or not it exists.
func Remove(key Key) Write { return Write{Doc: Doc{Key: key, Version: AnyVersion}, Delete: true} }

// Query reads part of one index partition.
type Query struct {
	Index     Index
	Partition string
	// After and Before bound Sort exclusively; empty means unbounded.
	After, Before string
	Descending    bool
	Limit         int // required; fewer entries come back only if there are no more
}

// Entry is one result of a Query.
type Entry struct{ ID, Sort string }

// Meter is a provider's budget: the time up to which its rate is spent, and the recipients ever taken.
type Meter struct {
	Next  time.Time // to the microsecond
	Taken int64
}

// Draw sets Next = max(Next, Floor) + Cost and adds Count to Taken, atomically.
type Draw struct {
	Floor time.Time
	Cost  time.Duration
	Count int64
	// NextAtMost, if set, refuses the draw when the stored Next is later.
	NextAtMost time.Time
	// TakenAtMost, if set, refuses the draw when it would take Taken higher.
	TakenAtMost *int64
}

// Apply is the draw's rule, for adapters that hold a lock while they run it.
func (d Draw) Apply(m Meter) (after Meter, granted bool) {
	if !d.NextAtMost.IsZero() && m.Next.After(d.NextAtMost) || d.TakenAtMost != nil && m.Taken+d.Count > *d.TakenAtMost {
		return m, false
	}
	if m.Next.Before(d.Floor) {
		m.Next = d.Floor
	}
	return Meter{Next: m.Next.Add(d.Cost.Truncate(time.Microsecond)), Taken: m.Taken + d.Count}, true
}

// Store is safe for concurrent use. Counters and meters live in Data under ids that no Doc uses.
type Store interface {
	// Get is a consistent read. It returns ErrNotFound for a missing item.
	Get(ctx context.Context, key Key) (Doc, error)
	// GetMany reads any number of items consistently, leaving out the missing ones.
	GetMany(ctx context.Context, keys []Key) (map[Key]Doc, error)
	// Commit applies up to MaxWrites writes to distinct items: all of them, or none and ErrConflict.
	Commit(ctx context.Context, writes ...Write) error
	Query(ctx context.Context, q Query) ([]Entry, error)
	// Add adds n, which may be zero or negative, to a counter and returns the new total.
	// An error may hide an addition, and a retry inside the adapter may repeat one.
	Add(ctx context.Context, id string, n int64, expires time.Time) (int64, error)
	// Draw returns the meter as it stands afterwards, granted or not.
	Draw(ctx context.Context, id string, d Draw) (m Meter, granted bool, err error)
}
