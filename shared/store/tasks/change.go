package tasks

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/posthaste-mail/posthaste/shared/mail/policy"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/store"
)

// The stream filters in template.yaml match these labels. Each write says what
// it changed, so a reader needs no old image, and a write that concerns nobody starts no function.
const (
	laneLabel   = "lane"
	changeLabel = "news"
	created     = "created"
)

// Change is one write to a task, as the stream tells it.
type Change struct {
	Task        *task.Task // as that write left it; the stored task may have moved on
	Created     bool
	Transitions []task.Transition
}

// Ended reports that the write left the task accepted, or ended it unsent or unknown.
func (c Change) Ended() bool { return ended(c.Transitions) }

func ended(transitions []task.Transition) bool {
	return slices.ContainsFunc(transitions, func(t task.Transition) bool { return t.State != "" })
}

// Announced reports whether a written document carries a Change that somebody must handle.
func Announced(doc store.Doc) bool { return doc.Table == store.Tasks && doc.Labels[changeLabel] != "" }

// LaneOf reads a written document's lane without decoding it, as a stream filter does.
func LaneOf(doc store.Doc) policy.Lane { return policy.Lane(doc.Labels[laneLabel]) }

// ReadChange decodes a stream record's new image.
func ReadChange(doc store.Doc) (Change, error) {
	t, err := decode(doc)
	if err != nil {
		return Change{}, err
	}
	change := Change{Task: t}
	switch label := doc.Labels[changeLabel]; label {
	case "":
	case created:
		change.Created = true
	default:
		// Some version 2 records say "status". Writes say "fate", which version 1 reads during a deploy.
		label = strings.ReplaceAll(label, `"status":`, `"fate":`)
		if err := json.Unmarshal([]byte(label), &change.Transitions); err != nil {
			return Change{}, fmt.Errorf("task %s: %w: %w", doc.ID, store.ErrUndecodable, err)
		}
		for _, transition := range change.Transitions {
			for _, i := range transition.Recipients {
				if i < 0 || i >= len(t.Recipients) {
					return Change{}, fmt.Errorf("task %s: %w: a transition names recipient %d, which the task lacks", doc.ID, store.ErrUndecodable, i)
				}
			}
		}
	}
	return change, nil
}

// wanted keeps what Posthaste itself acts on: a secret body to erase, or an unsuccessful end.
func (r Repo) wanted(t *task.Task, transitions []task.Transition) bool {
	if len(transitions) == 0 {
		return false
	}
	return r.HasWebhooks != nil && r.HasWebhooks(t.Project) || ended(transitions) && (t.IsSecret() || !t.State.Sent())
}
