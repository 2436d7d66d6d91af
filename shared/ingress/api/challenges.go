package api

import (
	"context"

	"github.com/posthaste-mail/posthaste/shared/service/apikey"
	"github.com/posthaste-mail/posthaste/shared/service/challenge"
)

type challengeRequest struct {
	IdempotencyKey string `header:"Idempotency-Key" doc:"A random value. A repeat returns the same challenge and sends nothing."`
	Body           struct {
		Email        string `json:"email"`
		Phone        string `json:"phone,omitempty" doc:"The user's verified number, such as +14155550123, to text a code to if they ask. Secret keys only."`
		Purpose      string `json:"purpose" doc:"What the code is for, such as login. Redeeming must name the same."`
		Locale       string `json:"locale,omitempty" doc:"The email's language, such as zh-CN."`
		Account      scalar `json:"account,omitempty" doc:"Your id for the user; used only for the per-account limit."`
		Nonce        string `json:"nonce,omitempty" doc:"Ties the challenge to one browser session. Redeeming must give the same."`
		CaptchaToken string `json:"captcha_token,omitempty" doc:"For a key that requires a CAPTCHA."`
	}
}

type challengeResend struct {
	ID   string `path:"id"`
	Body *struct {
		Channel challenge.Channel `json:"channel,omitempty" enum:"email,sms" doc:"By default email. Each channel has a code of its own."`
		Rotate  bool              `json:"rotate,omitempty" doc:"Send a new code and void this channel's old one."`
	}
}

type challengeGuess struct {
	ID   string `path:"id"`
	Body struct {
		Code string `json:"code" doc:"As typed or pasted."`
	}
}

type challengeRedemption struct {
	ID   string `path:"id"`
	Body struct {
		Token    string              `json:"token"`
		Purpose  string              `json:"purpose"`
		Nonce    string              `json:"nonce,omitempty"`
		Channels []challenge.Channel `json:"channels,omitempty" doc:"The proofs that you accept: email, sms or both. By default email only."`
	}
}

// These give the answers their names in /openapi.json.
type (
	challengeStatus challenge.Status
	challengeProof  challenge.Proof
	provenAddress   challenge.Proven
)

func challengeStatusOf(s challenge.Status, err error) (challengeStatus, error) {
	return challengeStatus(s), err
}

// Challenges mounts the routes for one-time codes, and the browser client that calls them.
func (s *Server) Challenges(service *challenge.Service) {
	handleBrowser(s, route{id: "createChallenge", pattern: "POST /challenges", summary: "Email a one-time code"},
		func(ctx context.Context, who challenge.Caller, in *challengeRequest) (challengeStatus, error) {
			return challengeStatusOf(service.Create(ctx, who, challenge.Request{
				Email: in.Body.Email, Phone: in.Body.Phone, Purpose: in.Body.Purpose, Locale: in.Body.Locale, Account: string(in.Body.Account),
				Nonce: in.Body.Nonce, CaptchaToken: in.Body.CaptchaToken, IdempotencyKey: in.IdempotencyKey,
			}))
		})
	handleBrowser(s, route{id: "getChallenge", pattern: "GET /challenges/{id}", summary: "See how a challenge and its email stand"},
		func(ctx context.Context, who challenge.Caller, in *byID) (challengeStatus, error) {
			return challengeStatusOf(service.Status(ctx, who, in.ID))
		})
	handleBrowser(s, route{id: "resendChallenge", pattern: "POST /challenges/{id}/resend", summary: "Email the code again or a new one, or text a code"},
		func(ctx context.Context, who challenge.Caller, in *challengeResend) (challengeStatus, error) {
			if in.Body != nil && in.Body.Channel == challenge.SMS {
				return challengeStatusOf(service.Text(ctx, who, in.ID, in.Body.Rotate))
			}
			return challengeStatusOf(service.Resend(ctx, who, in.ID, in.Body != nil && in.Body.Rotate))
		})
	handleBrowser(s, route{id: "verifyChallenge", pattern: "POST /challenges/{id}/verify", summary: "Exchange the code for a token"},
		func(ctx context.Context, _ challenge.Caller, in *challengeGuess) (challengeProof, error) {
			proof, err := service.Verify(ctx, in.ID, in.Body.Code)
			return challengeProof(proof), err
		})
	handle(s, route{id: "redeemChallenge", pattern: "POST /challenges/{id}/redeem", scope: apikey.Send, summary: "Exchange the token for the proven address, once"},
		func(ctx context.Context, _ caller, in *challengeRedemption) (provenAddress, error) {
			proven, err := service.Redeem(ctx, in.ID, challenge.Redemption(in.Body))
			if len(in.Body.Channels) == 0 {
				proven.Channel = ""
			}
			return provenAddress(proven), err
		})
	s.mountBrowserModules()
}
