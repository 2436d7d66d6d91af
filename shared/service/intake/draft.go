package intake

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"time"

	jsonv1 "github.com/go-json-experiment/json/v1" // the bytes that are hashed must never change

	"github.com/posthaste-mail/posthaste/shared/base/fault"
	"github.com/posthaste-mail/posthaste/shared/mail/message"
	"github.com/posthaste-mail/posthaste/shared/mail/policy"
	"github.com/posthaste-mail/posthaste/shared/mail/rules"
	"github.com/posthaste-mail/posthaste/shared/mail/settings"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/service/suppression"
)

// clockSkew is how far ahead of our clock the caller's may run.
const clockSkew = 5 * time.Minute

// draft is a checked request, ready to store.
type draft struct {
	task    *task.Task
	message message.Message
	caller  Caller
	// late is the refusal for a bad deadline. It applies only to new mail, since a repeat may come at any time.
	late error
	// byMessageID is true if a Message-ID stands in for an event or a key.
	byMessageID bool
}

func (s Service) draft(current *settings.Settings, caller Caller, r Request) (draft, error) {
	choice, err := current.TypeWithoutRules(r.Type, caller.DefaultType)
	if err != nil {
		return draft{}, err
	}
	r.Type = choice.Type // ids and fingerprints use this, so a repeat finds its task after the rules have changed
	now := s.Host.Now()
	if err := cmp.Or(r.checkLabels(), r.checkTimes(now)); err != nil {
		return draft{}, err
	}
	m, err := r.compose(current.Templates)
	if err != nil {
		return draft{}, err
	}
	for _, sender := range r.senders(m) {
		if !caller.Covers(sender.Normal()) {
			return draft{}, fault.New(fault.Forbidden, "sender_not_allowed", "this key may not send from %s; use another sender or key", sender.Domain()).In("from")
		}
	}

	choice = current.ApplyRules(choice, rules.Mail{Content: m, Tags: r.Tags, KeyName: caller.KeyName})
	e := Envelope{
		Type: choice.Type, Secret: choice.Secret, EventID: r.EventID, Tags: r.Tags,
		OccurredAt: r.OccurredAt, ScheduledAt: r.ScheduledAt, ExpiresAt: r.ExpiresAt, ExpiresIn: r.ExpiresIn,
	}
	if e.ID, e.Fingerprint, err = s.identify(r, m); err != nil {
		return draft{}, err
	}
	t := s.NewTask(current, e, m, now)
	t.TypeSource, t.TypeRule = choice.Source, choice.Rule
	if err := suppression.CheckLinks(s.Ring, t, m); err != nil {
		return draft{}, err
	}
	m = s.withEdits(current, r, t, m)
	return draft{task: t, message: m, caller: caller, late: r.checkDeadline(t), byMessageID: r.isNamedByMessageID()}, nil
}

// withEdits renders a mail again with editors' changes to its template, unless it is secret. Its task was made from
// the approved wording, so an editor can neither get hold of a secret nor change which mail counts as one.
func (s Service) withEdits(current *settings.Settings, r Request, t *task.Task, approved message.Message) message.Message {
	if t.IsSecret() || !current.Edited(r.Template) {
		return approved
	}
	edited, err := r.compose(current.EditedTemplates)
	if err != nil || suppression.CheckLinks(s.Ring, t, edited) != nil { // the application is not at fault, and its mail must still go
		s.Log.Warn("an email has its template's approved wording, because an editor's does not fit it", "template", r.Template, "task", t.ID)
		return approved
	}
	t.DescribeSubject(edited)
	return edited
}

func (r Request) checkTimes(now time.Time) error {
	switch {
	case r.ExpiresIn != 0 && !r.ExpiresAt.IsZero():
		return fault.Field("expires_at", "invalid_field", "give expires_in or expires_at, not both")
	case r.OccurredAt.After(now.Add(clockSkew)):
		return fault.Field("occurred_at", "invalid_time", "is in the future; check its time zone, or use scheduled_at to send later")
	case r.ScheduledAt.After(now.Add(policy.MaxScheduleAhead)):
		return fault.Field("scheduled_at", "too_far_ahead", "choose a time before %s", now.Add(policy.MaxScheduleAhead).Format(time.RFC3339))
	}
	return nil
}

