package simulator_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/posthaste-mail/posthaste/shared/mail/message"
	"github.com/posthaste-mail/posthaste/shared/simulator"
)

var richMail = strings.ReplaceAll(`From: Acme <app@example.com>
To: Ann <ann+news@example.com>
Subject: =?utf-8?q?Gr=C3=BC=C3=9Fe?= <script>subject</script>
Content-Type: multipart/mixed; boundary=outer

--outer
Content-Type: multipart/alternative; boundary=inner

--inner
Content-Type: text/plain

Hello <script>text</script>
--inner
Content-Type: text/html

<h1>Hello</h1><img src="cid:logo"><script>html</script>
--inner--
--outer
Content-Type: image/png
Content-ID: <logo>
Content-Disposition: attachment; filename*=utf-8''%C3%9Cbersicht.png
Content-Transfer-Encoding: base64

AAEC
--outer--
`, "\n", "\r\n")

func (r *rig) get(path string) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	r.InboxHandler().ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/dev/inbox"+path, nil))
	return response
}

func (r *rig) list(query string) (mails []simulator.Mail, hasMore bool) {
	var page struct {
		Data    []simulator.Mail `json:"data"`
		HasMore bool             `json:"has_more"`
	}
	require.NoError(r.t, json.Unmarshal(r.get("/messages?"+query).Body.Bytes(), &page))
	return page.Data, page.HasMore
}

func withRichMail(t *testing.T) (r *rig, id string) {
	r, s := start(t, simulator.Options{}), mailTo("ann+news@example.com", "Hidden@example.com", "bounce@simulator.test")
	s.MIME = []byte(richMail)
	return r, r.submit(s).MessageID
}

func TestTheInboxAsJSON(t *testing.T) {
	r, id := withRichMail(t)
	r.send("ann@example.com")

	mails, _ := r.list("to=ann+news@example.com")
	require.Len(t, mails, 1)
	mail := mails[0]
	assert.Equal(t, "Grüße <script>subject</script>", mail.Subject)
	assert.Equal(t, "Hello <script>text</script>", mail.Text)
	assert.Equal(t, "t1", mail.TaskID)
	assert.Equal(t, []string{"ann+news@example.com"}, mail.To)
	assert.Equal(t, []string{"ann+news@example.com", "Hidden@example.com"}, mail.Recipients)
	assert.Equal(t, []simulator.Attachment{{Filename: "Übersicht.png", ContentType: "image/png", ContentID: "logo", Size: 3}}, mail.Attachments)
	assert.Equal(t, richMail, r.get("/messages/"+id+"/raw").Body.String())
	assert.Equal(t, []byte{0, 1, 2}, r.get("/messages/"+id+"/attachments/0").Body.Bytes())

	mails, _ = r.list("to=hidden@EXAMPLE.com")
	assert.Len(t, mails, 1)
	mails, _ = r.list("to=bounce@simulator.test")
	assert.Empty(t, mails)

	newest, hasMore := r.list("limit=1")
	assert.True(t, hasMore)
	older, hasMore := r.list("limit=1&before=" + newest[0].ID)
	assert.False(t, hasMore)
	assert.Equal(t, id, older[0].ID)
}

func TestTheInboxShowsWhatWasSent(t *testing.T) {
	r, s := start(t, simulator.Options{}), mailTo(`"taro..y"@example.com`)
	names := []byte(strings.Repeat("M\xfcller, J\xf6rg und S\xf6hne\n", 20))
	sent := message.Message{
		From: message.Address{Email: "app@example.com"}, To: []message.Address{{Email: `"taro..y"@example.com`}},
		Subject: "Names", HTML: `<img src="cid:logo">`, Attachments: []message.Attachment{
			{Filename: "names.csv", ContentType: "text/csv; charset=iso-8859-1", Content: names},
			{Filename: "logo.png", ContentID: "logo", Content: []byte{0}},
		},
	}
	var err error
	s.MIME, err = sent.MIME("t1", time.Unix(0, 0))
	require.NoError(t, err)
	id := r.submit(s).MessageID

	assert.Equal(t, names, r.get("/messages/"+id+"/attachments/0").Body.Bytes())
	mails, _ := r.list("")
	assert.Equal(t, []string{`"taro..y"@example.com`}, mails[0].To)
	assert.Equal(t, []string{"<t1@example.com>"}, mails[0].Headers["Message-Id"])
}

func TestMailCannotActInTheInboxPage(t *testing.T) {
	r, id := withRichMail(t)
	for path, want := range map[string]string{"": `sandbox="allow-popups allow-popups-to-escape-sandbox"`, "?view=text": "Hello &lt;script&gt;text"} {
		page := r.get(path).Body.String()
		assert.Contains(t, page, want)
		assert.Contains(t, page, "<time>", "it is in the list")
		assert.Contains(t, page, "</html>")
		assert.NotContains(t, page, "<script>")
	}
	frame := r.get("/messages/" + id + "/html")
	assert.Contains(t, frame.Body.String(), `<img src="data:image/png;base64,AAEC">`)
	policy := frame.Header().Get("Content-Security-Policy")
	assert.Regexp(t, `^sandbox .*default-src 'none'`, policy)
	assert.NotRegexp(t, `allow-scripts|allow-same-origin|http`, policy)
}

func TestBadInboxRequests(t *testing.T) {
	r, id := withRichMail(t)
	for path, want := range map[string]int{
		"/messages/nothing":                         http.StatusNotFound,
		"/messages/" + id + "%230":                  http.StatusNotFound, // an index entry
		"/messages/" + id + "/attachments/1":        http.StatusNotFound,
		"/messages/" + strings.Repeat("x", 2000):    http.StatusNotFound,
		"/messages?limit=0":                         http.StatusUnprocessableEntity,
		"/messages?to=" + strings.Repeat("x", 2000): http.StatusOK,
		"?to=nobody@example.com":                    http.StatusOK,
	} {
		assert.Equal(t, want, r.get(path).Code, path)
	}
}

func TestTheInboxFindsPartOfAnAddressAndAnInternationalDomain(t *testing.T) {
	r := start(t, simulator.Options{})
	r.send("nada@example.com")
	r.send("jo@xn--bcher-kva.example")
	for to, want := range map[string]int{"NADA": 1, "example": 2, "jo@Bücher.example": 1, "@bücher": 1, "xn--bcher": 1, "bob": 0, "ada@example.com": 0} {
		mails, _ := r.list("to=" + url.QueryEscape(to))
		assert.Len(t, mails, want, to)
	}
	assert.Contains(t, r.get("?to=ada@example.com").Body.String(), "nada@example.com", "a person may mean any part")
	first, more := r.list("to=example&limit=1")
	require.True(t, more)
	rest, _ := r.list("to=example&before=" + first[0].ID)
	assert.Equal(t, []string{"nada@example.com"}, rest[0].Recipients)
}
