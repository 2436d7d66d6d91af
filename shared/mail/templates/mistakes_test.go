package templates_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/posthaste-mail/posthaste/shared/base/fault"
	"github.com/posthaste-mail/posthaste/shared/mail/templates"
)

// withHTML is a template whose HTML has the given text on its second line.
func withHTML(t *testing.T, line string) *templates.Set {
	return load(t, "en", files{
		"a/en.txt": "Subject: Hi", "a/en.html": "<p>Hello</p>\n" + line + "\n<p>Goodbye</p>\n<p><a href=\"https://example.com\">Acme</a></p>\n",
		"a/sample.json": `{"name": "Ada", "url": "https://example.com", "items": [1]}`,
	})
}

func TestSlipsOfTheHandAreExplainedAtTheirLine(t *testing.T) {
	for line, want := range map[string]string{
		`{{.name}`:                       "a {{ is not closed",
		`{{.name`:                        "a {{ is not closed",
		`{{{.name}}}`:                    "there is a { too many",
		`{{ }}`:                          "{{}} is empty",
		`{{$name}}`:                      "{{$name}} is not known; a variable starts with a dot, as in {{.name}}",
		`{{.nami}}`:                      `there is no variable "nami" here; check its spelling. The template's sample.json has: items, name, url`,
		`{{.first-name}}`:                "'-' cannot be part of a variable's name",
		`{{.name.first}}`:                "{{.name.first}} does not work with the values in sample.json",
		`{{index . “name”}}`:             "use straight quotes",
		`{{index . 'name'}}`:             "use double quotes",
		`{{index . "name}}`:              "a quote between {{ and }} is not closed",
		"{{if\u00a0.name}}{{end}}":       "no-break space",
		`{{if .name}}`:                   "is never closed; add {{end}}",
		`{{if}}{{end}}`:                  "{{if}} needs a variable",
		`{{end}}`:                        "this {{end}} has no {{if}}",
		`{{/* note`:                      "a comment that starts with {{/* is not closed",
		`<a href="{{.url}}>Open</a>`:     "a quote or a comment that is not closed",
		`<!-- note`:                      "a quote or a comment that is not closed",
		`{{if .name}}<a href="{{end}}`:   "not closed before its {{end}}",
		`<a href="example.com">Open</a>`: "a link must start with https://",
	} {
		mistakes := withHTML(t, line).Check()
		if assert.Len(t, mistakes, 1, line) {
			assert.Equal(t, "a/en.html:2", fmt.Sprint(mistakes[0].File, ":", mistakes[0].Line), line)
			assert.Contains(t, mistakes[0].Message, want, line)
		}
	}
}

func TestATemplateThatWouldNeverEndIsStopped(t *testing.T) {
	var chain strings.Builder
	for i := range 40 {
		fmt.Fprintf(&chain, `{{define "t%d"}}{{template "t%d"}}{{template "t%[2]d"}}{{end}}`, i, i+1)
	}
	for line, want := range map[string]string{
		`{{range 99999999999}}{{end}}`:                                         "too many steps",
		`{{range 999}}{{range 999}}{{range 999}}{{end}}{{end}}{{end}}`:         "too many steps",
		`{{range 999}}` + strings.Repeat(`{{$x := 1}}`, 999) + `{{end}}`:       "too many steps",
		`{{$x := printf "%999999d" 1}}{{range 9999}}{{$y := eq $x $x}}{{end}}`: "too many steps",
		chain.String() + `{{define "t40"}}{{end}}{{template "t0"}}`:            "nested too deeply",
		chain.String() + `{{define "t40"}}<a b=""">{{end}}{{template "t0"}}`:   "nested too deeply",
		`{{define "x"}}{{template "x"}}{{end}}{{template "x"}}`:                "one that calls itself",
		`{{$x := "ab"}}{{range 60}}{{$x = print $x $x}}{{end}}`:                "builds over 16 MiB",
		`{{$x := "<"}}{{range 60}}{{$x = urlquery $x $x}}{{end}}`:              "builds over 16 MiB",
		`{{$x := printf "` + strings.Repeat("%999999[1]d", 5000) + `" 1}}`:     "builds over 16 MiB",
		`{{$x := printf "` + strings.Repeat("%[1]*[1]d", 5000) + `" 999999}}`:  "builds over 16 MiB",
		strings.Repeat(`{{range .}}`, 40) + strings.Repeat(`{{end}}`, 40):      "nested too deeply",
		strings.Repeat(`{{if 1}}`, 5000) + strings.Repeat(`{{end}}`, 5000):     "nested too deeply",
		`{{_step -1 0}}`: "is not known",
	} {
		mistakes := withHTML(t, line).Check()
		if assert.Len(t, mistakes, 1, "%.80s", line) {
			assert.Equal(t, "a/en.html", mistakes[0].File, "%.80s", line)
			assert.Contains(t, mistakes[0].Message, want, "%.80s", line)
		}
	}
	// Printed member by member, this value would have 2^60 parts.
	assert.Empty(t, withHTML(t, `{{$x := 1}}{{range 60}}{{$x = link $x $x}}{{end}}{{$y := printf "%#v" $x}}`).Check())
	for place, unsampled := range map[string]files{
		"a/en.txt:1":  {"a/en.txt": "Subject: {{range 99999999999}}{{end}}\nNo sample."},
		"a/en.txt:3":  {"a/en.txt": "Subject: {{.order.id}}\n{{.name}}\n{{range 99999999999}}{{end}}"},
		"a/en.html:2": {"a/en.txt": "Subject: {{.order}}", "a/en.html": "{{.name}}\n{{range 99999999999}}{{end}}"},
	} {
		assert.ErrorContains(t, load(t, "en", unsampled).Check(), place+": the template takes too many steps")
	}
}

func TestAVariableCannotSendATemplateOnAnEndlessLoop(t *testing.T) {
	set := load(t, "en", files{"a/en.txt": "Subject: Hi\n{{range .n}}{{end}}{{range .items}}{{.name}}: {{.amount}}\n{{end}}"})
	_, err := set.Render("a", "", fromJSON(t, `{"n": 99999999999}`))
	require.ErrorAs(t, err, new(*fault.Error))
	assert.ErrorContains(t, err, "too many steps")

	mail, err := set.Render("a", "", fromJSON(t, `{"n": 0, "items": [`+strings.Repeat(`{"name": "a", "amount": 1},`, 20_000)+`{"name": "z", "amount": 2}]}`))
	require.NoError(t, err, "each mail starts with a full allowance, which a long list fits")
	assert.True(t, strings.HasSuffix(mail.Text, "z: 2\n"))
}

func TestAnEditCannotRequireAVariableThatWasOptional(t *testing.T) {
	earlier := withHTML(t, `{{with index . "name"}}{{.}}{{end}} {{.url}}`)
	assert.Equal(t, []string{"items", "name"}, earlier.Optional("a", "en"))

	mail, mistakes := withHTML(t, `{{.url}} {{.name}}`).Preview("a", "en", earlier)
	assert.Contains(t, mail.HTML, "https://example.com Ada")
	assert.EqualError(t, mistakes, `a/en.html:2: some emails have no name, and would fail; write {{with index . "name"}}{{.}}{{end}} in place of {{.name}}`)

	_, mistakes = withHTML(t, `{{with index . "name"}}{{.}}{{else}}{{.typo}}{{end}}`).Preview("a", "en", earlier)
	assert.ErrorContains(t, mistakes, `there is no variable "typo"`, "a branch that the whole sample never takes is tried too")
}
