package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/posthaste-mail/posthaste/shared/client"
	"github.com/posthaste-mail/posthaste/shared/ingress/smtp"
	"github.com/posthaste-mail/posthaste/shared/mail/message"
	"github.com/posthaste-mail/posthaste/shared/mail/message/rawmail"
)

// Programs that call sendmail expect the exit statuses of sysexits.h.
const (
	exitUsage    = 64
	exitBadMail  = 65
	exitTryLater = 75
	exitBadKey   = 77
	exitConfig   = 78
)

// exitError is a failure with an exit status of its own.
type exitError struct {
	error
	status int
}

// sendmailCommand takes its settings from the environment only. Web applications sometimes
// let a visitor's text into sendmail's arguments, and a --url there would give away the key.
type sendmailCommand struct {
	Recipients []string `arg:"" optional:"" help:"Who gets the email."`

	ReadRecipients bool     `short:"t" help:"Also send to the addresses in To, Cc and Bcc."`
	IgnoreDots     bool     `short:"i" help:"Do not end the email at a line that holds only a dot. -oi does the same."`
	From           string   `short:"f" placeholder:"ADDRESS" help:"The envelope's sender, and the From header if there is none."`
	FullName       string   `short:"F" placeholder:"NAME" help:"The sender's name, for a From header that has to be added."`
	Mode           string   `short:"b" enum:"m,s" default:"m" placeholder:"MODE" help:"-bs speaks SMTP on standard input and output."`
	Option         []string `short:"o" sep:"none" placeholder:"OPTION" help:"Ignored, apart from -oi."`

	OldFrom    string   `short:"r" hidden:"" placeholder:"ADDRESS" help:"The same as -f."`
	BodyType   string   `short:"B" hidden:"" placeholder:"TYPE" help:"Ignored."`
	Notify     string   `short:"N" hidden:"" placeholder:"WHEN" help:"Ignored."`
	Return     string   `short:"R" hidden:"" placeholder:"WHAT" help:"Ignored."`
	EnvelopeID string   `short:"V" hidden:"" placeholder:"ID" help:"Ignored."`
	ErrorMode  string   `short:"e" hidden:"" placeholder:"MODE" help:"Ignored."`
	LongOption []string `short:"O" hidden:"" sep:"none" placeholder:"OPTION" help:"Ignored."`
	ConfigFile string   `short:"A" hidden:"" placeholder:"WHICH" help:"Ignored."`
	LogLabel   string   `short:"L" hidden:"" placeholder:"LABEL" help:"Ignored."`
	Relayed    bool     `short:"G" hidden:"" help:"Ignored."`
	Initial    bool     `short:"U" hidden:"" help:"Ignored."`
	MeToo      bool     `short:"m" hidden:"" help:"Ignored."`
	NoAliases  bool     `short:"n" hidden:"" help:"Ignored."`
	Verbose    bool     `short:"v" help:"Print the email's id."`
}

func (sendmailCommand) Help() string {
	return `It keeps no queue. It exits with 0 once the API has stored the email, and with 75 if the caller should try again.
A link to this program that is named sendmail runs this command. It reads these variables:

    POSTHASTE_URL            the API's address
    POSTHASTE_API_KEY        a key with the send scope
    POSTHASTE_SENDMAIL_FROM  the sender of email that has none, or only a user name such as root
    POSTHASTE_SENDMAIL_TO    who gets email that is addressed to a user name`
}

// commandLine returns the arguments of the program. If it was called as sendmail, they are that command's.
func commandLine(argv []string) []string {
	if strings.TrimSuffix(filepath.Base(argv[0]), ".exe") == "sendmail" {
		return slices.Concat([]string{"sendmail"}, argv[1:])
	}
	return argv[1:]
}

func (c sendmailCommand) Run(ctx context.Context, term terminal) error {
	api, err := remote{URL: cmp.Or(os.Getenv("POSTHASTE_URL"), "http://127.0.0.1:8787"), APIKey: os.Getenv("POSTHASTE_API_KEY"), Project: os.Getenv("POSTHASTE_PROJECT")}.client()
	switch {
	case err != nil:
		return exitError{err, exitConfig}
	case c.Mode == "s":
		smtp.ServeStream(ctx, api, os.Stdin, term.out)
		return nil
	case len(c.Recipients) == 0 && !c.ReadRecipients:
		return exitError{errors.New("no recipient; name one, or pass -t to read them from the headers"), exitUsage}
	}
	raw, err := readUntilDone(ctx, func() ([]byte, error) { return c.read(os.Stdin) })
	if err != nil {
		return err
	}
	mail, err := c.address(raw, os.Getenv("POSTHASTE_SENDMAIL_FROM"), os.Getenv("POSTHASTE_SENDMAIL_TO"))
	if err != nil {
		return exitError{err, exitBadMail}
	}
	return c.submit(ctx, api, mail, term)
}

