package alert

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/posthaste-mail/posthaste/shared/base/telemetry"
	"github.com/posthaste-mail/posthaste/shared/mail/policy"
	"github.com/posthaste-mail/posthaste/shared/service/report"
)

// Alarms defines every alarm. To add one, list it here, give it a section in the runbook, and run
// `make alarms`, which writes it into template.yaml and the manual's table of alarms and, if
// /metrics has its metric, into the rules for Prometheus and the dashboard for Grafana.
// A server in one process evaluates this list directly.
func Alarms() []Alarm {
	const minute, fiveMinutes = time.Minute, 5 * time.Minute
	return []Alarm{{
		Name: "dead-letters", Summary: "Email could not be sent and awaits a decision.", evidence: Alerter.deadLetters,
		FirstStep: "See why with posthaste dead-letters list.",
		Condition: Condition{Maximum, telemetry.DeadLetterDepth, Above, 0, 1, 1, minute},
	}, {
		Name: "unprocessable", Summary: "A record could not be processed and was set aside.",
		FirstStep: "Search the log for records that failed or were set aside.",
		Condition: Condition{Maximum, telemetry.SetAside, Above, 0, 1, 1, minute},
	}, {
		Name: "failed-webhooks", Summary: "A webhook ran out of retries.",
		FirstStep: "Search the log for the answer that the endpoint gave.",
		Condition: Condition{Maximum, telemetry.FailedWebhookDepth, Above, 0, 1, 1, minute},
	}, {
		Name: "provider-paused", Summary: "A provider, lane or sender is paused.", evidence: recent(held),
		FirstStep: "See the cause with posthaste providers.",
		Condition: Condition{Maximum, telemetry.Pauses, Above, 0, 1, 2, minute},
	}, {
		Name: "backup-in-use", Summary: "Email is going through the backup provider.", evidence: recent(triedBackup),
		FirstStep: "See what is wrong with the primary with posthaste providers.",
		Condition: Condition{Sum, telemetry.BackupAttempts, Above, 0, 1, 10, minute},
	}, {
		Name: "quota-spent", Summary: "Email is waiting for the provider's 24-hour quota.", evidence: recent(held),
		FirstStep: "See how much of it is used with posthaste providers.",
		Condition: Condition{Sum, telemetry.QuotaSpent, Above, 0, 1, 30, minute},
	}, {
		Name: "codes-lost", Summary: "Urgent email expired or died unsent.", evidence: recent(codeLost),
		FirstStep: "Look for a pause with posthaste providers. People cannot log in.",
		Condition: Condition{Sum, telemetry.CodesLost, Above, 0, 1, 5, minute},
	}, {
		Name: "urgent-wait", Summary: "Urgent email is more than 30 seconds overdue.", evidence: waiting(policy.Urgent),
		FirstStep: "Check whether the urgent sender is throttled or failing.",
		Condition: Condition{Maximum, telemetry.OldestUrgentWait, Above, 30, 1, 1, minute},
	}, {
		Name: "standard-wait", Summary: "Standard email is more than 5 minutes overdue.", evidence: waiting(policy.Standard),
		FirstStep: "Compare the volume with the sending rate in posthaste providers.",
		Condition: Condition{Maximum, telemetry.OldestStandardWait, Above, 300, 2, 2, minute},
	}, {
		Name: "bulk-wait", Summary: "Bulk email is more than 6 hours overdue.", evidence: waiting(policy.Bulk),
		FirstStep: "Compare what is left with the sending rate in posthaste providers.",
		Condition: Condition{Maximum, telemetry.OldestBulkWait, Above, 21600, 5, 5, minute},
	}, {
		Name: "unknown-outcomes", Summary: "The provider keeps giving no clear answer.", evidence: recent(gotNoAnswer),
		FirstStep: "Search the log for failed attempts, and do not resend by hand.",
		Condition: Condition{Sum, telemetry.UnknownAnswers, AtLeast, 5, 1, 1, fiveMinutes},
	}, {
		Name: "deliveries-overdue", Summary: "Accepted email has had no word of delivery.", evidence: counted(report.Service.Overdue),
		FirstStep: "See whether it is one domain or all with posthaste report --since 3h.",
		Condition: Condition{Maximum, telemetry.DeliveriesOverdue, AtLeast, 5, 2, 2, fiveMinutes},
	}, {
		Name: "on-time-share", Summary: "Under 95% of one type of email met its target.", evidence: counted(report.Service.WorstOnTime),
		FirstStep: "Find the type with posthaste report --since 1h.",
		Condition: Condition{Minimum, telemetry.OnTimeShare, Below, 95, 2, 3, fiveMinutes},
	}, {
		Name: "sweeper-silent", Summary: "The sweeper has not finished a run for 5 minutes.", MissingDataBreaches: true,
		FirstStep: "Search the log for the sweeper's errors.",
		Condition: Condition{Sum, telemetry.SweeperRuns, Below, 1, 5, 5, minute},
	}, {
		Name: "api-errors", Summary: "The API is answering with server errors.",
		FirstStep: "Search the log for failed requests. Applications cannot enqueue email.",
		Condition: Condition{Sum, telemetry.ServerErrors, AtLeast, 3, 1, 1, fiveMinutes},
	}, {
		Name: "function-errors", Summary: "A function is failing.",
		FirstStep: "Search the log for errors and panics.",
		Condition: Condition{Sum, telemetry.FunctionErrors, AtLeast, 3, 1, 1, fiveMinutes},
	}, {
		Name: "texts-failing", Summary: "A code could not be texted, or got no clear answer.", NeedsSMS: true,
		FirstStep: "Search the log for failed texts. People who asked for one may be unable to log in.",
		Condition: Condition{Sum, telemetry.FailedTexts, Above, 0, 1, 5, minute},
	}, {
		Name: "text-limit-spent", Summary: "Texts are refused because the daily limit or the AWS spending limit is reached.", NeedsSMS: true,
		FirstStep: "Search the log for failed texts to see which, and look for abuse before you raise it.",
		Condition: Condition{Sum, telemetry.TextLimitSpent, Above, 0, 1, 30, minute},
	}, {
		Name: "backlog", Summary: "Over 1,000 urgent or standard emails are waiting to be sent.", PrometheusOnly: true,
		FirstStep: "Compare the volume with the sending rate in posthaste providers.",
		Condition: Condition{Maximum, telemetry.Backlog, Above, 1000, 5, 5, minute},
	}, {
		Name: "retry-share", Summary: "Over 10% of the last hour's email needed more than one attempt.", PrometheusOnly: true,
		FirstStep: "Search the log for failed attempts.",
		Condition: Condition{Maximum, telemetry.RetryShare, Above, 10, 5, 5, minute},
	}, {
		Name: "dead-letter-growth", Summary: "Ten or more emails became dead letters in 5 minutes.", PrometheusOnly: true,
		FirstStep: "See why with posthaste dead-letters list --since 1h.",
		Condition: Condition{Sum, telemetry.DeadLetters, AtLeast, 10, 1, 1, fiveMinutes},
	}, {
		Name: "scrape-failing", Summary: "Prometheus cannot read Posthaste's metrics, so its other rules are blind.", PrometheusOnly: true,
		FirstStep: "Read the error on the Targets page of Prometheus.",
		Condition: Condition{Maximum, telemetry.Scraped, Below, 1, 3, 3, minute},
	}}
}

