package code

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/posthaste-mail/posthaste/shared/base/keyring"
	"github.com/posthaste-mail/posthaste/shared/mail/message"
)

var ring = keyring.New("test secret")

// A login under way must survive an upgrade, so these values may never change.
func TestDerivationIsFixed(t *testing.T) {
	assert.Equal(t, "641876", Derive(ring, "seed", 6))
	assert.Equal(t, "SZDN", Reference("seed"))
	assert.NotEqual(t, Derive(ring, "seed", 6), Derive(keyring.New("another"), "seed", 6))
}

func TestEveryDigitIsEvenlySpread(t *testing.T) {
	var counts [10][10]int
	for seed := range 10_000 {
		for place, digit := range Derive(ring, strconv.Itoa(seed), 10) {
			counts[place][digit-'0']++
		}
	}
	for _, place := range counts {
		for _, count := range place {
			assert.InDelta(t, 1000, count, 120) // four standard deviations
		}
	}
}

func TestNormalise(t *testing.T) {
	for _, typed := range []string{"012345", " 012 345\n", "012-345", "012–345", "０１２　３４５", "012\u00a0345", "\u200b012345\u200e", "０１２－３４５"} {
		code, ok := Normalise(typed, 6)
		assert.True(t, ok, typed)
		assert.Equal(t, "012345", code)
	}
	for _, typed := range []string{"", "12345", "0123456", "O12345", "code 012345", "01234\xff"} {
		_, ok := Normalise(typed, 6)
		assert.False(t, ok, typed)
	}
}

func TestFillTouchesOnlyMailWithACode(t *testing.T) {
	plain := message.Message{Subject: "a HOLE", Text: "HOLE HOLE", HTML: "<b>HOLE</b>"}
	assert.Equal(t, plain, Fill(ring, plain))

	plain.Code = &message.Code{Placeholder: "HOLE", Seed: "seed", Digits: 6}
	code := Derive(ring, "seed", 6)
	assert.Equal(t, message.Message{Subject: "a " + code, Text: code + " " + code, HTML: "<b>" + code + "</b>"}, Fill(ring, plain))
}
