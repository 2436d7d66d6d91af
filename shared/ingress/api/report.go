package api

import (
	"context"

	"github.com/posthaste-mail/posthaste/shared/base/fault"
	"github.com/posthaste-mail/posthaste/shared/base/when"
	"github.com/posthaste-mail/posthaste/shared/service/apikey"
	"github.com/posthaste-mail/posthaste/shared/service/report"
)

type reportInput struct {
	Since string `query:"since" maxLength:"64" doc:"How long ago, such as 24h or 30d, or a date or time, in UTC unless it has a zone. By default a day before until."`
	Until string `query:"until" maxLength:"64" doc:"Likewise, and exclusive. By default now."`
}

// Reports mounts the report, and the lanes' figures for people and for Prometheus.
func (s *Server) Reports(service report.Service) {
	handle(s, route{id: "getReport", pattern: "GET /report", scope: apikey.Read, summary: "Count what became of the email enqueued in a span of time"},
		func(ctx context.Context, c caller, in *reportInput) (report.Report, error) {
			if c.confined() {
				return report.Report{}, fault.New(fault.Unauthorized, "restricted_api_key", "the report covers every sender's email; use a key that is not confined to domains")
			}
			now := service.Host.Now()
			since, err := when.Parse("since", in.Since, now)
			if err != nil {
				return report.Report{}, err
			}
			until, err := when.Parse("until", in.Until, now)
			if err != nil {
				return report.Report{}, err
			}
			return service.Report(ctx, since, until)
		})
	handle(s, route{id: "getLanes", pattern: "GET /lanes", scope: apikey.Read, summary: "Show each lane's backlog, the retry share and the dead letters"},
		func(ctx context.Context, _ caller, _ *struct{}) (report.Lanes, error) { return service.Lanes(ctx) })
	s.Handle(metricsPattern, apikey.Read, s.metrics(service))
}
