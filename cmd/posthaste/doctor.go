package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	awsconfig "github.com/aws/aws-sdk-go-v2/config"

	"github.com/posthaste-mail/posthaste/cmd/posthaste/doctor"
	"github.com/posthaste-mail/posthaste/shared/base/awshttp"
	"github.com/posthaste-mail/posthaste/shared/mail/message"
)

// doctorAttempts outlasts SES's throttle of one call a second on everything but sending.
const doctorAttempts = 6

type doctorCommand struct {
	Stack   string        `placeholder:"NAME" help:"The CloudFormation stack. Without it, only the API and DMARC are checked."`
	From    string        `required:"" placeholder:"ADDRESS" help:"The address that your application sends from."`
	To      string        `default:"success@simulator.amazonses.com" placeholder:"ADDRESS" help:"Where the probe goes (${default})."`
	Type    string        `placeholder:"TYPE" help:"The probe's type of email, and so its lane."`
	Wait    time.Duration `default:"60s" help:"How long the probe may take to arrive."`
	Full    bool          `help:"Also try a code, an attachment, a bounce, a challenge, scheduled email and a dead letter, whose alarm goes off. It takes minutes."`
	Mailbox []string      `sep:"none" placeholder:"URL" help:"Send to a mailbox of yours, as imaps://USER@HOST, and see where the email lands. Repeat it for several. The passwords are in POSTHASTE_MAILBOX_PASSWORD, POSTHASTE_MAILBOX_PASSWORD_2 and so on."`
	Region  string        `placeholder:"REGION" help:"The stack's region, if not that of AWS_REGION or the profile."`
	Profile string        `placeholder:"NAME" help:"The AWS profile."`
	DNS     string        `name:"dns" placeholder:"HOST:PORT" help:"A DNS server to ask in place of this machine's."`
	JSON    bool          `help:"Print JSON."`
	remote
}

func (c doctorCommand) Validate() error {
	if _, _, err := net.SplitHostPort(c.DNS); c.DNS != "" && err != nil {
		return errors.New("--dns needs a host and a port, as in 192.0.2.1:53")
	}
	if c.Wait <= 0 {
		return errors.New("--wait must be more than zero, as in 90s")
	}
	return nil
}

func (c doctorCommand) Run(ctx context.Context, term terminal) error {
	options, err := c.options(ctx)
	if err != nil {
		return err
	}
	if c.Full && c.Stack != "" {
		term.warn("The full checks take several minutes. They raise the dead-letters alarm once, and then clear it.")
	}
	var findings []doctor.Finding
	doctor.Examine(ctx, options, func(f doctor.Finding) {
		if findings = append(findings, f); !c.JSON && ctx.Err() == nil {
			showFinding(term, f)
		}
	})
	if ctx.Err() != nil {
		return errors.New("interrupted")
	}
	healthy := doctor.Healthy(findings)
	if c.JSON {
		err = term.json(map[string]any{"healthy": healthy, "findings": findings})
	} else if healthy {
		term.say("\n%s", countFindings(findings))
	}
	if !healthy {
		return errors.New(countFindings(findings))
	}
	return err
}

func (c doctorCommand) options(ctx context.Context) (o doctor.Options, err error) {
	o = doctor.Options{Stack: c.Stack, DNS: doctor.Resolver(c.DNS), Type: c.Type, Wait: c.Wait, Full: c.Full}
	if o.From, err = message.ParseAddress("--from", c.From); err != nil {
		return o, err
	}
	if o.To, err = message.ParseAddress("--to", c.To); err != nil {
		return o, err
	}
	if o.Mailboxes, err = c.mailboxes(); err != nil {
		return o, err
	}
	o.API, err = c.client()
	if c.Stack == "" {
		if err != nil {
			err = fmt.Errorf("%w; or give --stack", err)
		}
		return o, err
	}
	// A stack names its own API and key.
	cfg, err := awsconfig.LoadDefaultConfig(ctx,
		awsconfig.WithRegion(c.Region), awsconfig.WithSharedConfigProfile(c.Profile), awsconfig.WithRetryMaxAttempts(doctorAttempts))
	if err == nil && cfg.Region == "" {
		err = errors.New("the stack's region is unknown; give --region, or set AWS_REGION")
	}
	o.AWS = awshttp.Tune(cfg)
	return o, err
}

func (c doctorCommand) mailboxes() (all []doctor.Mailbox, err error) {
	for i, text := range c.Mailbox {
		variable := "POSTHASTE_MAILBOX_PASSWORD"
		if i > 0 {
			variable += fmt.Sprint("_", i+1)
		}
		password := os.Getenv(variable)
		mailbox, err := doctor.ParseMailbox(text, password)
		if err != nil {
			return nil, fmt.Errorf("--mailbox: %w; its password goes in %s", err, variable)
		}
		if password == "" {
			return nil, fmt.Errorf("--mailbox: set %s to the password for %s", variable, mailbox.Address.Email)
		}
		all = append(all, mailbox)
	}
	return all, nil
}

func showFinding(term terminal, f doctor.Finding) {
	status := string(f.Status)
	if !doctor.Healthy([]doctor.Finding{f}) {
		status = strings.ToUpper(status)
	}
	term.say("%-9s  %-16s  %s", status, strings.TrimSpace(f.Provider+" "+f.Check), escapeControls(f.Summary))
	if f.Fix != "" {
		term.say("%11s%s", "", escapeControls(f.Fix))
	}
	for _, line := range slices.Concat(f.Commands, f.Records) {
		term.say("%13s%s", "", escapeControls(line))
	}
}

func countFindings(findings []doctor.Finding) string {
	count := map[doctor.Status]int{}
	for _, f := range findings {
		count[f.Status]++
	}
	return fmt.Sprintf("%d ok, %d with a warning, %d failed, %d unchecked, %d skipped",
		count[doctor.OK], count[doctor.Warning], count[doctor.Failed], count[doctor.Unchecked], count[doctor.Skipped])
}
