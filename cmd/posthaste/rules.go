package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/posthaste-mail/posthaste/shared/mail/message"
	"github.com/posthaste-mail/posthaste/shared/mail/message/rawmail"
	"github.com/posthaste-mail/posthaste/shared/mail/project"
	"github.com/posthaste-mail/posthaste/shared/mail/rules"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
)

type rulesCommand struct {
	Test testRulesCommand `cmd:"" help:"Say which type a folder's rules would give a sample email. It needs no server and sends nothing."`
}

type testRulesCommand struct {
	folderArg
	File    string            `type:"existingfile" placeholder:"FILE" help:"A whole email, saved as .eml. The other flags add to it."`
	From    string            `placeholder:"ADDRESS" help:"The sender."`
	Subject string            `placeholder:"TEXT" help:"The subject."`
	Header  []string          `sep:"none" placeholder:"NAME: VALUE" help:"A header. Repeat the flag for more."`
	Tag     map[string]string `mapsep:"none" placeholder:"NAME=VALUE" help:"A tag. Repeat the flag for more."`
	KeyName string            `placeholder:"NAME" help:"The name of the key that sends it."`
	KeyType string            `placeholder:"TYPE" help:"That key's default type."`
	Project string            `env:"POSTHASTE_PROJECT" placeholder:"NAME" help:"That key's project, since each has rules of its own."`
	Expect  string            `placeholder:"TYPE" help:"Fail unless the email gets this type, for use in CI."`
}

func (c testRulesCommand) Run(term terminal) error {
	loaded, err := c.Dir.load()
	if err != nil {
		return err
	}
	in := project.Named(c.Project)
	if !loaded.Has(in) {
		return fmt.Errorf("%s has no project %q; --project takes one of %v", c.Dir, c.Project, loaded.ProjectNames())
	}
	loaded = loaded.In(in)
	sample, named, err := c.sample()
	if err != nil {
		return err
	}
	choice, err := loaded.TypeWithoutRules(named, c.KeyType)
	if err != nil {
		return err
	}
	choice = loaded.ApplyRules(choice, sample)
	mailType := loaded.Types[choice.Type]
	err = term.table([][]string{
		{"Type", choice.Type}, {"Chosen by", chosenBy(choice.Source, choice.Rule)},
		{"Lane", string(mailType.Lane)}, {"Deadline", mailType.Deadline.String()}, {"Secret", fmt.Sprint(choice.Secret)},
	})
	if c.Expect != "" && c.Expect != choice.Type {
		return fmt.Errorf("the email gets the type %s, not %s", choice.Type, c.Expect)
	}
	return err
}

// sample returns the mail as rules see it, and the type that its Posthaste-Type header names.
func (c testRulesCommand) sample() (m rules.Mail, named string, err error) {
	var options []message.Header
	if c.File != "" {
		prepared, err := c.readFile()
		if err != nil {
			return m, "", fmt.Errorf("%s: %w", c.File, err)
		}
		m.Content, options = prepared.Content, prepared.Options
	} else if c.From+c.Subject+c.KeyName == "" && len(c.Header)+len(c.Tag) == 0 {
		return m, "", errors.New("describe the email with --file, or with --from, --subject, --header, --tag or --key-name")
	}
	if c.From != "" {
		if m.Content.From, err = message.ParseAddress("--from", c.From); err != nil {
			return m, "", err
		}
	}
	m.Content.Subject, m.KeyName = cmp.Or(message.ParseSubject(c.Subject), m.Content.Subject), c.KeyName
	for _, header := range c.Header {
		name, value, _ := strings.Cut(header, ":")
		m.Content.Headers = append(m.Content.Headers, message.Header{Name: name, Value: value})
	}
	for _, name := range slices.Sorted(maps.Keys(c.Tag)) {
		m.Tags = append(m.Tags, task.Tag{Name: name, Value: c.Tag[name]})
	}
	for _, header := range slices.Concat(options, m.Content.Headers) {
		if strings.EqualFold(header.Name, "Posthaste-Type") {
			named = strings.TrimSpace(header.Value)
		}
	}
	return m, named, nil
}

// readFile is stricter than the API, which takes text without headers for a body. Here that would pass for a mail that no rule matches.
func (c testRulesCommand) readFile() (rawmail.Prepared, error) {
	raw, err := os.ReadFile(c.File)
	if err != nil {
		return rawmail.Prepared{}, err
	}
	raw = bytes.TrimLeft(raw, "\uFEFF \t\r\n") // pasted source often starts with a blank line
	if fields, _, err := rawmail.Split(raw); err == nil && len(fields.Named("From", "Subject")) == 0 {
		return rawmail.Prepared{}, errors.New("does not start with an email's headers; save the email's source as .eml, not as .msg, .emlx or UTF-16 text")
	}
	// Rules never see the recipients, so the sample need not have any.
	return rawmail.Prepare(raw, rawmail.Envelope{From: c.From, To: []string{"sample@example.com"}})
}

func chosenBy(source task.TypeSource, rule string) string {
	return map[task.TypeSource]string{
		task.FromRequest: "the request", task.FromRule: rule, task.FromKey: "the key's default type", task.FromDefault: "default_type",
	}[source]
}
