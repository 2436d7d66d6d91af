package api

import (
	"context"
	"net/http"
	"strings"
	"sync"

	"github.com/posthaste-mail/posthaste/shared/base/fault"
	"github.com/posthaste-mail/posthaste/shared/ingress/api/schema"
	"github.com/posthaste-mail/posthaste/shared/mail/project"
	"github.com/posthaste-mail/posthaste/shared/service/apikey"
	"github.com/posthaste-mail/posthaste/shared/service/bundle"
	"github.com/posthaste-mail/posthaste/shared/store/projects"
)

// Every route is mounted once for the whole stack, and once more for each project, on services that can reach
// only that project's data. So a handler need not know about projects, and a new route is isolated from the start.

var projectParameter = parameter{
	Name: "project", In: "query", Schema: &schema.Schema{Type: schema.Type{"string"}},
	Description: "Selects a project for an admin key. Without it, an admin key sees all projects' email, and sends in the default project.",
}

// projectViews makes each project's copy of the routes when its first request comes.
type projectViews struct {
	bundles  bundle.Service
	registry projects.Registry
	mount    func(*Server, project.Name)
	servers  sync.Map // project.Name → *Server
}

type projectSummary struct {
	Name string `json:"name"`
}

// Projects mounts the list of projects, and keeps them apart. Mount gives a server the routes of one project.
func (s *Server) Projects(bundles bundle.Service, registry projects.Registry, mount func(*Server, project.Name)) {
	s.projects = &projectViews{bundles: bundles, registry: registry, mount: mount}
	handle(s, route{id: "listProjects", pattern: "GET /projects", scope: apikey.Secret, summary: "List the projects that this key can see"},
		func(_ context.Context, c caller, _ *struct{}) (list[projectSummary], error) {
			names := []project.Name{c.project}
			if c.allProjects {
				names = bundles.Current().ProjectNames()
			}
			return listOf(mapped(names, func(name project.Name) projectSummary { return projectSummary{name.String()} }), ""), nil
		})
}

// inProject sets the caller's project, and returns that project's handler for a route.
func (s *Server) inProject(pattern string, c *caller) (func(http.ResponseWriter, caller), error) {
	asked, admin := c.request.URL.Query().Get(projectParameter.Name), c.key.Allows(apikey.Admin)
	c.project = project.Named(c.key.Project)
	switch {
	case !admin && asked != "" && project.Named(asked) != c.project:
		return nil, fault.New(fault.Forbidden, "project_not_allowed", "this key belongs to the project %s; leave project out, or use an admin key", c.project).In(projectParameter.Name)
	case admin && (asked == "" || ignoresSelection(pattern)),
		// Prometheus's alarms must go on covering the whole stack when a project is added.
		pattern == metricsPattern && asked == "" && c.project == project.Default:
		c.allProjects = true
		return s.handlers[pattern], nil
	case admin:
		c.project = project.Named(asked)
	}
	view, err := s.view(c.request.Context(), c.project)
	if !admin && fault.Is(err) {
		// The request is not at fault, and a client that thought so would give up on its email.
		return nil, fault.New(fault.Forbidden, "invalid_api_key", "the API key's project, %s, is no longer in the settings; add it under projects in posthaste.yaml, or use another key", c.project)
	}
	if err != nil {
		return nil, err
	}
	if handler, own := view.handlers[pattern]; own {
		return handler, nil
	}
	return s.handlers[pattern], nil
}

// ignoresSelection picks the routes by which an admin finds or adds projects. They work whatever a client has selected.
func ignoresSelection(pattern string) bool {
	_, path, _ := strings.Cut(pattern, " ")
	return path == "/projects" || path == "/keys/current" || strings.HasPrefix(path, configPath) && !strings.HasPrefix(path, configPath+"/templates")
}

func (s *Server) view(ctx context.Context, name project.Name) (*Server, error) {
	if err := s.checkProject(ctx, name); err != nil {
		return nil, err
	}
	if view, made := s.projects.servers.Load(name); made {
		return view.(*Server), nil
	}
	if err := s.projects.registry.Add(ctx, name); err != nil {
		return nil, err
	}
	view := New(s.keys, s.log)
	view.projects = s.projects
	s.projects.mount(view, name)
	s.projects.servers.Store(name, view)
	return view, nil
}

func (s *Server) hasOtherProjects() bool { return len(s.projects.bundles.Current().ProjectNames()) > 1 }

// checkProject reads the latest settings before it refuses, since another process may have just taken the push that adds the project.
func (s *Server) checkProject(ctx context.Context, name project.Name) error {
	bundles := s.projects.bundles
	if name == project.Default || bundles.Current().Has(name) {
		return nil
	}
	if err := bundles.Refresh(ctx); err != nil || bundles.Current().Has(name) {
		return err
	}
	return fault.Field(projectParameter.Name, "unknown_project", "there is no project %.40q; add it under projects in posthaste.yaml, and push that", name)
}
