package api

import (
	"cmp"
	"context"
	"slices"

	"github.com/posthaste-mail/posthaste/shared/mail/project"
	"github.com/posthaste-mail/posthaste/shared/service/apikey"
)

// CreatedKey is the answer to POST /keys.
type CreatedKey struct {
	apikey.Key
	Token string `json:"token" doc:"Shown this once."`
}

type currentKey struct {
	ID string `json:"id"`
	apikey.Grant
}

// Keys mounts the routes that manage API keys, and the one by which a key learns what it may do.
func (s *Server) Keys() {
	handle(s, route{id: "createKey", pattern: "POST /keys", scope: apikey.Admin, summary: "Create a key"},
		func(ctx context.Context, c caller, in *struct{ Body apikey.Grant }) (CreatedKey, error) {
			in.Body.Project = cmp.Or(in.Body.Project, c.project.String())
			if err := s.checkProject(ctx, project.Named(in.Body.Project)); err != nil {
				return CreatedKey{}, err
			}
			key, token, err := s.keys.Create(ctx, in.Body)
			return CreatedKey{Key: key, Token: token}, err
		})
	handle(s, route{id: "listKeys", pattern: "GET /keys", scope: apikey.Admin, summary: "List keys"},
		func(ctx context.Context, c caller, _ *struct{}) (list[apikey.Key], error) {
			keys, err := s.keys.List(ctx)
			keys = slices.DeleteFunc(keys, func(key apikey.Key) bool { return !c.allProjects && project.Named(key.Project) != c.project })
			return listOf(keys, ""), err
		})
	handle(s, route{id: "revokeKey", pattern: "DELETE /keys/{id}", scope: apikey.Admin, summary: "Revoke a key"},
		func(ctx context.Context, _ caller, in *byID) (apikey.Key, error) { return s.keys.Revoke(ctx, in.ID) })
	handle(s, route{id: "getCurrentKey", pattern: "GET /keys/current", scope: apikey.Secret, summary: "Describe the key that makes this request"},
		func(_ context.Context, c caller, _ *struct{}) (currentKey, error) {
			return currentKey{ID: c.key.ID, Grant: c.key.Grant}, nil
		})
}
