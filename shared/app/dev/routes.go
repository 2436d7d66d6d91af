package dev

import (
	"errors"
	"io"
	"net/http"

	"github.com/posthaste-mail/posthaste/shared/app/dev/login"
	"github.com/posthaste-mail/posthaste/shared/app/web"
	"github.com/posthaste-mail/posthaste/shared/base/fault"
	"github.com/posthaste-mail/posthaste/shared/ingress/api"
	"github.com/posthaste-mail/posthaste/shared/provider/sesevent"
	"github.com/posthaste-mail/posthaste/shared/service/apikey"
)

// maxEventBytes is the most that SNS carries.
const maxEventBytes = 256 << 10

// routes is the deployed API, plus the routes under /dev that only local mode has.
func (s *Server) routes() http.Handler {
	server := web.Handler(s.App)
	server.Handle("POST /dev/ses-events", apikey.Admin, s.sesEvents(server))
	server.Handle("GET /dev/alerts", apikey.Read, s.AlertsHandler())
	if sim := s.anySimulator(); sim != nil {
		server.Handle("GET /dev/inbox", apikey.Public, sim.InboxHandler())
		server.Handle("GET /dev/inbox/", apikey.Public, sim.InboxHandler())
	} else {
		server.Handle("GET /dev/inbox/texts", apikey.Public, s.guardKeyless(s.Texts.InboxHandler()))
	}
	demo := s.guardKeyless(login.Demo{
		Product: s.App.Settings().Challenges.Product, Key: login.StoredKey(s.App.Keys(), s.URL),
		Create: s.App.Challenges().Create, Redeem: s.App.Challenges().Redeem,
	}.Handler())
	server.Handle("GET "+login.Path, apikey.Public, demo)
	server.Handle(login.Path+"/{part}", apikey.Public, demo)
	return server
}

// sesEvents stands in for the topic and queue that bring events to the feedback function.
func (s *Server) sesEvents(server *api.Server) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxEventBytes))
		if err != nil {
			server.Refuse(w, r, fault.New(fault.TooLarge, "body_too_large", "send one event of at most 256 KB"))
			return
		}
		err = s.ApplySESEvent(r.Context(), body)
		if errors.Is(err, sesevent.ErrMalformed) {
			err = fault.New(fault.Malformed, "invalid_event", "%s; send one event as SES publishes it", err)
		}
		if err != nil {
			server.Refuse(w, r, err)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"received":true}`+"\n")
	}
}
