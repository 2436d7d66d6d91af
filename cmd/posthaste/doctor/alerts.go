package doctor

import (
	"context"
	"slices"
	"strings"

	snstypes "github.com/aws/aws-sdk-go-v2/service/sns/types"

	"github.com/posthaste-mail/posthaste/shared/mail/message"
	"github.com/posthaste-mail/posthaste/shared/service/alert"
)

// checkAlerts asks whether an alarm would reach anyone. It shows no part of the
// chat URL, nor any subscription's URL, since whoever has one can post with it.
func (s *stack) checkAlerts(ctx context.Context) []Finding {
	subscribed, err := subscriptions(ctx, s.aws, s.alarmTopic)
	if isA[*snstypes.NotFoundException](err) {
		return one(s.drifted(failed("the alarm topic is gone")))
	}
	if err != nil {
		return one(couldNot("list the alarm topic's subscriptions", err))
	}
	var findings []Finding
	var channels []string
	notifier := false
	for _, sub := range subscribed {
		switch {
		case sub.protocol == "lambda":
			notifier = notifier || strings.Contains(sub.endpoint, "-Notifier-") // CloudFormation's name for it
		case !sub.confirmed && sub.protocol == "email":
			findings = append(findings, warning("%s has not confirmed its subscription to alarms", message.Mask(sub.endpoint)).
				fix("Follow the link in the email from AWS Notifications."))
		case sub.confirmed && !slices.Contains(channels, sub.protocol):
			channels = append(channels, sub.protocol)
		}
	}
	return append(findings, s.checkChannels(ctx, notifier, channels))
}

func (s *stack) checkChannels(ctx context.Context, notifier bool, others []string) Finding {
	chat, problem, ok := s.integration(ctx, "chat_url")
	if !ok {
		return problem
	}
	const advice = "Store your chat's incoming-webhook URL."
	setChat := s.setIntegration("chat_url", "https://YOUR_WEBHOOK")
	kind, err := alert.Chat{URL: chat}.Kind()
	switch {
	case chat == "" && len(others) == 0:
		return failed("alarms reach nobody: chat_url is empty, and the alarm topic has no confirmed subscriber").fix(advice, setChat)
	case chat == "" && slices.Equal(others, []string{"email"}):
		return warning("alarms go by email alone, which may be what is broken").fix(advice, setChat)
	case chat == "":
		return passed("alarms go to the topic's subscribers by %s", strings.Join(others, ", "))
	case err != nil:
		return failed("chat_url in the integrations secret cannot be used: %s", err).fix(advice, setChat)
	case !notifier:
		return s.drifted(failed("the notifier's subscription to the alarm topic is gone, so no alarm reaches chat"))
	}
	return passed("alarms go to chat (%s); no test message was posted", kind)
}
