package doctor

import (
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/scheduler"

	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/queue"
)

const (
	// shortDelay is enough for a request to reach the service before its scheduled time.
	shortDelay = 3 * time.Second
	// schedulerDelay is long enough that the sender uses Scheduler, and not a queue's delay, even after a slow start.
	schedulerDelay = queue.SchedulerPrecision + 30*time.Second
	// schedulerLateness is the most that Scheduler, the queue and a cold start explain. The sweeper steps in only later.
	schedulerLateness = queue.SchedulerPrecision + 10*time.Second
)

func (p *prober) checkScheduled(ctx context.Context) Finding {
	delay := shortDelay
	if p.stack != nil {
		delay = schedulerDelay
	}
	request := p.request(receiptType, simulated("success"))
	request.ScheduledAt = p.fromNow(delay).Format(time.RFC3339)
	id, problem := p.send(ctx, request)
	if problem == nil && p.stack != nil {
		problem = p.awaitSchedule(ctx, id, true)
	}
	if problem != nil {
		return *problem
	}
	mail, problem := p.follow(ctx, id, delay+queue.SchedulerPrecision+p.Wait)
	switch {
	case problem != nil:
		return *problem
	case p.stack == nil:
		return p.deliveryFinding(mail, "a scheduled email waited for its time, and was then delivered")
	case mail.wokenLate():
		return failed("Scheduler did not wake the probe on time, so scheduled email and retries wait for the sweeper").
			fix("Check that Scheduler may assume SchedulerRole, and that the role may send to the lanes' queues.", mail.traceCommand())
	case !mail.underway():
		if problem := p.awaitSchedule(ctx, id, false); problem != nil {
			return *problem
		}
	}
	return p.deliveryFinding(mail, "Scheduler woke an email and deleted its schedule; from its time, it was delivered")
}

// wokenLate reports that a scheduled mail was never tried, or was tried only once the sweeper had found it.
func (m probeMail) wokenLate() bool {
	if len(m.Attempts) == 0 {
		return m.State == task.Pending
	}
	return m.Attempts[0].StartedAt.Sub(m.ScheduledAt) > schedulerLateness
}

// awaitSchedule waits until a mail has a schedule, or until it has none.
func (p *prober) awaitSchedule(ctx context.Context, id string, exists bool) (problem *Finding) {
	groups, err := p.stack.resourcesOf(ctx, "AWS::Scheduler::ScheduleGroup")
	if err != nil {
		return new(couldNot("find the stack's schedule group", err))
	}
	schedules := scheduler.NewFromConfig(p.AWS)
	done, err := poll(ctx, p.Wait, func() (bool, error) {
		pages := scheduler.NewListSchedulesPaginator(schedules, &scheduler.ListSchedulesInput{GroupName: &groups[0].id, NamePrefix: &id})
		for pages.HasMorePages() {
			if page, err := pages.NextPage(ctx); err != nil || len(page.Schedules) > 0 {
				return exists, err
			}
		}
		return !exists, nil
	})
	switch {
	case err != nil:
		return new(couldNot("list the stack's schedules", err))
	case done:
		return nil
	case exists:
		return new(p.seeLogs(failed("no schedule was created for the probe in %s (%s)", p.Wait, id), "Look for a denied scheduler:CreateSchedule or iam:PassRole."))
	}
	return new(failed("the probe's schedule was still there %s after it fired", p.Wait).fix("Schedules count against a quota, so see whether they pile up.",
		p.stack.cli("scheduler list-schedules --group-name "+groups[0].id)))
}
