package doctor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"

	"github.com/posthaste-mail/posthaste/shared/client"
)

// alarmWaits is how many times --wait an alarm may take to change. SQS reports a queue's depth minutes late.
const alarmWaits = 10

// checkDeadLetter lets a mail expire, because a mail that the provider refuses could pause a sender.
func (p *prober) checkDeadLetter(ctx context.Context) Finding {
	if p.stack != nil {
		if raised, err := p.alarmRaised(ctx); err != nil {
			return couldNot("read the dead-letters alarm", err)
		} else if raised {
			return unchecked("the dead-letters alarm is raised already").fix("Resend or dismiss the dead letters, and let it clear.", "posthaste dead-letters list")
		}
	}
	mail, problem := p.makeDeadLetter(ctx)
	if problem != nil {
		return *problem
	}
	var toRaise, toClear time.Duration
	if toRaise, problem = p.awaitAlarm(ctx, true); problem != nil {
		return *problem
	}
	if err := p.post(ctx, "/emails/"+mail.ID+"/dismiss", nil, nil); err != nil {
		return *p.refused("dismiss the dead letter", err)
	}
	if toClear, problem = p.awaitAlarm(ctx, false); problem != nil {
		return *problem
	}
	if p.stack == nil {
		return passed("an expired email became a dead letter in %s, and was dismissed (%s)", mail.latency(), mail.ID).took(mail.latency())
	}
	return passed("a dead letter raised its alarm in %s, and dismissing it cleared the alarm in %s (%s)", toRaise, toClear, mail.ID).took(toRaise)
}

// makeDeadLetter schedules a mail one millisecond before its deadline. It tries again if a server with
// a fast disk meets that, and with more time if a cold start keeps the request waiting until after it.
func (p *prober) makeDeadLetter(ctx context.Context) (mail probeMail, problem *Finding) {
	const tries = 3
	delay := shortDelay
	for try := range tries {
		request, due := p.request(bulkType, simulated("success")), p.fromNow(delay)
		request.ScheduledAt, request.ExpiresAt = due.Format(time.RFC3339), due.Add(time.Millisecond)
		id, err := p.enqueue(ctx, request)
		if refusal, ok := errors.AsType[*client.Error](err); ok && refusal.Code == "deadline_passed" && try < tries-1 {
			delay *= 3
			continue
		} else if err != nil {
			return mail, p.refused("take the probe", err)
		}
		if mail, problem = p.follow(ctx, id, delay+p.Wait); problem != nil || mail.DeadLetter {
			return mail, problem
		}
		if mail.underway() {
			return mail, new(p.deliveryFinding(mail, ""))
		}
	}
	return mail, new(mail.endedWrongly())
}

// awaitAlarm waits until the dead-letters alarm is raised, or clear. Without a stack there is no alarm to wait for.
func (p *prober) awaitAlarm(ctx context.Context, raised bool) (took time.Duration, problem *Finding) {
	if p.stack == nil {
		return 0, nil
	}
	started, limit := time.Now(), alarmWaits*p.Wait
	done, err := poll(ctx, limit, func() (bool, error) {
		now, err := p.alarmRaised(ctx)
		return now == raised, err
	})
	switch {
	case err != nil:
		return 0, new(couldNot("read the dead-letters alarm", err))
	case done:
		return time.Since(started).Round(time.Second), nil
	case raised:
		return 0, new(p.seeLogs(failed("a dead letter did not raise its alarm in %s", limit), "See whether the standard sender could write to the dead-letter queue."))
	}
	return 0, new(p.seeLogs(failed("the dead-letters alarm was still raised %s after the probe was dismissed", limit),
		"Look for other dead letters. If there are none, see whether the sweeper could delete from the dead-letter queue."))
}

func (p *prober) alarmRaised(ctx context.Context) (bool, error) {
	name := p.stack.name + "-dead-letters"
	answer, err := cloudwatch.NewFromConfig(p.AWS).DescribeAlarms(ctx, &cloudwatch.DescribeAlarmsInput{AlarmNames: []string{name}})
	if err != nil {
		return false, err
	}
	if len(answer.MetricAlarms) == 0 {
		return false, fmt.Errorf("CloudWatch has no alarm named %s", name)
	}
	return answer.MetricAlarms[0].StateValue == types.StateValueAlarm, nil
}