// checkDeadline names the field that the caller would have to change.
func (r Request) checkDeadline(t *task.Task) error {
	var field string
	switch {
	case !r.ExpiresAt.IsZero():
		field = "expires_at"
	case r.ExpiresIn != 0:
		field = "expires_in"
	case !r.ScheduledAt.IsZero():
		field = "scheduled_at"
	default:
		field = "occurred_at"
	}
	switch deadline := t.ExpiresAt.Format(time.RFC3339); {
	case !t.ExpiresAt.After(t.CreatedAt):
		return fault.Field(field, "deadline_passed", "the deadline, %s, has already passed; set a later one if the email is still of use", deadline)
	case !t.ExpiresAt.After(t.Due):
		return fault.Field(field, "invalid_time", "the deadline, %s, is not after scheduled_at; set a later one", deadline)
	case t.ExpiresAt.Sub(t.Start()) > policy.MaxLifetime:
		return fault.Field(field, "too_far_ahead", "the deadline can be at most %.0f days after the event or the scheduled time", policy.MaxLifetime.Hours()/24)
	}
	return nil
}

// identify gives every repeat of a request the same id, and a fingerprint that shows whether the content is the same too.
// The request is hashed and not the message, so a template edited between two tries makes no conflict.
func (s Service) identify(r Request, m message.Message) (id, fingerprint string, err error) {
	var batchSize int
	switch {
	case r.EventID != "":
		id = task.DeriveID("event", append([]string{r.EventID, r.Type}, addressees(m)...)...)
	case r.Key.Key != "":
		id, batchSize = r.Key.taskID(), r.Key.Of // a longer or shorter batch is other content
	case !r.isNamedByMessageID():
		return task.DeriveID("random", string(s.Host.Random(16))), "", nil
	}
	if r.Raw != nil {
		r = r.hashedRaw()
	}
	if r.HashedAttachments != nil {
		r.Attachments = r.HashedAttachments
	}
	canonical, err := jsonv1.Marshal(struct {
		Request
		BatchSize int `json:"batch_size,omitempty"`
	}{r, batchSize})
	sum := s.Ring.Sum("request", string(canonical))
	if r.isNamedByMessageID() { // some programs reuse a Message-ID, so any difference makes a new mail and not a conflict
		id = task.DeriveID("raw", string(sum))
	}
	return id, base64.RawURLEncoding.EncodeToString(sum[:9]), err
}

// repeatOf answers a draft whose id an earlier request holds.
func (d draft) repeatOf(existing *task.Task) (Receipt, error) {
	differs := existing.Fingerprint != d.task.Fingerprint
	switch {
	case !d.caller.Covers(existing.From):
		return Receipt{}, fault.New(fault.Conflict, "idempotency_conflict", "another sender domain has used this event_id or Idempotency-Key; prefix yours")
	case differs && d.task.EventID == "":
		return Receipt{}, fault.New(fault.Conflict, "idempotency_conflict",
			"was used for email %s, whose content differs; use a new key for a new email", existing.ID).In("Idempotency-Key").With("original_id", existing.ID)
	}
	return Receipt{Task: existing, Duplicate: true, ContentDiffers: differs, Warning: d.warningAbout(existing)}, nil
}

// warningAbout explains that the mail which a request repeats ended unsent, or waits for another time than the one asked for.
func (d draft) warningAbout(existing *task.Task) string {
	name := "event_id"
	if d.byMessageID {
		name = "Message-ID"
	} else if d.task.EventID == "" {
		name = "Idempotency-Key"
	}
	const start = "Nothing was sent or scheduled: this %s already has email %s, which "
	switch unsent := slices.Contains([]task.State{task.Canceled, task.Expired, task.Dead, task.Suppressed}, existing.State); {
	case unsent && !existing.ErasedAt.IsZero():
		return fmt.Sprintf(start+"ended as %s, and a recipient of it has been erased.", name, existing.ID, existing.State)
	case unsent && existing.ResentAs != "":
		return fmt.Sprintf(start+"ended as %s and was resent as %s. For a further email, use a new %[1]s.", name, existing.ID, existing.State, existing.ResentAs)
	case unsent:
		warning := fmt.Sprintf(start+"ended as %s and will not be sent. To send or schedule it again, use a new %[1]s.", name, existing.ID, existing.State)
		if existing.State == task.Canceled && !existing.ScheduledAt.IsZero() {
			warning += " Next time, move scheduled email with PATCH /emails/{id} instead of canceling it."
		}
		return warning
	case existing.State == task.Pending && !existing.ScheduledAt.IsZero() && existing.Fingerprint != d.task.Fingerprint && !existing.ScheduledAt.Equal(d.task.ScheduledAt):
		return fmt.Sprintf(start+"stays scheduled for %s. To move it, use PATCH /emails/%[2]s.", name, existing.ID, existing.ScheduledAt.Format(time.RFC3339))
	}
	return ""
}
