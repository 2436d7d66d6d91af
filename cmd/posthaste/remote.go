package main

import (
	"errors"

	"github.com/posthaste-mail/posthaste/shared/client"
)

// remote is embedded by every command that calls the API.
type remote struct {
	URL     string `group:"Connection" env:"POSTHASTE_URL" default:"http://127.0.0.1:8787" help:"The API's address."`
	APIKey  string `group:"Connection" env:"POSTHASTE_API_KEY" name:"api-key" placeholder:"KEY" help:"A secret key. Prefer the variable: other users can read a flag."`
	Project string `group:"Connection" env:"POSTHASTE_PROJECT" placeholder:"NAME" help:"The project that an admin key works in. Without it, lists and reports cover all projects."`
}

func (r remote) client() (*client.Client, error) {
	if r.APIKey == "" {
		return nil, errors.New("no API key; set POSTHASTE_API_KEY to the one that `posthaste dev` prints, or to one of your deployment's")
	}
	api, err := client.New(r.URL, r.APIKey)
	if err == nil {
		api.Project = r.Project
	}
	return api, err
}

// ProvideClient is how kong gets the client for a Run method that asks for one.
func (r remote) ProvideClient(term terminal) (*client.Client, error) {
	api, err := r.client()
	if err != nil {
		return nil, exitError{err, 1} // run prints an exitError without the type's name, which kong puts before it
	}
	api.Warnings = term.err
	return api, nil
}

// projectFlag ends a suggested command, so that it works in the same project.
func (r remote) projectFlag() string {
	if r.Project == "" {
		return ""
	}
	return " --project " + r.Project
}
