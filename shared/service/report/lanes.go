package report

import (
	"context"
	"slices"
	"time"

	"github.com/posthaste-mail/posthaste/shared/base/host"
	"github.com/posthaste-mail/posthaste/shared/mail/policy"
	"github.com/posthaste-mail/posthaste/shared/store/tasks"
)

const (
	// maxLaneEntries bounds the index entries that are read for each lane.
	maxLaneEntries = 2000
	retryLookback  = time.Hour
)

// Lanes is the queue as it stands. Its JSON is public.
type Lanes struct {
	Lanes       []Lane           `json:"lanes"`
	Retried     Share            `json:"retried" doc:"Email that took more than one attempt, of that enqueued in the last hour and submitted."`
	DeadLetters DeadLetters      `json:"dead_letters"`
	OnTime      map[string]Share `json:"on_time" doc:"By type, as the on-time-share alarm sees it. A type with too little recent email is left out."`
	Pauses      int              `json:"pauses" doc:"Pauses of a provider, or of one of its lanes or senders."`
}

// Lane is one lane's open mail.
type Lane struct {
	Lane       policy.Lane `json:"lane"`
	Backlog    int         `json:"backlog" doc:"Email that is due, or being submitted."`
	Deferred   int         `json:"deferred" doc:"Email that waits for a retry, a paused provider or its scheduled time."`
	OldestWait float64     `json:"oldest_wait_seconds" doc:"How long the first of the backlog has been due."`
	Capped     bool        `json:"capped" doc:"Counting stopped early: backlog may be the queue's estimate, and deferred is a lower bound."`
}

type DeadLetters struct {
	Depth int   `json:"depth" doc:"For the whole stack, as the alarm sees it. For one project, up to 2,000."`
	Total int64 `json:"total" doc:"All that there have been."`
}

// Lanes reads only shared state, so every process gives the same answer.
func (s Service) Lanes(ctx context.Context) (Lanes, error) {
	now, names := s.Host.Now(), policy.Lanes()
	state := Lanes{Lanes: make([]Lane, len(names)), OnTime: map[string]Share{}}
	err := host.All(s.Host,
		func() error {
			return host.ForEach(s.Host, len(names), func(i int) (err error) {
				state.Lanes[i], err = s.lane(ctx, names[i], now)
				return err
			})
		},
		func() (err error) {
			state.Retried, err = s.retryShare(ctx, now)
			return err
		},
		func() error {
			samples, err := s.onTime(ctx)
			for _, found := range samples {
				state.OnTime[found.Types[0]] = found.Share
			}
			return err
		},
		func() error {
			byProvider, err := s.Pauses(ctx)
			for _, pauses := range byProvider {
				state.Pauses += len(pauses)
			}
			return err
		},
		func() (err error) {
			state.DeadLetters.Depth, err = s.deadLetterDepth(ctx)
			return err
		},
		func() (err error) {
			state.DeadLetters.Total, err = s.deadLettersEver(ctx)
			return err
		})
	return state, err
}

func (s Service) lane(ctx context.Context, name policy.Lane, now time.Time) (Lane, error) {
	open, err := s.Tasks.Open(ctx, name, now.Add(policy.Horizon), "", maxLaneEntries)
	if err != nil {
		return Lane{}, err
	}
	held, err := s.Tasks.Held(ctx, tasks.HeldIn(name), maxLaneEntries)
	if err != nil {
		return Lane{}, err
	}
	held = slices.DeleteFunc(held, func(h tasks.Held) bool { return h.Lane != name })
	lane := Lane{Lane: name, Capped: len(open) == maxLaneEntries || len(held) == maxLaneEntries}
	// All projects wait in the same lanes, so here alone the index is shared, and the ids say whose mail it is.
	lane.Deferred = len(slices.DeleteFunc(held, func(h tasks.Held) bool { return !s.Tasks.Sees(h.ID) }))
	open = slices.DeleteFunc(open, func(w tasks.Waiting) bool { return !s.Tasks.Sees(w.ID) })
	for _, waiting := range open {
		if waiting.Due.After(now) {
			lane.Deferred++
			continue
		}
		lane.Backlog++
		lane.OldestWait = max(lane.OldestWait, now.Sub(waiting.Due).Seconds())
	}
	if lane.Backlog < maxLaneEntries {
		return lane, nil
	}
	queued, err := s.QueueDepth(ctx, name)
	lane.Backlog = max(lane.Backlog, queued)
	return lane, err
}

// deadLetterDepth counts one project's dead letters in the index, since the queue has every project's.
func (s Service) deadLetterDepth(ctx context.Context) (int, error) {
	if name, one := s.Tasks.Only(); one {
		return s.Tasks.CountDeadLetters(ctx, name, maxLaneEntries)
	}
	return s.DeadLetters.Depth(ctx)
}

func (s Service) retryShare(ctx context.Context, now time.Time) (Share, error) {
	steps, _, err := s.countSteps(ctx, span{now.Add(-retryLookback).Truncate(window), now.Add(time.Millisecond)}, time.Hour)
	var all counts
	for _, b := range steps {
		all.merge(b.sum(everyRoute))
	}
	return figuresOf(all).Retried, err
}
