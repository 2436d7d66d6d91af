package challenge

import (
	"time"

	"github.com/posthaste-mail/posthaste/shared/base/fault"
	"github.com/posthaste-mail/posthaste/shared/provider/sms"
)

// The codes here are public, and docs/login-codes.md lists each.
var (
	errNotFound = fault.New(fault.NotFound, "not_found", "no challenge has this id; start a new one")
	errExpired  = fault.New(fault.Gone, "expired", "the code has expired; start a new challenge")
	errUsed     = fault.New(fault.Conflict, "used", "the challenge was already used; start a new one")
	errLocked   = fault.New(fault.Gone, "locked", "too many wrong codes were entered; start a new challenge").With("checks_left", 0)

	errAlreadyVerified = fault.New(fault.Conflict, "already_verified", "the right code was already entered; redeem its token")
	errNoSendsLeft     = fault.New(fault.Conflict, "no_sends_left", "no more email can be sent for this challenge; enter a code that came, or start a new one")
	errKeyReused       = fault.New(fault.Conflict, "idempotency_conflict", "this Idempotency-Key was used for a different challenge; use a new key")

	errInvalidToken    = fault.Field("token", "invalid_token", "not this challenge's token; pass the one that verify returned")
	errTokenExpired    = fault.New(fault.Gone, "token_expired", "the token was not redeemed in time; verify the code again")
	errPurposeMismatch = fault.Field("purpose", "purpose_mismatch", "the challenge was made for another purpose; do not trust it")
	errNonceMismatch   = fault.Field("nonce", "nonce_mismatch", "the challenge was made with another nonce, or only one side has one; do not trust it")

	errCaptchaRequired = fault.Field("captcha_token", "captcha_required", "this key requires a CAPTCHA; pass the widget's token")
	errCaptchaFailed   = fault.Field("captcha_token", "captcha_failed", "the CAPTCHA token was refused; solve a new one")
	errNoCaptcha       = fault.New(fault.Forbidden, "captcha_not_configured", "this key requires a CAPTCHA, but none is set up; set challenges.captcha.siteverify_url and its secret")

	errPhoneFromBrowser    = fault.New(fault.Forbidden, "phone_not_allowed", "a publishable key cannot give a number; make the challenge in your backend").In("phone")
	errNoPhone             = fault.New(fault.Conflict, "sms_not_available", "the challenge has no number; give phone when your backend makes it")
	errSMSOff              = fault.New(fault.Conflict, "sms_not_available", "texts are off; set origin, countries and daily_limit under challenges.sms")
	errRecipientNotAllowed = fault.New(fault.Conflict, "sms_not_available", "the project may not write to this person; add their address to recipients.allow")
	errSMSNotDeployed      = fault.New(fault.Conflict, "sms_not_available", "the stack may not send texts; deploy it with the SmsOriginArns parameter")
	errCountryNotListed    = fault.New(fault.Conflict, "sms_country_blocked", "the number's country is not in challenges.sms.countries; use the mailed code")
	errNoTextsLeft         = fault.New(fault.Conflict, "no_texts_left", "no more texts can be sent for this challenge; enter a code that came, or start a new one")
	errTooLateToText       = fault.New(fault.Gone, "expired", "the challenge would expire before a text came; start a new one")
)

// textRefusal explains an outcome after which no text was sent.
func textRefusal(outcome sms.Outcome) error {
	code, why := "sms_failed", "the SMS service did not take it; ask again, or use the mailed code"
	switch outcome {
	case sms.OptedOut:
		code, why = "sms_opted_out", "the number has opted out; use the mailed code"
	case sms.CountryBlocked:
		code, why = "sms_country_blocked", "the SMS service does not send to the number's country; use the mailed code"
	case sms.BadNumber:
		code, why = "sms_undeliverable", "the SMS service refuses the number; use the mailed code"
	case sms.LimitSpent:
		code, why = "sms_limit_spent", "the account's spending limit for texts is reached; use the mailed code"
	default:
	}
	return fault.New(fault.Conflict, code, "no text was sent, because %s", why)
}

func channelNotAccepted(channel Channel) error {
	return fault.Field("channels", "channel_not_accepted", "the code came by %s, which channels does not list; list it if that proof is enough for you", channel)
}

func wrongCode(checksLeft int) error {
	return fault.Field("code", "wrong_code", "not the code that was sent; check it").With("checks_left", checksLeft)
}

func superseded(checksLeft int, reference string) error {
	refusal := fault.Field("code", "superseded", "a newer code replaced this one; use the email with reference %s", reference)
	return refusal.With("checks_left", checksLeft).With("reference", reference)
}

func malformedCode(digits, checksLeft int) error {
	return fault.Field("code", "malformed_code", "enter the %d digits of the code", digits).With("checks_left", checksLeft)
}

func cooldown(what string, wait time.Duration) error {
	refusal := fault.New(fault.Limited, "cooldown", "%s was just asked for; ask again in %d s", what, seconds(wait))
	refusal.RetryAfter = wait
	return refusal
}

// limited names the limit as the configuration file does.
func limited(limit string, wait time.Duration) error {
	refusal := fault.New(fault.Limited, "rate_limited", "too many codes were asked for (the %s limit); ask again in %d s", limit, seconds(wait))
	refusal.RetryAfter = wait
	return refusal.With("limit", limit)
}

// seconds rounds up, so that a caller who waits that long is not refused again.
func seconds(d time.Duration) int { return int((d + time.Second - 1) / time.Second) }
