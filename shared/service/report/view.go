package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
)

// Report is what became of the mail enqueued in a span of time. Its JSON is public.
type Report struct {
	Since      time.Time     `json:"since"`
	Until      time.Time     `json:"until"`
	Partial    bool          `json:"partial" doc:"Later email was too much to count at once, so until is earlier than was asked."`
	Total      Figures       `json:"total"`
	ByType     []TypeRow     `json:"by_type"`
	ByProvider []ProviderRow `json:"by_provider"`
	ByDomain   []DomainRow   `json:"by_domain" doc:"Largest first. An email counts once for each domain that it went to."`
	Step       int           `json:"step_seconds"`
	Series     []Point       `json:"series" doc:"One point for each step, oldest first."`
}

// Figures describe one group of mail.
type Figures struct {
	Stages         Stages          `json:"stages"`
	OnTarget       Share           `json:"on_target" doc:"Email on time, of all email that was expected to arrive and whose type has a target."`
	AcceptedInTime Share           `json:"accepted_in_time" doc:"Of the same email, what a provider accepted within the target. Use it where deliveries are not observed."`
	Outcomes       map[Outcome]int `json:"outcomes" doc:"Each email is under exactly one."`
	Latency        *Latency        `json:"latency_seconds,omitempty" doc:"Absent if no email was expected to arrive."`

	FirstFailures Share `json:"first_failures" doc:"Of email that was submitted."`
	Retried       Share `json:"retried" doc:"Of email that was submitted."`
	SavedByRetry  Share `json:"saved_by_retry" doc:"Of first failures."`

	PossibleDuplicates     int `json:"possible_duplicates"`
	DeliveredAfterDeadline int `json:"delivered_after_deadline"`
	Resent                 int `json:"resent" doc:"Email that an operator resent. It keeps its own outcome."`
	ManualRecoveries       int `json:"manual_recoveries" doc:"Resends that were accepted and did not bounce."`
}

// Stages count the mail that reached each stage.
type Stages struct {
	Enqueued  int `json:"enqueued"`
	Accepted  int `json:"accepted" doc:"By the provider."`
	Delivered int `json:"delivered" doc:"Accepted by every recipient's server."`
	Completed int `json:"completed" doc:"By the user."`
}

// Share is a percentage with the counts that it comes from.
type Share struct {
	Numerator   int      `json:"numerator"`
	Denominator int      `json:"denominator"`
	Percent     *float64 `json:"percent" doc:"Rounded down to two decimals; null if the denominator is zero."`
}

// Latency is taken over all mail that was expected to arrive. What has not arrived is infinitely late, which is null.
type Latency struct {
	P50 *float64 `json:"p50"`
	P95 *float64 `json:"p95"`
	P99 *float64 `json:"p99"`
}

type TypeRow struct {
	Type   string  `json:"type"`
	Target float64 `json:"target_seconds,omitempty"`
	Figures
}

type ProviderRow struct {
	Provider         string `json:"provider" doc:"The one that accepted the email, else the last one tried, else none."`
	Region           string `json:"region,omitempty"`
	DeliveryObserved bool   `json:"delivery_observed" doc:"False if it reports no deliveries, so that none of its email can be shown to be on time."`
	Figures
}

type DomainRow struct {
	Domain string `json:"domain"`
	Figures
}

// Point is the mail enqueued in one step.
type Point struct {
	At             time.Time        `json:"at"`
	Enqueued       int              `json:"enqueued"`
	OnTarget       Share            `json:"on_target"`
	AcceptedInTime Share            `json:"accepted_in_time"`
	ByType         map[string]Share `json:"by_type"`
	Outcomes       map[Outcome]int  `json:"outcomes" doc:"Without those that are zero."`
}

// shareOf rounds down, so that a miss is never shown as 100%.
func shareOf(numerator, denominator int) Share {
	share := Share{Numerator: numerator, Denominator: denominator}
	if denominator > 0 {
		share.Percent = new(float64(numerator*10000/denominator) / 100)
	}
	return share
}

func (c *counts) onTarget() Share { return shareOf(c.Outcomes[OnTime], c.Facts[targeted]) }

func (c *counts) acceptedInTime() Share {
	return shareOf(c.Facts[acceptedInTime], c.Facts[acceptanceTimed])
}

func figuresOf(c counts) Figures {
	f := Figures{
		Stages:   Stages{Enqueued: c.Outcomes.total(), Accepted: c.Facts[accepted], Delivered: c.Took.total(), Completed: c.Facts[completed]},
		OnTarget: c.onTarget(), AcceptedInTime: c.acceptedInTime(), Outcomes: map[Outcome]int{},

		FirstFailures: shareOf(c.Facts[firstFailed], c.Facts[attempted]),
		Retried:       shareOf(c.Facts[retried], c.Facts[attempted]),
		SavedByRetry:  shareOf(c.Facts[saved], c.Facts[firstFailed]),

		PossibleDuplicates: c.Facts[duplicated], DeliveredAfterDeadline: c.Facts[afterDeadline],
		Resent: c.Facts[resent], ManualRecoveries: c.Facts[recovered],
	}
	for _, outcome := range Outcomes() {
		f.Outcomes[outcome] = c.Outcomes[outcome]
	}
	if c.expected() > 0 {
		f.Latency = &Latency{P50: c.percentile(50), P95: c.percentile(95), P99: c.percentile(99)}
	}
	return f
}

func pointOf(at time.Time, b breakdown) Point {
	all := b.sum(everyRoute)
	point := Point{At: at, Enqueued: all.Outcomes.total(), OnTarget: all.onTarget(), AcceptedInTime: all.acceptedInTime(), ByType: map[string]Share{}, Outcomes: map[Outcome]int{}}
	maps.Copy(point.Outcomes, all.Outcomes)
	for _, c := range b.Cells {
		if sum := b.sum(ofType(c.Type)); sum.Facts[targeted] > 0 {
			point.ByType[c.Type] = sum.onTarget()
		}
	}
	return point
}

func (s Service) typeRows(b breakdown) []TypeRow {
	var names []string
	for _, c := range b.Cells {
		names = withName(names, c.Type)
	}
	rows := make([]TypeRow, len(names))
	for i, name := range names {
		rows[i] = TypeRow{Type: name, Target: s.Settings().Types.For(name).Target.Seconds(), Figures: figuresOf(b.sum(ofType(name)))}
	}
	return rows
}

func providerRows(b breakdown) []ProviderRow {
	var untyped breakdown
	for _, c := range b.Cells {
		untyped.cell(route{Provider: c.Provider, Region: c.Region}).merge(c.counts)
	}
	rows := make([]ProviderRow, len(untyped.Cells))
	for i, c := range untyped.Cells {
		observed := c.Outcomes[NotObserved] == 0 || len(c.Took) > 0
		rows[i] = ProviderRow{Provider: c.Provider, Region: c.Region, DeliveryObserved: observed, Figures: figuresOf(c.counts)}
	}
	slices.SortFunc(rows, func(a, b ProviderRow) int {
		return cmp.Or(b.Stages.Enqueued-a.Stages.Enqueued, strings.Compare(a.Provider, b.Provider), strings.Compare(a.Region, b.Region))
	})
	return rows
}

func domainRows(b breakdown) []DomainRow {
	names := b.trim()
	if b.Domains[OtherDomains] != nil {
		names = append(names, OtherDomains)
	}
	rows := make([]DomainRow, len(names))
	for i, name := range names {
		rows[i] = DomainRow{Domain: name, Figures: figuresOf(*b.Domains[name])}
	}
	return rows
}
