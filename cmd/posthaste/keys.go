package main

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/posthaste-mail/posthaste/shared/client"
	"github.com/posthaste-mail/posthaste/shared/ingress/api"
	"github.com/posthaste-mail/posthaste/shared/service/apikey"
)

type keysCommand struct {
	Create createKeyCommand `cmd:"" help:"Create a key and print it, this once."`
	List   listKeysCommand  `cmd:"" help:"List keys, without their tokens."`
	Revoke revokeKeyCommand `cmd:"" help:"Revoke a key. It stops working within 10 seconds."`
}

type createKeyCommand struct {
	Name           string         `arg:"" help:"What the key is for."`
	Scope          []apikey.Scope `help:"send (the default), read, templates or admin. Repeat it for several."`
	Domain         []string       `help:"A sender domain the key is confined to. Repeat it for several."`
	DefaultType    string         `placeholder:"TYPE" help:"The type of email that names none."`
	Publishable    bool           `help:"Make a key for browsers, good for the challenge routes only."`
	Origin         []string       `help:"A site that may use the publishable key, such as https://app.example.com."`
	RequireCaptcha bool           `help:"Have the publishable key's callers pass a CAPTCHA."`
	ExpiresIn      *duration      `placeholder:"DURATION" help:"How long the key works, such as 90d. By default, until it is revoked."`
	JSON           bool           `help:"Print JSON."`
	remote
}

func (createKeyCommand) Help() string {
	return `Only the token goes to standard output, so a script can capture it:

    posthaste keys create shop --scope send --scope read --domain shop.example.com
    posthaste keys create staging-app --project staging --expires-in 90d
    posthaste keys create login-page --publishable --origin https://app.example.com`
}

func (c createKeyCommand) Run(ctx context.Context, term terminal, server *client.Client) error {
	grant := apikey.Grant{
		Name: c.Name, Project: c.Project, Scopes: c.Scope, Domains: c.Domain, DefaultType: c.DefaultType,
		Publishable: c.Publishable, Origins: c.Origin, RequireCaptcha: c.RequireCaptcha,
	}
	if c.ExpiresIn != nil {
		grant.ExpiresAt = time.Now().Add(c.ExpiresIn.Duration).UTC()
	}
	var created api.CreatedKey
	if err := server.Do(ctx, client.Request{Method: http.MethodPost, Path: "/keys", Body: grant}, &created); err != nil {
		return err
	}
	if c.JSON {
		return term.json(created)
	}
	term.warn("Created %s. Keep its token now: only a hash is stored.", created.ID)
	term.say("%s", created.Token)
	return nil
}

type listKeysCommand struct {
	JSON bool `help:"Print JSON."`
	remote
}

func (c listKeysCommand) Run(ctx context.Context, term terminal, api *client.Client) error {
	keys, err := client.List[apikey.Key](ctx, api, "/keys", nil)
	if err != nil {
		return err
	}
	if c.JSON {
		return term.json(keys)
	}
	rows := [][]string{{"ID", "NAME", "SCOPES", "CONFINED TO", "CREATED", "REVOKED", "PROJECT", "LAST USED", "EXPIRES"}}
	format := func(at time.Time, layout string) string {
		if at.IsZero() {
			return ""
		}
		return at.Format(layout)
	}
	const minute = "2006-01-02 15:04Z"
	for _, k := range keys {
		scopes := make([]string, len(k.Scopes))
		for i, scope := range k.Scopes {
			scopes[i] = string(scope)
		}
		if k.Publishable {
			scopes = []string{"publishable"}
		}
		if k.Allows(apikey.Admin) {
			k.Project = "(all)"
		}
		confined := strings.Join(append(k.Domains, k.Origins...), ",")
		rows = append(rows, []string{
			k.ID, k.Name, strings.Join(scopes, ","), confined, format(k.CreatedAt, time.DateOnly), format(k.RevokedAt, time.DateOnly),
			k.Project, cmp.Or(format(k.LastUsedAt, minute), "not recorded"), format(k.ExpiresAt, minute),
		})
	}
	return term.table(rows)
}

type revokeKeyCommand struct {
	ID string `arg:"" help:"The key's id, as listed."`
	remote
}

func (c revokeKeyCommand) Run(ctx context.Context, term terminal, api *client.Client) error {
	var key apikey.Key
	if err := api.Do(ctx, client.Request{Method: http.MethodDelete, Path: "/keys/" + url.PathEscape(c.ID)}, &key); err != nil {
		return err
	}
	term.say("Revoked %s (%s).", key.ID, key.Name)
	return nil
}
