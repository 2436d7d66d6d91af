package main

import (
	"context"
	"errors"
	"os"

	"github.com/posthaste-mail/posthaste/shared/client"
	"github.com/posthaste-mail/posthaste/shared/mail/project"
	"github.com/posthaste-mail/posthaste/shared/service/webhook"
)

type projectsCommand struct {
	List          listProjectsCommand  `cmd:"" default:"withargs" help:"List the projects that the key can see."`
	WebhookSecret webhookSecretCommand `cmd:"" help:"Print the secret that signs a project's webhooks."`
}

type listProjectsCommand struct {
	JSON bool `help:"Print JSON."`
	remote
}

func (c listProjectsCommand) Run(ctx context.Context, term terminal, api *client.Client) error {
	projects, err := client.List[struct {
		Name string `json:"name"`
	}](ctx, api, "/projects", nil)
	if err != nil {
		return err
	}
	if c.JSON {
		return term.json(projects)
	}
	for _, p := range projects {
		term.say("%s", p.Name)
	}
	return nil
}

type webhookSecretCommand struct {
	Name string `arg:"" help:"The project, exactly as in posthaste.yaml."`
}

func (webhookSecretCommand) Help() string {
	return "The secret is derived from the stack's, which this command reads from " + webhookSecretVariable + ". It calls no server."
}

func (c webhookSecretCommand) Run(term terminal) error {
	secret := os.Getenv(webhookSecretVariable)
	if secret == "" {
		return errors.New("set " + webhookSecretVariable + " to the stack's webhook secret, from which each project's is derived")
	}
	if err := webhook.CheckSecret(secret); err != nil {
		return err
	}
	term.say("%s", webhook.SecretOf(project.Named(c.Name), secret))
	return nil
}
