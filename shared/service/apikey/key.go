package apikey

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"golang.org/x/net/idna"

	"github.com/posthaste-mail/posthaste/shared/base/fault"
	"github.com/posthaste-mail/posthaste/shared/mail/message"
	"github.com/posthaste-mail/posthaste/shared/mail/project"
	"github.com/posthaste-mail/posthaste/shared/mail/settings"
)

// Scope is the permission that a route requires of a key. Send, Read, Templates and Admin can be granted, and their names are public.
type Scope string

const (
	Send      Scope = "send"
	Read      Scope = "read"
	Templates Scope = "templates" // the template editor, and nothing else
	Admin     Scope = "admin"     // includes the others

	// Browser routes admit publishable keys, and secret keys that may send.
	Browser Scope = "publishable"
	// Secret routes admit every key that is not publishable.
	Secret Scope = "secret"
	// Public routes need no key.
	Public Scope = "public"
)

const (
	maxName   = 100
	maxListed = 50 // domains, or origins
)

// Grant is what a key may do. Its JSON is both public and a stored format.
type Grant struct {
	Name        string    `json:"name" doc:"What the key is for."`
	Project     string    `json:"project,omitempty" doc:"The project that the key works in; default if none is given. An admin key sees them all."`
	ExpiresAt   time.Time `json:"expires_at,omitzero" doc:"When the key stops working. Without it, the key works until it is revoked."`
	Scopes      []Scope   `json:"scopes,omitempty" doc:"Of send (the default), read, templates and admin. Secret keys only."`
	Domains     []string  `json:"domains,omitempty" doc:"The only sender domains whose email the key may send or see."`
	DefaultType string    `json:"default_type,omitempty" doc:"The type of email that names none."`

	Publishable    bool     `json:"publishable,omitempty" doc:"A key for browsers, good for the challenge routes only."`
	Origins        []string `json:"origins,omitempty" doc:"The sites that may use a publishable key."`
	RequireCaptcha bool     `json:"require_captcha,omitempty" doc:"A publishable key's callers must pass a CAPTCHA."`
}

// Key is a grant that was issued. It never holds the token.
type Key struct {
	ID string `json:"id"`
	Grant
	CreatedAt  time.Time `json:"created_at"`
	LastUsedAt time.Time `json:"last_used_at,omitzero" doc:"Correct to within five minutes. Absent if no use is recorded."`
	RevokedAt  time.Time `json:"revoked_at,omitzero"`
}

// Expired reports whether the key's time is up.
func (g Grant) Expired(now time.Time) bool { return !g.ExpiresAt.IsZero() && !now.Before(g.ExpiresAt) }

// Allows reports whether the key may call a route that asks for scope.
func (g Grant) Allows(scope Scope) bool {
	switch scope {
	case Public:
		return true
	case Secret:
		return !g.Publishable
	case Browser:
		return g.Publishable || g.Allows(Send)
	default:
		return slices.Contains(g.Scopes, scope) || slices.Contains(g.Scopes, Admin)
	}
}

// Covers reports whether the key may send, see or change mail from an address in normal form.
func (g Grant) Covers(sender string) bool {
	return len(g.Domains) == 0 || slices.Contains(g.Domains, message.Address{Email: sender}.Domain())
}

// AllowsOrigin reports whether a browser's Origin header names one of the key's sites.
func (g Grant) AllowsOrigin(origin string) bool { return slices.Contains(g.Origins, origin) }

