package templates

import (
	"errors"
	"fmt"
	htmltemplate "html/template"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/posthaste-mail/posthaste/shared/base/fault"
	"github.com/posthaste-mail/posthaste/shared/mail/message"
)

// This file puts the template packages' errors into words for someone who is not a programmer.
// Those packages give the place and the cause of an error only in its text.

// syntaxAdvice pairs a pattern in a parser's error with what to say instead. The first match counts.
var syntaxAdvice = [][2]string{
	{`function "(.*)" not defined`, "{{$1}} is not known; a variable starts with a dot, as in {{.$1}}"},
	{`undefined variable "\$(.*)"`, "{{$$$1}} is not known; a variable starts with a dot, as in {{.$1}}"},
	{`U\+(201[89CD]|00AB|00BB)`, `use straight quotes (") between {{ and }}, not curly ones`},
	{`U\+00A0`, "there is a no-break space between {{ and }}; type an ordinary space in its place"},
	{`unclosed comment`, "a comment that starts with {{/* is not closed; add */}}"},
	{`unclosed action|U\+007D`, "a {{ is not closed; end it with }}"},
	{`unexpected "\{" in`, "there is a { too many; write a variable with two on each side, as in {{.name}}"},
	{`unterminated (raw )?quoted string|unterminated character constant`, "a quote between {{ and }} is not closed; add the second one"},
	{`malformed character constant`, `use double quotes (") between {{ and }}, not single ones`},
	{`unexpected EOF`, "this {{if}}, {{with}}, {{range}} or {{define}} is never closed; add {{end}} where it should stop"},
	{`unexpected (\{\{(end|else)\}\})`, "this $1 has no {{if}}, {{with}} or {{range}} before it; remove it, or add one"},
	{`missing value for command`, "{{}} is empty; put a variable in it, as in {{.name}}"},
	{`missing value for (\w+)`, "{{$1}} needs a variable, as in {{$1 .name}}"},
	{`bad character U\+\w+ ('.*')`, "$1 cannot be part of a variable's name; use letters, digits and _"},
	{`^(.*)$`, "what is between {{ and }} cannot be read ($1); a variable looks like {{.name}}"},
}

func syntaxMistake(err error, file, source string) fault.Mistake {
	at, cause, _ := strings.Cut(strings.TrimPrefix(err.Error(), "template: "+file+":"), ": ")
	line, _ := strconv.Atoi(at)
	if cause == "unexpected EOF" {
		line = unclosedBlock(source)
	}
	// After a {{ that is not closed, the parser reads on, and complains of whatever follows.
	if start := regexp.MustCompile(`\{\{[^{}/](?:[^{}]|\}[^}])*(?:\{\{|\}?$)`).FindStringIndex(source); start != nil && lineAt(source, start[0]) <= line {
		line, cause = lineAt(source, start[0]), "unclosed action"
	}
	for _, advice := range syntaxAdvice {
		pattern := regexp.MustCompile(advice[0])
		if match := pattern.FindStringSubmatchIndex(cause); match != nil {
			cause = string(pattern.ExpandString(nil, advice[1], cause, match))
			break
		}
	}
	return fault.At(file, line, "%s", cause)
}

// unclosedBlock returns the line of the last block that has no {{end}}. The parser names only the end of the file.
func unclosedBlock(source string) (line int) {
	var open []int
	for _, match := range regexp.MustCompile(`\{\{-?\s*(if|with|range|define|block|end)\b`).FindAllStringSubmatchIndex(source, -1) {
		if source[match[2]:match[3]] != "end" {
			open = append(open, match[0])
		} else if len(open) > 0 {
			open = open[:len(open)-1]
		}
	}
	if len(open) == 0 {
		return 0
	}
	return lineAt(source, open[len(open)-1])
}

func htmlMistake(err *htmltemplate.Error, file, page string) fault.Mistake {
	m := fault.At(file, 0, "the HTML has a tag, a quote or a comment that is not closed; check each < and \"")
	switch err.ErrorCode {
	case htmltemplate.ErrNoSuchTemplate:
		m.Message = err.Description + "; check its spelling against the definitions in " + LayoutFile
	case htmltemplate.ErrEndContext, htmltemplate.ErrBadHTML:
		m.Line = unclosedTag(page)
		return m
	case htmltemplate.ErrBranchEnd, htmltemplate.ErrRangeLoopReentry:
		m.Message = "a tag or a quote is opened inside this block and not closed before its {{end}}; close it there"
	default:
		m.Message = "the HTML cannot be filled in safely here (" + err.Description + "); move the variable, or put quotes around the attribute's value"
	}
	if place, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "html/template:"), ": "); err.Node != nil {
		return mistakeAt(place, m.Message)
	}
	return m
}

// unclosedTag returns the line of the first tag or comment that is not well formed, or zero.
func unclosedTag(page string) (line int) {
	page = regexp.MustCompile(`(?s)\{\{.*?\}\}`).ReplaceAllStringFunc(page, func(action string) string {
		return "x" + strings.Repeat("\n", strings.Count(action, "\n"))
	})
	// Each group is the start of something that the patterns before it could not read.
	markup := regexp.MustCompile(`(?is)<!--.*?-->|<style\b.*?</style|<script\b.*?</script|(<style\b|<script\b)|</?[a-z](?:[^<>"']|=\s*"[^"<]*"|=\s*'[^'<]*')*>|(<!--|</?[a-z])`)
	for _, match := range markup.FindAllStringSubmatchIndex(page, -1) {
		if match[2] >= 0 || match[4] >= 0 {
			return lineAt(page, match[0])
		}
	}
	return 0
}

// sampleMistake explains why a translation fails with its template's sample.
func sampleMistake(err error, stem string, sample map[string]any) fault.Mistake {
	place := failurePlace().FindStringSubmatch(err.Error())
	key := missingKey().FindStringSubmatch(err.Error())
	file := stem + ".txt"
	if _, inHTML := errors.AsType[htmlError](err); inHTML {
		file = stem + ".html"
	}
	switch {
	case errors.Is(err, errTooLong):
		return fault.At(file, 0, "the email comes to over %d MiB; repeat less", message.MaxBodyBytes>>20)
	case place == nil:
		return fault.At(file, 0, "with the values in %s, %v", SampleFile, err)
	case pastLimit(err) != nil:
		return mistakeAt(place[1], pastLimit(err).Error())
	case key != nil && len(sample) == 0:
		return mistakeAt(place[1], fmt.Sprintf("{{%s}} has no value to try it with; add one to the template's %s", place[2], SampleFile))
	case key != nil:
		return mistakeAt(place[1], fmt.Sprintf("there is no variable %q here; check its spelling. The template's %s has: %s",
			key[1], SampleFile, strings.Join(slices.Sorted(maps.Keys(sample)), ", ")))
	}
	return mistakeAt(place[1], fmt.Sprintf("{{%s}} does not work with the values in %s (%s); check its spelling, and which variables are lists",
		place[2], SampleFile, strings.TrimPrefix(err.Error(), place[0])))
}

// mistakeAt takes a place in the form FILE:LINE:COLUMN.
func mistakeAt(place, text string) fault.Mistake {
	file, rest, _ := strings.Cut(place, ":")
	at, _, _ := strings.Cut(rest, ":")
	line, _ := strconv.Atoi(at)
	return fault.Mistake{File: file, Line: line, Message: text}
}
