package challenge

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/posthaste-mail/posthaste/shared/mail/message"
	"github.com/posthaste-mail/posthaste/shared/mail/policy"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/service/challenge/code"
	"github.com/posthaste-mail/posthaste/shared/store"
)

func TestALoginFromStartToEnd(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		status, err := w.ask(visitor, "Click evil.test <Ada@Example.com>")
		require.NoError(t, err)
		assert.Equal(t, Status{
			ID: status.ID, State: Pending, Delivery: OnItsWay, Reference: status.Reference, Digits: 6,
			ExpiresAt: w.Host.Now().Add(10 * time.Minute), ExpiresIn: 600, ResendAfter: 30, ChecksLeft: 5, SendsLeft: 4,
		}, status)
		queued, mail := w.mail(status.ID)
		assert.Equal(t, []message.Address{{Email: "Ada@example.com"}}, mail.To, "a caller's text stays out of the mail")
		assert.Equal(t, status.Reference+" 10", mail.Subject)
		assert.Equal(t, policy.Urgent, queued.Lane)
		assert.Equal(t, status.ExpiresAt, queued.ExpiresAt)
		assert.Len(t, w.urgent.Messages(), 1)

		proof := w.prove(status.ID)
		assert.Equal(t, proof, w.prove(status.ID), "the right code returns the same token")
		assert.Equal(t, Verified, w.look(status.ID).State)
		assert.NotZero(t, w.task(queued.ID).CompletedAt)
		assert.Equal(t, "already_verified", outcomeOf(w.Resend(t.Context(), visitor, status.ID, true)))

		proven, err := w.Redeem(t.Context(), status.ID, proof)
		require.NoError(t, err)
		assert.Equal(t, Proven{Channel: Email, Email: "Ada@example.com"}, proven)
		assert.Equal(t, "used", w.redeem(status.ID, proof))
		assert.Equal(t, "used", w.guess(status.ID, mail.Text))
		assert.Equal(t, Used, w.look(status.ID).State)
	})
}

func TestResendRepeatsTheCodeAndKeepsItsExpiry(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		id := w.start(visitor, ada)
		before, first := w.look(id), w.code(id)

		time.Sleep(5 * time.Second)
		_, err := w.Resend(t.Context(), visitor, id, false)
		assert.Equal(t, "cooldown", outcome(err))
		assert.ErrorContains(t, err, "an email was just asked for; ask again in 25 s")
		assert.Equal(t, 25*time.Second, refusalOf(t, err).RetryAfter)

		time.Sleep(35 * time.Second)
		after := w.resend(id, false) // at 70 s
		second, mail := w.mail(id)
		assert.NotEqual(t, before.EmailID, second.ID)
		assert.Equal(t, first, strings.TrimSpace(mail.Text))
		assert.Equal(t, before.Reference+" 9", mail.Subject)
		assert.Equal(t, before.ExpiresAt, after.ExpiresAt)
		assert.Equal(t, before.ExpiresAt, second.ExpiresAt)

		time.Sleep(20 * time.Second)
		assert.Equal(t, "ok", w.guess(id, first))
	})
}

func TestSendsRunOut(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		id := w.start(visitor, ada)
		for left := 3; left >= 0; left-- {
			assert.Equal(t, left, w.resend(id, left%2 == 0).SendsLeft)
		}
		time.Sleep(time.Minute)
		assert.Equal(t, "no_sends_left", outcomeOf(w.Resend(t.Context(), visitor, id, true)))
		assert.Equal(t, "ok", w.guess(id, w.code(id)))
	})
}

func TestRotationVoidsTheCodeAndItsUnsentMailButNotFailedChecks(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		id := w.start(visitor, ada)
		before, old := w.look(id), w.code(id)
		w.guess(id, wrong(old, 0))

		after := w.resend(id, true)
		assert.NotEqual(t, before.Reference, after.Reference)
		assert.Equal(t, before.ExpiresAt, after.ExpiresAt)
		assert.Equal(t, 4, after.ChecksLeft)
		assert.Equal(t, task.Canceled, w.task(before.EmailID).State)

		_, err := w.Verify(t.Context(), id, old)
		assert.Equal(t, "superseded", outcome(err))
		assert.Equal(t, map[string]any{"checks_left": 3, "reference": after.Reference}, refusalOf(t, err).Extra)
		w.prove(id)
		assert.Zero(t, w.task(before.EmailID).CompletedAt)
	})
}

