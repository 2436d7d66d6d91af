package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/posthaste-mail/posthaste/shared/mail/message"
	"github.com/posthaste-mail/posthaste/shared/mail/policy"
	"github.com/posthaste-mail/posthaste/shared/service/apikey"
	"github.com/posthaste-mail/posthaste/shared/service/suppression"
)

type suppressionRequest struct {
	Email string            `json:"email"`
	Cause suppression.Cause `json:"cause,omitempty" enum:"manual,bounce,complaint,unsubscribe" doc:"manual, the default, and bounce stop all email; the others only bulk."`
}

// SuppressionView says what mail to an address is stopped, and why.
type SuppressionView struct {
	Email       string                          `json:"email"`
	Stops       string                          `json:"stops" enum:"all,bulk,nothing"`
	Causes      map[suppression.Cause]time.Time `json:"causes" doc:"Each cause, and since when: manual, bounce, complaint, unsubscribe or repeated_bounce."`
	AtProviders []suppression.ProviderEntry     `json:"at_providers,omitempty" doc:"With check_providers, its entries in SES's own list. They stop bulk email, and any other whose configuration set uses that list."`
	Warning     string                          `json:"warning,omitempty" doc:"With check_providers, says that a provider's own list could not be read, or which other projects have suppressed the address."`
}

type suppressionImport struct {
	Imported int `json:"imported"`
}

type emailInPath struct {
	Email string `path:"email"`
}

type emailInQuery struct {
	Email string `query:"email" required:"true"`
}

// providerCheck is off by default, because SES answers about one such call a second.
type providerCheck struct {
	CheckProviders bool `query:"check_providers" doc:"Also ask SES about its own list, which can take a few seconds."`
}

func (view SuppressionView) with(entries []suppression.ProviderEntry, failure error) SuppressionView {
	if view.AtProviders = entries; len(entries) > 0 && view.Stops == "nothing" {
		view.Stops = "bulk"
	}
	if failure != nil {
		view.Warning = failure.Error()
	}
	return view
}

func viewSuppression(entry suppression.Entry) SuppressionView {
	view := SuppressionView{Email: entry.Address, Stops: "nothing", Causes: map[suppression.Cause]time.Time{}}
	if entry.Stops(policy.Bulk) {
		view.Stops, view.Causes = "bulk", entry.Causes
	}
	if entry.Stops(policy.Urgent) {
		view.Stops = "all"
	}
	return view
}

// Suppressions mounts the routes that manage the suppression list.
func (s *Server) Suppressions(suppressions suppression.List) {
	handle(s, route{id: "listSuppressions", pattern: "GET /suppressions", scope: apikey.Admin, summary: "List suppressed addresses"},
		func(ctx context.Context, _ caller, in *struct {
			Cursor string `query:"cursor" maxLength:"320"`
			Limit  int    `query:"limit" minimum:"1" maximum:"1000" default:"100"`
		}) (list[SuppressionView], error) {
			entries, next, err := suppressions.Page(ctx, in.Cursor, in.Limit)
			return listOf(mapped(entries, viewSuppression), next), err
		})
	handle(s, route{id: "addSuppression", pattern: "POST /suppressions", scope: apikey.Admin, summary: "Suppress an address"},
		func(ctx context.Context, _ caller, in *struct{ Body suppressionRequest }) (SuppressionView, error) {
			return withAddress(in.Body.Email, func(address string) (suppression.Entry, error) {
				if err := suppression.CheckAddable("email", address); err != nil {
					return suppression.Entry{}, err
				}
				return suppressions.Add(ctx, address, in.Body.Cause)
			})
		})
	handle(s, route{id: "importSuppressions", pattern: "POST /suppressions/batch", scope: apikey.Admin, summary: "Suppress up to 100 addresses"},
		func(ctx context.Context, _ caller, in *struct {
			Body []suppressionRequest `maxItems:"100"`
		}) (suppressionImport, error) {
			additions := make([]suppression.Addition, len(in.Body))
			for i, item := range in.Body {
				field := fmt.Sprintf("[%d].email", i)
				address, err := message.ParseAddress(field, item.Email)
				if err = cmp.Or(err, suppression.CheckAddable(field, address.Email)); err != nil {
					return suppressionImport{}, err
				}
				additions[i] = suppression.Addition{Address: address.Normal(), Cause: item.Cause}
			}
			return suppressionImport{Imported: len(additions)}, suppressions.Import(ctx, additions)
		})

	get := func(ctx context.Context, email string, check providerCheck) (SuppressionView, error) {
		address, err := message.PastedAddress("email", email)
		if err != nil {
			return SuppressionView{}, err
		}
		entry, err := suppressions.Get(ctx, address)
		view := viewSuppression(entry)
		// A plain look-up succeeds only for an address on this list, because programs go by its status.
		if !check.CheckProviders || err != nil && !errors.Is(err, suppression.ErrNotListed) {
			return view, err
		}
		others, readErr := suppressions.Elsewhere(ctx, view.Email)
		if readErr != nil {
			return view, readErr
		}
		view = view.with(suppressions.AtProviders(ctx, view.Email))
		if len(others) > 0 {
			note := "this is the default project's list, and the address is also in that of " + strings.Join(others, " and ") + "; select a project to see its own"
			view.Warning = strings.TrimPrefix(view.Warning+"; "+note, "; ")
		}
		if view.Warning != "" || len(view.AtProviders) > 0 {
			return view, nil
		}
		return view, err
	}
	lift := func(ctx context.Context, email string) (SuppressionView, error) {
		return withAddress(email, func(address string) (suppression.Entry, error) {
			return suppression.Entry{Address: address}, suppressions.Lift(ctx, address)
		})
	}
	handle(s, route{id: "getSuppression", pattern: "GET /suppressions/{email}", scope: apikey.Admin, summary: "Say why an address is suppressed"},
		func(ctx context.Context, _ caller, in *struct {
			emailInPath
			providerCheck
		}) (SuppressionView, error) {
			return get(ctx, in.Email, in.providerCheck)
		})
	handle(s, route{id: "liftSuppression", pattern: "DELETE /suppressions/{email}", scope: apikey.Admin, summary: "Lift a suppression, here and at SES"},
		func(ctx context.Context, _ caller, in *emailInPath) (SuppressionView, error) {
			return lift(ctx, in.Email)
		})

	// API Gateway decodes a path before we see it, so an address with a slash or a question mark needs the query.
	handle(s, route{id: "getSuppressionEntry", pattern: "GET /suppressions/entry", scope: apikey.Admin, summary: "Say why an address in the query is suppressed"},
		func(ctx context.Context, _ caller, in *struct {
			emailInQuery
			providerCheck
		}) (SuppressionView, error) {
			return get(ctx, restorePlus(in.Email), in.providerCheck)
		})
	handle(s, route{id: "liftSuppressionEntry", pattern: "DELETE /suppressions/entry", scope: apikey.Admin, summary: "Lift the suppression of an address in the query"},
		func(ctx context.Context, _ caller, in *emailInQuery) (SuppressionView, error) {
			return lift(ctx, restorePlus(in.Email))
		})
}

func withAddress(email string, use func(normal string) (suppression.Entry, error)) (SuppressionView, error) {
	address, err := message.ParseAddress("email", email)
	if err != nil {
		return SuppressionView{}, err
	}
	entry, err := use(address.Normal())
	return viewSuppression(entry), err
}
