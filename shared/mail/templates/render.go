package templates

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/posthaste-mail/posthaste/shared/base/fault"
	"github.com/posthaste-mail/posthaste/shared/base/lazy"
	"github.com/posthaste-mail/posthaste/shared/mail/message"
)

const variablesField = "template.variables"

var errTooLong = fmt.Errorf("the result is over %d bytes; send fewer or shorter values", message.MaxBodyBytes)

func (v *translation) render(variables object, steps int) (Content, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.work = work{stepsLeft: steps}
	subject, err := execute(v.subject, variables)
	if err != nil {
		return Content{}, err
	}
	rendered := Content{Subject: oneLine(subject)}
	if v.text != nil {
		text, err := execute(v.text, variables)
		if err != nil {
			return Content{}, err
		}
		rendered.Text = strings.Trim(text, "\n") + "\n"
	}
	if v.html != nil {
		if rendered.HTML, err = v.renderHTML(variables); err == nil {
			err = checkRenderedLinks(rendered.HTML)
		}
		if err != nil {
			return Content{}, htmlError{err}
		}
	}
	return rendered, nil
}

// htmlError marks a failure as the HTML's, since not every error gives its place.
type htmlError struct{ error }

func (e htmlError) Unwrap() error { return e.error }

func oneLine(text string) string {
	return strings.TrimSpace(strings.Join(strings.FieldsFunc(text, func(r rune) bool {
		return unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp)
	}), " "))
}

func execute(template interface{ Execute(io.Writer, any) error }, variables object) (string, error) {
	var out boundedText
	err := template.Execute(&out, variables)
	if _, rest, marked := strings.Cut(out.text.String(), notTextMark); marked {
		address, _, _ := strings.Cut(rest, "Z")
		if path, found := pathOfPrinted(notTextMark+address+"Z", variables); found {
			return "", fault.Field(variablesField+path, "invalid_variable", "is an object or a list, which the template would print; give text or a number")
		}
	}
	return out.text.String(), err
}

// boundedText stops a template that a variable has sent on a long loop.
type boundedText struct{ text strings.Builder }

func (b *boundedText) Write(p []byte) (int, error) {
	if b.text.Len()+len(p) > message.MaxBodyBytes {
		return 0, errTooLong
	}
	return b.text.Write(p)
}

// The template packages give the place of a failure only in its text.
var (
	failurePlace = lazy.Regexp(`^template: (.+?:\d+:\d+): executing ".*?" at <(.*?)>: `)
	missingKey   = lazy.Regexp(`map has no entry for key "(.*)"$`)
)

// explain turns a failed rendering into a fault. It never repeats a value, which may be a reset link.
func explain(err error, name string, sample map[string]any, given object) error {
	if fault.Is(err) {
		return err
	}
	place := failurePlace().FindStringSubmatch(err.Error())
	if place == nil || pastLimit(err) != nil {
		return fault.Field(variablesField, "invalid_variable", "do not fit template %q: %v", name, cmp.Or(pastLimit(err), err))
	}
	if key := missingKey().FindStringSubmatch(err.Error()); key != nil {
		return fault.Field(variablesField+cmp.Or(pathOfMissing(key[1], sample, given), "."+key[1]), "missing_variable",
			"is missing; template %q uses it at %s", name, place[1])
	}
	return fault.Field(variablesField, "invalid_variable",
		"hold the wrong kind of value for {{%s}} at %s; see which are lists, objects or numbers in %s/%s",
		place[2], place[1], name, SampleFile)
}
