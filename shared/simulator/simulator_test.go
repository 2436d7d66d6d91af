package simulator_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sesv2"
	"github.com/aws/aws-sdk-go-v2/service/sesv2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/posthaste-mail/posthaste/shared/mail/policy"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/provider"
	"github.com/posthaste-mail/posthaste/shared/provider/ses"
	"github.com/posthaste-mail/posthaste/shared/provider/sesevent"
	"github.com/posthaste-mail/posthaste/shared/simulator"
	"github.com/posthaste-mail/posthaste/shared/store/memory"
)

// rig is the real adapter and event decoder on either side of a simulator.
type rig struct {
	*simulator.Simulator
	t   *testing.T
	ses *ses.Provider

	mu     sync.Mutex
	events []provider.Event
}

func start(t *testing.T, options simulator.Options) *rig {
	r := &rig{t: t}
	if options.OnEvent == nil {
		options.OnEvent = func(_ context.Context, data []byte) error {
			event, err := sesevent.Decode(data)
			assert.NoError(t, err)
			r.mu.Lock()
			defer r.mu.Unlock()
			r.events = append(r.events, event)
			return nil
		}
	}
	r.Simulator = simulator.New(options)
	t.Cleanup(r.Close)
	r.ses = ses.New(r.AWSConfig(), ses.Options{ConfigurationSets: map[policy.Lane]string{policy.Urgent: "urgent", policy.Bulk: "bulk"}})
	return r
}

func mailTo(recipients ...string) provider.Submission {
	return provider.Submission{
		Timeout: policy.Urgent.SubmitTimeout(),
		Ref:     provider.Ref{TaskID: "t1", Nonce: "n1", Attempt: 1}, Lane: policy.Urgent, From: "app@example.com", Recipients: recipients,
		MIME: []byte("From: app@example.com\r\nSubject: Hello\r\n\r\nHi\r\n"),
	}
}

func (r *rig) submit(s provider.Submission) provider.Result { return r.ses.Submit(r.t.Context(), s) }

func (r *rig) send(recipients ...string) task.Outcome { return r.submit(mailTo(recipients...)).Outcome }

// heard tells the events so far, after letting some time pass.
func (r *rig) heard(wait time.Duration) string {
	time.Sleep(wait)
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	var story []string
	for _, event := range r.events {
		assert.Equal(r.t, mailTo().Ref, event.Ref)
		if len(event.Evidence.Recipients) == 0 {
			story = append(story, "sent")
		}
		for _, found := range event.Evidence.Recipients {
			story = append(story, strings.TrimSuffix(fmt.Sprint(found.Status, ":", found.Cause), ":"))
		}
	}
	return strings.Join(story, " ")
}

func (r *rig) inbox(q simulator.InboxQuery) []simulator.Mail {
	mails, err := r.Inbox(r.t.Context(), q)
	require.NoError(r.t, err)
	return mails
}

func TestWhatBecomesOfAcceptedMail(t *testing.T) {
	for local, want := range map[string]struct {
		story   string
		inInbox int
	}{
		"anyone":         {"sent delivered", 1},
		"Bounce+label":   {"sent bounced:no_such_address", 0},
		"late-bounce":    {"sent delivered bounced:no_such_address", 1},
		"blocked":        {"sent bounced:refused", 0},
		"mailbox-full":   {"sent bounced:mailbox_full", 0},
		"bad-domain":     {"sent bounced:unclear", 0},
		"suppressed":     {"sent bounced:provider_suppressed", 0},
		"virus":          {"sent bounced:refused", 0},
		"out-of-office":  {"sent delivered bounced:unclear", 1},
		"complaint":      {"sent delivered complained", 1},
		"delay":          {"sent delayed delivered", 1},
		"no-event":       {"", 1},
		"late-event+123": {"sent delivered", 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := start(t, simulator.Options{})
			require.Equal(t, task.OutcomeAccepted, r.send(local+"@simulator.test"), local)
			assert.Equal(t, strings.HasSuffix(local, "-event") || strings.HasPrefix(local, "late-event"), r.heard(29*time.Second) == "", local)
			assert.Equal(t, want.story, r.heard(time.Hour), local)
			assert.Len(t, r.inbox(simulator.InboxQuery{}), want.inInbox, local)
		})
	}
}

