package alert_test

import (
	"context"
	"maps"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/posthaste-mail/posthaste/shared/app/apptest"
	"github.com/posthaste-mail/posthaste/shared/base/host"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/provider"
	"github.com/posthaste-mail/posthaste/shared/provider/providertest"
	"github.com/posthaste-mail/posthaste/shared/service/intake"
	"github.com/posthaste-mail/posthaste/shared/store"
)

// alarm is a notification as CloudWatch publishes it, at the virtual clock's first instant.
func alarm(anchor string, changes map[string]any) string {
	n := map[string]any{
		"AlarmName": "mail-" + anchor, "AlarmDescription": "Something is wrong. https://docs.example.com/runbook.md#" + anchor,
		"NewStateValue": "ALARM", "OldStateValue": "OK", "StateChangeTime": "2000-01-01T00:00:00.000+0000",
		"NewStateReason": "Threshold Crossed: 1 datapoint [5.0] was over (3.0).",
		"Trigger":        map[string]any{"Period": 300, "EvaluationPeriods": 2},
	}
	maps.Copy(n, changes)
	return store.JSON(n)
}

type sleepless struct{ host.Host }

func (sleepless) Sleep(context.Context, time.Duration) error { return nil }

func TestAnAlertShowsTheMailConcerned(t *testing.T) {
	const leak = "550 https://app.example.com/reset?k=QZ4711 @everyone"
	for _, c := range []struct {
		anchor, mailType string
		answer           provider.Result
		backup           bool
		want             string
	}{
		{"dead-letters", "billing", rejection(leak), false, "Types: billing\nProviders: primary\nStates: dead (1)"},
		{"codes-lost", "verification", rejection(leak), false, "Types: verification\nProviders: primary\nStates: dead (1)"},
		{"unknown-outcomes", "billing", providertest.Answer(task.OutcomeUnknown), false, "States: unknown (1)"},
		{"backup-in-use", "billing", providertest.Misconfigured(provider.FaultAccount), true, "Providers: backup\nStates: accepted (1)"},
		{"provider-paused", "billing", providertest.Misconfigured(provider.FaultSender), false, "Paused: primary, one sender (sender)\nTypes: billing"},
		{"quota-spent", "billing", providertest.Misconfigured(provider.FaultDailyQuota), false, "Paused: primary, all email (daily_quota)\nTypes: billing"},
	} {
		t.Run(c.anchor, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s, r := connect(t)
				if c.backup {
					s.WithBackup()
				}
				healthy := s.Start().Send("receipt", apptest.Mail("bob@example.com"))
				s.Pass(time.Second)
				s.Primary.Script(c.answer)
				id := s.Send(c.mailType, apptest.Mail("ada@example.com"), func(r *intake.Request) { r.EventID = "QZ4711" })
				s.Pass(3 * time.Second)
				require.NoError(t, s.Alerter().Notify(t.Context(), alarm(c.anchor, nil)))

				p := apptest.Only(t, r.All())
				require.Contains(t, p.JSON["text"], c.want)
				require.Contains(t, p.JSON["text"], "\nposthaste trace "+id+"\nWhat to do: https://docs.example.com/runbook.md#"+c.anchor)
				for _, private := range []string{healthy, "QZ4711", "@"} {
					require.NotContains(t, p.Text, private)
				}
			})
		})
	}
}

func TestAWaitAlertShowsTheLongestWaitingOfItsLane(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, r := connect(t)
		var ids []any
		for range 60 {
			s.Send("bulk", apptest.Mail("bob@example.com"))
			ids = append(ids, s.Send("receipt", apptest.Mail("ada@example.com")))
			s.Pass(time.Second)
		}
		require.NoError(t, s.Alerter().Notify(t.Context(), alarm("standard-wait", nil)))
		require.Equal(t, ids[:3], apptest.Only(t, r.All()).JSON["trace_ids"])
		require.Contains(t, r.All()[0].JSON["text"], "Types: receipt\nStates, in a sample: pending (50)")
	})
}

func TestAlertsAboutDeliveryShowWhatTheReportCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, r := connect(t)
		s.Start()
		for range 20 {
			s.Send("receipt", apptest.Mail("ada@example.com"))
		}
		s.Pass(30 * time.Minute)
		for i, anchor := range []string{"deliveries-overdue", "on-time-share"} {
			require.NoError(t, s.Alerter().Notify(t.Context(), alarm(anchor, nil)))
			require.Contains(t, r.All()[i].JSON["text"], "Types: receipt\nProviders: primary\nStates: unconfirmed (20)\nposthaste trace ")
		}
		require.NotContains(t, r.All()[0].Text, "On time")
		require.Contains(t, r.All()[1].JSON["text"], "\nOn time: 0 of 20\n")
	})
}

type hungStore struct{ store.Store }

func (hungStore) Query(ctx context.Context, _ store.Query) ([]store.Entry, error) {
	<-ctx.Done()
	return nil, ctx.Err()
}

func TestAnAlertGoesWhenTheTablesDoNotAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, r := connect(t)
		s.Store = hungStore{s.Store}
		start := time.Now()
		require.NoError(t, s.Alerter().Notify(t.Context(), alarm("dead-letters", nil)))
		p := apptest.Only(t, r.All())
		require.Equal(t, 4*time.Second, p.At.Sub(start))
		require.Equal(t, true, p.JSON["incomplete"])
		require.Contains(t, p.JSON["text"], "#dead-letters")
	})
}

func TestOKIsNewsOnlyAfterAnAlarm(t *testing.T) {
	s, r := connect(t)
	for _, turn := range [][2]string{{"INSUFFICIENT_DATA", "OK"}, {"OK", "INSUFFICIENT_DATA"}, {"ALARM", "OK"}} {
		require.NoError(t, s.Alerter().Notify(t.Context(), alarm("dead-letters", map[string]any{"OldStateValue": turn[0], "NewStateValue": turn[1]})))
	}
	require.Contains(t, apptest.Only(t, r.All()).JSON["text"], "Posthaste OK: mail-dead-letters\n")
	for _, junk := range []string{"", "hello", "{}", `{"AlarmName":"x"}`} {
		require.ErrorIs(t, s.Alerter().Notify(t.Context(), junk), store.ErrUndecodable)
	}
}

// connect makes a stack, not yet started, whose alerts reach the receiver.
func connect(t *testing.T) (*apptest.Stack, *apptest.Receiver) {
	s, r := apptest.New(t), &apptest.Receiver{}
	s.ChatURL, s.Outbound = "http://127.0.0.1/chat", r
	return s, r
}

func rejection(detail string) provider.Result {
	result := providertest.Answer(task.OutcomeRejected)
	result.Detail = detail
	return result
}
