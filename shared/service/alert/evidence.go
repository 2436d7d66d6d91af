package alert

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/posthaste-mail/posthaste/shared/mail/policy"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/provider"
	"github.com/posthaste-mail/posthaste/shared/service/report"
	"github.com/posthaste-mail/posthaste/shared/store/tasks"
)

// An alert is needed most when things are slow or broken, so the search for evidence is bounded in every way.
const (
	lookupTimeout = 4 * time.Second
	maxPages      = 5
	pageSize      = 200
	sampleSize    = 50
	shownIDs      = 3
	shownPauses   = 3
	// metricLag is how long before an alarm's window its cause may lie.
	metricLag = 5 * time.Minute
)

// lookup fills in an alert's evidence. It may add some and still fail.
type lookup func(Alerter, context.Context, *Alert) error

// Explain adds evidence to a raised alarm. It never fails: an alert goes with whatever was found.
func (a Alerter) Explain(ctx context.Context, alert Alert) Alert {
	if alert.State != Raised {
		return alert
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	pauses, err := a.pauses(ctx)
	if alarm, _ := Named(alert.Alarm); alarm.evidence != nil {
		err = errors.Join(err, alarm.evidence(a, ctx, &alert))
	}
	alert.TraceIDs = alert.TraceIDs[:min(len(alert.TraceIDs), shownIDs)]
	alert.Pauses = pauses[:min(len(pauses), shownPauses)]
	if err != nil {
		a.Log.WarnContext(ctx, "alert goes without full evidence", "alarm", alert.Alarm, "error", err)
		alert.Incomplete = true
	}
	return alert
}

func (a Alerter) deadLetters(ctx context.Context, alert *Alert) error {
	page, err := a.Tasks.Find(ctx, tasks.Filter{DeadLetters: true, Limit: sampleSize})
	alert.Evidence = evidenceOf(page.Tasks)
	return err
}

// waiting finds the mail that has been due longest in a lane.
func waiting(lane policy.Lane) lookup {
	return func(a Alerter, ctx context.Context, alert *Alert) error {
		overdue, err := a.Tasks.Open(ctx, lane, a.Host.Now(), "", sampleSize)
		if err != nil {
			return err
		}
		found, err := a.Tasks.GetMany(ctx, tasks.IDs(overdue))
		alert.Evidence = evidenceOf(found)
		return err
	}
}

// recent looks through the newest mail, since no index is keyed by state.
func recent(matches func(t *task.Task, since time.Time) bool) lookup {
	return func(a Alerter, ctx context.Context, alert *Alert) error {
		var found []*task.Task
		filter, since := tasks.Filter{Limit: pageSize}, alert.From.Add(-metricLag)
		for pages := 1; ; pages++ {
			page, err := a.Tasks.Find(ctx, filter)
			found = append(found, slices.DeleteFunc(page.Tasks, func(t *task.Task) bool { return !matches(t, since) })...)
			if err != nil || page.Next == "" || len(found) >= sampleSize || pages == maxPages {
				alert.Evidence = evidenceOf(found)
				return err
			}
			filter.Cursor = page.Next
		}
	}
}

func held(t *task.Task, _ time.Time) bool         { return t.Held() }
func codeLost(t *task.Task, since time.Time) bool { return t.CodeLost() && t.ClosedAt.After(since) }

func triedBackup(t *task.Task, since time.Time) bool {
	return slices.ContainsFunc(t.Attempts, func(a task.Attempt) bool { return a.At.After(since) && a.Provider == provider.Backup })
}

func gotNoAnswer(t *task.Task, since time.Time) bool {
	return slices.ContainsFunc(t.Attempts, func(a task.Attempt) bool { return a.At.After(since) && a.Outcome == task.OutcomeUnknown })
}

// counted shows the same mail, in the same window, that a report counted for the alarm's metric.
func counted(find func(report.Service, context.Context) (report.Sample, error)) lookup {
	return func(a Alerter, ctx context.Context, alert *Alert) error {
		s, err := find(a.Reports, ctx)
		alert.From, alert.Until = cmp.Or(s.Since, alert.From), cmp.Or(s.Until, alert.Until)
		alert.Evidence = Evidence{
			Types: s.Types, Providers: s.Providers, States: map[string]int{}, TraceIDs: s.Examples,
			OnTime: Share{s.Share.Numerator, s.Share.Denominator},
		}
		for outcome, n := range s.Outcomes {
			alert.States[string(outcome)] = n
		}
		return err
	}
}

// pauses go with every alert, because a pause explains most of them.
func (a Alerter) pauses(ctx context.Context) (lines []string, err error) {
	byProvider, err := a.Pauses(ctx)
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(byProvider))) { // primary, then backup
		for _, p := range byProvider[name] {
			scope := "all email"
			if p.Sender != "" {
				scope = "one sender"
			} else if p.Lane != "" {
				scope = string(p.Lane) + " email"
			}
			lines = append(lines, fmt.Sprintf("%s, %s (%s)", name, scope, p.Cause))
		}
	}
	return lines, err
}

func evidenceOf(sample []*task.Task) Evidence {
	e := Evidence{States: map[string]int{}, Sampled: len(sample) >= sampleSize}
	for _, t := range sample[:min(len(sample), sampleSize)] {
		e.States[string(t.State)]++
		e.Types, e.Providers = including(e.Types, t.Type), including(e.Providers, t.Latest().Provider)
		e.TraceIDs = append(e.TraceIDs, t.ID)
	}
	return e
}

func including(names []string, name string) []string {
	if name == "" || slices.Contains(names, name) {
		return names
	}
	return append(names, name)
}