func TestMisbehavingAddresses(t *testing.T) {
	const accepted, unknown = task.OutcomeAccepted, task.OutcomeUnknown
	for local, want := range map[string]struct {
		first  task.Outcome
		story  string
		second task.Outcome
	}{
		"throttle":               {task.OutcomeThrottled, "", accepted},
		"unavailable+7":          {task.OutcomeRefused, "", accepted},
		"unavailable+always":     {task.OutcomeRefused, "", task.OutcomeRefused},
		"reject":                 {task.OutcomeRejected, "", task.OutcomeRejected},
		"daily-quota":            {task.OutcomeMisconfigured, "", accepted},
		"bad-credentials":        {task.OutcomeMisconfigured, "", accepted},
		"sending-paused":         {task.OutcomeMisconfigured, "", accepted},
		"error-500":              {unknown, "", accepted},
		"accept-500":             {unknown, "sent delivered", accepted},
		"accept-504":             {unknown, "sent delivered", accepted},
		"lost-response":          {unknown, "sent delivered", accepted},
		"hang":                   {unknown, "sent delivered", accepted},
		"lost-response+no-event": {unknown, "", accepted},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := start(t, simulator.Options{})
			address := local + "@simulator.test"
			assert.Equal(t, want.first, r.send(address), local)
			assert.Equal(t, want.story, r.heard(time.Minute), local)
			require.Len(t, r.Submissions(), 1, local)
			assert.Equal(t, want.story != "" || strings.HasSuffix(local, "no-event"), r.Submissions()[0].Accepted, local)
			assert.Equal(t, want.second, r.send(address), local)

			another := mailTo(address)
			another.TaskID = "t2"
			assert.Equal(t, want.first, r.submit(another).Outcome, local)
			assert.Equal(t, accepted, r.send(local+"@example.com"), local)
		})
	}
}

func TestRateAndDailyQuota(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, simulator.Options{PerSecond: 2, PerDay: 6})
		assert.Equal(t, task.OutcomeAccepted, r.send("a@example.com", "b@example.com"))
		assert.Equal(t, task.OutcomeThrottled, r.send("a@example.com"))
		time.Sleep(time.Second)
		assert.Equal(t, task.OutcomeAccepted, r.send("a@example.com", "b@example.com", "c@example.com"), "more than the bucket holds")
		time.Sleep(999 * time.Millisecond)
		assert.Equal(t, task.OutcomeThrottled, r.send("a@example.com"))
		time.Sleep(time.Millisecond)
		assert.Equal(t, task.OutcomeAccepted, r.send("a@example.com"))

		time.Sleep(23 * time.Hour)
		assert.Equal(t, provider.FaultDailyQuota, r.submit(mailTo("a@example.com")).Fault)
		quota, err := r.ses.Quota(t.Context())
		require.NoError(t, err)
		assert.Equal(t, provider.Quota{PerSecond: 2, PerDay: 6, SentLastDay: 6}, quota)
		time.Sleep(time.Hour)
		assert.Equal(t, task.OutcomeAccepted, r.send("a@example.com"))

		quota, err = start(t, simulator.Options{}).ses.Quota(t.Context())
		require.NoError(t, err)
		assert.Zero(t, quota)
	})
}

func TestSESsRules(t *testing.T) {
	for name, spoil := range map[string]func(*provider.Submission){
		"tag syntax":     func(s *provider.Submission) { s.TaskID = "order:1042" },
		"51 recipients":  func(s *provider.Submission) { s.Recipients = strings.Fields(strings.Repeat("a@example.com ", 51)) },
		"no recipient":   func(s *provider.Submission) { s.Recipients = nil },
		"non-ASCII":      func(s *provider.Submission) { s.Recipients = []string{"jörg@example.com"} },
		"not an address": func(s *provider.Submission) { s.Recipients = []string{"ann"} },
		"long line":      func(s *provider.Submission) { s.MIME = append(s.MIME, strings.Repeat("x", 999)+"\r\n"...) },
		"no From":        func(s *provider.Submission) { s.MIME = []byte("Subject: Hello\r\n\r\nHi") },
	} {
		r, s := start(t, simulator.Options{}), mailTo("ann@example.com")
		spoil(&s)
		assert.Equal(t, task.OutcomeRejected, r.submit(s).Outcome, name)
		assert.Equal(t, "BadRequestException", r.Submissions()[0].Error, name)
	}
}

