package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/posthaste-mail/posthaste/shared/store"
)

// maxGroup bounds how many callers share a transaction, and so how long the first of them waits.
const maxGroup = 256

var errClosed = errors.New("the database is closed")

// writer owns the one connection that writes. Callers who arrive while it waits
// for the disk share its next transaction, so under load one fsync serves many,
// and a lone caller waits for nobody.
type writer struct {
	conn     *sql.Conn
	requests chan *request // unbuffered, so a request that was taken is answered
	stopping chan struct{}
	stopped  chan error
	recent   *recent
	meters   *meters
	written  map[store.Key]*row // by the open transaction
	failure  error              // of the last transaction that failed
	failedAt time.Time

	begin, commit, rollback                      *sql.Stmt
	find, insert, update, updateExpiry, remove   *sql.Stmt
	place, unplace                               *sql.Stmt
	add, saveMeter, expiredItems, removeCounters *sql.Stmt
}

// request is one caller's part of a transaction. Its work may return
// store.ErrConflict, having changed nothing; any other error fails the whole group.
type request struct {
	work func() error
	err  error
	done chan struct{}
}

func startWriter(db *sql.DB, recent *recent, meters *meters) (*writer, error) {
	ctx := context.Background()
	conn, err := db.Conn(ctx)
	if err != nil {
		return nil, err
	}
	w := &writer{
		conn: conn, recent: recent, meters: meters, written: map[store.Key]*row{},
		requests: make(chan *request), stopping: make(chan struct{}), stopped: make(chan error),
	}
	// A longer log lets a checkpoint copy each busy page once for many commits.
	_, err = conn.ExecContext(ctx, "PRAGMA wal_autocheckpoint = 4000; PRAGMA journal_size_limit = 33554432; PRAGMA cache_size = -16384")
	if err = errors.Join(err, prepare(conn, w.statements())); err != nil {
		return nil, errors.Join(err, w.close())
	}
	go w.run()
	return w, nil
}

// OR FAIL spares SQLite a journal for each statement; a failure rolls back the transaction anyway.
func (w *writer) statements() map[**sql.Stmt]string {
	return map[**sql.Stmt]string{
		&w.begin:        "BEGIN IMMEDIATE",
		&w.commit:       "COMMIT",
		&w.rollback:     "ROLLBACK",
		&w.find:         "SELECT seq, version, expires, places FROM items WHERE id = ? AND tbl = ?",
		&w.insert:       "INSERT OR FAIL INTO items (version, format, places, labels, body, blob, expires, id, tbl) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
		&w.update:       "UPDATE OR FAIL items SET version = ?, format = ?, places = ?, labels = ?, body = ?, blob = ? WHERE seq = ?",
		&w.updateExpiry: "UPDATE OR FAIL items SET expires = ? WHERE seq = ?",
		&w.remove:       "DELETE FROM items WHERE seq = ?",
		&w.place:        "INSERT OR FAIL INTO places (idx, part, sort, id) VALUES (?, ?, ?, ?)",
		&w.unplace:      "DELETE FROM places WHERE idx = ? AND part = ? AND sort = ? AND id = ?",
		&w.add: `INSERT INTO counters (id, total, expires) VALUES (?, ?, ?)
			ON CONFLICT DO UPDATE SET total = total + excluded.total, expires = excluded.expires RETURNING total`,
		&w.saveMeter:      "INSERT OR REPLACE INTO meters (id, next, taken) VALUES (?, ?, ?)",
		&w.expiredItems:   "SELECT tbl, id FROM items WHERE expires BETWEEN 1 AND ? LIMIT ?",
		&w.removeCounters: "DELETE FROM counters WHERE id IN (SELECT id FROM counters WHERE expires BETWEEN 1 AND ? LIMIT ?)",
	}
}

// While a statement is open SQLite keeps its connection, and does not fold the log into the file.
func (w *writer) close() (err error) {
	for statement := range w.statements() {
		if *statement != nil {
			err = errors.Join(err, (*statement).Close())
		}
	}
	return errors.Join(err, w.conn.Close())
}

// do runs work on the writer's goroutine, and returns once its effects are durable.
func (w *writer) do(ctx context.Context, work func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	r := &request{work: work, done: make(chan struct{})}
	select {
	case w.requests <- r:
		<-r.done
		return r.err
	case <-ctx.Done():
		return ctx.Err()
	case <-w.stopping:
		return errClosed
	}
}

func (w *writer) run() {
	for {
		select {
		case first := <-w.requests:
			w.serve(first)
		case <-w.stopping:
			_, err := w.transact(nil) // for the last draws
			w.stopped <- errors.Join(err, w.close())
			return
		}
	}
}

func (w *writer) stop() error {
	close(w.stopping)
	return <-w.stopped
}

func (w *writer) serve(first *request) {
	group, err := w.transact([]*request{first})
	if err == nil {
		w.recent.keep(w.written)
	} else {
		_, _ = w.rollback.Exec() // SQLite may have rolled back already
		w.failure, w.failedAt = err, time.Now()
	}
	clear(w.written)
	for _, r := range group {
		if err != nil {
			r.err = err
		}
		close(r.done)
	}
}

// transact commits the group's work, and that of whoever joins before it is through.
func (w *writer) transact(group []*request) ([]*request, error) {
	if _, err := w.begin.Exec(); err != nil {
		// Another program may hold the write lock. If each caller waited for it in turn, a shutdown could take hours.
		for next := w.waiting(); next != nil; next = w.waiting() {
			group = append(group, next)
		}
		return group, err
	}
	for i := 0; i < len(group); i++ {
		r := group[i]
		if r.err = r.work(); r.err != nil && !errors.Is(r.err, store.ErrConflict) {
			return group, r.err
		}
		if len(group) < maxGroup {
			if next := w.waiting(); next != nil {
				group = append(group, next)
			}
		}
	}
	if err := w.meters.save(w.saveMeter); err != nil {
		return group, err
	}
	_, err := w.commit.Exec()
	return group, err
}

// waiting takes the next request, or returns nil if no caller is waiting.
func (w *writer) waiting() *request {
	select {
	case next := <-w.requests:
		return next
	default:
		return nil
	}
}
