package api

import (
	"context"

	"github.com/posthaste-mail/posthaste/shared/service/apikey"
	"github.com/posthaste-mail/posthaste/shared/service/batch"
)

type batchPageInput struct {
	Name   string `path:"name" doc:"As given to send --csv. The batch is all email whose event_id is batch:NAME, in lower case."`
	Cursor string `query:"cursor" maxLength:"100" doc:"The previous page's next."`
}

// Batches mounts the routes that count and cancel a mailing, a page at a time.
func (s *Server) Batches(batches batch.Service) {
	handle(s, route{id: "countBatch", pattern: "GET /batches/{name}", scope: apikey.Read, summary: "Count one page of a batch by state"},
		func(ctx context.Context, c caller, in *batchPageInput) (batch.Part, error) {
			return batches.Count(ctx, batch.Query{Name: in.Name, Cursor: in.Cursor, Senders: c.senders()})
		})
	handle(s, route{id: "cancelBatch", pattern: "POST /batches/{name}/cancel", scope: apikey.Send, summary: "Cancel one page of a batch"},
		func(ctx context.Context, c caller, in *batchPageInput) (batch.Part, error) {
			return batches.Cancel(ctx, batch.Query{Name: in.Name, Cursor: in.Cursor, Senders: c.senders()})
		})
}
