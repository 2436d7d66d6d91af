package alert

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/posthaste-mail/posthaste/shared/base/httppost"
	"github.com/posthaste-mail/posthaste/shared/base/lazy"
	"github.com/posthaste-mail/posthaste/shared/mail/settings"
	"github.com/posthaste-mail/posthaste/shared/store"
)

// Chat is where alerts go. An empty URL means nowhere but the log.
type Chat struct {
	URL       string
	Secret    string            // a Feishu or DingTalk bot's signing secret
	Transport http.RoundTripper // nil for the default
}

// dialect is the message format of one chat service. It is recognised by the URL's path,
// which stays the same behind a proxy and on a service's other domains.
type dialect struct {
	name string
	path func() *regexp.Regexp
	// compose returns the body, and may add to the address.
	compose func(a Alert, secret string, address *url.URL, now time.Time) any
	// errorInBody marks a chat that answers 200 to a message that it refuses.
	errorInBody bool
}

var dialects = []dialect{
	{name: "Slack", path: lazy.Regexp(`^/services/T\w+/B\w+/`), compose: slack},
	{name: "Discord", path: lazy.Regexp(`^/api(/v\d+)?/webhooks/\d+/[\w-]+/?$`), compose: discord},
	{name: "Feishu", path: lazy.Regexp(`^/open-apis/bot/v2/hook/`), compose: feishu, errorInBody: true},
	{name: "DingTalk", path: lazy.Regexp(`^/robot/send/?$`), compose: dingTalk, errorInBody: true},
	{name: "WeCom", path: lazy.Regexp(`^/cgi-bin/webhook/send/?$`), compose: weCom, errorInBody: true},
}

func (c Chat) dialect() (dialect, *url.URL, error) {
	address, err := settings.ParseEndpoint(strings.TrimSpace(c.URL))
	if err != nil {
		return dialect{}, nil, fmt.Errorf("the chat URL: %w", err)
	}
	for _, d := range dialects {
		if d.path().MatchString(address.Path) {
			return d, address, nil
		}
	}
	return dialect{name: "JSON", compose: plainJSON}, address, nil
}

// Kind names the chat that the URL belongs to, or says why it cannot be used.
func (c Chat) Kind() (string, error) {
	d, _, err := c.dialect()
	return d.name, err
}

func (c Chat) post(ctx context.Context, alert Alert, now time.Time) error {
	d, address, err := c.dialect()
	if err != nil {
		return err
	}
	body := store.JSON(d.compose(alert, strings.TrimSpace(c.Secret), address, now))
	answer, err := httppost.JSON(ctx, c.Transport, address.String(), body, http.Header{})
	if err == nil && d.errorInBody {
		err = errorIn(answer)
	}
	if err != nil {
		return fmt.Errorf("the %s chat did not take the alert: %w", d.name, err)
	}
	return nil
}

// errorIn reads Feishu's code, and DingTalk's and WeCom's errcode.
func errorIn(answer []byte) error {
	var v struct {
		Code, ErrCode int
		Msg, ErrMsg   string
	}
	if json.Unmarshal(answer, &v, json.MatchCaseInsensitiveNames(true)) != nil {
		return errors.New("its answer is not the JSON that it documents")
	}
	if code := cmp.Or(v.Code, v.ErrCode); code != 0 {
		return fmt.Errorf("code %d: %s", code, plain(v.Msg+v.ErrMsg))
	}
	return nil
}

type object = map[string]any

func slack(a Alert, _ string, _ *url.URL, _ time.Time) any {
	escape := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
	return object{"text": escape.Replace(a.Text()), "mrkdwn": false, "unfurl_links": false}
}

// discord has no plain text, so the body is fenced. Angle brackets stop a link's preview.
func discord(a Alert, _ string, address *url.URL, _ time.Time) any {
	query := address.Query()
	query.Set("wait", "true") // otherwise Discord answers before it saves the message, and reports no failure
	address.RawQuery = query.Encode()
	return object{"content": "```\n" + a.body() + "\n```" + a.footer("<"+a.RunbookURL+">"), "allowed_mentions": object{"parse": []string{}}}
}

// feishu's signature is the HMAC of an empty message, with the time and the secret as the key.
func feishu(a Alert, secret string, _ *url.URL, now time.Time) any {
	body := object{"msg_type": "text", "content": object{"text": a.Text()}}
	if secret != "" {
		seconds := strconv.FormatInt(now.Unix(), 10)
		body["timestamp"], body["sign"] = seconds, mac(seconds+"\n"+secret, "")
	}
	return body
}

// dingTalk signs the time and the secret, with the secret as the key.
func dingTalk(a Alert, secret string, address *url.URL, now time.Time) any {
	if secret != "" {
		millis, query := strconv.FormatInt(now.UnixMilli(), 10), address.Query()
		query.Set("timestamp", millis)
		query.Set("sign", mac(secret, millis+"\n"+secret))
		address.RawQuery = query.Encode()
	}
	return object{"msgtype": "text", "text": object{"content": a.Text()}}
}

// weCom takes DingTalk's message, unsigned.
func weCom(a Alert, _ string, address *url.URL, now time.Time) any {
	return dingTalk(a, "", address, now)
}

// plainJSON includes the text, for a relay that only passes it on.
func plainJSON(a Alert, _ string, _ *url.URL, _ time.Time) any {
	return struct {
		Text string `json:"text"`
		Alert
	}{a.Text(), a}
}

func mac(key, text string) string {
	h := hmac.New(sha256.New, []byte(key))
	h.Write([]byte(text))
	return base64.StdEncoding.EncodeToString(h.Sum(nil))
}
