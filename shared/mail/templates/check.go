package templates

import (
	"errors"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/posthaste-mail/posthaste/shared/base/fault"
)

var localeTag = regexp.MustCompile(`^[a-z]{2,3}(-[a-z0-9]{1,8})*$`)

// IsLocale reports whether text has the form of a locale, such as en or pt-BR.
func IsLocale(text string) bool { return localeTag.MatchString(NormalLocale(text)) }

// Check finds every mistake that can be found before a mail is sent. It parses
// each template in each locale, and renders it with its sample variables.
func (s *Set) Check() (mistakes fault.Mistakes) {
	for _, file := range slices.Sorted(maps.Keys(s.files)) {
		if remedy := s.misnamed(file); remedy != "" {
			mistakes.Add(fault.At(file, 0, "%s", remedy))
		}
	}
	for _, name := range s.Names() {
		if !mistakes.Full() {
			mistakes.Add(s.CheckTemplate(name)...)
		}
	}
	return mistakes
}

// CheckTemplate is Check for one template's content.
func (s *Set) CheckTemplate(name string) (mistakes fault.Mistakes) {
	_, findErr := s.find(name, s.defaultLocale)
	sample, sampleErr := s.Sample(name)
	mistakes.Add(slices.Concat(asMistakes(findErr), asMistakes(sampleErr))...)
	for _, locale := range s.Locales(name) {
		_, err := s.trySample(name, locale, sample)
		if _, ran := errors.AsType[sampleError](err); ran && sample == nil {
			err = s.tryBlank(name, locale)
		}
		mistakes.Add(asMistakes(err)...)
	}
	return mistakes
}

// tryBlank runs a translation that has no sample, which can show only that it never ends.
// It goes on past missing variables, or the first would hide all that follows.
func (s *Set) tryBlank(name, locale string) error {
	_, stem := s.Source(name, locale)
	v, err := s.parse(stem) // a copy of its own, since mail must fail on a missing variable
	if err != nil {
		return err
	}
	const blankIfMissing = "missingkey=default"
	v.subject.Option(blankIfMissing)
	if v.text != nil {
		v.text.Option(blankIfMissing)
	}
	if v.html != nil {
		v.html.Option(blankIfMissing)
	}
	if _, err := v.render(object{}, sampleSteps); pastLimit(err) != nil {
		return sampleMistake(err, stem, nil)
	}
	return nil
}

// misnamed catches a file that its author expects to be used, and that would not be.
func (s *Set) misnamed(file string) (remedy string) {
	extension := path.Ext(file)
	stem := strings.TrimSuffix(file, extension)
	name, locale, inFolder := strings.Cut(stem, "/")
	_, hasText := s.files[stem+".txt"]
	switch {
	case file == LayoutFile, path.Base(file) == SampleFile:
	case !inFolder:
		return "give each template a folder, such as welcome/en.txt and welcome/en.html"
	case strings.EqualFold(extension, ".json"):
		return "name the file " + SampleFile + ", in lower case"
	case extension != ".txt" && extension != ".html", !IsLocale(locale):
		return "name the file for its locale, such as en.txt or pt-BR.html"
	case !hasText:
		return "add " + stem + ".txt, which gives the subject"
	case s.byName[name][NormalLocale(locale)].stem != stem:
		return "another file already gives the locale " + NormalLocale(locale) + "; remove one"
	}
	return ""
}

// Preview renders a translation with its template's sample. It also holds it to what earlier, another version
// of the set, requires of an application: a variable that may be left out there must not become necessary.
func (s *Set) Preview(name, locale string, earlier *Set) (Content, fault.Mistakes) {
	sample, err := s.Sample(name)
	if err != nil {
		return Content{}, asMistakes(err)
	}
	content, err := s.trySample(name, locale, sample)
	if err != nil {
		return Content{}, asMistakes(err)
	}
	var mistakes fault.Mistakes
	for _, optional := range earlier.Optional(name, locale) {
		_, err := s.trySample(name, locale, without(sample, optional))
		for _, m := range asMistakes(err) {
			if strings.Contains(m.Message, `"`+optional+`"`) {
				m.Message = "some emails have no " + optional + `, and would fail; write {{with index . "` + optional + `"}}{{.}}{{end}} in place of {{.` + optional + "}}"
			}
			mistakes.Add(m)
		}
	}
	return content, mistakes
}

// Optional lists the variables of a template's sample that a mail in the locale can do without.
func (s *Set) Optional(name, locale string) (optional []string) {
	sample, _ := s.Sample(name) // Check reports a broken one
	for _, variable := range slices.Sorted(maps.Keys(sample)) {
		if _, err := s.trySample(name, locale, without(sample, variable)); err == nil {
			optional = append(optional, variable)
		}
	}
	return optional
}

// without leaves a variable out by making it null, so that messages still list it.
func without(variables map[string]any, name string) map[string]any {
	rest := maps.Clone(variables)
	if _, ok := rest[name]; ok {
		rest[name] = nil
	}
	return rest
}

// sampleError is a mistake that showed only when the template ran.
type sampleError struct {
	mistake fault.Mistake
	cause   error
}

func (e sampleError) Error() string   { return e.mistake.Error() }
func (e sampleError) Unwrap() []error { return []error{e.mistake, e.cause} }

func (s *Set) trySample(name, locale string, sample map[string]any) (Content, error) {
	v, err := s.find(name, locale)
	if err != nil {
		return Content{}, err
	}
	content, err := v.render(prepare(sample).(object), sampleSteps)
	if err != nil {
		_, stem := s.Source(name, locale)
		return Content{}, sampleError{sampleMistake(err, stem, sample), err}
	}
	return content, nil
}

func asMistakes(err error) fault.Mistakes {
	if m, ok := errors.AsType[fault.Mistake](err); ok {
		return fault.Mistakes{m}
	}
	return nil
}
