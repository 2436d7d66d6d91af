// Package sweep is the safety net under every wake-up. Any open task has a due
// time in an index, so whatever was lost, a sweep finds the task again.
package sweep

import (
	"context"
	"errors"
	"time"

	"github.com/posthaste-mail/posthaste/shared/base/host"
	"github.com/posthaste-mail/posthaste/shared/base/telemetry"
	"github.com/posthaste-mail/posthaste/shared/mail/policy"
	"github.com/posthaste-mail/posthaste/shared/queue"
	"github.com/posthaste-mail/posthaste/shared/store/tasks"
)

// Sweeper runs once a minute.
type Sweeper struct {
	Tasks       tasks.Repo
	Waker       queue.Waker
	DeadLetters queue.Queue
	Host        host.Host
	Metrics     telemetry.Recorder
}

const (
	// laneCap bounds one sweep's work in one lane.
	laneCap = 1000
	// wokenInBacklog is how many of the oldest tasks are woken even in a backlog, in case their wake-ups were lost.
	wokenInBacklog = 10
)

var oldestWait = map[policy.Lane]telemetry.Metric{
	policy.Urgent:   telemetry.OldestUrgentWait,
	policy.Standard: telemetry.OldestStandardWait,
	policy.Bulk:     telemetry.OldestBulkWait,
}

// grace is how overdue a task may be while its own wake-up is probably still on the way.
func grace(lane policy.Lane) time.Duration {
	if lane == policy.Urgent {
		return 5 * time.Second
	}
	return queue.SchedulerPrecision + 15*time.Second
}

// WakeOverdue wakes tasks whose time has passed, urgent first. One lane's failure does not stop the others.
func (s Sweeper) WakeOverdue(ctx context.Context) error {
	var errs []error
	for _, lane := range policy.Lanes() {
		errs = append(errs, s.wakeOverdue(ctx, lane))
	}
	return errors.Join(errs...)
}

func (s Sweeper) wakeOverdue(ctx context.Context, lane policy.Lane) error {
	now := s.Host.Now()
	overdue, err := s.Tasks.Open(ctx, lane, now.Add(-grace(lane)), "", laneCap)
	if err != nil {
		return err
	}
	if len(overdue) == 0 {
		s.Metrics.Record(oldestWait[lane], 0)
		return nil
	}
	s.Metrics.Record(oldestWait[lane], now.Sub(overdue[0].Due).Seconds())

	queued, err := s.Waker.Depth(ctx, lane)
	if err != nil {
		return err
	}
	// A queue deep enough to hold most of them is a backlog waiting its turn; waking it again would double it.
	if 2*queued >= len(overdue) {
		overdue = overdue[:min(len(overdue), wokenInBacklog)]
	}
	s.Metrics.Record(telemetry.Swept, float64(len(overdue)))
	return s.Waker.After(ctx, lane, 0, tasks.IDs(overdue)...)
}
