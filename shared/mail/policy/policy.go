// Package policy holds the figures that govern a type of mail: its lane, its
// deadline and how long to wait after each kind of failure. It is pure.
package policy

import "time"

const (
	// MaxLifetime is the furthest a deadline may lie from its business event.
	MaxLifetime = 7 * 24 * time.Hour
	// MaxScheduleAhead is the furthest mail may be scheduled from when it was enqueued.
	MaxScheduleAhead = 30 * 24 * time.Hour
	// Horizon is how far ahead any open task can be due.
	Horizon = MaxScheduleAhead + MaxLifetime
	// MaxSubmission is the longest that one submission may take, however many replies it waits for.
	MaxSubmission = time.Minute
)

// Type is one kind of mail, as config/posthaste.yaml defines it.
type Type struct {
	Lane Lane `yaml:"lane"`
	// Secret is nil if the settings do not say. See IsSecret.
	Secret *bool `yaml:"secret"`
	// Target is when 95% should have reached the recipient's server; zero means none.
	Target   time.Duration `yaml:"target"`
	Deadline time.Duration `yaml:"deadline"`
	// Retries are the waits after each refusal for now.
	Retries []time.Duration `yaml:"retries"`
	// Strict means that no wait is longer than Retries says, and that a throttled attempt counts as a retry.
	Strict       bool         `yaml:"strict"`
	AfterUnknown AfterUnknown `yaml:"after_unknown"`
	// SubmitTimeout is how long a provider may take over one reply. Zero means the lane's default.
	SubmitTimeout time.Duration `yaml:"submit_timeout"`
}

// IsSecret reports whether mail of this type holds a code or a link that nobody but its recipient may see.
func (t Type) IsSecret() bool { return t.Lane.IsSecret(t.Secret) }

// Interactive reports that somebody is waiting at a screen for this mail, as for a login code.
// When urgent mail alone exceeds the provider's rate, such mail goes ahead of the rest.
func (t Type) Interactive() bool { return t.Target > 0 && t.Target < time.Minute }

// AfterUnknown is the rule for an attempt that got no clear answer.
type AfterUnknown struct {
	// Wait is how long the provider's event for that attempt may take.
	Wait time.Duration `yaml:"wait"`
	// Resends is how many possibly duplicate copies may follow.
	Resends int `yaml:"resends"`
}

// RetryWait is the wait after the nth spent attempt, counted from 1; ok is false when none is left.
func (t Type) RetryWait(n int, jitter float64) (wait time.Duration, ok bool) {
	if n > len(t.Retries) {
		return 0, false
	}
	wait = t.Retries[n-1]
	if t.Strict {
		return wait - scale(wait, jitter/2), true
	}
	return lengthen(wait, jitter), true
}

// ThrottleWait is the wait after the nth refusal that spends no attempt: 1, 2, 4 s and so on, up to 256 s.
func ThrottleWait(n int, jitter float64) time.Duration {
	return lengthen(time.Second<<min(n-1, 8), jitter)
}

// lengthen adds up to a fifth, so that tasks which failed together do not return together.
func lengthen(wait time.Duration, jitter float64) time.Duration { return wait + scale(wait, jitter/5) }

func scale(d time.Duration, by float64) time.Duration {
	return time.Duration(float64(d) * by).Truncate(time.Millisecond)
}

// Types are the configured types by name.
type Types map[string]Type

// For returns the named type. A task can outlive its type's entry in the
// configuration; it then gets a cautious rule instead of being stranded.
func (ts Types) For(name string) Type {
	if t, ok := ts[name]; ok {
		return t
	}
	return Type{
		Retries:      []time.Duration{10 * time.Second, time.Minute, 10 * time.Minute},
		AfterUnknown: AfterUnknown{Wait: 3 * time.Minute},
	}
}
