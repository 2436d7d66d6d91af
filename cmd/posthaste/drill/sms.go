package drill

import (
	"context"
	"regexp"
	"time"

	"github.com/posthaste-mail/posthaste/shared/client"
	"github.com/posthaste-mail/posthaste/shared/mail/settings"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/simulator"
)

const phone = "+14155550123"

// challenges are the default settings, with texts turned on.
func challenges() settings.Challenges {
	c := settings.DefaultChallenges()
	c.SMS.Origin, c.SMS.Countries, c.SMS.DailyLimit = "+18005550100", []string{"US"}, 10
	return c
}

func mailDown(s *stage) {
	s.say("SES answers everything with 503, and there is no backup")
	s.primary.Force(simulator.Unavailable)
	var login client.Challenge
	s.use(func(ctx context.Context, api *client.Client) (err error) {
		login, err = api.CreateChallenge(ctx, client.ChallengeRequest{Email: "ada@example.com", Phone: phone, Purpose: "login"})
		return err
	})
	s.mail.ID = login.EmailID
	s.await("the first attempt's end", answered)
	s.check(login.SMSAvailable && len(s.texts()) == 0, "a text was offered, and none was sent unasked")

	s.say(`the user presses "Text me a code"`)
	s.use(func(ctx context.Context, api *client.Client) (err error) {
		login, err = api.TextCode(ctx, login.ID)
		return err
	})
	texts := s.texts()
	if s.check(len(texts) == 1, "one text was sent"); len(texts) == 0 {
		return
	}
	s.record(line{Line: Line{s.clock.Now(), "sms", "sends a text to " + login.SMS.Phone}})
	s.check(!texts[0].ReceivedAt.Add(time.Duration(texts[0].TimeToLive)*time.Second).After(login.ExpiresAt), "the text lives no longer than its challenge")

	s.say("the user enters the texted code, and the backend redeems the token")
	var proven client.Proven
	s.use(func(ctx context.Context, api *client.Client) error {
		token, err := api.VerifyCode(ctx, login.ID, regexp.MustCompile(`\d{6}`).FindString(texts[0].Text))
		if err == nil {
			proven, err = api.Redeem(ctx, login.ID, client.Redemption{Token: token, Purpose: "login", Channels: []string{"email", "sms"}})
		}
		return err
	})
	s.check(proven == client.Proven{Channel: "sms", Phone: phone}, "the user logged in, and the backend was told the number but not the address")
	s.awaitRetry("the email's end", (*task.Task).Closed)
	s.checkCopies(0, false)
}

func (s *stage) texts() (texts []simulator.Text) {
	if s.err == nil {
		texts, s.err = s.server.Load().Texts.Texts(s.ctx)
	}
	return texts
}
