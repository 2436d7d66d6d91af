package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/posthaste-mail/posthaste/shared/client"
)

// concurrentCalls is how many calls run at once. A new AWS account has ten Lambda instances in all, and codes need some.
const concurrentCalls = 4

// mailSelection is the mail that a command resends, dismisses or cancels.
type mailSelection struct {
	IDs []string `arg:"" optional:"" name:"id" help:"Emails by id, in place of filters."`
	mailFilter
	All    bool `help:"All that the command can act on."`
	DryRun bool `help:"List what would be done, and change nothing."`
	remote
}

// unbounded reports that the command would change everything, though nobody asked for that.
func (c mailSelection) unbounded() bool {
	return len(c.IDs) == 0 && c.mailFilter == (mailFilter{}) && !c.All && !c.DryRun
}

// selected yields the mails that are named, or else those of the list at path that match.
func (c mailSelection) selected(ctx context.Context, api *client.Client, path string) iter.Seq2[listedMail, error] {
	if len(c.IDs) == 0 {
		return c.find(ctx, api, path)
	}
	return func(yield func(listedMail, error) bool) {
		for _, id := range slices.Compact(slices.Sorted(slices.Values(c.IDs))) {
			var mail listedMail
			if err := api.Get(ctx, "/emails/"+url.PathEscape(id), nil, &mail.EmailSummary); err != nil {
				yield(mail, fmt.Errorf("%s: %w", id, err))
				return
			}
			if !yield(mail, nil) {
				return
			}
		}
	}
}

// mailAction is something to do to each mail of a selection.
type mailAction struct {
	list       string // the path of the list that filters apply to
	verb, done string // the end of the route, and its past tense
	skipReason func(listedMail) (why string)
	body       func(listedMail) any
	// exception, if set, reports an answer that does not count as done. exceptions says what became of such mail.
	exception  func(client.Receipt) bool
	exceptions string
}

// run reads the whole selection before anything changes, so that a resent mail which dies during the run is not resent again.
func (c mailSelection) run(ctx context.Context, term terminal, api *client.Client, action mailAction) error {
	if len(c.IDs) > 0 && (c.All || c.mailFilter != (mailFilter{})) {
		return errors.New("give ids or filters, not both")
	}
	var mails []listedMail
	skipped := map[string]int{}
	for mail, err := range c.selected(ctx, api, action.list) {
		if err != nil {
			return err
		}
		if why := action.skipReason(mail); why != "" {
			skipped[why]++
		} else {
			mails = append(mails, mail)
		}
	}
	for _, why := range slices.Sorted(maps.Keys(skipped)) {
		term.warn("Left out %d: %s.", skipped[why], why)
	}
	switch {
	case len(mails) == 0:
		term.say("Nothing to %s%s.", action.verb, c.filterHint())
		return nil
	case c.DryRun:
		err := showMail(term, mails)
		term.say("Would %s %s. Nothing was changed.", action.verb, countMail(mails))
		return err
	}
	return action.apply(ctx, term, api, mails)
}

// apply goes on past a refusal that concerns one mail, and stops at any other failure.
func (a mailAction) apply(ctx context.Context, term terminal, api *client.Client, mails []listedMail) error {
	var (
		mu                             sync.Mutex
		done, excepted, gone, refusals int
	)
	bar := term.progress(a.done, len(mails))
	calls, ctx := errgroup.WithContext(ctx)
	calls.SetLimit(concurrentCalls)
	for _, m := range slices.Backward(mails) { // those who have waited longest first
		calls.Go(func() error {
			var answer struct {
				client.Receipt
				Suppressed int `json:"suppressed"`
			}
			path := "/emails/" + url.PathEscape(m.ID) + "/" + a.verb
			err := api.Do(ctx, client.Request{Method: http.MethodPost, Path: path, Body: a.body(m), Repeatable: true}, &answer)
			mu.Lock()
			defer mu.Unlock()
			switch {
			case err == nil && a.exception != nil && a.exception(answer.Receipt):
				excepted++
			case err == nil:
				done++
			case leftTheDeadLetters(err):
				gone++
			case concernsOneMail(err):
				refusals++
				bar.clear()
				term.warn("%s: %s", m.ID, err)
			default:
				return err
			}
			if answer.Suppressed > 0 {
				bar.clear()
				term.warn("%s: it does not go to %d of its recipients, who are suppressed.", m.ID, answer.Suppressed)
			}
			if err == nil && len(mails) == 1 && answer.ID != m.ID {
				term.say("Follow it with: posthaste trace %s", answer.ID)
			}
			bar.add(1)
			return nil
		})
	}
	err := calls.Wait()
	bar.clear()
	term.say("%s %d of %d.", a.done, done, len(mails))
	if excepted > 0 {
		term.say("%d %s.", excepted, a.exceptions)
	}
	if gone > 0 {
		term.say("Skipped %d that had just left the dead letters.", gone)
	}
	switch {
	case err != nil:
		return fmt.Errorf("%w\nIt is safe to run the command again", err)
	case refusals > 0:
		return fmt.Errorf("%d refused, for the reasons above", refusals)
	}
	return nil
}

func concernsOneMail(err error) bool {
	return client.RefusedWith(err, http.StatusNotFound, http.StatusConflict, http.StatusGone)
}

func leftTheDeadLetters(err error) bool {
	refusal, ok := errors.AsType[*client.Error](err)
	return ok && refusal.Code == "not_dead_letter"
}
