package api_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/posthaste-mail/posthaste/shared/app/apitest"
	"github.com/posthaste-mail/posthaste/shared/app/web"
	"github.com/posthaste-mail/posthaste/shared/mail/message"
	"github.com/posthaste-mail/posthaste/shared/service/challenge/code"
)

const (
	loginSite    = "https://app.example.com"
	loginRequest = `{"email":"ada@example.com","purpose":"login"}`
)

// loginPage calls the API as a page with a publishable key does.
type loginPage struct {
	*apitest.API
	t   *testing.T
	key string
}

func newLoginPage(t *testing.T, needsCaptcha bool) loginPage {
	api := apitest.New(t)
	key := api.Call("POST /keys", fmt.Sprintf(`{"name":"web","publishable":true,"origins":[%q],"require_captcha":%t}`, loginSite, needsCaptcha))
	require.Equal(t, 200, key.Status, key.Text)
	return loginPage{api, t, key.String("token")}
}

func (p loginPage) fetch(route, body string, headers ...string) apitest.Answer {
	return p.Call(route, body, append([]string{"Authorization", "Bearer " + p.key, "Origin", loginSite}, headers...)...)
}

func (p loginPage) mail(id string) message.Message {
	_, content := p.Stored(p.t, p.Call("GET /challenges/"+id, "").String("email_id"))
	return code.Fill(p.App.Ring, content)
}

func TestALoginOverHTTP(t *testing.T) {
	page := newLoginPage(t, false)
	created := page.fetch("POST /challenges", loginRequest, "Idempotency-Key", "click")
	require.Equal(t, 200, created.Status, created.Text)
	id := created.String("id")
	assert.Equal(t, id, page.fetch("POST /challenges", loginRequest, "Idempotency-Key", "click").String("id"))
	assert.Equal(t, loginSite, created.Header.Get("Access-Control-Allow-Origin"))
	assert.Subset(t, created.JSON, map[string]any{"status": "pending", "delivery": "on_its_way", "checks_left": 5.0, "resend_after": 30.0})
	assert.NotContains(t, created.JSON, "email_id")

	mail := page.mail(id)
	right := regexp.MustCompile(`\b\d{6}\b`).FindString(mail.Text)
	assert.Contains(t, mail.HTML, right)
	assert.Contains(t, mail.Subject, created.String("reference"))
	listed := page.Call("GET /emails/"+page.Call("GET /challenges/"+id, "").String("email_id"), "")
	require.Equal(t, 200, listed.Status)
	assert.NotContains(t, listed.Text, id[3:], "a read key must not gain power over the challenge")

	for _, body := range []string{"", `{"rotate":true}`} {
		early := page.fetch("POST /challenges/"+id+"/resend", body)
		assertRefused(t, early, 429, "cooldown", "")
		assert.Equal(t, fmt.Sprint(early.JSON["retry_after"]), early.Header.Get("Retry-After"))
		assert.Equal(t, "Retry-After", early.Header.Get("Access-Control-Expose-Headers"))
	}
	verify := func(code string) apitest.Answer {
		return page.fetch("POST /challenges/"+id+"/verify", fmt.Sprintf(`{"code":%q}`, code))
	}
	mistyped := verify(right[:5] + string(right[5]^1))
	assertRefused(t, mistyped, 422, "wrong_code", "code")
	assert.Equal(t, 4.0, mistyped.JSON["checks_left"])

	redemption := fmt.Sprintf(`{"token":%q,"purpose":"login"}`, verify(right[:3]+" "+right[3:]).String("token"))
	assertRefused(t, page.fetch("POST /challenges/"+id+"/redeem", redemption), 401, "restricted_api_key", "")
	assert.JSONEq(t, `{"email":"ada@example.com"}`, page.Call("POST /challenges/"+id+"/redeem", redemption).Text)
	assertRefused(t, page.Call("POST /challenges/"+id+"/redeem", redemption), 409, "used", "")
}

func TestACodesLocaleFallsBack(t *testing.T) {
	page := newLoginPage(t, false)
	for locale, word := range map[string]string{"zh-CN": "验证码", "zh": "验证码", "fr": "verification code", "../x": "verification code"} {
		created := page.fetch("POST /challenges", fmt.Sprintf(`{"email":"ada@example.com","purpose":"login","locale":%q}`, locale))
		assert.Contains(t, page.mail(created.String("id")).Text, word, locale)
	}
}