func TestAGenerationNeverRepeatsACode(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		c, n := &challenge{Digits: 1}, 0
		seen := map[string]bool{}
		for range 10 {
			c.startGeneration(w.Ring, func() string { n++; return fmt.Sprint(n) })
			seen[code.Derive(w.Ring, c.seed(), 1)] = true
		}
		assert.Len(t, seen, 10)
	})
}

func TestWrongCodesLockButMalformedOnesAreFree(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		id := w.start(visitor, ada)
		right := w.code(id)
		for _, typed := range []string{"", right[:5], right + "0", "abcdef"} {
			assert.Equal(t, "malformed_code", w.guess(id, typed))
		}
		for left := 4; left >= 0; left-- {
			_, err := w.Verify(t.Context(), id, wrong(right, left))
			assert.Equal(t, "wrong_code", outcome(err))
			assert.Equal(t, left, refusalOf(t, err).Extra["checks_left"])
		}
		assert.Equal(t, "locked", w.guess(id, right))
		assert.Equal(t, Locked, w.look(id).State)
		time.Sleep(time.Minute)
		assert.Equal(t, "locked", outcomeOf(w.Resend(t.Context(), visitor, id, true)))
	})
}

func TestACodeDiesAtItsExpiryAndATokenTwoMinutesAfterItsCheck(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		unused, prompt, tardy := w.start(visitor, ada), w.start(visitor, ada), w.start(visitor, ada)
		w.prove(tardy)
		time.Sleep(10*time.Minute - time.Millisecond)
		promptProof, tardyProof := w.prove(prompt), w.prove(tardy)

		time.Sleep(time.Millisecond)
		assert.Equal(t, "expired", w.guess(unused, w.code(unused)))
		assert.Equal(t, "expired", w.guess(prompt, w.code(prompt)))
		assert.Equal(t, "expired", outcomeOf(w.Resend(t.Context(), visitor, unused, true)))
		assert.Equal(t, "ok", w.redeem(prompt, promptProof))

		time.Sleep(2*time.Minute - time.Millisecond)
		assert.Equal(t, "token_expired", w.redeem(tardy, tardyProof))
		assert.Equal(t, Expired, w.look(tardy).State)
	})
}

func TestRedeemingNeedsTheTokenThePurposeAndTheNonce(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		tied, err := w.Create(t.Context(), visitor, Request{Email: ada, Purpose: "login", Nonce: "session"})
		require.NoError(t, err)
		loose := w.start(visitor, ada)
		unverified, err := w.load(t.Context(), loose)
		require.NoError(t, err)
		assert.Equal(t, "invalid_token", w.redeem(loose, Redemption{unverified.token(w.Ring), "login", "", nil}))

		token, other := w.prove(tied.ID).Token, w.prove(loose).Token
		assert.Equal(t, "missing_required_field", w.redeem(tied.ID, Redemption{"", "login", "session", nil}))
		assert.Equal(t, "invalid_token", w.redeem(tied.ID, Redemption{other, "login", "session", nil}))
		assert.Equal(t, "purpose_mismatch", w.redeem(tied.ID, Redemption{token, "delete", "session", nil}))
		assert.Equal(t, "nonce_mismatch", w.redeem(tied.ID, Redemption{token, "login", "another", nil}))
		assert.Equal(t, "nonce_mismatch", w.redeem(tied.ID, Redemption{token, "login", "", nil}))
		assert.Equal(t, "nonce_mismatch", w.redeem(loose, Redemption{other, "login", "session", nil}), "leaving the nonce out must not dodge it")
		assert.Equal(t, "not_found", w.redeem("ch_none", Redemption{token, "login", "session", nil}))
		assert.Equal(t, "ok", w.redeem(tied.ID, Redemption{token, "login", "session", nil}))
	})
}

func TestAnIdempotencyKeyRepeatsOnlyForItsOwnNetwork(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		request := Request{Email: ada, Purpose: "login", IdempotencyKey: "guessable"}
		first, err := w.Create(t.Context(), visitor, request)
		require.NoError(t, err)
		again, err := w.Create(t.Context(), visitor, request)
		require.NoError(t, err)
		assert.Equal(t, first, again)
		assert.Equal(t, 1, w.mails())

		theirs, err := w.Create(t.Context(), stranger(1), request)
		require.NoError(t, err)
		assert.NotEqual(t, first.ID, theirs.ID)

		request.Email = "bob@example.com"
		assert.Equal(t, "idempotency_conflict", outcomeOf(w.Create(t.Context(), visitor, request)))
	})
}

