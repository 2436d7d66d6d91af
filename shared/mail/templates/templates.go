// Package templates renders the operator's mail templates. It is pure. Mail is
// rendered at enqueue, so a missing variable is the caller's error and never a
// failed send, and a new template cannot change mail that is already waiting.
//
// A folder of templates holds layout.html and, for each template, NAME/LOCALE.txt
// (the subject and the text), NAME/LOCALE.html and NAME/sample.json.
package templates

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/posthaste-mail/posthaste/shared/base/fault"
)

// fallbackLocale is the locale of the built-in templates, which lets an operator
// choose another default without first translating all of them.
const fallbackLocale = "en"

// Set is a folder of templates. It is safe for concurrent use.
type Set struct {
	files         map[string]string
	defaultLocale string
	baseLayout    string
	byName        map[string]locales
}

// locales holds one template's translations.
type locales map[string]*source

// source is parsed on first use, so a cold start pays for one at most. A function that never renders does not link the parser.
type source struct {
	stem   string // the path of its files, without the extension
	once   sync.Once
	parsed *translation
	err    error
}

// Content is a mail's subject and body, or the template that gives them. Text or HTML is empty if there is none.
type Content struct {
	Subject, Text, HTML string
}

// New makes a set of files, given by their paths in the folder. Whatever
// baseLayout defines, such as "button", is available unless layout.html redefines it.
func New(files map[string]string, defaultLocale, baseLayout string) *Set {
	s := &Set{files: files, defaultLocale: defaultLocale, baseLayout: baseLayout, byName: map[string]locales{}}
	for _, file := range slices.Sorted(maps.Keys(files)) {
		stem, isText := strings.CutSuffix(file, ".txt")
		name, locale, inFolder := strings.Cut(stem, "/")
		if !isText || !inFolder {
			continue
		}
		if s.byName[name] == nil {
			s.byName[name] = locales{}
		}
		s.byName[name][NormalLocale(locale)] = &source{stem: stem}
	}
	return s
}

// Names lists the templates in order.
func (s *Set) Names() []string { return slices.Sorted(maps.Keys(s.byName)) }

// Locales lists a template's locales in order, in lower case.
func (s *Set) Locales(name string) []string { return slices.Sorted(maps.Keys(s.byName[name])) }

// Render fills in a template in the nearest locale that it has. What the caller can fix is a *fault.Error.
func (s *Set) Render(name, locale string, variables map[string]any) (Content, error) {
	v, err := s.find(name, locale)
	if err != nil {
		return Content{}, err
	}
	given := prepare(variables).(object)
	rendered, err := v.render(given, maxSteps)
	if err != nil {
		sample, _ := s.Sample(name) // it only makes the message more exact
		return Content{}, explain(err, name, sample, given)
	}
	return rendered, nil
}

func (s *Set) find(name, locale string) (*translation, error) {
	translations, ok := s.byName[name]
	if !ok {
		return nil, fault.Field("template.id", "unknown_template", "there is no template %.80q; the templates are: %s",
			name, cmp.Or(strings.Join(s.Names(), ", "), "none"))
	}
	for _, tag := range Fallbacks(locale, s.defaultLocale) {
		if found, ok := translations[tag]; ok {
			found.once.Do(func() { found.parsed, found.err = s.parse(found.stem) })
			return found.parsed, found.err
		}
	}
	return nil, fault.At(name, 0, "add %s.txt, for email in a locale that the template lacks", s.defaultLocale)
}

// Fallbacks lists the locales to try, in order: zh-CN gives zh-cn, zh, the default locale and English.
func Fallbacks(locale, defaultLocale string) (tags []string) {
	for _, wanted := range []string{locale, defaultLocale, fallbackLocale} {
		for tag := NormalLocale(wanted); tag != ""; tag = tag[:max(strings.LastIndexByte(tag, '-'), 0)] {
			tags = append(tags, tag)
		}
	}
	return tags
}

// NormalLocale spells a locale as Locales does.
func NormalLocale(locale string) string {
	return strings.ToLower(strings.ReplaceAll(strings.TrimSpace(locale), "_", "-"))
}

// Sample returns a template's example variables, or nil if it has none.
func (s *Set) Sample(name string) (map[string]any, error) {
	file := path.Join(name, SampleFile)
	text, ok := s.files[file]
	if !ok {
		return nil, nil
	}
	return ParseVariables(file, text)
}
