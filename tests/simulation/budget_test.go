package simulation

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/posthaste-mail/posthaste/shared/base/telemetry"
	"github.com/posthaste-mail/posthaste/shared/mail/policy"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
)

// start leaves time for the first sweep to read the provider's quota.
const start = 5 * time.Second

// calmWorld has no faults but its providers' outages.
func calmWorld(t *testing.T, s setup) *world {
	t.Helper()
	t.Parallel()
	s.seed, s.trace = *firstSeed, traceOutput()
	w, err := newWorld(s)
	require.NoError(t, err)
	return w
}

func play(t *testing.T, w *world) {
	t.Helper()
	if err := runInBubble(t, w); err != nil {
		t.Fatalf("broken %v\nreplay: go test -tags integration ./tests/simulation -run '^%s$' -seed %d -trace", err, t.Name(), w.seed)
	}
}

func (w *world) orderMany(n int, mailType string, from, every time.Duration) []*mail {
	mails := make([]*mail, n)
	for i := range mails {
		mails[i] = w.order(from+time.Duration(i)*every, mailType)
	}
	return mails
}

// waits are in rising order. Every mail must have gone exactly once.
func waits(t *testing.T, mails []*mail) []time.Duration {
	t.Helper()
	all := make([]time.Duration, len(mails))
	for i, m := range mails {
		copies := m.copies()
		require.Len(t, copies, 1, "%s ended %s: %s", m.request.Type, m.task.State, m.task.Reason)
		all[i] = copies[0].at.Sub(m.askedAt).Round(time.Millisecond)
	}
	slices.Sort(all)
	return all
}

func p95(sorted []time.Duration) time.Duration { return sorted[(len(sorted)*95+99)/100-1] }

// rateUsed is the share of the primary's rate that went out up to the last mail.
// It leaves out the first second's worth, which an idle budget lets go early.
func (w *world) rateUsed() float64 {
	sent := w.primary.lastDay[int(w.primary.rate):]
	return float64(len(sent)-1) / (sent[len(sent)-1] - sent[0]).Seconds() / w.primary.rate
}

func (w *world) assertNobodyPaged(t *testing.T) {
	t.Helper()
	for _, alarm := range []telemetry.Metric{
		telemetry.QuotaSpent, telemetry.Pauses, telemetry.DeadLetters, telemetry.CodesLost, telemetry.BackupAttempts, telemetry.EndedUnknown,
	} {
		assert.Zero(t, w.metrics[alarm], alarm)
	}
	assert.Zero(t, w.seen[sawTimeout], sawTimeout)
}

func TestABurstOfCodesPassesANewsletter(t *testing.T) { burstBehind(t, 1500) }

// burstBehind asks for a hundred codes at once, halfway through a backlog of bulk mail.
func burstBehind(t *testing.T, backlog int) {
	w := calmWorld(t, setup{primary: &carrier{rate: 14}})
	bulk := w.orderMany(backlog, "bulk", start, 2*time.Millisecond)
	codes := w.orderMany(100, "verification", start+time.Duration(backlog/2)*time.Second/14, 0)
	play(t, w)

	waits(t, bulk)
	codeWaits, messages := waits(t, codes), float64(w.lanes[policy.Bulk].sent)/float64(len(bulk))
	t.Logf("%d bulk: codes p95 %v, slowest %v; %.3f queue messages a bulk mail; %.1f%% of the rate used; %d throttles",
		len(bulk), p95(codeWaits), slices.Max(codeWaits), messages, 100*w.rateUsed(), w.seen[sawRateExceeded])
	assert.LessOrEqual(t, p95(codeWaits), 10*time.Second)
	assert.LessOrEqual(t, messages, 1.1)
	assert.GreaterOrEqual(t, w.rateUsed(), 0.95)
	w.assertNobodyPaged(t)
}

// unhindered is a code's longest way with nothing ahead of it: the stream's poll, and a dozen calls.
const unhindered = streamPoll + 100*time.Millisecond

