package api

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/posthaste-mail/posthaste/shared/base/fault"
	"github.com/posthaste-mail/posthaste/shared/mail/policy"
	"github.com/posthaste-mail/posthaste/shared/mail/settings"
	"github.com/posthaste-mail/posthaste/shared/service/apikey"
	"github.com/posthaste-mail/posthaste/shared/service/bundle"
)

// configPath starts the routes that read the settings from the store themselves.
// They work even if the latest version is unusable, since they are the way to replace it.
const configPath = "/config"

type config struct{ bundles bundle.Service }

// Config mounts the routes that read, push and roll back the settings, and keeps every other route's settings current.
func (s *Server) Config(bundles bundle.Service) {
	s.withSettings = bundles.During
	c := config{bundles}
	handle(s, route{id: "getConfig", pattern: "GET /config", scope: apikey.Admin, summary: "Read the settings and templates"}, c.get)
	handle(s, route{id: "pushConfig", pattern: "PUT /config", scope: apikey.Admin, summary: "Replace the settings and templates", maxBody: maxMailBody}, c.push)
	handle(s, route{id: "listConfigVersions", pattern: "GET /config/history", scope: apikey.Admin, summary: "List who changed the settings, and when"}, c.history)
	handle(s, route{id: "rollBackConfig", pattern: "POST /config/rollback", scope: apikey.Admin, summary: "Go back to an earlier version"}, c.rollback)
	handle(s, route{id: "listTypes", pattern: "GET /types", scope: apikey.Send, summary: "List the types of email"}, c.types)
}

func (c caller) author() bundle.Author { return bundle.Author{KeyID: c.key.ID, KeyName: c.key.Name} }

// ConfigVersion is the answer to GET /config.
type ConfigVersion struct {
	bundle.Version
	Files         settings.Files `json:"files" doc:"The text of every file in force, by path. It includes the built-in ones that nothing replaces."`
	Edited        []string       `json:"edited" doc:"The files that editors have changed, and that no admin has approved."`
	Hidden        []string       `json:"hidden" doc:"The built-in files that have changed since the last push, and that this version replaces."`
	DefaultLocale string         `json:"default_locale,omitempty"`
	Unusable      string         `json:"unusable,omitempty" doc:"Why this release cannot use the version."`
}

func (c config) get(ctx context.Context, _ caller, in *struct {
	Version string `query:"version" pattern:"^[0-9]{1,9}$" doc:"An earlier version's number; 0 is the built-in settings."`
}) (ConfigVersion, error) {
	read := c.bundles.Latest
	if number, err := strconv.Atoi(in.Version); err == nil {
		read = func(ctx context.Context) (*bundle.Snapshot, error) { return c.bundles.Read(ctx, number) }
	}
	found, err := read(ctx)
	if err != nil {
		return ConfigVersion{}, err
	}
	answer := ConfigVersion{Version: found.Version, Files: found.All(), Edited: found.All().Changed(found.Approved()), Hidden: found.Hidden()}
	if found.Err != nil {
		answer.Unusable = found.Err.Error()
	} else {
		answer.DefaultLocale = found.Settings.DefaultLocale
	}
	return answer, nil
}

type configPush struct {
	Files   map[string]string `json:"files" doc:"The text of posthaste.yaml and of each file under templates/, by path."`
	Message string            `json:"message,omitempty" maxLength:"500" doc:"A note for the history."`
	Bases   []string          `json:"bases,omitempty" maxItems:"100" doc:"Revisions that these files include. With none, they are taken to follow the last push."`
	Force   bool              `json:"force,omitempty" doc:"Overwrite what others have changed since."`
	DryRun  bool              `json:"dry_run,omitempty" doc:"Check everything and store nothing. The answer describes the live version."`
}

// ConfigPushed is the answer to PUT /config.
type ConfigPushed struct {
	bundle.Version
	bundle.Plan
}

func (c config) push(ctx context.Context, who caller, in *struct{ Body configPush }) (answer ConfigPushed, err error) {
	if _, ok := in.Body.Files[settings.YAMLFile]; !ok {
		return answer, fault.Field("files", "missing_required_field", "include %s, even if it is empty", settings.YAMLFile)
	}
	push := bundle.Push{Files: in.Body.Files, Message: in.Body.Message, Bases: in.Body.Bases, Force: in.Body.Force}
	if in.Body.DryRun {
		answer.Version, answer.Plan, err = c.bundles.Plan(ctx, push)
	} else {
		answer.Version, answer.Plan, err = c.bundles.Push(ctx, who.author(), push)
	}
	return answer, err
}

// historyPage is the query of a list of versions.
type historyPage struct {
	Cursor string `query:"cursor" pattern:"^[0-9]{1,9}$" doc:"Use the previous page's next."`
	Limit  int    `query:"limit" default:"20" minimum:"1" maximum:"100"`
}

func (p historyPage) from() int {
	number, _ := strconv.Atoi(p.Cursor) // none means the latest
	return number
}

func versionList(versions []bundle.Version, next int, err error) (list[bundle.Version], error) {
	if next == 0 {
		return listOf(versions, ""), err
	}
	return listOf(versions, strconv.Itoa(next)), err
}

func (c config) history(ctx context.Context, _ caller, in *historyPage) (list[bundle.Version], error) {
	return versionList(c.bundles.History(ctx, "", in.from(), in.Limit))
}

type configRollback struct {
	Version *int   `json:"version,omitempty" minimum:"0" doc:"Where to go back to. By default, to before the latest change that has not been rolled back."`
	Message string `json:"message,omitempty" maxLength:"500" doc:"A note for the history."`
}

type configRolledBack struct {
	bundle.Version
	Warnings []string `json:"warnings"`
}

func (c config) rollback(ctx context.Context, who caller, in *struct{ Body *configRollback }) (answer configRolledBack, err error) {
	request := cmp.Or(in.Body, &configRollback{})
	answer.Version, answer.Warnings, err = c.bundles.Rollback(ctx, who.author(), request.Version, request.Message)
	return answer, err
}

// mailType is a type as a sender needs to know it.
type mailType struct {
	Name       string      `json:"name"`
	Lane       policy.Lane `json:"lane"`
	Secret     bool        `json:"secret"`
	Deadline   float64     `json:"deadline" doc:"Seconds."`
	QuotaShare float64     `json:"quota_share" doc:"The part of the provider's 24-hour quota at which its lane stops."`
}

func (c config) types(context.Context, caller, *struct{}) (list[mailType], error) {
	current := c.bundles.Current()
	return listOf(mapped(slices.Sorted(maps.Keys(current.Types)), func(name string) mailType {
		t := current.Types[name]
		return mailType{Name: name, Lane: t.Lane, Secret: t.IsSecret(), Deadline: t.Deadline.Seconds(), QuotaShare: current.Budget.Shares()[t.Lane]}
	}), ""), nil
}
