package settings

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/posthaste-mail/posthaste/shared/base/fault"
	"github.com/posthaste-mail/posthaste/shared/mail/project"
	"github.com/posthaste-mail/posthaste/shared/mail/rules"
	"github.com/posthaste-mail/posthaste/shared/mail/templates"
)

const (
	// ProjectsDir holds a folder for each project that has templates of its own.
	ProjectsDir = "projects/"
	// maxProjects bounds the queries behind a list of all mail, and the sweeper's work.
	maxProjects = 50
)

// Project is what one project sets for itself. It inherits the default project's challenge settings, and nothing else.
type Project struct {
	Challenges Challenges  `yaml:"challenges"`
	Rules      rules.Rules `yaml:"rules"`
	Webhooks   Webhooks    `yaml:"webhooks"`
	Recipients Recipients  `yaml:"recipients"`
}

// ProjectNames lists the default project, and then the others in order.
func (s *Settings) ProjectNames() []project.Name {
	return append([]project.Name{project.Default}, slices.Sorted(maps.Keys(s.whole().views))...)
}

// WithWebhooks lists the projects that have an endpoint.
func (s *Settings) WithWebhooks() []project.Name {
	return slices.DeleteFunc(s.ProjectNames(), func(name project.Name) bool { return len(s.In(name).Webhooks) == 0 })
}

// Has reports whether these settings know the project.
func (s *Settings) Has(name project.Name) bool {
	return name == project.Default || s.whole().views[name] != nil
}

// In returns the settings as one project has them. Mail can be older or newer than the
// settings, so a project that they do not know gets what it would inherit.
func (s *Settings) In(name project.Name) *Settings {
	whole := s.whole()
	if name == project.Default {
		return whole
	}
	if view := whole.views[name]; view != nil {
		return view
	}
	return whole.viewOf(name, Project{Challenges: whole.Challenges})
}

func (s *Settings) whole() *Settings {
	if s.Project == project.Default {
		return s
	}
	return s.stack
}

func (s *Settings) viewOf(name project.Name, own Project) *Settings {
	view := new(*s)
	view.Project, view.stack, view.Projects, view.views = name, s, nil, nil
	view.Challenges, view.Rules, view.Webhooks, view.Recipients = own.Challenges, own.Rules, own.Webhooks, own.Recipients
	return view
}

// makeViews gives each project its templates over the common ones. It leaves out editors'
// changes to the common ones, so that the default project's editors cannot reach another's mail.
func (s *Settings) makeViews(approved, edits Files, baseLayout string) {
	s.views = map[project.Name]*Settings{}
	for name, own := range s.Projects {
		view := s.viewOf(project.Name(name), own)
		view.setTemplates(approved.Of(view.Project).Over(approved.Of(project.Default)), edits.Of(view.Project), baseLayout)
		s.views[view.Project] = view
	}
}

func (s *Settings) checkProjects(f *reader) {
	if len(s.Projects) > maxProjects {
		f.refuse("projects", "lists %d projects and the limit is %d; deploy a second stack for the rest", len(s.Projects), maxProjects)
		return
	}
	for _, name := range slices.Sorted(maps.Keys(s.Projects)) {
		key := "projects." + name
		switch {
		case name == project.DefaultName:
			f.refuse(key, "the top-level keys are the default project's; move these there")
		case !plainName.MatchString(name):
			f.refuse(key, "name a project with %s", nameRule)
		case len(f.mistakes) == 0: // otherwise each project would repeat the mistakes that it inherits
			s.Projects[name].check(f, key+".", s)
		}
	}
}

// check takes the start of the project's keys, which is empty for the default project.
func (p Project) check(f *reader, prefix string, s *Settings) {
	found := append(p.Rules.Check("rules", s.Types), p.Challenges.check(s.Types), p.Webhooks.check(), p.Recipients.check())
	if f.has(prefix+"recipients") && !p.Recipients.Restricts() && !p.Recipients.RedirectSecret { // as when every address is commented out
		found = append(found, errors.New("recipients: restricts nothing; give allow or redirect_to, or remove the key to email any address"))
	}
	for _, mistake := range found {
		if mistake != nil {
			f.report(fmt.Errorf("%s%w", prefix, mistake))
		}
	}
}

