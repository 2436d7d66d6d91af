package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/posthaste-mail/posthaste/shared/client"
	"github.com/posthaste-mail/posthaste/shared/mail/templates"
)

type sendCommand struct {
	From        string            `placeholder:"ADDRESS" help:"The sender, such as 'Acme <hello@example.com>'."`
	To          []string          `sep:"none" placeholder:"ADDRESS" help:"A recipient. Repeat it for several."`
	Cc          []string          `sep:"none" placeholder:"ADDRESS" help:"A visible copy."`
	Bcc         []string          `sep:"none" placeholder:"ADDRESS" help:"A hidden copy."`
	ReplyTo     []string          `sep:"none" placeholder:"ADDRESS" help:"Where replies go."`
	Subject     string            `xor:"subject" placeholder:"TEXT" help:"The subject."`
	SubjectFile []byte            `xor:"subject" type:"filecontent" placeholder:"FILE" help:"The subject, from a file of one line."`
	Text        string            `xor:"text" placeholder:"TEXT" help:"The plain-text body."`
	TextFile    []byte            `xor:"text" type:"filecontent" placeholder:"FILE" help:"The plain-text body, from a file."`
	HTML        string            `xor:"html" placeholder:"HTML" help:"The HTML body."`
	HTMLFile    []byte            `xor:"html" type:"filecontent" name:"html-file" placeholder:"FILE" help:"The HTML body, from a file."`
	Template    string            `placeholder:"NAME" help:"A template, in place of the subject and body."`
	Var         map[string]string `mapsep:"none" placeholder:"NAME=VALUE" help:"A template variable."`
	Locale      string            `placeholder:"TAG" help:"The template's language, such as zh."`
	Attach      []string          `sep:"none" type:"existingfile" placeholder:"FILE" help:"A file to attach."`
	Header      map[string]string `mapsep:"none" placeholder:"NAME=VALUE" help:"A further email header."`
	Tag         map[string]string `mapsep:"none" placeholder:"NAME=VALUE" help:"A label to find the email by."`

	Type           string   `placeholder:"TYPE" help:"verification, recovery, receipt, billing, bulk or one of your own."`
	EventID        string   `placeholder:"ID" help:"The business event. One event sends one email of a type to an address."`
	IdempotencyKey string   `placeholder:"KEY" help:"Makes running the command again send nothing more."`
	ExpiresIn      duration `placeholder:"DURATION" help:"Give up after this long, such as 10m or 2d. The default is the type's."`
	ScheduledAt    string   `placeholder:"TIME" help:"Send at this time, such as 2027-01-15T09:00:00+01:00."`
	JSON           bool     `help:"Print JSON."`
	csvFlags
	remote
}

func (sendCommand) Help() string {
	return `It prints the email's id, which "posthaste trace" follows.

    posthaste send --from hello@example.com --to ada@example.com --subject Hello --text 'It works.'
    posthaste send --from hello@example.com --csv customers.csv --template price-change --dry-run
    posthaste send --from hello@example.com --csv customers.csv --batch may --subject-file subject.txt --html-file body.html`
}

func (c sendCommand) Run(ctx context.Context, term terminal, api *client.Client) error {
	mail, err := c.mail()
	if err != nil {
		return err
	}
	if c.csvFlags != (csvFlags{}) {
		return c.sendList(ctx, term, api, mail)
	}
	// Even a made-up key lets the client retry without sending twice.
	header := http.Header{"Idempotency-Key": {cmp.Or(c.IdempotencyKey, rand.Text())}}
	var receipt client.Receipt
	if err := api.Do(ctx, client.Request{Method: http.MethodPost, Path: "/emails", Header: header, Body: mail}, &receipt); err != nil {
		return err
	}
	if c.JSON {
		return term.json(receipt)
	}
	switch {
	case receipt.Warning != "":
		term.warn("%s", flagNames.Replace(receipt.Warning))
	case receipt.ContentDiffers:
		term.warn("Nothing new was sent: this event already has an email, with other content, which is %s.", receipt.State)
	case receipt.Duplicate:
		term.warn("Nothing new was sent: this email was enqueued before, and is %s.", receipt.State)
	}
	term.say("%s", receipt.ID)
	return nil
}

// flagNames puts the API's advice in terms of this command.
var flagNames = strings.NewReplacer("event_id", "--event-id", "Idempotency-Key", "--idempotency-key")

// mail is the request that the flags describe.
func (c sendCommand) mail() (client.Email, error) {
	text, textErr := templates.DecodeText(c.TextFile)
	html, htmlErr := templates.DecodeText(c.HTMLFile)
	subject, subjectErr := templates.DecodeText(c.SubjectFile)
	if err := cmp.Or(textErr, htmlErr, subjectErr); err != nil {
		return client.Email{}, fmt.Errorf("the subject or body is not UTF-8; %w", err)
	}
	// A template's file has this label, so a file that is written like one may have it too.
	if subject = strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(subject), "Subject:")); strings.Contains(subject, "\n") || subject == "" && c.SubjectFile != nil {
		return client.Email{}, errors.New("--subject-file must hold one line; put the rest in --text-file or --html-file")
	}
	mail := client.Email{
		From: c.From, To: c.To, Cc: c.Cc, Bcc: c.Bcc, ReplyTo: c.ReplyTo, Subject: cmp.Or(c.Subject, subject),
		Text: cmp.Or(c.Text, text), HTML: cmp.Or(c.HTML, html),
		Headers: c.Header, Locale: c.Locale, Type: c.Type, EventID: c.EventID,
		ExpiresIn: c.ExpiresIn.Seconds(), ScheduledAt: c.ScheduledAt,
	}
	if c.Template != "" || len(c.Var) > 0 {
		mail.Template = &client.Template{ID: c.Template, Variables: c.Var}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Tag)) {
		mail.Tags = append(mail.Tags, client.Tag{Name: name, Value: c.Tag[name]})
	}
	for _, path := range c.Attach {
		content, err := os.ReadFile(path)
		if err != nil {
			return mail, err
		}
		mail.Attachments = append(mail.Attachments, client.Attachment{Filename: filepath.Base(path), Content: content})
	}
	return mail, nil
}
