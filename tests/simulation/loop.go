package simulation

import (
	"container/heap"
	"iter"
	"time"
)

// loop is a virtual clock with coroutines. Exactly one thing runs at a time, in
// an order that depends only on the delays asked for.
type loop struct {
	elapsed time.Duration
	// Most events are due within moments, and would be slow to sort among the many timeouts.
	near, far agenda
	scheduled int
	running   *fiber
	// Fibers are reused, since growing a fresh stack costs more than most of them do.
	idle, all []*fiber
}

var epoch = time.Date(2030, time.January, 7, 9, 0, 0, 0, time.UTC)

// now is the true time, which no process can read.
func (l *loop) now() time.Time { return epoch.Add(l.elapsed) }

func (l *loop) after(d time.Duration, do func()) {
	l.scheduled++
	into := &l.near
	if d > time.Second {
		into = &l.far
	}
	heap.Push(into, &event{at: l.elapsed + max(d, 0), order: l.scheduled, do: do})
}

// step runs the next event, and reports whether there was one.
func (l *loop) step() bool {
	from := &l.near
	if len(l.near) == 0 || len(l.far) > 0 && l.far[0].before(l.near[0]) {
		from = &l.far
	}
	if len(*from) == 0 {
		return false
	}
	next := heap.Pop(from).(*event)
	l.elapsed = next.at
	next.do()
	return true
}

// fiber stands for one goroutine.
type fiber struct {
	work         func()
	resume, stop func()
	yield        func(struct{}) bool
}

// killed is the panic that unwinds a fiber. Its work must recover it.
type killed struct{}

func (l *loop) spawn(work func()) {
	if len(l.idle) == 0 {
		l.idle = append(l.idle, l.newFiber())
	}
	f := pop(&l.idle)
	f.work = work
	l.after(0, f.resume)
}

func (l *loop) newFiber() *fiber {
	f := &fiber{}
	next, stop := iter.Pull(func(yield func(struct{}) bool) {
		f.yield = yield
		for more := true; more; more = yield(struct{}{}) {
			f.work()
			l.idle = append(l.idle, f)
		}
	})
	f.resume = func() { l.running = f; next() }
	f.stop = func() { l.running = f; stop() }
	l.all = append(l.all, f)
	return f
}

// park suspends the running fiber until something schedules its resume.
func (l *loop) park() {
	if !l.running.yield(struct{}{}) {
		panic(killed{})
	}
}

func (l *loop) sleep(d time.Duration) {
	l.after(d, l.running.resume)
	l.park()
}

func (l *loop) close() {
	for _, f := range l.all {
		f.stop()
	}
}

type event struct {
	at    time.Duration
	order int
	do    func()
}

func (e *event) before(other *event) bool {
	return e.at < other.at || e.at == other.at && e.order < other.order
}

// agenda is a heap.Interface, earliest first.
type agenda []*event

func (a agenda) Len() int           { return len(a) }
func (a agenda) Swap(i, j int)      { a[i], a[j] = a[j], a[i] }
func (a *agenda) Push(e any)        { *a = append(*a, e.(*event)) }
func (a *agenda) Pop() any          { return pop(a) }
func (a agenda) Less(i, j int) bool { return a[i].before(a[j]) }

func pop[S ~[]E, E any](stack *S) E {
	top := (*stack)[len(*stack)-1]
	*stack = (*stack)[:len(*stack)-1]
	return top
}
