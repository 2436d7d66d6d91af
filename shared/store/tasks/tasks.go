// Package tasks keeps tasks in a store: their encoding, their index entries and
// the conditional writes that decide races between workers.
package tasks

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"reflect"
	"time"

	"github.com/posthaste-mail/posthaste/shared/base/fault"
	"github.com/posthaste-mail/posthaste/shared/base/host"
	"github.com/posthaste-mail/posthaste/shared/base/keyring"
	"github.com/posthaste-mail/posthaste/shared/mail/policy"
	"github.com/posthaste-mail/posthaste/shared/mail/project"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/store"
)

// ErrNotFound is returned for an id that names no task.
var ErrNotFound = fault.New(fault.NotFound, "not_found", "no email has this id; check it, or search by event_id")

// Repo reads and writes tasks.
type Repo struct {
	Store store.Store
	Host  host.Host
	Ring  keyring.Ring // encrypts cursors
	Log   *slog.Logger // nil for the default
	// HasWebhooks, if set, reports whether a project's webhooks want every transition. Otherwise routine
	// transitions are left unlabelled, and the stream starts no function for them.
	HasWebhooks func(project.Name) bool
	// NeedsRecount, if set, picks further writes for the stream: those that reports must hear of.
	NeedsRecount func(before, after *task.Task, now time.Time) bool
	// Projects, if set, lists the projects that have mail. Otherwise only the default project has any.
	Projects func(context.Context) ([]project.Name, error)

	only *project.Name
}

// In returns a repo that finds one project's tasks, and never reads another's.
func (r Repo) In(name project.Name) Repo {
	r.only = &name
	return r
}

// Only returns the project that In chose, if it did.
func (r Repo) Only() (name project.Name, ok bool) {
	if r.only == nil {
		return project.Default, false
	}
	return *r.only, true
}

// Visible lists the projects whose tasks the repo finds.
func (r Repo) Visible(ctx context.Context) ([]project.Name, error) {
	switch {
	case r.only != nil:
		return []project.Name{*r.only}, nil
	case r.Projects != nil:
		return r.Projects(ctx)
	}
	return []project.Name{project.Default}, nil
}

// Sees reports whether a task with this id would be in a visible project.
func (r Repo) Sees(id string) bool { return r.only == nil || r.only.Owns(id) }

// Get is a consistent read.
func (r Repo) Get(ctx context.Context, id string) (*task.Task, error) {
	if !r.Sees(id) {
		return nil, ErrNotFound
	}
	doc, err := r.Store.Get(ctx, key(id))
	if errors.Is(err, store.ErrNotFound) {
		return nil, ErrNotFound
	}
	if err != nil {
		return nil, err
	}
	return decode(doc)
}

// Unreadable is a stored task that could not be decoded.
type Unreadable struct {
	ID  string
	Err error // wraps store.ErrUndecodable or store.ErrNewerFormat
	// Nonce names the task's body. It is empty if not even that could be read.
	Nonce string

	version int64
}

// Tombstone returns the write that replaces an undecodable task with an erased one. It is in no
// index, so it is neither listed nor counted, but it keeps the id, so a repeated request sends nothing.
func (u Unreadable) Tombstone(now time.Time) store.Write {
	doc := encode(&task.Task{
		ID: u.ID, Version: u.version, Lane: policy.Standard, State: task.Unknown, Recipients: []task.Recipient{{Address: task.ErasedAddress}},
		CreatedAt: now, ExpiresAt: now, ClosedAt: now, ErasedAt: now,
	})
	doc.IndexKeys = nil
	return store.Write{Doc: doc}
}

// GetMany returns tasks in the order of ids. It leaves out the missing ones, and the undecodable ones, which
// it logs. A task in a newer format fails the call, so that no caller takes it for one that is gone.
func (r Repo) GetMany(ctx context.Context, ids []string) ([]*task.Task, error) {
	read, err := r.read(ctx, ids)
	if err = cmp.Or(err, newerAmong(read.unreadable)); err != nil {
		return nil, err
	}
	return read.found, nil
}

type readResult struct {
	found      []*task.Task
	bytes      map[string]int // the stored size of each, by id
	unreadable []Unreadable
}

