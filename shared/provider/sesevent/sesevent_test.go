package sesevent_test

import (
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/provider"
	"github.com/posthaste-mail/posthaste/shared/provider/sesevent"
)

const ourTags = `{"posthaste-task":["t1"],"posthaste-nonce":["n1"],"posthaste-attempt":["2"],"ses:configuration-set":["urgent"]}`

var (
	acceptedAt = time.Date(2026, 3, 1, 12, 0, 0, 250e6, time.UTC)
	happenedAt = time.Date(2026, 3, 1, 12, 0, 5, 0, time.UTC)
)

// event builds an event of ours whose member `field` has the given members and a timestamp.
func event(kind, field, members string) string {
	return fmt.Sprintf(`{"eventType":%q,%q:{%s,"timestamp":"2026-03-01T13:00:05+01:00"},"mail":{"timestamp":"2026-03-01T12:00:00.250Z",
		"messageId":"m1","commonHeaders":{"subject":"Your code is 314159"},"tags":%s}}`, kind, field, members, ourTags)
}

func bounce(bounceType, subtype, status, diagnostic string) string {
	return event("Bounce", "bounce", fmt.Sprintf(`"bounceType":%q,"bounceSubType":%q,
		"bouncedRecipients":[{"emailAddress":"ann@example.com","status":%q,"diagnosticCode":%q}]`, bounceType, subtype, status, diagnostic))
}

func complaint(member string) string {
	return event("Complaint", "complaint", member+`,"complainedRecipients":[{"emailAddress":"ann@example.com"}]`)
}

func envelope(message string) string {
	wrapped, _ := json.Marshal(map[string]string{"Type": "Notification", "Subject": "Amazon SES Email Event Notification", "Message": message})
	return string(wrapped)
}

func decode(t *testing.T, data string) provider.Event {
	t.Helper()
	decoded, err := sesevent.Decode([]byte(data))
	require.NoError(t, err)
	return decoded
}

var eventCases = map[string]struct {
	data string
	want []task.RecipientEvent
}{
	"send":         {event("Send", "send", `"new":1`), nil},
	"unknown type": {event("Teleport", "teleport", `"to":"mars"`), nil},
	"delivery, however the recipients are spelt": {
		event("Delivery", "delivery", `"recipients":["Ann+News@Example.COM","\"Bo <b>\" <BO@example.com>","Acme, Inc. <c@example.com>","","<>"]`),
		[]task.RecipientEvent{
			{Address: "ann+news@example.com", Status: task.RecipientDelivered, At: happenedAt},
			{Address: "bo@example.com", Status: task.RecipientDelivered, At: happenedAt},
			{Address: "c@example.com", Status: task.RecipientDelivered, At: happenedAt},
		},
	},
	"delay": {
		event("DeliveryDelay", "deliveryDelay", `"delayType":"SpamDetected","delayedRecipients":[{"emailAddress":"ann@example.com"}]`),
		[]task.RecipientEvent{{Address: "ann@example.com", Status: task.RecipientDelayed, Detail: "SpamDetected", At: happenedAt}},
	},
	"bounce, masked": {
		bounce("Permanent", "General", "5.1.1", "smtp; 550 5.1.1\n <ann@example.com> unknown"),
		[]task.RecipientEvent{{Address: "ann@example.com", Status: task.RecipientBounced, Cause: task.BounceNoSuchAddress, Detail: "smtp; 550 5.1.1 <a***@example.com> unknown", At: happenedAt}},
	},
	"complaint": {
		complaint(`"complaintFeedbackType":"abuse","complaintSubType":null`),
		[]task.RecipientEvent{{Address: "ann@example.com", Status: task.RecipientComplained, Detail: "abuse", At: happenedAt}},
	},
	"not spam": {complaint(`"complaintFeedbackType":"not-spam"`), nil},
	"stopped for an earlier complaint": {
		complaint(`"complaintSubType":"OnAccountSuppressionList"`),
		[]task.RecipientEvent{{Address: "ann@example.com", Status: task.RecipientBounced, Cause: task.BounceProviderSuppressed, Detail: "Complaint/OnAccountSuppressionList", At: happenedAt}},
	},
	"reject": {
		event("Reject", "reject", `"reason":"Bad content"`),
		[]task.RecipientEvent{{Status: task.RecipientBounced, Cause: task.BounceRefused, Detail: "SES rejected the email: Bad content", At: acceptedAt}},
	},
	"rendering failure": {
		event("Rendering Failure", "failure", `"errorMessage":"near 314159"`),
		[]task.RecipientEvent{{Status: task.RecipientBounced, Cause: task.BounceRefused, Detail: "SES could not render the email", At: acceptedAt}},
	},
}

