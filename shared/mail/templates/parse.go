package templates

import (
	"cmp"
	"errors"
	"fmt"
	htmltemplate "html/template"
	"io"
	"path"
	"strings"
	"sync"
	texttemplate "text/template"
	"text/template/parse"

	"github.com/posthaste-mail/posthaste/shared/base/fault"
)

const (
	failOnMissingKey = "missingkey=error"
	baseLayoutName   = "built-in-layout"
)

// translation is one template in one locale. It has a text, an html or both.
type translation struct {
	subject, text *texttemplate.Template
	html          *htmltemplate.Template

	// The templates' functions count their work here, so one mail is rendered at a time.
	mu   sync.Mutex
	work work
}

// parse reads stem.txt and, if there is one, stem.html. Its error is a fault.Mistake.
func (s *Set) parse(stem string) (_ *translation, err error) {
	file := stem + ".txt"
	subject, body, line := splitText(s.files[file])
	if subject == "" {
		return nil, fault.At(file, line, `start the file with a line such as "Subject: Your receipt"`)
	}
	var v translation
	funcs := functions(strings.ReplaceAll(path.Base(stem), "_", "-"))
	// Line breaks stand in for what came before each part, so that errors give the file's own line numbers.
	if v.subject, err = v.parseText(file, strings.Repeat("\n", line-1)+subject, funcs); err != nil {
		return nil, err
	}
	if strings.TrimSpace(body) != "" {
		if v.text, err = v.parseText(file, strings.Repeat("\n", line)+body, funcs); err != nil {
			return nil, err
		}
	}
	page, hasPage := s.files[stem+".html"]
	switch {
	case hasPage && strings.TrimSpace(page) == "":
		return nil, fault.At(stem+".html", 0, "the file is empty; write the email's HTML, or delete it to send only text")
	case hasPage:
		v.html, err = s.parseHTML(&v.work, stem+".html", subject, funcs)
	case v.text == nil:
		err = fault.At(file, 0, "write the text below the subject, or add %s.html", stem)
	}
	return &v, err
}

func (v *translation) parseText(file, source string, funcs map[string]any) (*texttemplate.Template, error) {
	set, err := texttemplate.New(file).Option(failOnMissingKey).Funcs(funcs).Parse(source)
	if err != nil {
		return nil, syntaxMistake(err, file, source)
	}
	var trees []*parse.Tree
	for _, t := range set.Funcs(v.work.functions()).Templates() {
		trees = append(trees, t.Tree)
	}
	return set, countSteps(trees)
}

// parseHTML puts a page inside the layout, unless it is a whole document.
func (s *Set) parseHTML(w *work, file, subject string, funcs map[string]any) (*htmltemplate.Template, error) {
	const content = `{{template "content" .}}`
	page := s.files[file]
	layout, hasLayout := s.files[LayoutFile]
	if !hasLayout {
		layout = content
	}
	if err := cmp.Or(checkWrittenLinks(LayoutFile, layout), checkWrittenLinks(file, page)); err != nil {
		return nil, err
	}
	pieces := []struct{ name, source string }{
		{baseLayoutName, s.baseLayout},
		{LayoutFile, layout},
		{file, page},
		{"subject", subject},
		{"content", fmt.Sprintf("{{template %q .}}", file)},
	}
	if s.baseLayout == layout {
		pieces = pieces[1:]
	}
	set := htmltemplate.New("").Option(failOnMissingKey).Funcs(funcs)
	for _, piece := range pieces {
		if _, err := set.New(piece.name).Parse(keepConditionals(piece.source)); err != nil {
			return nil, syntaxMistake(err, piece.name, piece.source)
		}
	}
	var trees []*parse.Tree
	for _, t := range set.Funcs(w.functions()).Templates() {
		trees = append(trees, t.Tree)
	}
	if err := countSteps(trees); err != nil {
		return nil, err
	}
	root := set.Lookup(LayoutFile)
	if strings.Contains(strings.ToLower(page), "<html") {
		root = set.Lookup(file)
	} else if !strings.Contains(layout, `"content"`) {
		return nil, fault.At(LayoutFile, 0, "put %s where each email's HTML belongs", content)
	}
	// Escaping is worked out on the first run, whatever the variables. With no steps allowed, the run ends there.
	if broken, ok := errors.AsType[*htmltemplate.Error](root.Execute(io.Discard, nil)); ok {
		return nil, htmlMistake(broken, file, page)
	}
	return root, nil
}

func functions(locale string) map[string]any {
	return map[string]any{
		"locale":    func() string { return locale },
		"link":      func(url, label any) object { return object{"url": url, "label": label} },
		bracketFunc: bracket,
	}
}