func TestACodeWaitsForNoOtherMail(t *testing.T) {
	w := calmWorld(t, setup{primary: &carrier{rate: 14}})
	bulk, receipts := w.orderMany(200, "bulk", start, time.Millisecond), w.orderMany(400, "receipt", start+time.Second, time.Millisecond)
	codes := w.orderMany(40, "verification", start, 1100*time.Millisecond)
	play(t, w)

	codeWaits, receiptWaits, bulkWaits := waits(t, codes), waits(t, receipts), waits(t, bulk)
	t.Logf("slowest code %v, receipt %v, bulk %v; %.1f%% of the rate used",
		slices.Max(codeWaits), slices.Max(receiptWaits), slices.Max(bulkWaits), 100*w.rateUsed())
	assert.LessOrEqual(t, slices.Max(codeWaits), unhindered)
	assert.Less(t, slices.Max(receiptWaits), bulkWaits[len(bulk)/4], "receipts overtake bulk mail that came before them")
	w.assertNobodyPaged(t)
}

func TestCodesAloneCanUseMostOfTheRate(t *testing.T) {
	w := calmWorld(t, setup{primary: &carrier{rate: 14}})
	for range 12 * 30 {
		w.order(start+w.between(0, 30*time.Second), "verification")
	}
	play(t, w)

	codeWaits := waits(t, w.orders)
	t.Logf("codes p95 %v, slowest %v; %d throttles", p95(codeWaits), slices.Max(codeWaits), w.seen[sawRateExceeded])
	assert.Less(t, slices.Max(codeWaits), 5*time.Second)
}

func TestCodesStayFastThroughAPausedStream(t *testing.T) {
	w := calmWorld(t, setup{primary: &carrier{rate: 14}, streamsResume: 2 * time.Minute})
	codes := w.orderMany(300, "verification", start, 500*time.Millisecond)
	play(t, w)

	codeWaits := waits(t, codes)
	t.Logf("slowest code %v", slices.Max(codeWaits))
	assert.Less(t, slices.Max(codeWaits), 2*time.Second+unhindered, "the records of codes that have gone must not delay new ones")
}

func TestFiveHundredASecond(t *testing.T) {
	w := calmWorld(t, setup{primary: &carrier{rate: 500}})
	bulk := w.orderMany(1500, "bulk", start, 500*time.Microsecond)
	codes := w.orderMany(30, "verification", start, 100*time.Millisecond)
	play(t, w)

	waits(t, bulk)
	codeWaits := waits(t, codes)
	t.Logf("slowest code %v; %.1f%% of the rate used; %d throttles", slices.Max(codeWaits), 100*w.rateUsed(), w.seen[sawRateExceeded])
	assert.LessOrEqual(t, slices.Max(codeWaits), unhindered)
	assert.GreaterOrEqual(t, w.rateUsed(), 0.95)
	w.assertNobodyPaged(t)
}

func sandbox() *carrier { return &carrier{rate: 1, perDay: 200} }

func TestTheSandboxRateLosesNoCode(t *testing.T) {
	w := calmWorld(t, setup{primary: sandbox()})
	others := slices.Concat(w.orderMany(60, "bulk", start, 0), w.orderMany(60, "receipt", start, 0))
	codes := slices.Concat(w.orderMany(15, "verification", start, 7300*time.Millisecond), w.orderMany(5, "verification", time.Minute, 0))
	play(t, w)

	waits(t, others)
	codeWaits := waits(t, codes)
	t.Logf("codes median %v, slowest %v; %.1f%% of the rate used; %d throttles",
		codeWaits[len(codes)/2], slices.Max(codeWaits), 100*w.rateUsed(), w.seen[sawRateExceeded])
	assert.LessOrEqual(t, slices.Max(codeWaits), 7*time.Second)
	assert.LessOrEqual(t, w.seen[sawRateExceeded], 2, "each throttle costs a code one of its four attempts")
	w.assertNobodyPaged(t)
}

