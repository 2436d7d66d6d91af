package main

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/posthaste-mail/posthaste/shared/client"
	"github.com/posthaste-mail/posthaste/shared/mail/settings"
	"github.com/posthaste-mail/posthaste/shared/service/bundle"
)

type pullConfigCommand struct {
	folderArg
	Force bool `help:"Make the folder the same as what is live, even where it has changes that were never pushed."`
	remote
}

func (c pullConfigCommand) Run(ctx context.Context, term terminal, api *client.Client) error {
	live, err := readLiveConfig(ctx, api, "")
	if err != nil {
		return err
	}
	var own settings.Files
	wanted, kept := live.Files, []string(nil)
	if c.Dir.holdsSettings() {
		if own, err = c.Dir.read(); err != nil {
			return err
		}
		if wanted, kept, err = c.merge(ctx, api, own, live.Files); err != nil {
			return err
		}
	}
	changed := wanted.Changed(own)
	if err := c.Dir.write(wanted, changed); err != nil {
		return err
	}
	for _, file := range changed {
		_, before := own[file]
		_, after := wanted[file]
		term.say("  %-7s  %s", verbFor(before, after), file)
	}
	term.say("%s has %s.", c.Dir, versionName(live.Number))
	if len(kept) > 0 {
		term.warn("It keeps its own changes to %s, which are not pushed yet.", strings.Join(kept, ", "))
	}
	if len(live.Edited) > 0 {
		term.warn("Read %s before you push. An editor wrote that, and a push approves it for secret email too.", strings.Join(live.Edited, ", "))
	}
	return c.Dir.remember(api.URL, live.Revision)
}

func (f configFolder) holdsSettings() bool {
	_, yamlErr := os.Stat(f.path(settings.YAMLFile))
	_, templatesErr := os.Stat(f.path(settings.TemplatesDir))
	return yamlErr == nil || templatesErr == nil
}

// merge returns the files that the folder should have, and those in which it keeps a change that only it has made.
func (c pullConfigCommand) merge(ctx context.Context, api *client.Client, own, live settings.Files) (wanted settings.Files, kept []string, _ error) {
	builtIn, err := readLiveConfig(ctx, api, "0")
	if err != nil {
		return nil, nil, err
	}
	base, err := c.base(ctx, api, builtIn.Files)
	if err != nil {
		return nil, nil, err
	}
	local, merged := own.Over(builtIn.Files), maps.Clone(live)
	var conflicts []string
	for _, file := range local.Changed(live) {
		switch text, has := local[file]; {
		case c.Force || local.Same(base, file):
		case !live.Same(base, file):
			conflicts = append(conflicts, file)
		case has:
			merged[file], kept = text, append(kept, file)
		default:
			delete(merged, file)
			kept = append(kept, file)
		}
	}
	if len(conflicts) > 0 {
		return nil, nil, fmt.Errorf("nothing was written, because the folder and the live settings have both changed %s\n"+
			"See both with `posthaste config diff %s`. Then commit or copy your changes, pull with --force, and make them again", strings.Join(conflicts, ", "), c.Dir)
	}
	// A built-in template that the folder does not have stays out of it for as long as it is unchanged.
	return merged.Beside(slices.Concat(own.Paths(), merged.Changed(builtIn.Files))...), kept, nil
}

// base returns the files of the version that the folder last pushed or pulled here, or else the built-in ones.
func (c pullConfigCommand) base(ctx context.Context, api *client.Client, builtIn settings.Files) (settings.Files, error) {
	known, err := c.Dir.bases(api.URL)
	if err != nil {
		return nil, err
	}
	for v, err := range client.Items[bundle.Version](ctx, api, "/config/history", url.Values{"limit": {"100"}}) {
		if err != nil {
			return nil, err
		}
		if v.IsAmong(known) {
			found, err := readLiveConfig(ctx, api, strconv.Itoa(v.Number))
			return found.Files, err
		}
	}
	return builtIn, nil
}