func TestABadRequestNamesItsFieldAndStoresNothing(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		long := strings.Repeat("x", 9000)
		for field, requests := range map[string][]Request{
			"email":           {{Purpose: "login"}, {Email: "ada", Purpose: "login"}, {Email: ada + ", bob@example.com", Purpose: "login"}},
			"purpose":         {{Email: ada}, {Email: ada, Purpose: "log in"}, {Email: ada, Purpose: long}},
			"locale":          {{Email: ada, Purpose: "login", Locale: long}},
			"account":         {{Email: ada, Purpose: "login", Account: long}},
			"nonce":           {{Email: ada, Purpose: "login", Nonce: long}},
			"captcha_token":   {{Email: ada, Purpose: "login", CaptchaToken: long}},
			"Idempotency-Key": {{Email: ada, Purpose: "login", IdempotencyKey: long}},
		} {
			for _, request := range requests {
				_, err := w.Create(t.Context(), visitor, request)
				assert.Equal(t, field, refusalOf(t, err).Field)
			}
		}
		w.useTemplate("Subject: {{.unknown}}\n{{.code}}")
		assert.Equal(t, "error", outcomeOf(w.ask(visitor, ada)), "a broken template is not the caller's fault")
		assert.Empty(t, w.memory.All(store.Data))
	})
}

func TestNothingStoredOrLoggedHoldsTheCodeTheIDOrTheToken(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.Rules.Digits = 10 // too long to turn up by chance
		w.urgent.Err = errors.New("the queue is down")
		status, err := w.Create(t.Context(), visitor, Request{Email: ada, Purpose: "login", Nonce: "my-session", Account: "my-account"})
		require.NoError(t, err, "the stream still wakes the sender")
		queued, mail := w.mail(status.ID)
		token := w.prove(status.ID).Token

		body, err := w.Bodies.Get(t.Context(), queued)
		require.NoError(t, err)
		everything := fmt.Sprint(w.log.String(), body, *body.Code)
		for _, doc := range append(w.memory.All(store.Data), w.memory.All(store.Tasks)...) {
			everything += fmt.Sprint(doc.ID, string(doc.Body), doc.IndexKeys)
			assert.NotZero(t, doc.Expires, doc.ID)
		}
		for _, secret := range []string{mail.Text, status.ID[3:], token, "my-session", "my-account", visitor.IP.String()} {
			assert.NotContains(t, everything, secret)
		}
		assert.Contains(t, w.log.String(), "the queue is down")
		assert.NotContains(t, w.log.String(), ada)
	})
}

func TestEraseRemovesOneAddressesChallenges(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.Rules.Limits.Backend.Address.Count, w.Rules.Limits.Backend.Guesses.Count = 500, 500
		for range 51 { // more than a page
			w.start(server, "ADA@example.com")
		}
		kept := w.start(server, "bob@example.com")
		require.NoError(t, Erase(t.Context(), w.Store, ada))
		assert.Equal(t, 2, w.stored(store.Data, "challenge"), "bob's challenge and ledger")
		w.prove(kept)
	})
}

// oneUseCaptcha passes each of its tokens once, as the real services do.
type oneUseCaptcha map[string]bool

func (c oneUseCaptcha) Passes(_ context.Context, _, token string, _ netip.Addr) (bool, error) {
	if token == "outage" {
		return false, errors.New("no answer")
	}
	defer delete(c, token)
	return c[token], nil
}

func TestAKeyThatNeedsACaptchaSendsNothingWithoutOne(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		who := visitor
		who.NeedsCaptcha = true
		ask := func(token string) string {
			return outcomeOf(w.Create(t.Context(), who, Request{Email: ada, Purpose: "login", CaptchaToken: token, IdempotencyKey: "k"}))
		}
		assert.Equal(t, "captcha_not_configured", ask("solved"))
		w.Captcha, w.Rules.Captcha.SiteverifyURL = oneUseCaptcha{"solved": true}, "http://127.0.0.1/siteverify"
		assert.Equal(t, "captcha_required", ask(""))
		assert.Equal(t, "captcha_failed", ask("forged"))
		assert.Equal(t, "error", ask("outage"))
		assert.Zero(t, w.mails())
		assert.Equal(t, "ok", ask("solved"))
		assert.Equal(t, "ok", ask("solved"), "a repeat needs no second CAPTCHA")
		assert.Equal(t, 1, w.mails())
	})
}
