package storetest

import (
	"context"
	"errors"
	"sync"

	"github.com/posthaste-mail/posthaste/shared/store"
)

// ErrDown is the error of every scripted failure.
var ErrDown = errors.New("the store is down")

// Fault is what becomes of one Commit.
type Fault int

const (
	Works      Fault = iota
	Fails            // nothing is written, and the caller gets ErrDown
	LosesReply       // it commits, yet the caller gets ErrDown
	Collides         // it commits, yet the caller gets store.ErrConflict, as when a retry meets its own first try
)

// Faulty wraps a store whose commits fail as a test scripts them.
type Faulty struct {
	store.Store

	mu     sync.Mutex
	script []Fault
}

// Script decides the next commits, in order. Those after them work.
func (f *Faulty) Script(faults ...Fault) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.script = faults
}

func (f *Faulty) next() (fault Fault) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.script) > 0 {
		fault, f.script = f.script[0], f.script[1:]
	}
	return fault
}

func (f *Faulty) Commit(ctx context.Context, writes ...store.Write) error {
	fault := f.next()
	if fault == Fails {
		return ErrDown
	}
	if err := f.Store.Commit(ctx, writes...); err != nil || fault == Works {
		return err
	}
	if fault == Collides {
		return store.ErrConflict
	}
	return ErrDown
}