func TestWhatAPublishableKeyCannotDo(t *testing.T) {
	page := newLoginPage(t, false)
	for _, route := range []string{"POST /emails", "GET /emails", "GET /keys", "GET /suppressions/ada@example.com"} {
		assertRefused(t, page.fetch(route, "{}"), 401, "restricted_api_key", "")
	}
	for _, field := range []string{"subject", "html", "from", "template"} {
		assertRefused(t, page.fetch("POST /challenges", `{"email":"ada@example.com","purpose":"login","`+field+`":"x"}`), 422, "unknown_field", field)
	}
	for _, origin := range []string{"", "null", "http://app.example.com", loginSite + ".evil.test"} {
		assertRefused(t, page.fetch("POST /challenges", loginRequest, "Origin", origin), 403, "origin_not_allowed", "")
	}
	id := page.fetch("POST /challenges", loginRequest).String("id")
	assertRefused(t, page.fetch("GET /challenges/"+id, "", "Origin", "https://evil.test"), 403, "origin_not_allowed", "")
	assert.Equal(t, 200, page.fetch("GET /challenges/"+id, "", "Origin", "").Status, "a same-origin read names no origin")
	assertRefused(t, page.fetch("GET /challenges/ch_guessed", ""), 404, "not_found", "")
}

func TestForwardingHeadersDoNotDodgeTheIPLimit(t *testing.T) {
	page := newLoginPage(t, false)
	page.App.Settings().Challenges.Limits.Browser.AddressAndIP.Count = 1
	page.Handler = web.Handler(page.App)
	require.Equal(t, 200, page.fetch("POST /challenges", loginRequest).Status)
	again := page.fetch("POST /challenges", loginRequest, "X-Forwarded-For", "203.0.113.9", "X-Real-IP", "203.0.113.9", "Forwarded", "for=203.0.113.9")
	assertRefused(t, again, 429, "rate_limited", "")
	assert.Equal(t, "address_and_ip", again.String("limit"))
}

func TestACaptchaIsCheckedAtTheConfiguredEndpoint(t *testing.T) {
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"success":%t}`, r.FormValue("secret") == "hush" && r.FormValue("response") == "solved")
	}))
	defer service.Close()
	page := newLoginPage(t, true)
	ask := func(token string) apitest.Answer {
		return page.fetch("POST /challenges", fmt.Sprintf(`{"email":"ada@example.com","purpose":"login","captcha_token":%q}`, token))
	}
	assertRefused(t, ask("solved"), 403, "captcha_not_configured", "")
	page.App.Settings().Challenges.Captcha.SiteverifyURL, page.App.CaptchaSecret = service.URL, "hush"
	page.Handler = web.Handler(page.App)
	assertRefused(t, ask("forged"), 422, "captcha_failed", "captcha_token")
	assert.Equal(t, 200, ask("solved").Status)
}

func TestPreflightsPassForBrowserRoutesOnly(t *testing.T) {
	page := newLoginPage(t, false)
	for path, allowed := range map[string]string{
		"/challenges": "POST", "/challenges/x": "GET", "/challenges/x/resend": "POST", "/challenges/x/verify": "POST",
		"/challenges/x/redeem": "", "/emails": "",
	} {
		answer := page.fetch("OPTIONS "+path, "", "Authorization", "")
		assert.Equal(t, allowed, answer.Header.Get("Access-Control-Allow-Methods"), path)
		assert.Equal(t, allowed != "", answer.Header.Get("Access-Control-Allow-Origin") == loginSite, path)
	}
	revoked := page.fetch("POST /challenges", loginRequest, "Authorization", "Bearer ph_public_gone")
	assertRefused(t, revoked, 403, "invalid_api_key", "")
	assert.Equal(t, loginSite, revoked.Header.Get("Access-Control-Allow-Origin"), "the page can read why")
}

func TestAnAccountMayBeANumber(t *testing.T) {
	page := newLoginPage(t, false)
	create := func(account string) string {
		created := page.fetch("POST /challenges", `{"email":"ada@example.com","purpose":"login","account":`+account+`}`, "Idempotency-Key", "click")
		require.Equal(t, 200, created.Status, created.Text)
		return created.String("id")
	}
	assert.Equal(t, create(`42`), create(`"42"`))
}
