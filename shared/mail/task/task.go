// Package task is the life of one mail. It is pure, and every transition is here.
//
// The failure model: a worker may die or freeze between any two steps, a write
// may commit yet report failure, and wake-ups and provider events may be lost,
// repeated, late or reordered. The stored task is the only truth. Callers read
// it, apply one of these methods and write it back on condition of the version
// they read.
package task

import (
	"time"

	"github.com/posthaste-mail/posthaste/shared/base/unknown"
	"github.com/posthaste-mail/posthaste/shared/mail/policy"
	"github.com/posthaste-mail/posthaste/shared/mail/project"
)

// Task is everything known about one mail except its content. Its JSON is a stored format.
type Task struct {
	ID      string       `json:"-"`
	Version int64        `json:"-"` // as read from the store; zero until first stored
	Project project.Name `json:"project,omitempty"`
	// Nonce marks the request that won the id. It names the body and tags submissions.
	Nonce string      `json:"nonce"`
	Type  string      `json:"type"`
	Lane  policy.Lane `json:"lane"`
	// TypeSource says what chose the type, and TypeRule describes the rule if one did.
	TypeSource TypeSource `json:"by,omitempty"`
	TypeRule   string     `json:"rule,omitempty"`
	// Secret is stored only where it differs from the lane's default. See IsSecret.
	Secret *bool `json:"secret,omitempty"`

	EventID     string `json:"event,omitempty"`
	Fingerprint string `json:"print,omitempty"` // keyed hash of the request, to recognise a repeat

	From       string      `json:"from"`              // bare address, in normal form
	Subject    string      `json:"subject,omitempty"` // shortened, for lists; never set for secret mail
	Recipients []Recipient `json:"recipients"`
	Tags       []Tag       `json:"tags,omitempty"`
	Raw        bool        `json:"raw,omitempty"` // its sender supplied the MIME

	CreatedAt   time.Time `json:"created"`
	OccurredAt  time.Time `json:"occurred,omitzero"` // the business event, if not CreatedAt
	ScheduledAt time.Time `json:"scheduled,omitzero"`
	ExpiresAt   time.Time `json:"expires"`

	State    State     `json:"state"`
	Reason   string    `json:"reason,omitempty"` // why it waits or how it ended
	Due      time.Time `json:"due,omitzero"`     // set exactly while the task is open
	ClosedAt time.Time `json:"closed,omitzero"`
	Attempts []Attempt `json:"attempts,omitempty"`

	// Express says that the task was unlike its lane's backlog when it came, and goes ahead of that.
	Express   bool      `json:"express,omitempty"`
	HeldSince time.Time `json:"held,omitzero"`
	// Slot names the provider in whose budget the task has reserved a slot at Due.
	Slot              string    `json:"slot,omitempty"`
	CancelRequestedAt time.Time `json:"cancel,omitzero"`
	PossibleDuplicate bool      `json:"possible_duplicate,omitempty"`

	CompletedAt time.Time `json:"completed,omitzero"`
	DismissedAt time.Time `json:"dismissed,omitzero"`
	ErasedAt    time.Time `json:"erased,omitzero"`
	ResentAt    time.Time `json:"resent,omitzero"`
	ResentAs    string    `json:"resent_as,omitempty"`
	ResendOf    string    `json:"resend_of,omitempty"`

	unknown.Fields `json:"-"`
}

// Tag is the application's own label. It never reaches a provider.
type Tag struct {
	Name  string `json:"name"`
	Value string `json:"value"`

	unknown.Fields `json:"-"`
}

// TypeSource is what chose a mail's type. Codes for challenges, and mail from before rules existed, have none.
type TypeSource string

// The sources, in the order in which they are tried.
const (
	FromRequest TypeSource = "request"
	FromRule    TypeSource = "rule"
	FromKey     TypeSource = "key"
	FromDefault TypeSource = "default"
)

// IsSecret reports that the mail's content can be neither read back nor resent, and is erased when the task closes.
func (t *Task) IsSecret() bool { return t.Lane.IsSecret(t.Secret) }

// SetSecret must follow the choice of the lane, and come before Describe.
func (t *Task) SetSecret(secret bool) {
	if t.Secret = nil; secret != t.IsSecret() {
		t.Secret = &secret
	}
}

// NewestFormat is the newest format of a stored task that this release reads.
const NewestFormat = 2

// Format is the oldest format that can hold the task. Older releases leave a task in a newer format
// alone, so a feature that they would mishandle raises NewestFormat, and returns it here for its own tasks only.
func (t *Task) Format() int {
	if t.Raw || t.Project != project.Default || t.withholds() || t.IsSecret() && t.Lane != policy.Urgent {
		return 2
	}
	return 1
}

// Open starts the life of a task whose descriptive fields and deadline are filled in.
func (t *Task) Open(now time.Time) {
	t.State, t.CreatedAt, t.Due = Pending, now, now
	if t.ScheduledAt.After(now) {
		t.Due = t.ScheduledAt
	}
}

// Closed reports that the task will never be submitted again.
func (t *Task) Closed() bool { return !t.ClosedAt.IsZero() }

// Start is the moment from which the target and the deadline run.
func (t *Task) Start() time.Time {
	switch {
	case !t.ScheduledAt.IsZero():
		return t.ScheduledAt
	case !t.OccurredAt.IsZero():
		return t.OccurredAt
	}
	return t.CreatedAt
}

// NextWake is when an open task next needs attention. During an attempt that is when its lease
// ends. A claim does not store this in Due, because changing Due costs two index writes.
func (t *Task) NextWake() time.Time {
	if t.State == Sending {
		return t.Latest().At.Add(t.Lane.Lease(t.SubmissionLimit()))
	}
	return t.Due
}

// DeadLetter reports that the task awaits an operator. A stale code is of no
// use to anyone, so urgent mail stops being a dead letter at its deadline.
func (t *Task) DeadLetter(now time.Time) bool {
	if !t.Closed() || !t.DismissedAt.IsZero() || t.ResentAs != "" || !t.ErasedAt.IsZero() {
		return false
	}
	if t.Lane == policy.Urgent {
		return (t.State == Dead || t.State == Unknown) && now.Before(t.ExpiresAt)
	}
	return t.State == Dead || t.State == Unknown || t.State == Expired
}

// CodeLost reports that urgent mail ended unsent, so that somebody waited for it in vain.
func (t *Task) CodeLost() bool {
	return t.Lane == policy.Urgent && (t.State == Expired || t.State == Dead)
}

// waitUntil makes the task wait, or ends it if its deadline would pass meanwhile.
func (t *Task) waitUntil(due time.Time, state State, reason string, now time.Time) {
	if !due.Before(t.ExpiresAt) {
		t.end(Expired, "the next attempt would miss the deadline: "+reason, now)
		return
	}
	t.State, t.Reason, t.Due = state, reason, due
}

// end closes a task that no provider is known to have accepted.
func (t *Task) end(state State, reason string, now time.Time) {
	if t.unresolved() > 0 && state != Unknown { // every other end promises that nothing was sent
		state, reason = Unknown, "an attempt may have been accepted; "+reason
	}
	t.close(state, reason, now)
}

func (t *Task) close(state State, reason string, now time.Time) {
	t.State, t.Reason = state, reason
	t.Due, t.HeldSince, t.Slot = time.Time{}, time.Time{}, ""
	if !t.Closed() {
		t.ClosedAt = now
	}
}
