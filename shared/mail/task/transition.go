package task

import "slices"

// Transition is a change of state, or of recipients' status, that one write made. Its JSON travels in the table's stream.
type Transition struct {
	// State is set when the task was accepted, or ended unsent or unknown.
	State State `json:"state,omitempty"`
	// Status is set instead when recipients' outcomes changed.
	Status     RecipientStatus `json:"fate,omitempty"`
	Recipients []int           `json:"recipients,omitempty"` // indexes into Task.Recipients
}

// TransitionsSince lists the changes between before and t.
func (t *Task) TransitionsSince(before *Task) []Transition {
	var transitions []Transition
	switch {
	case t.State.Sent() && !before.State.Sent():
		transitions = append(transitions, Transition{State: Accepted})
	case t.Closed() && !before.Closed():
		transitions = append(transitions, Transition{State: t.State})
	}
	for _, status := range []RecipientStatus{RecipientDelayed, RecipientDelivered, RecipientBounced, RecipientComplained} {
		var who []int
		for i, r := range t.Recipients {
			if r.reached(status) && !before.Recipients[i].reached(status) {
				who = append(who, i)
			}
		}
		if who != nil {
			transitions = append(transitions, Transition{Status: status, Recipients: who})
		}
	}
	return transitions
}

// reached counts a delivery even when a complaint about it came first.
func (r Recipient) reached(status RecipientStatus) bool {
	if status == RecipientDelivered {
		return !r.DeliveredAt.IsZero()
	}
	return r.Status() == status
}

// Clone returns a copy that no transition of t can change.
func (t *Task) Clone() *Task {
	clone := *t
	clone.Recipients, clone.Attempts, clone.Tags = slices.Clone(t.Recipients), slices.Clone(t.Attempts), slices.Clone(t.Tags)
	return &clone
}
