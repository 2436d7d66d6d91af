package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/posthaste-mail/posthaste/shared/mail/templates"
	"github.com/posthaste-mail/posthaste/shared/service/report"
)

const (
	month         = 30 * 24 * time.Hour
	benefitCaveat = "These are expectations, not cash: they are only as good as the assumptions, and time saved is not money received."
)

type benefitCommand struct {
	Mails            *amount   `placeholder:"N" help:"Emails a month."`
	FirstFailure     *fraction `placeholder:"SHARE" help:"The share whose first attempt fails, as 0.02 or 2%."`
	Recoverable      *fraction `placeholder:"SHARE" help:"The share of those that a retry saves."`
	ContactRate      fraction  `required:"" placeholder:"SHARE" help:"The share of users who contact support when email fails."`
	MinutesPerTicket amount    `required:"" placeholder:"N" help:"The minutes that one ticket takes."`
	HourlyCost       amount    `required:"" placeholder:"N" help:"What an hour of support costs, in dollars."`

	Since  string `xor:"source" placeholder:"WHEN" help:"Take what is missing of the first three from the report since then, such as 30d."`
	Report string `xor:"source" placeholder:"FILE" help:"Or from a file that report --json wrote."`
	Type   string `placeholder:"TYPE" help:"Use only this type of email from the report."`
	JSON   bool   `help:"Print JSON."`
	remote
}

type benefitOutput struct {
	report.Benefit
	Source string `json:"source,omitempty"`
	Note   string `json:"note"`
}

// amount is a number that is not negative.
type amount float64

// maxAmount keeps every product finite and readable.
const maxAmount = 1e12

func (a *amount) UnmarshalText(text []byte) error {
	n, err := strconv.ParseFloat(strings.TrimSpace(string(text)), 64)
	if err != nil || math.IsNaN(n) || n < 0 || n > maxAmount {
		return fmt.Errorf("%q is not a number from 0 to a trillion; write it with no unit or comma, as in 3000 or 12.5", text)
	}
	*a = amount(math.Abs(n)) // -0 would be printed with its sign
	return nil
}

// fraction is a share, written as a fraction or a percentage.
type fraction float64

func (p *fraction) UnmarshalText(text []byte) error {
	number, percent := strings.CutSuffix(strings.TrimSpace(string(text)), "%")
	var n amount
	err := n.UnmarshalText([]byte(number))
	if percent {
		n /= 100
	}
	if err != nil || n > 1 {
		return fmt.Errorf("%q is not a share; write one from 0 to 1, such as 0.02, or a percentage, such as 2%%", text)
	}
	*p = fraction(n)
	return nil
}

func (c benefitCommand) Run(ctx context.Context, term terminal) error {
	var source string
	switch {
	case c.Since != "" || c.Report != "":
		r, err := c.readReport(ctx, term)
		if err != nil {
			return err
		}
		if source, err = c.fillFrom(r); err != nil {
			return err
		}
	case c.Mails == nil || c.FirstFailure == nil || c.Recoverable == nil || c.Type != "":
		return errors.New("give --mails, --first-failure and --recoverable, or take them from a report with --since 30d or --report FILE, which --type can narrow")
	}
	b := report.Assumptions{
		Mails: float64(*c.Mails), FirstFailure: float64(*c.FirstFailure), Recoverable: float64(*c.Recoverable),
		ContactRate: float64(c.ContactRate), MinutesPerTicket: float64(c.MinutesPerTicket), HourlyCost: float64(c.HourlyCost),
	}.Benefit()
	if c.JSON {
		return term.json(benefitOutput{b, source, benefitCaveat})
	}
	if source != "" {
		term.say("%s\n", source)
	}
	return showBenefit(term, b)
}

func (c benefitCommand) readReport(ctx context.Context, term terminal) (r report.Report, err error) {
	if c.Report == "" {
		api, err := c.client()
		if err != nil {
			return r, err
		}
		return fetchReport(ctx, term, api, c.Since, "")
	}
	raw, err := os.ReadFile(c.Report)
	if err != nil {
		return r, err
	}
	text, err := templates.DecodeText(raw) // PowerShell's > writes UTF-16
	if err == nil {
		err = json.Unmarshal([]byte(text), &r, json.MatchCaseInsensitiveNames(true))
	}
	if err == nil && (r.Since.IsZero() || !r.Until.After(r.Since)) {
		err = errors.New("it covers no span of time")
	}
	if err != nil {
		return r, fmt.Errorf("%s is not a report (%w); write one with `posthaste report --since 30d --json`", c.Report, err)
	}
	return r, nil
}