func (r Repo) read(ctx context.Context, ids []string) (readResult, error) {
	var keys []store.Key
	for _, id := range ids {
		if r.Sees(id) {
			keys = append(keys, key(id))
		}
	}
	docs, err := r.Store.GetMany(ctx, keys)
	if err != nil {
		return readResult{}, err
	}
	read := readResult{found: make([]*task.Task, 0, len(docs)), bytes: make(map[string]int, len(docs))}
	for _, k := range keys {
		doc, ok := docs[k]
		if !ok {
			continue
		}
		if t, err := decode(doc); err == nil {
			read.found, read.bytes[k.ID] = append(read.found, t), len(doc.Body)
		} else {
			cmp.Or(r.Log, slog.Default()).ErrorContext(ctx, "a stored task cannot be read", "task", k.ID, "error", err)
			read.unreadable = append(read.unreadable, Unreadable{ID: k.ID, Err: err, Nonce: nonceOf(doc), version: doc.Version})
		}
	}
	return read, nil
}

func newerAmong(unreadable []Unreadable) error {
	for _, u := range unreadable {
		if errors.Is(u.Err, store.ErrNewerFormat) {
			return u.Err
		}
	}
	return nil
}

// Create stores t, together with any other writes, unless its id is taken.
// It returns the task that holds the id: the caller's own if the nonces match.
// After an error the task may or may not exist.
func (r Repo) Create(ctx context.Context, t *task.Task, alongside ...store.Write) (*task.Task, error) {
	err := r.Store.Commit(ctx, append(r.Insert(t), alongside...)...)
	if err == nil {
		t.Version = 1
		return t, nil
	}
	holder, readErr := r.Get(ctx, t.ID) // the write may have committed all the same
	if readErr != nil {
		return nil, err
	}
	return holder, nil
}

// Insert returns the writes that create t, for a caller that commits them itself.
func (r Repo) Insert(t *task.Task) []store.Write {
	item, pointers := r.InsertApart(t)
	return append([]store.Write{item}, pointers...)
}

// InsertApart is Insert for a caller with no room in its commit. The pointers must not be written after the item.
func (r Repo) InsertApart(t *task.Task) (item store.Write, toRecipients []store.Write) {
	doc := encode(t)
	doc.Labels[changeLabel] = created
	return store.Write{Doc: doc}, pointers(t)
}

// Replace returns the write that turns before into after, on condition of the version read.
func (r Repo) Replace(before, after *task.Task) store.Write {
	doc := encode(after)
	doc.Version = before.Version
	if transitions := after.TransitionsSince(before); r.wanted(after, transitions) || r.NeedsRecount != nil && r.NeedsRecount(before, after, r.Host.Now()) {
		doc.Labels[changeLabel] = store.JSON(transitions)
	}
	return store.Write{Doc: doc}
}

// Save stores after in place of before, unless they are equal, and advances its version.
func (r Repo) Save(ctx context.Context, before, after *task.Task) error {
	if reflect.DeepEqual(before, after) {
		return nil
	}
	if err := r.Store.Commit(ctx, r.Replace(before, after)); err != nil {
		return err
	}
	after.Version = before.Version + 1
	return nil
}

// Update applies change to the current task and stores the result.
// It runs change again after a lost race, so change must be safe to repeat.
func (r Repo) Update(ctx context.Context, id string, change func(*task.Task) error) (*task.Task, error) {
	known, err := r.Get(ctx, id)
	if err != nil {
		return nil, err
	}
	return r.UpdateFrom(ctx, known, change)
}

// UpdateFrom is Update for a caller that has just read or written the task.
func (r Repo) UpdateFrom(ctx context.Context, known *task.Task, change func(*task.Task) error) (*task.Task, error) {
	var after *task.Task
	err := store.Retry(func() (err error) {
		if after != nil {
			if known, err = r.Get(ctx, known.ID); err != nil {
				return err
			}
		}
		after = known.Clone()
		if err := change(after); err != nil {
			return err
		}
		return r.Save(ctx, known, after)
	})
	if err != nil {
		return nil, err
	}
	return after, nil
}
