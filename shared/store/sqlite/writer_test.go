package sqlite

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCallersShareOneWaitForAnotherProgramsLock(t *testing.T) {
	ctx, s := t.Context(), open(t, newPath(t))
	other, err := s.db.Conn(ctx)
	require.NoError(t, err)
	defer other.Close()
	_, err = other.ExecContext(ctx, "BEGIN IMMEDIATE")
	require.NoError(t, err)
	_, err = s.writer.conn.ExecContext(ctx, "PRAGMA busy_timeout = 0")
	require.NoError(t, err)

	w := *s.writer // a copy whose channel can hold the callers who arrive during the wait
	first, second := &request{done: make(chan struct{})}, &request{done: make(chan struct{})}
	w.requests = make(chan *request, 1)
	w.requests <- second
	w.serve(first)
	require.ErrorContains(t, first.err, "locked")
	require.ErrorContains(t, second.err, "locked")

	_, err = other.ExecContext(ctx, "ROLLBACK")
	require.NoError(t, err)
	require.NoError(t, s.Commit(ctx, item("after", noon)))
}