func TestAnAccountsSetUp(t *testing.T) {
	r := start(t, simulator.Options{Sandbox: true, PerSecond: 100, Identities: []string{"example.com", "ann@example.org"}, ConfigurationSets: []string{"urgent"}})
	assert.Equal(t, task.OutcomeAccepted, r.send("Ann@example.org", "bo@mail.example.com", "success@simulator.test"))
	assert.Equal(t, task.OutcomeRejected, r.send("stranger@notexample.com"))
	s := mailTo("ann@example.org")
	s.Lane = policy.Bulk
	assert.Equal(t, provider.FaultLane, r.submit(s).Fault)
	s.Lane, s.From, s.MIME = policy.Urgent, "app@example.net", []byte("From: App <app@example.net>\r\n\r\nHi")
	assert.Equal(t, provider.FaultSender, r.submit(s).Fault)

	client := sesv2.NewFromConfig(r.AWSConfig())
	identity, err := client.GetEmailIdentity(t.Context(), &sesv2.GetEmailIdentityInput{EmailIdentity: aws.String("example.com")})
	require.NoError(t, err)
	assert.True(t, identity.VerifiedForSendingStatus)
	_, err = client.GetEmailIdentity(t.Context(), &sesv2.GetEmailIdentityInput{EmailIdentity: aws.String("example.net")})
	assert.ErrorAs(t, err, new(*types.NotFoundException))
	set, err := client.GetConfigurationSetEventDestinations(t.Context(), &sesv2.GetConfigurationSetEventDestinationsInput{ConfigurationSetName: aws.String("urgent")})
	require.NoError(t, err)
	assert.Contains(t, set.EventDestinations[0].MatchingEventTypes, types.EventTypeBounce)
}

func TestTheAccountsSuppressionList(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const address, spelling = "ann+news@example.com", "Ann+News@example.com"
		r := start(t, simulator.Options{})
		client := sesv2.NewFromConfig(r.AWSConfig())
		r.Suppress(spelling)
		listed, err := client.ListSuppressedDestinations(t.Context(), &sesv2.ListSuppressedDestinationsInput{})
		require.NoError(t, err)
		assert.Equal(t, spelling, *listed.SuppressedDestinationSummaries[0].EmailAddress)
		r.send(address)
		assert.Equal(t, "sent bounced:provider_suppressed", r.heard(time.Second))

		_, err = client.DeleteSuppressedDestination(t.Context(), &sesv2.DeleteSuppressedDestinationInput{EmailAddress: aws.String(address)})
		require.ErrorAs(t, err, new(*types.NotFoundException), "only the recorded spelling can be deleted")
		require.NoError(t, r.ses.Unsuppress(t.Context(), address))
		require.NoError(t, r.ses.Unsuppress(t.Context(), address), "an address that is not listed")
		r.send(address)
		assert.Equal(t, "sent bounced:provider_suppressed sent delivered", r.heard(time.Second))
	})
}

func TestForcedRepliesAndLatency(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, began := start(t, simulator.Options{Latency: 20 * time.Millisecond}), time.Now()
		r.Force(simulator.BadCredentials)
		assert.Equal(t, provider.FaultAccount, r.submit(mailTo("a@example.com")).Fault)
		r.Force(simulator.Unavailable)
		assert.Equal(t, task.OutcomeRefused, r.send("b@example.com"))
		r.Force(simulator.Usual)
		result := r.submit(mailTo("c@example.com"))
		assert.Equal(t, 60*time.Millisecond, time.Since(began))

		require.Len(t, r.Submissions(), 3)
		assert.Equal(t, simulator.Unavailable, r.Submissions()[1].Reply)
		assert.Equal(t, result.MessageID, r.Accepted()[0].MessageID)
	})
}

func TestMailAndUnpublishedEventsOutliveARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		options := simulator.Options{Store: memory.New()}
		first := start(t, options)
		first.send("ann@example.com")
		first.send("bounce+late-event@simulator.test")
		require.Equal(t, "sent delivered", first.heard(time.Second))
		first.Close()

		for _, want := range []string{"sent bounced:no_such_address", ""} {
			next := start(t, options)
			require.NoError(t, next.Resume(t.Context()))
			assert.Equal(t, want, next.heard(time.Minute))
			assert.Len(t, next.inbox(simulator.InboxQuery{}), 1)
		}
		time.Sleep(7 * 24 * time.Hour)
		assert.Empty(t, first.inbox(simulator.InboxQuery{}))
	})
}

func TestAnEventThatIsNotTakenComesAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		recovery, taken := time.Now().Add(10*time.Second), make(chan string, 2)
		start(t, simulator.Options{OnEvent: func(_ context.Context, event []byte) error {
			if time.Now().Before(recovery) {
				return errors.New("the store is down")
			}
			taken <- string(event)
			return nil
		}}).send("ann@example.com")
		assert.Contains(t, <-taken, `"eventType":"Send"`)
		assert.Contains(t, <-taken, `"eventType":"Delivery"`)
	})
}

func TestOnALoopbackPort(t *testing.T) {
	r := start(t, simulator.Options{})
	url, err := r.Listen()
	require.NoError(t, err)
	cfg := r.AWSConfig()
	cfg.BaseEndpoint, cfg.HTTPClient = &url, nil
	r.ses = ses.New(cfg, ses.Options{})
	assert.Equal(t, task.OutcomeAccepted, r.send("ann@example.com"))
	assert.Equal(t, task.OutcomeUnknown, r.send("lost-response@simulator.test"))
	assert.Len(t, r.Submissions(), 2)
}