func (c sendmailCommand) submit(ctx context.Context, api *client.Client, mail smtp.Mail, term terminal) error {
	receipt, err := smtp.Submit(ctx, api, mail)
	if err != nil {
		statuses := map[smtp.Blame]int{smtp.BlameMail: exitBadMail, smtp.BlameKey: exitBadKey, smtp.BlamePosthaste: exitTryLater}
		return exitError{err, statuses[smtp.BlameFor(err)]}
	}
	if receipt.Warning != "" {
		term.warn("posthaste: %s", receipt.Warning)
	}
	if c.Verbose {
		term.say("queued as %s", receipt.ID)
	}
	return nil
}

// readUntilDone lets Ctrl-C end a read from the terminal, which cannot itself be interrupted.
func readUntilDone(ctx context.Context, read func() ([]byte, error)) ([]byte, error) {
	var raw []byte
	done := make(chan error, 1)
	go func() {
		var err error
		raw, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return raw, err
	case <-ctx.Done():
		return nil, exitError{errors.New("interrupted, and nothing was sent"), exitTryLater}
	}
}

func (c sendmailCommand) read(in io.Reader) (raw []byte, err error) {
	dotEnds := !c.IgnoreDots && !slices.Contains(c.Option, "i")
	for lines := bufio.NewReader(io.LimitReader(in, message.MaxRawBytes+1)); err == nil; {
		var line []byte
		if line, err = lines.ReadBytes('\n'); dotEnds && string(bytes.TrimRight(line, "\r\n")) == "." {
			return raw, nil
		}
		raw = append(raw, line...)
	}
	switch {
	case !errors.Is(err, io.EOF):
		return nil, exitError{err, exitTryLater}
	case len(raw) > message.MaxRawBytes:
		return nil, exitError{fmt.Errorf("the email is over the limit of %d bytes; send a link to large files", message.MaxRawBytes), exitBadMail}
	}
	return raw, nil
}

// address works out the envelope. Cron and other system programs write user names for addresses, which it replaces.
func (c sendmailCommand) address(raw []byte, defaultFrom, localTo string) (mail smtp.Mail, err error) {
	fields, body, err := rawmail.Split(raw)
	if err != nil {
		return mail, fmt.Errorf("the email %w", err)
	}
	if mail.From = strings.Trim(cmp.Or(c.From, c.OldFrom), "<>"); !hasFullDomain(mail.From) {
		mail.From = "" // the From header stands in for it
	}
	if from := fields.Get("From"); len(fields.Named("From")) <= 1 && !hasFullDomain(from) {
		if cmp.Or(mail.From, defaultFrom) == "" {
			return mail, errors.New("the email has no sender's address; add a From header, pass -f, or set POSTHASTE_SENDMAIL_FROM")
		}
		sender, err := message.ParseAddress("sender", cmp.Or(mail.From, defaultFrom))
		if err != nil {
			return mail, err
		}
		sender.Name = cmp.Or(sender.Name, c.FullName)
		fields = fields.With(message.AddressField("From", sender))
	}

	lists := slices.Clone(c.Recipients)
	if c.ReadRecipients {
		for _, f := range fields.Named("To", "Cc", "Bcc") {
			lists = append(lists, f.Value())
		}
	}
	for _, list := range lists {
		for _, recipient := range rawmail.SplitAddresses(list) {
			if !isUserName(recipient) {
				mail.To = append(mail.To, recipient)
			} else if mail.To = append(mail.To, rawmail.SplitAddresses(localTo)...); localTo == "" {
				return mail, errors.New("a recipient is a user name and not an address; set POSTHASTE_SENDMAIL_TO to say who gets such email")
			}
		}
	}
	if len(mail.To) == 0 {
		return mail, errors.New("the email has no recipient; give it a To header")
	}
	if to := fields.Get("To"); isUserName(to) && localTo != "" {
		fields = fields.With(message.FoldedField("To", localTo))
	}
	mail.Raw = fields.Join(body)
	return mail, nil
}

// userAtHost matches root, root (Cron Daemon) and Cron <root@web1>, and captures the host.
var userAtHost = regexp.MustCompile(`^(?:[^@<>]*<)?[\w.-]+(?:@([\w.-]+))?>?(?: *\([^@]*\))?$`)

// isUserName reports whether an address means an account on this machine. mail(1) adds the machine's name to one.
// Any other host is left to be refused, so that a customer's mail to a mistyped ada@gmail does not reach the operator.
func isUserName(address string) bool {
	match := userAtHost.FindStringSubmatch(strings.ToLower(address))
	return match != nil && slices.Contains([]string{"", "localhost", "localhost.localdomain", shortHostname()}, match[1])
}

// shortHostname leaves out the domain, since a machine may be named after one that has real mailboxes.
func shortHostname() string {
	name, _ := os.Hostname() // without a name, only localhost is local
	name, _, _ = strings.Cut(strings.ToLower(name), ".")
	return name
}

// hasFullDomain is false for a sender such as root, or www-data@web1.
func hasFullDomain(address string) bool {
	_, domain, _ := strings.Cut(address, "@")
	return strings.Contains(domain, ".")
}