func TestEveryEventProvesAcceptance(t *testing.T) {
	for name, c := range eventCases {
		t.Run(name, func(t *testing.T) {
			want := provider.Event{
				Ref:      provider.Ref{TaskID: "t1", Nonce: "n1", Attempt: 2},
				Evidence: task.Evidence{Attempt: 2, MessageID: "m1", AcceptedAt: acceptedAt, Recipients: c.want},
			}
			assert.Equal(t, want, decode(t, c.data))
			assert.Equal(t, want, decode(t, envelope(c.data)))
		})
	}
}

func TestBounceCauses(t *testing.T) {
	for _, c := range []struct {
		bounceType, subtype, status, diagnostic string
		want                                    task.BounceCause
	}{
		{"Permanent", "General", "", "", task.BounceNoSuchAddress},
		{"Permanent", "General", "5.1.1", "", task.BounceNoSuchAddress},
		{"Permanent", "NoEmail", "", "", task.BounceNoSuchAddress},
		{"Permanent", "General", "5.7.1", "", task.BounceRefused},
		{"Permanent", "General", "5.3.0", "smtp; 554 Message looks like spam", task.BounceRefused},
		{"Permanent", "General", "5.2.2", "smtp; 552 5.2.2 over quota", task.BounceMailboxFull},
		{"Permanent", "Suppressed", "5.1.1", "", task.BounceProviderSuppressed},
		{"Permanent", "OnAccountSuppressionList", "5.1.1", "", task.BounceProviderSuppressed},
		{"Permanent", "OnTenantSuppressionList", "", "", task.BounceProviderSuppressed},
		{"Permanent", "EmailValidationSuppressed", "", "", task.BounceProviderSuppressed},
		{"Permanent", "SomethingNew", "", "", task.BounceRefused},
		{"Transient", "General", "", "", task.BounceUnclear},
		{"Transient", "General", "5.1.1", "", task.BounceUnclear},
		{"Transient", "MailboxFull", "", "", task.BounceMailboxFull},
		{"Transient", "MessageTooLarge", "", "", task.BounceRefused},
		{"Transient", "ContentRejected", "", "", task.BounceRefused},
		{"Transient", "AttachmentRejected", "", "", task.BounceRefused},
		{"Transient", "CustomTimeoutExceeded", "", "", task.BounceTimedOut},
		{"Undetermined", "Undetermined", "", "", task.BounceUnclear},
	} {
		found := decode(t, bounce(c.bounceType, c.subtype, c.status, c.diagnostic)).Evidence.Recipients
		assert.Equal(t, c.want, found[0].Cause, "%+v", c)
	}
}

func TestWhatIsNotOursIsHarmless(t *testing.T) {
	const topicCheck = "Successfully validated SNS topic for Amazon SES event publishing."
	ours := event("Send", "send", `"new":1`)
	for _, data := range []string{
		topicCheck,
		envelope(topicCheck),
		`{"notificationType":"Delivery","mail":{}}`,
		strings.Replace(ours, ourTags, `{}`, 1),
		strings.Replace(ours, `["n1"]`, `[]`, 1),
		strings.Replace(ours, `["2"]`, `["0"]`, 1),
		strings.Replace(ours, `["2"]`, `["two"]`, 1),
	} {
		assert.Zero(t, decode(t, data).Ref, data)
	}
}

func TestMalformedInput(t *testing.T) {
	ours := event("Send", "send", `"new":1`)
	for _, data := range []string{"", "null", "[]", "{}", "hello", ours[:len(ours)-9], envelope("hello"), envelope(envelope(ours)), `{"eventType":7}`} {
		_, err := sesevent.Decode([]byte(data))
		require.ErrorIs(t, err, sesevent.ErrMalformed, data)
		assert.NotContains(t, err.Error(), "314159")
	}
}

func FuzzDecode(f *testing.F) {
	for _, c := range eventCases {
		f.Add([]byte(c.data))
		f.Add([]byte(envelope(c.data)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		decoded, err := sesevent.Decode(data)
		if err != nil {
			require.ErrorIs(t, err, sesevent.ErrMalformed)
			return
		}
		require.Equal(t, decoded.Ref, sesevent.RefOf(sesevent.Tags(decoded.Ref)))
		for _, found := range decoded.Evidence.Recipients {
			require.Equal(t, found.Status == task.RecipientBounced, found.Cause != "")
			require.True(t, found.Address != "" || found.Cause == task.BounceRefused, "only a rejection concerns every recipient")
			require.True(t, len(found.Detail) <= 200 && utf8.ValidString(found.Detail))
		}
		_, err = json.Marshal(decoded)
		require.NoError(t, err, "evidence is stored as JSON")
	})
}

func TestATimeThatCannotBeStoredIsDropped(t *testing.T) {
	decoded := decode(t, `{"eventType":"Send","mail":{"timestamp":"9999-12-31T23:59:59-12:00"}}`)
	assert.Zero(t, decoded.Evidence.AcceptedAt)
}
