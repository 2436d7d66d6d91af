// Package batch counts and cancels a mailing as a whole. A batch is only
// the tasks that share its event id, so there is no second record to keep up to date.
//
// A batch can be larger than one request may read, so each call handles a page,
// oldest first, and returns a cursor. Any page may be repeated.
package batch

import (
	"context"
	"strings"
	"time"
	"unicode"

	"github.com/posthaste-mail/posthaste/shared/base/fault"
	"github.com/posthaste-mail/posthaste/shared/base/host"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/store/tasks"
)

const (
	maxName = 200 // bytes, which leaves room in an event id
	// pageTime and pageSize end a page well inside API Gateway's 30 s.
	pageTime = 5 * time.Second
	pageSize = 5000
	readSize = 250 // tasks read at a time
)

// EventID is the event that a batch's tasks share. The prefix keeps an
// application's own events from being canceled under a batch's name.
func EventID(name string) (string, error) {
	unfit := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_.", r)
	}
	if strings.Trim(name, ".") == "" || len(name) > maxName || strings.ContainsFunc(name, unfit) {
		return "", fault.Field("batch", "invalid_batch_name", "a batch's name is letters, digits, hyphens, underscores and dots, up to %d bytes", maxName)
	}
	return "batch:" + strings.ToLower(name), nil
}

// Tally counts tasks.
type Tally struct {
	Total  int                `json:"total"`
	Open   int                `json:"open" doc:"Email that may still be submitted."`
	States map[task.State]int `json:"states"`
}

// Add counts other's tasks too.
func (t *Tally) Add(other Tally) {
	if t.States == nil {
		t.States = map[task.State]int{}
	}
	t.Total += other.Total
	t.Open += other.Open
	for state, n := range other.States {
		t.States[state] += n
	}
}

// Part is the tally of one page of a batch.
type Part struct {
	Tally
	Next string `json:"next,omitempty" doc:"Pass as cursor for the next page. The last page has none."`
}

// Query names a page.
type Query struct {
	Name, Cursor string
	// Senders, if set, admits the senders whose mail the caller may see and cancel.
	Senders func(sender string) bool
}

// Service reads and cancels batches.
type Service struct {
	Tasks tasks.Repo
	Host  host.Host
}

// Count tallies one page.
func (s Service) Count(ctx context.Context, q Query) (Part, error) {
	return s.walk(ctx, q, func([]*task.Task) error { return nil })
}

// Cancel cancels one page's open mail, and tallies the page as that leaves it.
func (s Service) Cancel(ctx context.Context, q Query) (Part, error) {
	return s.walk(ctx, q, func(found []*task.Task) error {
		return host.ForEach(s.Host, len(found), func(i int) error {
			after, err := s.Tasks.UpdateFrom(ctx, found[i], s.cancelIfOpen)
			if err == nil {
				found[i] = after
			}
			return err
		})
	})
}

func (s Service) cancelIfOpen(t *task.Task) error {
	t.CancelIfOpen(s.Host.Now())
	return nil
}

// walk tallies the tasks after the cursor, once visit has had the chance to replace them.
func (s Service) walk(ctx context.Context, q Query, visit func([]*task.Task) error) (Part, error) {
	event, err := EventID(q.Name)
	if err != nil {
		return Part{}, err
	}
	page := Part{Tally: Tally{States: map[task.State]int{}}, Next: q.Cursor}
	for stop := s.Host.Now().Add(pageTime); ; {
		found, err := s.Tasks.Find(ctx, tasks.Filter{EventID: event, Senders: q.Senders, OldestFirst: true, Cursor: page.Next, Limit: readSize})
		if err != nil {
			return Part{}, err
		}
		if err := visit(found.Tasks); err != nil {
			return Part{}, err
		}
		for _, t := range found.Tasks {
			page.Total++
			page.States[t.State]++
			if !t.Closed() {
				page.Open++
			}
		}
		if page.Next = found.Next; page.Next == "" || page.Total >= pageSize || !s.Host.Now().Before(stop) {
			break
		}
	}
	if q.Cursor == "" && page.Next == "" && page.Total == 0 {
		return Part{}, fault.New(fault.NotFound, "not_found", "no email belongs to the batch %q; use the name that send --csv printed", q.Name)
	}
	return page, nil
}