// OwnAlarms are those that a stack or a server evaluates without Prometheus.
func OwnAlarms() []Alarm {
	return slices.DeleteFunc(Alarms(), func(a Alarm) bool { return a.PrometheusOnly })
}

// Alarm is a condition that an operator must hear of.
type Alarm struct {
	// Name is public. It ends the alarm's name in CloudWatch, and heads its section in the runbook.
	Name, Summary string
	// FirstStep goes into every alert, so that its reader can start without the runbook.
	FirstStep string
	Condition
	// MissingDataBreaches is for a metric whose absence is the fault. The others are left out while all is well.
	MissingDataBreaches bool
	// PrometheusOnly keeps an alarm out of CloudWatch, which charges for each, and out of a server's own alarms.
	PrometheusOnly bool
	// NeedsSMS keeps an alarm out of a stack that may not send texts.
	NeedsSMS bool
	// evidence finds the mail concerned. An alarm about Posthaste's own parts has none.
	evidence lookup
}

// Named finds an alarm by its name, which may have a stack's name and a hyphen before it.
func Named(name string) (Alarm, bool) {
	for _, alarm := range Alarms() {
		if strings.HasSuffix("-"+name, "-"+alarm.Name) {
			return alarm, true
		}
	}
	return Alarm{}, false
}

// RunbookCommand prints the alarm's section of the runbook, even while Posthaste is down.
func (a Alarm) RunbookCommand() string { return "posthaste runbook " + a.Name }

// Description is the text of the alarm in CloudWatch and in Prometheus.
func (a Alarm) Description() string {
	return fmt.Sprintf("%s %s For more, run `%s`.", a.Summary, a.FirstStep, a.RunbookCommand())
}

// Condition reads as a sentence: the Statistic of Metric is Above the Threshold in so many Breaches of the last Periods.
type Condition struct {
	Statistic         Statistic
	Metric            telemetry.Metric
	Comparison        Comparison
	Threshold         float64
	Breaches, Periods int
	Period            time.Duration
}

type (
	// Statistic reduces one period's values to a single one. The names are CloudWatch's.
	Statistic  string
	Comparison string
)

const (
	Sum, Maximum, Minimum Statistic  = "Sum", "Maximum", "Minimum"
	Above, AtLeast, Below Comparison = "above", "at least", "below"
)
