package main

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/posthaste-mail/posthaste/shared/base/host"
	"github.com/posthaste-mail/posthaste/shared/client"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/service/batch"
)

type batchesCommand struct {
	Watch  watchBatchCommand  `cmd:"" help:"Count a batch's email by state until none is left to submit."`
	Cancel cancelBatchCommand `cmd:"" help:"Cancel all of a batch's email that has not been submitted."`
}

// namedBatch is what the batch commands share.
type namedBatch struct {
	Name string `arg:"" help:"The batch's name, as send --csv printed it."`
	JSON bool   `help:"Print the final counts as JSON."`
	remote
}

type watchBatchCommand struct {
	namedBatch
	Once  bool     `help:"Count once and exit."`
	Every duration `default:"5s" help:"The shortest pause between counts."`
}

func (c watchBatchCommand) Run(ctx context.Context, term terminal, api *client.Client) error {
	var parts []batch.Part
	for shown := ""; ; {
		// Counting reads every task, so pages that have no open mail are left alone until the last count.
		kept := max(0, slices.IndexFunc(parts, func(p batch.Part) bool { return p.Open > 0 }))
		started := time.Now()
		var err error
		if parts, err = c.fetchPages(ctx, term, api, http.MethodGet, "", parts[:kept]); err != nil {
			return err
		}
		switch total := sum(parts); {
		case c.Once || total.Open == 0 && kept == 0:
			return c.report(term, total)
		case total.Open == 0:
			continue
		case c.describe(total) != shown:
			shown = c.describe(total)
			term.warn("%s", shown)
		}
		if err := (host.Real{}).Sleep(ctx, max(c.Every.Duration, 10*time.Since(started))); err != nil {
			return fmt.Errorf("stopped watching; the batch goes on: %w", err)
		}
	}
}

type cancelBatchCommand struct{ namedBatch }

func (c cancelBatchCommand) Run(ctx context.Context, term terminal, api *client.Client) error {
	parts, err := c.fetchPages(ctx, term, api, http.MethodPost, "/cancel", nil)
	if err != nil {
		if len(parts) > 0 {
			return fmt.Errorf("%w\nOnly part of the batch is canceled; run the command again", err)
		}
		return err
	}
	total := sum(parts)
	if total.Open > 0 {
		term.warn("%d had reached the provider or were on their way. They may arrive, and are not tried again.", total.Open)
	}
	return c.report(term, total)
}

// fetchPages requests the pages that follow parts, and appends them.
func (c namedBatch) fetchPages(ctx context.Context, term terminal, api *client.Client, method, action string, parts []batch.Part) ([]batch.Part, error) {
	if _, err := batch.EventID(c.Name); err != nil {
		return nil, err
	}
	bar := term.progress(c.Name, -1)
	defer bar.clear()
	for {
		request := client.Request{Method: method, Path: "/batches/" + url.PathEscape(c.Name) + action, Repeatable: true}
		if len(parts) > 0 {
			request.Query = url.Values{"cursor": {parts[len(parts)-1].Next}}
		}
		var part batch.Part
		if err := api.Do(ctx, request, &part); err != nil {
			return parts, err
		}
		if parts = append(parts, part); part.Next == "" {
			return parts, nil
		}
		bar.add(part.Total)
	}
}

func sum(parts []batch.Part) batch.Tally {
	var total batch.Tally
	for _, part := range parts {
		total.Add(part.Tally)
	}
	return total
}

func (c namedBatch) report(term terminal, total batch.Tally) error {
	if c.JSON {
		return term.json(total)
	}
	term.say("%s", c.describe(total))
	return nil
}

func (c namedBatch) describe(total batch.Tally) string {
	return fmt.Sprintf("Batch %s: %d in all; %s.", c.Name, total.Total, byState(total.States))
}

// byState lists counts in the order of a task's life.
func byState[State ~string](counts map[State]int) string {
	var parts []string
	for _, state := range task.States() {
		if n := counts[State(state)]; n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, state))
		}
	}
	return strings.Join(parts, ", ")
}
