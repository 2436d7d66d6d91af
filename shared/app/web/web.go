// Package web mounts every feature's routes. It is apart from app so that only ingest and local mode link the HTTP API.
package web

import (
	"github.com/posthaste-mail/posthaste/shared/app"
	"github.com/posthaste-mail/posthaste/shared/ingress/api"
	"github.com/posthaste-mail/posthaste/shared/ingress/console"
	"github.com/posthaste-mail/posthaste/shared/mail/project"
	"github.com/posthaste-mail/posthaste/shared/service/apikey"
)

// Handler is the whole HTTP API. Local mode adds routes of its own to it.
func Handler(a *app.App) *api.Server {
	server := api.New(a.Keys(), a.Log)
	server.Keys()
	server.Unsubscribe(a.Unsubscriber())
	server.Handle("GET "+console.Path, apikey.Public, console.Handler())
	server.Handle("GET "+console.Path+"/", apikey.Public, console.Handler())
	server.Projects(a.Bundles(), a.Projects(), func(view *api.Server, name project.Name) { mount(view, a.In(name)) })
	mount(server, a)
	return server
}

// mount adds the routes whose data can be one project's.
func mount(server *api.Server, a *app.App) {
	server.Config(a.Config())
	server.Editor(a.Editor())
	server.Emails(a.Intake())
	server.Recovery(a.Intake(), a.Recovery())
	server.Erasures(a.Erasure())
	server.Batches(a.Batches())
	server.Challenges(a.Challenges())
	server.Suppressions(a.Suppressions())
	server.Providers(a.Router())
	server.FailedWebhooks(a.WebhookFailures())
	server.Reports(a.Reports())
}
