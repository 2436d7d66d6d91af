package bundle

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/posthaste-mail/posthaste/shared/base/fault"
	"github.com/posthaste-mail/posthaste/shared/mail/project"
	"github.com/posthaste-mail/posthaste/shared/mail/settings"
	"github.com/posthaste-mail/posthaste/shared/mail/templates"
)

// Push is a folder that is to replace the latest version.
type Push struct {
	Files   settings.Files
	Message string
	// Bases are revisions that the folder has pushed or pulled, here or on other servers. A folder
	// that keeps no record, such as a fresh checkout in CI, gives none, and is taken to follow the last push.
	Bases []string
	// Force overwrites what others have changed since.
	Force bool
}

// Plan is what a push would do. Its JSON is public.
type Plan struct {
	Changes   []FileChange `json:"changes"`
	Conflicts []string     `json:"conflicts" doc:"The files in which it overwrites what somebody else has changed."`
	Warnings  []string     `json:"warnings"`
}

// FileChange is one file that differs.
type FileChange struct {
	File   string  `json:"file"`
	Before *string `json:"before" doc:"Null if the file is new."`
	After  *string `json:"after" doc:"Null if the file is removed."`
}

// Plan checks a push and changes nothing. It also returns the latest version.
func (s Service) Plan(ctx context.Context, p Push) (Version, Plan, error) {
	latest, err := s.Latest(ctx)
	if err != nil {
		return Version{}, Plan{}, err
	}
	_, plan, err := s.plan(ctx, latest, p)
	return latest.Version, plan, err
}

// Push stores a folder as the next version, unless it has a mistake or would overwrite somebody's change.
func (s Service) Push(ctx context.Context, author Author, p Push) (v Version, plan Plan, err error) {
	v, err = s.Change(ctx, author, func(latest *Snapshot) (Update, error) {
		content, planned, err := s.plan(ctx, latest, p)
		if plan = planned; err == nil && len(plan.Conflicts) > 0 && !p.Force {
			err = fault.New(fault.Conflict, "config_changed",
				"the push would overwrite changes to %s, which this folder has not seen; the latest is version %d (%s by the key %q). Pull first, or force the push",
				strings.Join(plan.Conflicts, ", "), latest.Number, latest.Action, latest.KeyName).With("conflicts", plan.Conflicts)
		}
		return Update{Content: content, Action: Pushed, Message: p.Message}, err
	})
	return v, plan, err
}

func (s Service) plan(ctx context.Context, latest *Snapshot, p Push) (c Content, plan Plan, _ error) {
	c.Files, plan = settings.Files{}, Plan{Changes: []FileChange{}, Conflicts: []string{}}
	for file, text := range p.Files {
		c.Files[file], _ = templates.DecodeText([]byte(text)) // it is UTF-8 already, but may have come from Windows
	}
	next, err := s.check(ctx, latest.base, c)
	if err != nil {
		return c, plan, err
	}
	seen, err := s.lastSeen(ctx, latest, p.Bases)
	if err != nil {
		return c, plan, err
	}
	before, known := latest.All(), seen.All()
	for _, file := range next.Files.Changed(before) {
		plan.Changes = append(plan.Changes, FileChange{File: file, Before: textOf(before, file), After: textOf(next.Files, file)})
		if !before.Same(known, file) {
			plan.Conflicts = append(plan.Conflicts, file)
		}
	}
	plan.Warnings = warnings(latest, next)
	return c, plan, nil
}

func textOf(files settings.Files, file string) *string {
	if text, ok := files[file]; ok {
		return &text
	}
	return nil
}

// IsAmong reports whether a folder with the given Push.Bases includes the version.
func (v Version) IsAmong(bases []string) bool {
	return slices.Contains(bases, v.Revision) || len(bases) == 0 && v.Action == Pushed
}

// lastSeen returns the newest version that the folder is known to include, or the built-in settings.
func (s Service) lastSeen(ctx context.Context, latest *Snapshot, bases []string) (*Snapshot, error) {
	for from := latest.Number; from > max(latest.Number-maxSearched, 0); {
		versions, next, err := s.History(ctx, "", from, historyPage)
		if err != nil {
			return nil, err
		}
		for _, v := range versions {
			if v.IsAmong(bases) {
				return s.Read(ctx, v.Number)
			}
		}
		from = next
	}
	return s.Read(ctx, 0)
}

// warnings describes the changes whose effects are easy to miss.
func warnings(latest *Snapshot, next *settings.Settings) []string {
	before, found := latest.Settings, []string{}
	if before == nil {
		return found
	}
	warn := func(format string, args ...any) { found = append(found, fmt.Sprintf(format, args...)) }
	if before.DefaultType != next.DefaultType {
		warn("default_type changes from %s to %s. The type is part of an email's id and fingerprint, so a request that names no type "+
			"and is repeated across this change can be sent twice, or get a conflict.", before.DefaultType, next.DefaultType)
	}
	for _, name := range slices.Sorted(maps.Keys(before.Types)) {
		if _, kept := next.Types[name]; !kept {
			warn("The type %s is removed, so requests that name it will be refused.", name)
		}
	}
	for _, name := range before.ProjectNames() {
		if next.Has(name) {
			found = append(found, projectWarnings(before.In(name), next.In(name))...)
		} else {
			warn("The project %s is removed. Its waiting email is still sent, with no webhooks, and only an admin key can see it.", name)
		}
	}
	if before.PublicURL != "" && next.PublicURL == "" {
		warn("public_url is removed, so new unsubscribe links will point at the API's own address.")
	}
	return found
}

func projectWarnings(before, next *settings.Settings) (found []string) {
	warn := func(format string, args ...any) {
		if before.Project != project.Default {
			format = "Project " + before.Project.String() + ": " + format
		}
		found = append(found, fmt.Sprintf(format, args...))
	}
	common := before.In(project.Default).Templates
	for _, name := range before.Templates.Names() {
		// The removal of a common template is reported once, for the default project.
		if next.Templates.Locales(name) == nil && (before.Project == project.Default || common.Locales(name) == nil) {
			warn("The template %s is removed, so requests that name it will be refused.", name)
		} else if before.Edited(name) && !next.Edited(name) && maps.Equal(before.Files.Template(name), next.Files.Template(name)) {
			warn("This approves an editor's change to the template %s, so secret email will use it too.", name)
		}
	}
	for _, hook := range before.Webhooks {
		if _, kept := next.Webhooks.Named(hook.Name); !kept {
			warn("The webhook endpoint %s is removed, and events that are waiting for it will be dropped.", hook.Name)
		}
	}
	if before.Recipients.Restricts() && !next.Recipients.Restricts() {
		warn("The list of allowed recipients is removed, so new email can go to any address.")
	}
	return found
}
