package api

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"

	"github.com/posthaste-mail/posthaste/shared/service/report"
)

const metricsPattern = "GET /metrics"

func (s *Server) metrics(service report.Service) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		state, err := service.Lanes(r.Context())
		if err != nil {
			s.Refuse(w, r, err)
			return
		}
		w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		exposition{w}.write(state)
	}
}

// exposition writes Prometheus's text format. Prometheus's client library would add megabytes to
// ingest, and its counters live in one process's memory, which is of no use on Lambda.
type exposition struct{ w io.Writer }

func (e exposition) write(state report.Lanes) {
	perLane := func(name, help string, value func(report.Lane) float64) {
		e.declare(name, "gauge", help)
		for _, lane := range state.Lanes {
			e.sample(fmt.Sprintf("%s{lane=%q}", name, lane.Lane), value(lane))
		}
	}
	single := func(name, kind, help string, value float64) {
		e.declare(name, kind, help)
		e.sample(name, value)
	}
	perLane("backlog_mails", "Email that is due, or being submitted.", func(l report.Lane) float64 { return float64(l.Backlog) })
	perLane("deferred_mails", "Email that waits for a retry, a paused provider or its scheduled time.", func(l report.Lane) float64 { return float64(l.Deferred) })
	perLane("oldest_wait_seconds", "How long the first of the backlog has been due.", func(l report.Lane) float64 { return l.OldestWait })

	retried, submitted := float64(state.Retried.Numerator), float64(state.Retried.Denominator)
	single("recent_submitted_mails", "gauge", "Email enqueued in the last hour and submitted.", submitted)
	single("recent_retried_mails", "gauge", "Of those, email that took more than one attempt.", retried)
	single("retry_ratio", "gauge", "Retried over submitted; 0 if none was submitted.", retried/max(submitted, 1))
	single("dead_letter_depth", "gauge", "Dead letters that await an operator.", float64(state.DeadLetters.Depth))
	single("dead_letters_total", "counter", "Dead letters that there have been.", float64(state.DeadLetters.Total))
	single("provider_pauses", "gauge", "Pauses of a provider, or of one of its lanes or senders.", float64(state.Pauses))

	e.declare("on_time_ratio", "gauge", "Recent email that met its target. A type with too little is left out.")
	for _, name := range slices.Sorted(maps.Keys(state.OnTime)) {
		share := state.OnTime[name]
		e.sample(fmt.Sprintf("on_time_ratio{type=%q}", name), float64(share.Numerator)/float64(share.Denominator))
	}
}

func (e exposition) declare(name, kind, help string) {
	fmt.Fprintf(e.w, "# HELP posthaste_%s %s\n# TYPE posthaste_%[1]s %[3]s\n", name, help, kind)
}

func (e exposition) sample(series string, value float64) {
	fmt.Fprintf(e.w, "posthaste_%s %s\n", series, strconv.FormatFloat(value, 'f', -1, 64))
}
