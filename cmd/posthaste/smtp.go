package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/posthaste-mail/posthaste/shared/client"
	"github.com/posthaste-mail/posthaste/shared/ingress/smtp"
)

// smtpFlags describe the gateway. dev and serve embed them with the prefix "smtp-".
type smtpFlags struct {
	Listen         string   `placeholder:"HOST:PORT" help:"Where SMTP listens, with STARTTLS if there is a certificate."`
	TLSListen      string   `name:"tls-listen" placeholder:"HOST:PORT" help:"Where SMTP listens with implicit TLS, as on port 465."`
	TLSCert        string   `name:"tls-cert" type:"existingfile" placeholder:"FILE" help:"The certificate and its chain, in PEM. A renewal is picked up within a minute."`
	TLSKey         string   `name:"tls-key" type:"existingfile" placeholder:"FILE" help:"The certificate's private key, in PEM."`
	AllowPlaintext bool     `help:"Let other machines log in without TLS, as on a private container network."`
	LoopbackKey    string   `env:"POSTHASTE_SMTP_LOOPBACK_KEY" placeholder:"KEY" help:"A send-only key for clients on this machine that cannot log in. Prefer the variable: other users can read a flag."`
	MaxConnections int      `placeholder:"N" help:"How many clients may be connected at once (1000)."`
	IdleTimeout    duration `placeholder:"DURATION" help:"How long a client may take over a command, or over an email's data (5m)."`
}

func (f smtpFlags) enabled() bool { return f.Listen != "" || f.TLSListen != "" }

func (f smtpFlags) options() smtp.Options {
	return smtp.Options{
		Listen: f.Listen, TLSListen: f.TLSListen, CertFile: f.TLSCert, KeyFile: f.TLSKey, AllowPlaintext: f.AllowPlaintext,
		LoopbackKey: f.LoopbackKey, MaxConnections: f.MaxConnections, IdleTimeout: f.IdleTimeout.Duration,
	}
}

// check names the flags, with their prefix, that would mend a refusal.
func (f smtpFlags) check(prefix string) error {
	err := f.options().Check()
	if errors.Is(err, smtp.ErrNeedsTLS) {
		return fmt.Errorf("%w; give --%[2]stls-cert and --%[2]stls-key, or --%[2]sallow-plaintext if the network is private", err, prefix)
	}
	return err
}

// start runs a gateway in front of the API at url, and says where it listens. It starts none if no address is set.
func (f smtpFlags) start(url string, term terminal) (stop func(), err error) {
	if !f.enabled() {
		return func() {}, nil
	}
	options := f.options()
	options.Log = slog.New(slog.NewTextHandler(term.err, nil))
	if options.API, err = client.New(url, ""); err != nil {
		return nil, err
	}
	gateway, err := smtp.Start(options)
	if err != nil {
		return nil, err
	}
	if gateway.Addr != "" {
		term.say("SMTP is listening at %s. The password is an API key.", gateway.Addr)
	}
	if gateway.TLSAddr != "" {
		term.say("SMTP with implicit TLS is listening at %s. The password is an API key.", gateway.TLSAddr)
	}
	return gateway.Close, nil
}

type smtpCommand struct {
	smtpFlags
	URL string `group:"Connection" env:"POSTHASTE_URL" default:"http://127.0.0.1:8787" help:"The API's address."`
}

func (smtpCommand) Help() string {
	return `Run it beside the application, whose SMTP password is an API key. It keeps no email: it answers 250 once the API has stored it.

    posthaste smtp --listen 127.0.0.1:2525`
}

func (c smtpCommand) Validate() error {
	if !c.enabled() {
		return errors.New("give the address to listen at, such as --listen 127.0.0.1:2525")
	}
	return c.check("")
}

func (c smtpCommand) Run(ctx context.Context, term terminal) error {
	stop, err := c.start(c.URL, term)
	if err != nil {
		return err
	}
	defer stop()
	<-ctx.Done()
	return nil
}
