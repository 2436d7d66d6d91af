package webhook

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/posthaste-mail/posthaste/shared/base/host"
	"github.com/posthaste-mail/posthaste/shared/base/httppost"
	"github.com/posthaste-mail/posthaste/shared/mail/message"
	"github.com/posthaste-mail/posthaste/shared/mail/project"
	"github.com/posthaste-mail/posthaste/shared/mail/settings"
	"github.com/posthaste-mail/posthaste/shared/queue"
	"github.com/posthaste-mail/posthaste/shared/store"
	"github.com/posthaste-mail/posthaste/shared/store/tasks"
)

// retryWaits are Resend's: seven tries over about eighteen hours. Jitter adds up to a tenth.
var retryWaits = []time.Duration{5 * time.Second, 5 * time.Minute, 30 * time.Minute, 2 * time.Hour, 5 * time.Hour, 10 * time.Hour}

// Poster takes webhooks from their queue to their endpoints. It remembers which
// endpoints hang, so a process makes one and keeps it.
type Poster struct {
	Settings settings.Source
	// RefreshSettings makes Settings give the latest version.
	RefreshSettings func(context.Context) error
	Secret          string // base64, with or without "whsec_"
	Tasks           tasks.Repo
	Queue, Failed   queue.Queue
	Transport       http.RoundTripper // nil for the default
	Host            host.Host
	Log             *slog.Logger

	stalls stalls
}

// Post handles one message from the webhook queue. An endpoint's failure is no
// error: the next try is queued. An error asks for the same message again.
func (p *Poster) Post(ctx context.Context, body string) error {
	w, err := readWebhook(body)
	if err != nil {
		return err
	}
	if w.Due.After(p.Host.Now()) {
		return p.requeue(ctx, w)
	}
	t, err := p.Tasks.Get(ctx, w.Task)
	if errors.Is(err, tasks.ErrNotFound) {
		p.Log.WarnContext(ctx, "webhook dropped: its email is no longer kept", w.logAttrs()...)
		return nil
	}
	if err != nil {
		return err
	}
	endpoint, ok := p.Settings().In(t.Project).Webhooks.Named(w.Endpoint)
	if !ok { // the sender may have seen a push before this process has
		if err := p.RefreshSettings(ctx); err != nil {
			return err
		}
		endpoint, ok = p.Settings().In(t.Project).Webhooks.Named(w.Endpoint)
	}
	if !ok {
		p.Log.WarnContext(ctx, "webhook dropped: its endpoint is no longer configured", w.logAttrs()...)
		return nil
	}
	failure := p.try(ctx, t.Project, endpoint, w.ID, store.JSON(payloadOf(w.event, t)))
	if failure == nil {
		return nil
	}
	if ctx.Err() != nil { // our own shutdown does not count as a failed try
		return ctx.Err()
	}
	return p.retry(ctx, t.Project, w, failure)
}

func (p *Poster) try(ctx context.Context, name project.Name, endpoint settings.Webhook, id, body string) error {
	now := p.Host.Now()
	if p.stalls.restsUntil(name.Key(endpoint.Name)).After(now) {
		return errResting
	}
	header, err := sign(SecretOf(name, p.Secret), id, now, body)
	if err != nil {
		return err
	}
	_, err = httppost.JSON(ctx, p.Transport, endpoint.URL, body, header)
	p.stalls.note(name.Key(endpoint.Name), errors.Is(err, httppost.ErrTimeout), p.Host.Now())
	return err
}

func (p *Poster) retry(ctx context.Context, name project.Name, w webhook, failure error) error {
	w.Tries, w.Failure = w.Tries+1, message.MaskText(failure.Error())
	if w.Tries > len(retryWaits) {
		p.Log.ErrorContext(ctx, "webhook ran out of retries", w.logAttrs()...)
		w.Tries, w.Due = 0, time.Time{} // so that moving it back to the queue starts afresh
		return p.Failed.Send(ctx, queue.Message{Body: webhookKind.EncodeMessage(w)})
	}
	p.Log.WarnContext(ctx, "webhook failed", w.logAttrs()...)
	wait := max(retryWaits[w.Tries-1], p.stalls.restsUntil(name.Key(w.Endpoint)).Sub(p.Host.Now()))
	w.Due = p.Host.Now().Add(wait + host.UpTo(p.Host, wait/10)).Truncate(time.Millisecond)
	return p.requeue(ctx, w)
}

// requeue delays the message as long as a queue allows. After a longer backoff it comes back early, and is requeued again.
func (p *Poster) requeue(ctx context.Context, w webhook) error {
	return p.Queue.Send(ctx, queue.Message{Body: webhookKind.EncodeMessage(w), Delay: min(max(w.Due.Sub(p.Host.Now()), 0), queue.MaxDelay)})
}

func (w webhook) logAttrs() []any {
	return []any{"endpoint", w.Endpoint, "event", w.Type, "webhook", w.ID, "task", w.Task, "tries", w.Tries, "failure", w.Failure}
}
