package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	udiff "github.com/aymanbagabas/go-udiff"

	"github.com/posthaste-mail/posthaste/shared/client"
	"github.com/posthaste-mail/posthaste/shared/ingress/api"
	"github.com/posthaste-mail/posthaste/shared/service/bundle"
)

type configCommand struct {
	Check    checkConfigCommand    `cmd:"" help:"Check a folder of settings, with no server."`
	Diff     diffConfigCommand     `cmd:"" help:"Show what pushing a folder would change."`
	Push     pushConfigCommand     `cmd:"" help:"Make a folder the live settings."`
	Pull     pullConfigCommand     `cmd:"" help:"Write the live settings into a folder."`
	History  configHistoryCommand  `cmd:"" help:"List who changed the settings, and when."`
	Rollback rollbackConfigCommand `cmd:"" help:"Go back to an earlier version."`
}

type folderArg struct {
	Dir configFolder `arg:"" placeholder:"DIR" help:"The folder that holds posthaste.yaml and templates/."`
}

type checkConfigCommand struct{ folderArg }

func (c checkConfigCommand) Run(term terminal) error {
	loaded, err := c.Dir.load()
	if err != nil {
		return err
	}
	for _, name := range loaded.Templates.Names() {
		if sample, _ := loaded.Templates.Sample(name); sample == nil {
			term.warn("Warning: the template %s has no sample.json, so its variables were not checked.", name)
		}
	}
	term.say("%s is sound: %d types, %d templates.", c.Dir, len(loaded.Types), len(loaded.Templates.Names()))
	return nil
}

// push sends the folder, with any further fields. The server checks it, because its built-in settings may not be this build's.
func (f configFolder) push(ctx context.Context, api *client.Client, fields map[string]any) (answer api.ConfigPushed, _ error) {
	files, err := f.read()
	if err == nil {
		err = f.locate(files.Check().Err()) // too large a body would be refused without naming a file
	}
	if err != nil {
		return answer, err
	}
	bases, err := f.bases(api.URL)
	if err != nil {
		return answer, err
	}
	fields["files"], fields["bases"] = files, bases
	err = api.Do(ctx, client.Request{Method: http.MethodPut, Path: "/config", Body: fields}, &answer)
	return answer, err
}

type diffConfigCommand struct {
	folderArg
	remote
}

func (c diffConfigCommand) Run(ctx context.Context, term terminal, api *client.Client) error {
	plan, err := c.Dir.push(ctx, api, map[string]any{"dry_run": true})
	if err != nil {
		return err
	}
	side := func(label, file string, text *string) (string, string) {
		if text == nil {
			return "/dev/null", ""
		}
		return label + "/" + file, *text
	}
	for _, change := range plan.Changes {
		oldName, oldText := side("live", change.File, change.Before)
		newName, newText := side("folder", change.File, change.After)
		term.say("%s", strings.TrimSuffix(udiff.Unified(oldName, newName, oldText, newText), "\n"))
	}
	if len(plan.Changes) == 0 {
		term.say("%s is the same as what is live, %s.", c.Dir, versionName(plan.Number))
	}
	showWarnings(term, plan.Warnings)
	if len(plan.Conflicts) > 0 {
		term.warn("A push will be refused, because somebody else has changed %s. Run `posthaste config pull %s` first.", strings.Join(plan.Conflicts, ", "), c.Dir)
	}
	return nil
}

func showWarnings(term terminal, warnings []string) {
	for _, warning := range warnings {
		term.warn("Warning: %s", warning)
	}
}

func versionName(number int) string {
	if number == 0 {
		return "the built-in settings"
	}
	return fmt.Sprint("version ", number)
}

type pushConfigCommand struct {
	folderArg
	Message string `short:"m" placeholder:"TEXT" help:"A note for the history, such as the commit's subject."`
	Force   bool   `help:"Overwrite what others have changed since this folder's last push or pull."`
	remote
}

