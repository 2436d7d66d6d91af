// Package queuetest has recording fakes of a queue and a scheduler. They have no clock: a
// test reads what was asked for, and decides itself when that happens.
package queuetest

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/posthaste-mail/posthaste/shared/base/host"
	"github.com/posthaste-mail/posthaste/shared/mail/policy"
	"github.com/posthaste-mail/posthaste/shared/queue"
)

// NewWaker returns a Waker over fakes, and the fakes.
func NewWaker(h host.Host) (queue.Waker, map[policy.Lane]*Queue, *Scheduler) {
	queues, scheduler := map[policy.Lane]*Queue{}, &Scheduler{}
	waker := queue.Waker{Lanes: map[policy.Lane]queue.Queue{}, Express: &Queue{}, Scheduler: scheduler, Host: h}
	for _, lane := range policy.Lanes() {
		queues[lane] = &Queue{}
		waker.Lanes[lane] = queues[lane]
	}
	return waker, queues, scheduler
}

// Queue is a queue.Queue that ignores delays. The zero value is ready.
type Queue struct {
	Err error // if set, every call fails with it

	mu       sync.Mutex
	held     []held
	receipts int
}

type held struct {
	queue.Message
	receipt string // set while it is hidden
}

func (q *Queue) Send(_ context.Context, messages ...queue.Message) error {
	if q.Err != nil {
		return q.Err
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, m := range messages {
		q.held = append(q.held, held{Message: m})
	}
	return nil
}

// Receive hides what it returns for good.
func (q *Queue) Receive(context.Context, time.Duration) ([]queue.Received, error) {
	if q.Err != nil {
		return nil, q.Err
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	var received []queue.Received
	for i := range q.held {
		if m := &q.held[i]; m.receipt == "" && len(received) < 10 {
			q.receipts++
			m.receipt = strconv.Itoa(q.receipts)
			received = append(received, queue.Received{Body: m.Body, Receipt: m.receipt})
		}
	}
	return received, nil
}

func (q *Queue) Delete(_ context.Context, messages ...queue.Received) error {
	if q.Err != nil {
		return q.Err
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, m := range messages {
		q.held = slices.DeleteFunc(q.held, func(h held) bool { return h.receipt == m.Receipt })
	}
	return nil
}

// Depth counts the messages that were sent without a delay.
func (q *Queue) Depth(context.Context) (int, error) {
	undelayed := slices.DeleteFunc(q.Messages(), func(m queue.Message) bool { return m.Delay > 0 })
	return len(undelayed), q.Err
}

// Messages lists what has been sent, and neither deleted nor taken.
func (q *Queue) Messages() []queue.Message {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.messages()
}

// Take is Messages, and empties the queue.
func (q *Queue) Take() []queue.Message {
	q.mu.Lock()
	defer q.mu.Unlock()
	messages := q.messages()
	q.held = nil
	return messages
}

func (q *Queue) messages() (messages []queue.Message) {
	for _, h := range q.held {
		messages = append(messages, h.Message)
	}
	return messages
}

// Scheduler is a queue.Scheduler whose one-shots never fire. The zero value is ready.
type Scheduler struct {
	mu    sync.Mutex
	shots []OneShot
}

// OneShot is the arguments of a call to Once.
type OneShot struct {
	Name string
	At   time.Time
	Lane policy.Lane
	Body string
}

func (s *Scheduler) Once(_ context.Context, name string, at time.Time, lane policy.Lane, body string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.ContainsFunc(s.shots, func(shot OneShot) bool { return shot.Name == name }) {
		s.shots = append(s.shots, OneShot{name, at, lane, body})
	}
	return nil
}

// Take returns the one-shots created so far, and forgets them as firing would.
func (s *Scheduler) Take() []OneShot {
	s.mu.Lock()
	defer s.mu.Unlock()
	shots := s.shots
	s.shots = nil
	return shots
}