// checkProjectTemplates tries the templates of each project that has files among the given ones.
func (s *Settings) checkProjectTemplates(files Files) (mistakes fault.Mistakes) {
	checked := map[project.Name]bool{project.Default: true}
	for _, file := range files.Paths() {
		name, _ := splitPath(file)
		if checked[name] || mistakes.Full() {
			continue
		}
		checked[name] = true
		switch {
		case name == project.DefaultName:
			mistakes.Add(fault.At(file, 0, "the default project's templates are the common ones; move it into %s", TemplatesDir))
		case !s.Has(name):
			mistakes.Add(fault.At(file, 0, "%s has no project %q; add it under projects, or rename or remove the folder", YAMLFile, name))
		default:
			mistakes.Add(s.In(name).checkTemplates(s.Files.Of(name))...)
		}
	}
	return mistakes
}

// checkTemplates tries every template. It names a mistake's file as the project's if that has it among own.
func (s *Settings) checkTemplates(own Files) fault.Mistakes {
	mistakes := s.EditedTemplates.Check()
	if len(mistakes) == 0 {
		mistakes = CheckCodeTemplate(s.Templates)
	}
	for i := range inFolder(TemplatesDir, mistakes) {
		if m := &mistakes[i]; len(own.Beside(m.File, m.File+"/"+templates.SampleFile)) > 0 {
			m.File = ProjectPath(s.Project, m.File)
		} else if s.Project != project.Default {
			m.Message = fmt.Sprintf("with the layout of the project %s: %s", s.Project, m.Message)
		}
	}
	return mistakes
}

// ProjectPath is where a project keeps its own copy of a common file, such as templates/layout.html.
func ProjectPath(name project.Name, file string) string {
	if name == project.Default {
		return file
	}
	return ProjectsDir + string(name) + "/" + file
}

// splitPath is the reverse of ProjectPath.
func splitPath(file string) (project.Name, string) {
	if rest, ok := strings.CutPrefix(file, ProjectsDir); ok {
		name, inner, _ := strings.Cut(rest, "/")
		return project.Name(name), inner
	}
	return project.Default, file
}

// Of returns the files in one project's own folder of templates, under the paths of the common files that they replace.
func (f Files) Of(name project.Name) Files {
	own := Files{}
	for file, text := range f {
		if owner, inner := splitPath(file); owner == name && strings.HasPrefix(inner, TemplatesDir) {
			own[inner] = text
		}
	}
	return own
}

// templateDirs lists the common folder of templates, and each project's.
func templateDirs(folder fs.FS) []string {
	dirs, _ := fs.Glob(folder, ProjectsDir+"*/"+path.Clean(TemplatesDir)) // it fails only on a malformed pattern
	dirs = slices.DeleteFunc(dirs, func(dir string) bool { return strings.Contains(dir, "/.") })
	return append([]string{path.Clean(TemplatesDir)}, dirs...)
}

// misplaced finds what was put straight into a project's folder, where it would silently have no effect.
func misplaced(folder fs.FS) (mistakes fault.Mistakes) {
	for _, pattern := range []string{YAMLFile, templates.LayoutFile, "*/*.txt"} {
		found, _ := fs.Glob(folder, ProjectsDir+"*/"+pattern)
		for _, file := range found {
			switch name, inner := splitPath(file); {
			case inner == YAMLFile:
				mistakes.Add(fault.At(file, 0, "a project has no file of its own; put its settings under projects.%s in the top-level %s", name, YAMLFile))
			case inner == templates.LayoutFile, templates.IsFile(inner) && templates.IsLocale(strings.TrimSuffix(path.Base(inner), ".txt")) && !strings.HasPrefix(inner, TemplatesDir):
				mistakes.Add(fault.At(file, 0, "move it to %s", ProjectPath(name, TemplatesDir+inner)))
			}
		}
	}
	return mistakes
}