func (c pushConfigCommand) Run(ctx context.Context, term terminal, api *client.Client) error {
	answer, err := c.Dir.push(ctx, api, map[string]any{"message": c.Message, "force": c.Force})
	if client.RefusedWith(err, http.StatusConflict) {
		return fmt.Errorf("%w\nSee the changes with `posthaste config diff %s`, and take them with `posthaste config pull %[2]s`, or overwrite them with --force", err, c.Dir)
	} else if err != nil {
		return err
	}
	for _, change := range answer.Changes {
		term.say("  %-7s  %s", verbFor(change.Before != nil, change.After != nil), change.File)
	}
	if len(answer.Changes) == 0 {
		term.say("No file differs. Version %d is live.", answer.Number)
	} else {
		term.say("Pushed version %d. It is in use everywhere within 10 seconds.", answer.Number)
	}
	showWarnings(term, answer.Warnings)
	if err := c.Dir.rememberPush(api.URL, answer.Revision); err != nil {
		term.warn("Warning: the folder could not note this push: %s", err)
	}
	return nil
}

func verbFor(before, after bool) string {
	switch {
	case !before:
		return "added"
	case !after:
		return "removed"
	}
	return "changed"
}

type configHistoryCommand struct {
	Limit uint `default:"20" placeholder:"N" help:"Stop after this many (${default}); 0 means all."`
	JSON  bool `help:"Print a JSON array, as GET /config/history gives it."`
	remote
}

func (c configHistoryCommand) Run(ctx context.Context, term terminal, api *client.Client) error {
	versions := []bundle.Version{}
	for v, err := range client.Items[bundle.Version](ctx, api, "/config/history", nil) {
		if err != nil {
			return err
		}
		if versions = append(versions, v); len(versions) == int(c.Limit) {
			break
		}
	}
	switch {
	case c.JSON:
		return term.json(versions)
	case len(versions) == 0:
		term.say("Nothing has been pushed, so the built-in settings apply.")
		return nil
	}
	rows := [][]string{{"VERSION", "WHEN (UTC)", "KEY", "ACTION", "CHANGED", "MESSAGE"}}
	for _, v := range versions {
		action := string(v.Action)
		if v.Restores != nil {
			action += " to " + versionName(*v.Restores)
		}
		changed := strings.Join(v.Changed[:min(len(v.Changed), 2)], ", ")
		if more := len(v.Changed) - 2; more > 0 {
			changed += fmt.Sprintf(" and %d more", more)
		}
		rows = append(rows, []string{strconv.Itoa(v.Number), v.At.Format(time.DateTime), v.KeyName, action, cmp.Or(changed, "nothing"), v.Message})
	}
	return term.table(rows)
}

type rollbackConfigCommand struct {
	To      *uint  `arg:"" optional:"" name:"version" help:"A version from the history, or 0 for the built-in settings. By default, one version back."`
	Message string `short:"m" placeholder:"TEXT" help:"A note for the history."`
	remote
}

func (c rollbackConfigCommand) Run(ctx context.Context, term terminal, server *client.Client) error {
	body := map[string]any{"message": c.Message}
	if c.To != nil {
		body["version"] = *c.To
	}
	var made api.ConfigPushed
	if err := server.Do(ctx, client.Request{Method: http.MethodPost, Path: "/config/rollback", Body: body}, &made); err != nil {
		return err
	}
	if made.Restores == nil || c.To != nil && int(*c.To) != *made.Restores {
		term.say("What is live is the same already, so nothing was changed.")
	} else {
		term.say("Version %d goes back to %s. It is in use everywhere within 10 seconds.", made.Number, versionName(*made.Restores))
	}
	showWarnings(term, made.Warnings)
	return nil
}

// readLiveConfig reads the version of that number, or the latest if it is empty.
func readLiveConfig(ctx context.Context, api *client.Client, number string) (live api.ConfigVersion, err error) {
	if err = api.Get(ctx, "/config", url.Values{"version": {number}}, &live); err == nil && live.Unusable != "" {
		err = errors.New(live.Unusable)
	}
	return live, err
}
