package simulation

import (
	"bytes"
	"flag"
	"io"
	"maps"
	"os"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/posthaste-mail/posthaste/shared/mail/task"
)

const usualSeeds = 8

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed to run")
	seeds     = flag.Uint64("seeds", usualSeeds, "the fewest seeds to run")
	size      = flag.Int("size", 1, "how many times 250 mails each seed sends")
	trace     = flag.Bool("trace", false, "print every write, submission and fault")
)

func traceOutput() io.Writer {
	if *trace {
		return os.Stdout
	}
	return nil
}

// runInBubble stops the real clock too. The use cases set timeouts on contexts, which
// would otherwise fire on a slow machine and make a run that no seed can replay.
func runInBubble(t *testing.T, w *world) (err error) {
	synctest.Test(t, func(*testing.T) { err = w.run() })
	return err
}

func runStorm(t *testing.T, seed uint64, trace io.Writer) *world {
	t.Helper()
	w, err := newStorm(seed, *size, trace)
	require.NoError(t, err)
	if err := runInBubble(t, w); err != nil {
		t.Fatalf("broken %v\nreplay: go test ./tests/simulation -run TestPromisesHold -args -seed %d -seeds 1 -size %d -trace", err, seed, *size)
	}
	return w
}

func TestPromisesHoldThroughFaults(t *testing.T) {
	t.Parallel()
	seen, stored, ran := map[string]int{}, 0, uint64(0)
	unmet := everythingToMeet()
	if *seeds < usualSeeds {
		unmet = nil // a replay cannot meet everything
	}
	// Any change to the code deals the faults anew, so go on until the rare ones have come up.
	for ran < *seeds || len(unmet) > 0 && ran < 10*(*seeds) {
		w := runStorm(t, *firstSeed+ran, traceOutput())
		stored += len(w.mails)
		for what, n := range w.seen {
			seen[what] += n
		}
		unmet = slices.DeleteFunc(unmet, func(what string) bool { return seen[what] > 0 })
		if ran++; ran%200 == 0 {
			t.Logf("%d tasks so far", stored)
		}
	}
	t.Logf("%d tasks over %d seeds", stored, ran)
	for _, what := range slices.Sorted(maps.Keys(seen)) {
		t.Logf("%9d  %s", seen[what], what)
	}
	assert.Empty(t, unmet, "these never happened, so the checks on them proved nothing")
}

func everythingToMeet() []string {
	all := slices.Clone(situations)
	for _, m := range slices.AppendSeq(slices.Clone(outages), maps.Keys(usualChances)) {
		all = append(all, string(m))
	}
	for _, state := range task.States() {
		if state != task.Pending && state != task.Sending && state != task.Retrying {
			all = append(all, endedAs(state))
		}
	}
	return all
}

func TestOneSeedGivesOneRun(t *testing.T) {
	t.Parallel()
	var first, again, other bytes.Buffer
	runStorm(t, *firstSeed, &first)
	runStorm(t, *firstSeed, &again)
	runStorm(t, *firstSeed+1, &other)
	assert.True(t, bytes.Equal(first.Bytes(), again.Bytes()), "one seed gave two traces: something reads a real clock, real randomness or a map's order")
	assert.False(t, bytes.Equal(first.Bytes(), other.Bytes()), "two seeds gave one trace")
}