// fillFrom sets those of the first three figures that were not given, and says where they came from.
func (c *benefitCommand) fillFrom(r report.Report) (source string, err error) {
	f := r.Total
	if c.Type != "" {
		f = report.Figures{}
		if i := slices.IndexFunc(r.ByType, func(row report.TypeRow) bool { return row.Type == c.Type }); i >= 0 {
			f = r.ByType[i].Figures
		}
	}
	submitted, failed, saved := f.FirstFailures.Denominator, f.FirstFailures.Numerator, f.SavedByRetry.Numerator
	if submitted <= 0 {
		return "", fmt.Errorf("no %s was submitted %s; choose a longer report, or give the figures yourself", strings.TrimSpace(c.Type+" email"), spanText(r))
	}
	source = fmt.Sprintf("In the report %s, %d emails were submitted, %d failed at first and a retry saved %d.", spanText(r), submitted, failed, saved)
	if c.Mails == nil {
		months := float64(r.Until.Sub(r.Since)) / float64(month)
		c.Mails = new(amount(math.Round(float64(submitted) / months)))
		source += " Its volume is scaled to 30 days." + volumeWarning(r)
	}
	if unsettled := f.Outcomes[report.Open]; c.Recoverable == nil && unsettled > 0 && saved < failed {
		source += fmt.Sprintf("\nSome email is still open (%d), so retries may yet save more.", unsettled)
	}
	c.FirstFailure = cmp.Or(c.FirstFailure, new(fraction(failed)/fraction(submitted)))
	c.Recoverable = cmp.Or(c.Recoverable, new(fraction(saved)/fraction(max(failed, 1))))
	return source, nil
}

// volumeWarning says why the report's volume, scaled up, may be far from a month's.
func volumeWarning(r report.Report) string {
	if r.Until.Sub(r.Since) < 24*time.Hour {
		return "\nLess than a day says little about a month: choose a longer report, or give --mails."
	}
	if first := slices.IndexFunc(r.Series, func(p report.Point) bool { return p.Enqueued > 0 }); first > len(r.Series)/2 {
		return fmt.Sprintf("\nIt has no email before %s. If Posthaste was not in use until then, start the report there, or give --mails.",
			r.Series[first].At.UTC().Format(time.DateOnly))
	}
	return ""
}

func showBenefit(term terminal, b report.Benefit) error {
	step := func(name, result, working string, terms ...float64) []string {
		texts := make([]any, len(terms))
		for i, n := range terms {
			texts[i] = decimal(n)
		}
		return []string{name, fmt.Sprintf(working, texts...), "= " + result}
	}
	err := term.table([][]string{
		step("First failures", decimal(b.FirstFailures), "%s emails × %s", b.Mails, b.FirstFailure),
		step("Final failures", decimal(b.FinalFailures), "%s × (1 − %s recoverable)", b.FirstFailures, b.Recoverable),
		step("Expected tickets without retries", decimal(b.TicketsWithout), "%s × %s who contact support", b.FirstFailures, b.ContactRate),
		step("Expected tickets with retries", decimal(b.TicketsWith), "%s × %s", b.FinalFailures, b.ContactRate),
		step("Support time saved", decimal(b.HoursSaved)+" hours", "(%s − %s) × %s minutes ÷ 60", b.TicketsWithout, b.TicketsWith, b.MinutesPerTicket),
		step("Worth", fmt.Sprintf("$%.2f a month", b.Value), "%s hours × $%s", b.HoursSaved, b.HourlyCost),
	})
	term.say("\n%s", benefitCaveat)
	return err
}

// decimal formats a number to six significant digits, or to the unit if it has more.
func decimal(n float64) string {
	rounded := math.Round(n)
	if n < 1e6 {
		rounded, _ = strconv.ParseFloat(strconv.FormatFloat(n, 'g', 6, 64), 64)
	}
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}
