package main

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/posthaste-mail/posthaste/shared/base/when"
	"github.com/posthaste-mail/posthaste/shared/client"
	"github.com/posthaste-mail/posthaste/shared/service/report"
)

type reportCommand struct {
	Since string `xor:"since" placeholder:"WHEN" help:"How long ago (90m, 24h, 30d), today, yesterday, or a date or time, in UTC unless it has a zone. By default a day before --until."`
	Until string `xor:"until" placeholder:"WHEN" help:"Likewise, and exclusive. By default now."`
	Month string `xor:"since,until" placeholder:"MONTH" help:"A calendar month in UTC instead: 2027-01, this or last."`
	JSON  bool   `help:"Print JSON, with a time series and every figure for every row."`
	remote
}

func (c reportCommand) Run(ctx context.Context, term terminal, api *client.Client) error {
	since, until, err := timeRange(c.Since, c.Until, c.Month)
	if err != nil {
		return err
	}
	r, err := fetchReport(ctx, term, api, since, until)
	if err != nil {
		return err
	}
	if c.JSON {
		return term.json(r)
	}
	return showReport(term, r)
}

// timeRange gives the API's since and until for those flags or, if it is set, for --month.
func timeRange(since, until, month string) (string, string, error) {
	if month == "" {
		return since, until, nil
	}
	start, end, err := when.Month("--month", month, time.Now())
	return start.Format(time.DateOnly), end.Format(time.DateOnly), err
}

func fetchReport(ctx context.Context, term terminal, api *client.Client, since, until string) (r report.Report, err error) {
	err = api.Get(ctx, "/report", url.Values{"since": {since}, "until": {until}}, &r)
	if r.Partial {
		term.warn("The report stops at %s: later email is still being counted. Try again in a few minutes.", r.Until.Format(time.RFC3339))
	}
	return r, err
}

func showReport(term terminal, r report.Report) error {
	if r.Total.Stages.Enqueued == 0 {
		term.say("No email was enqueued %s.", spanText(r))
		return nil
	}
	term.say("Email enqueued %s\n", spanText(r))
	unobserved := r.Total.Outcomes[report.NotObserved] > 0
	heading := func(name string) []string {
		return []string{name, "ENQUEUED", "ACCEPTED", "DELIVERED", "COMPLETED", "ON TARGET", "ACCEPTED IN TIME", "P50", "P95", "THE REST"}
	}
	byType, byProvider, byDomain := [][]string{heading("TYPE (TARGET)")}, [][]string{heading("PROVIDER")}, [][]string{heading("DOMAIN")}
	for _, row := range r.ByType {
		name := row.Type
		if row.Target > 0 {
			name += " (" + secondsText(row.Target) + ")"
		}
		byType = append(byType, figuresRow(name, row.Figures))
	}
	byType = append(byType, figuresRow("all", r.Total))
	for _, row := range r.ByProvider {
		byProvider = append(byProvider, figuresRow(strings.TrimSpace(row.Provider+" "+row.Region), row.Figures))
	}
	for _, row := range r.ByDomain {
		byDomain = append(byDomain, figuresRow(row.Domain, row.Figures))
	}
	total := r.Total
	extras := [][]string{
		{"First attempt failed", shareText(total.FirstFailures)},
		{"Saved by a retry", shareText(total.SavedByRetry)},
		{"Possible duplicates", strconv.Itoa(total.PossibleDuplicates)},
		{"Delivered after the deadline", strconv.Itoa(total.DeliveredAfterDeadline)},
		{"Manual recoveries", strconv.Itoa(total.ManualRecoveries)},
	}
	if !unobserved { // the time of delivery says more
		column := slices.Index(heading(""), "ACCEPTED IN TIME")
		for _, rows := range [][][]string{byType, byProvider, byDomain} {
			for i, row := range rows {
				rows[i] = slices.Delete(row, column, column+1)
			}
		}
	}
	for _, rows := range [][][]string{byType, byProvider, byDomain, extras} {
		if err := term.table(rows); err != nil {
			return err
		}
		term.say("")
	}
	term.say("Times run from the business event. Email that has not arrived is a miss, and infinitely late (∞).\n" +
		"Only email that is suppressed, scheduled for later or canceled within its target is left out of the shares.")
	if unobserved {
		term.say("A provider that reports no deliveries, such as an SMTP relay, took some of this email, so that email cannot be shown\n" +
			"to be on target. ACCEPTED IN TIME is the share that a provider took within the target.")
	}
	return nil
}

func figuresRow(name string, f report.Figures) []string {
	var rest []string
	for _, outcome := range report.Outcomes() {
		if n := f.Outcomes[outcome]; n > 0 && outcome != report.OnTime && outcome != report.NoTarget {
			rest = append(rest, fmt.Sprintf("%d %s", n, strings.ReplaceAll(string(outcome), "_", " ")))
		}
	}
	delivered, onTarget, p50, p95 := strconv.Itoa(f.Stages.Delivered), shareText(f.OnTarget), "-", "-"
	switch {
	case f.Outcomes[report.NotObserved] > 0 && f.Stages.Delivered == 0:
		delivered = "not observed"
		if f.OnTarget.Denominator > 0 {
			onTarget = fmt.Sprintf("?/%d", f.OnTarget.Denominator)
		}
	case f.Latency != nil:
		p50, p95 = latencyText(f.Latency.P50), latencyText(f.Latency.P95)
	}
	return []string{
		name, strconv.Itoa(f.Stages.Enqueued), strconv.Itoa(f.Stages.Accepted), delivered, strconv.Itoa(f.Stages.Completed),
		onTarget, shareText(f.AcceptedInTime), p50, p95, strings.Join(rest, ", "),
	}
}

func spanText(r report.Report) string {
	const layout = "2006-01-02 15:04"
	return fmt.Sprintf("from %s to %s UTC", r.Since.UTC().Format(layout), r.Until.UTC().Format(layout))
}

func shareText(s report.Share) string {
	if s.Percent == nil {
		return "-"
	}
	return fmt.Sprintf("%d/%d %g%%", s.Numerator, s.Denominator, *s.Percent)
}

func latencyText(seconds *float64) string {
	if seconds == nil {
		return "∞"
	}
	return "≤" + secondsText(*seconds)
}

func secondsText(seconds float64) string {
	switch whole := int(seconds); {
	case whole >= 3600 && whole%3600 == 0:
		return fmt.Sprintf("%dh", whole/3600)
	case whole > 60 && whole%60 == 0:
		return fmt.Sprintf("%dm", whole/60)
	}
	return fmt.Sprintf("%gs", seconds)
}
