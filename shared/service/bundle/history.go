package bundle

import (
	"cmp"
	"context"
	"slices"

	"github.com/posthaste-mail/posthaste/shared/base/fault"
	"github.com/posthaste-mail/posthaste/shared/mail/settings"
	"github.com/posthaste-mail/posthaste/shared/store"
)

const (
	historyPage = 50
	// maxSearched bounds a search through the history.
	maxSearched = 1000
)

// History lists up to limit versions, newest first, starting at from. A zero from means the latest. If template
// is set, it lists only those that changed that template. Next is where the list goes on, or zero at its end.
func (s Service) History(ctx context.Context, template string, from, limit int) (versions []Version, next int, err error) {
	latest, _, err := recordKind.Load(ctx, s.Store, latestKey)
	if err != nil {
		return nil, 0, err
	}
	next = min(cmp.Or(from, latest.Number), latest.Number)
	for stop := max(next-maxSearched, 0); next > stop; {
		var keys []store.Key
		for n := next; n > max(next-historyPage, stop); n-- {
			keys = append(keys, recordKey(n))
		}
		docs, err := s.Store.GetMany(ctx, keys)
		if err != nil {
			return nil, 0, err
		}
		for _, key := range keys {
			if len(versions) == limit {
				return versions, next, nil
			}
			r, err := recordKind.Decode(docs[key])
			if err != nil {
				return nil, 0, err
			}
			if next--; template == "" || r.changes(template) {
				versions = append(versions, r.Version)
			}
		}
	}
	return versions, next, nil
}

func (v Version) changes(template string) bool {
	if slices.Contains(v.Changed, settings.TemplatesDir) { // there were too many files to list
		return v.Template == "" || v.Template == template
	}
	return len(FilesOf(template, v.Changed)) > 0
}

// Target reads the version that a rollback asks for. A nil number means the one before the latest change, to the
// whole bundle or to the template if one is named. A rollback is not undone, so each further one goes further back.
func (s Service) Target(ctx context.Context, latest *Snapshot, template string, number *int) (*Snapshot, error) {
	if number != nil {
		return s.Read(ctx, *number)
	}
	for from := latest.Number; from > 0; {
		found, next, err := s.History(ctx, template, from, 1)
		switch {
		case err != nil:
			return nil, err
		case len(found) == 0:
			from = next
		case found[0].Restores != nil && (found[0].Template == template || found[0].Template == ""):
			from = *found[0].Restores
		default:
			return s.Read(ctx, found[0].Number-1)
		}
	}
	return nil, fault.New(fault.Conflict, "nothing_to_roll_back", "there is no earlier change to undo; name a version from the history to go to that one")
}

// Rollback makes a new version with an earlier one's content, and warns as a push would. Target explains what a nil number means.
func (s Service) Rollback(ctx context.Context, author Author, number *int, message string) (v Version, warned []string, err error) {
	v, err = s.Change(ctx, author, func(latest *Snapshot) (Update, error) {
		target, err := s.Target(ctx, latest, "", number)
		if err != nil {
			return Update{}, err
		}
		if target.Err != nil {
			return Update{}, fault.New(fault.Conflict, "unusable_version", "%v", target.Err)
		}
		// The built-in settings or the keys may have changed since it was checked.
		next, err := s.check(ctx, latest.base, target.Content)
		if err != nil {
			return Update{}, err
		}
		warned = warnings(latest, next)
		return Update{Content: target.Content, Action: RolledBack, Restores: &target.Number, Message: message}, nil
	})
	return v, warned, err
}