// validated returns the grant with its defaults filled in and its domains and origins in normal form.
func (g Grant) validated(current settings.Source, now time.Time) (_ Grant, err error) {
	g.Name = strings.TrimSpace(g.Name)
	if g.Name == "" || len(g.Name) > maxName || strings.ContainsFunc(g.Name, unicode.IsControl) {
		return g, fault.Field("name", "invalid_field", "give the key a name of one line and up to %d bytes", maxName)
	}
	g.Project, g.ExpiresAt = project.Name(g.Project).String(), g.ExpiresAt.UTC().Truncate(time.Millisecond)
	if g.Expired(now) {
		return g, fault.Field("expires_at", "invalid_time", "has already passed; give a later time, or leave it out")
	}
	if g.Publishable {
		return g.validatedPublishable()
	}
	if len(g.Scopes) == 0 {
		g.Scopes = []Scope{Send}
	}
	for i, scope := range g.Scopes {
		if scope != Send && scope != Read && scope != Templates && scope != Admin {
			return g, fault.Field(fmt.Sprintf("scopes[%d]", i), "invalid_field", "use send, read, templates or admin")
		}
	}
	switch {
	case len(g.Origins) > 0 || g.RequireCaptcha:
		return g, fault.Field("publishable", "invalid_field", "origins and require_captcha are for publishable keys; set publishable, or leave them out")
	case len(g.Domains) > 0 && g.Allows(Admin):
		return g, fault.Field("domains", "invalid_field", "an admin key can make other keys, so domains would not confine it; use the scopes send and read")
	case g.Project != project.DefaultName && g.Allows(Admin):
		return g, fault.Field("project", "invalid_field", "an admin key sees every project; leave project out, or use the scopes send, read and templates")
	case len(g.Domains) > 0 && g.Allows(Templates):
		return g, fault.Field("domains", "invalid_field", "templates serve every sender, so domains would not confine this key; leave them out")
	case g.DefaultType != "" && current().Types[g.DefaultType].Lane == "":
		return g, fault.Field("default_type", "unknown_type", "use a type from the configuration, such as receipt")
	}
	g.Scopes = slices.Compact(slices.Sorted(slices.Values(g.Scopes)))
	g.Domains, err = normalise("domains", g.Domains, normalDomain, "give a domain such as mail.example.com, with no @ or wildcard")
	return g, err
}

func (g Grant) validatedPublishable() (_ Grant, err error) {
	switch {
	case len(g.Scopes) > 0 || len(g.Domains) > 0 || g.DefaultType != "":
		return g, fault.Field("publishable", "invalid_field", "a publishable key only works challenges; leave out scopes, domains and default_type")
	case len(g.Origins) == 0:
		return g, fault.Field("origins", "missing_required_field", "list the sites that may use the key, such as https://app.example.com")
	}
	g.Origins, err = normalise("origins", g.Origins, normalOrigin, "give a scheme and host such as https://app.example.com, with no path or wildcard")
	return g, err
}

func normalise(field string, values []string, normal func(string) (string, bool), remedy string) (normals []string, _ error) {
	if len(values) > maxListed {
		return nil, fault.Field(field, "too_many", "list at most %d, or make a second key", maxListed)
	}
	for i, value := range values {
		value, ok := normal(strings.TrimSpace(value))
		if !ok {
			return nil, fault.Field(fmt.Sprintf("%s[%d]", field, i), "invalid_field", "%s", remedy)
		}
		normals = append(normals, value)
	}
	return normals, nil
}

func normalDomain(domain string) (string, bool) {
	ascii, err := idna.Lookup.ToASCII(strings.TrimSuffix(domain, "."))
	return ascii, err == nil && ascii != "" && len(ascii) <= 253
}

// normalOrigin spells an origin as browsers send it (RFC 6454, section 6.2).
func normalOrigin(origin string) (string, bool) {
	u, err := url.Parse(strings.TrimSuffix(origin, "/"))
	if err != nil || u.Scheme == "" || u.User != nil || u.Path+u.RawQuery+u.Fragment != "" {
		return "", false
	}
	name, ok := normalDomain(u.Hostname())
	if port := u.Port(); port != "" && port != map[string]string{"http": "80", "https": "443"}[u.Scheme] {
		name += ":" + port
	}
	return u.Scheme + "://" + name, ok
}