func TestOrdinaryThrottlingPagesNobody(t *testing.T) {
	w := calmWorld(t, setup{primary: &carrier{rate: 14}, chances: chances{throttled: 0.1}, calmAfter: time.Minute})
	receipts := w.orderMany(200, "receipt", start, 0)
	play(t, w)

	waits(t, receipts)
	assert.Positive(t, w.seen[string(throttled)])
	w.assertNobodyPaged(t)
}

func TestTheSandboxKeepsQuotaForCodes(t *testing.T) {
	w := calmWorld(t, setup{primary: sandbox()})
	bulk, receipts := w.orderMany(170, "bulk", start, 0), w.orderMany(50, "receipt", 5*time.Minute, 0)
	for _, m := range slices.Concat(bulk, receipts) {
		m.request.ExpiresIn = 20 * time.Minute
	}
	codes := w.orderMany(20, "verification", 10*time.Minute, 5*time.Second)
	play(t, w)

	sent := func(mails []*mail) (n int) {
		for _, m := range mails {
			n += len(m.copies())
		}
		return n
	}
	t.Logf("of 200 a day: %d bulk, %d receipts, %d codes", sent(bulk), sent(receipts), sent(codes))
	assert.InDelta(t, 149, sent(bulk), 1, "bulk stops at three quarters")
	assert.InDelta(t, 179, sent(bulk)+sent(receipts), 1, "receipts stop at nine tenths")
	assert.LessOrEqual(t, slices.Max(waits(t, codes)), unhindered)
	assert.Positive(t, w.metrics[telemetry.QuotaSpent])
}

func TestMailWaitsOutASpentQuota(t *testing.T) {
	primary := sandbox()
	primary.lastDay = slices.Repeat([]time.Duration{-23 * time.Hour}, 200) // by another sender on the account
	w := calmWorld(t, setup{primary: primary})
	code, receipts := w.order(start, "verification"), w.orderMany(20, "receipt", start, time.Second)
	play(t, w)

	assert.Equal(t, task.Expired, code.task.State)
	assert.Positive(t, w.metrics[telemetry.QuotaSpent])
	assert.Positive(t, w.metrics[telemetry.CodesLost])
	assert.Less(t, slices.Max(waits(t, receipts)), time.Hour+10*time.Minute)
}

func TestAFloodOfUrgentMailKeepsNoCodeWaiting(t *testing.T) {
	w := calmWorld(t, setup{primary: &carrier{rate: 14}})
	receipts := w.orderMany(300, "receipt", start, 0)
	resets := w.orderMany(1500, "recovery", start+time.Second, 2*time.Millisecond)
	codes := slices.Concat(w.orderMany(30, "verification", start, 3*time.Second), w.orderMany(80, "verification", time.Minute, 0))
	play(t, w)

	codeWaits, resetWaits, receiptWaits := waits(t, codes), waits(t, resets), waits(t, receipts)
	t.Logf("slowest code %v, reset %v; %.1f%% of the rate used", slices.Max(codeWaits), slices.Max(resetWaits), 100*w.rateUsed())
	assert.Less(t, codeWaits[20], time.Second)
	assert.Less(t, slices.Max(codeWaits), 10*time.Second)
	assert.Less(t, slices.Max(resetWaits), receiptWaits[len(receipts)/2], "resets overtake the receipts that came before them")
	assert.GreaterOrEqual(t, w.rateUsed(), 0.95)
	w.assertNobodyPaged(t)
}

func TestCanceledUrgentMailKeepsNoBudget(t *testing.T) {
	for flood, limit := range map[string]time.Duration{"recovery": unhindered, "verification": 10 * time.Second} {
		t.Run(flood, func(t *testing.T) {
			w := calmWorld(t, setup{primary: &carrier{rate: 14}})
			for _, m := range w.orderMany(1500, flood, start, time.Millisecond) {
				w.cancel(start+4*time.Second, m)
			}
			code := w.orderMany(1, "verification", start+5*time.Second, 0)
			later := w.orderMany(14, "recovery", start+20*time.Second, 0)
			play(t, w)

			assert.Less(t, waits(t, code)[0], limit)
			assert.Less(t, slices.Max(waits(t, later)), 2*time.Second)
		})
	}
}
