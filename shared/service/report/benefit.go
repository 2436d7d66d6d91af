package report

import "math"

// Assumptions are the inputs from which the worth of retries is calculated. Shares run from 0 to 1. Its JSON is public.
type Assumptions struct {
	Mails            float64 `json:"mails"` // a month
	FirstFailure     float64 `json:"first_failure"`
	Recoverable      float64 `json:"recoverable"`
	ContactRate      float64 `json:"contact_rate"`
	MinutesPerTicket float64 `json:"minutes_per_ticket"`
	HourlyCost       float64 `json:"hourly_cost"`
}

// Benefit is each step of the calculation, as an expectation for one month. Its JSON is public.
type Benefit struct {
	Assumptions
	FirstFailures  float64 `json:"first_failures"`
	FinalFailures  float64 `json:"final_failures"`
	TicketsWithout float64 `json:"tickets_without_retries"`
	TicketsWith    float64 `json:"tickets_with_retries"`
	HoursSaved     float64 `json:"hours_saved"`
	Value          float64 `json:"value"`
}

// Benefit prices the support tickets that retries are expected to prevent.
func (a Assumptions) Benefit() Benefit {
	b := Benefit{Assumptions: a, FirstFailures: round(a.Mails * a.FirstFailure)}
	b.FinalFailures = round(b.FirstFailures * (1 - a.Recoverable))
	b.TicketsWithout, b.TicketsWith = round(b.FirstFailures*a.ContactRate), round(b.FinalFailures*a.ContactRate)
	b.HoursSaved = round((b.TicketsWithout - b.TicketsWith) * a.MinutesPerTicket / 60)
	b.Value = round(b.HoursSaved * a.HourlyCost)
	return b
}

// round drops the noise of binary fractions, which would make 12 into 11.999999999999996.
func round(n float64) float64 { return math.Round(n*1e9) / 1e9 }
