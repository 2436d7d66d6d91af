package simulator

import (
	"cmp"
	_ "embed"
	"encoding/base64"
	"errors"
	"fmt"
	"html/template"
	"io"
	"mime"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/posthaste-mail/posthaste/shared/mail/message"
	"github.com/posthaste-mail/posthaste/shared/store"
)

const (
	pageSize    = 50
	maxPageSize = 1000

	pagePolicy = "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'unsafe-inline'; frame-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
	// A mail shares its origin with the console. Even opened on its own, it runs no script and loads nothing.
	mailPolicy = "sandbox allow-popups allow-popups-to-escape-sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; " +
		"form-action 'none'; frame-ancestors 'self'"
)

//go:embed inbox.html
var pageSource string

//go:embed inbox.js
var pageScript string

var page = template.Must(template.New("inbox").Funcs(template.FuncMap{"join": strings.Join}).Parse(pageSource))

// InboxHandler serves /dev/inbox and everything under it. It asks for no key.
func (s *Simulator) InboxHandler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /dev/inbox", s.showPage)
	mux.HandleFunc("GET /dev/inbox/{$}", s.showPage)
	mux.HandleFunc("GET /dev/inbox/inbox.js", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/javascript; charset=utf-8")
		_, _ = io.WriteString(w, pageScript)
	})
	mux.HandleFunc("GET /dev/inbox/messages", s.listMail)
	mux.HandleFunc("GET /dev/inbox/texts", s.listTexts)
	for suffix, show := range map[string]func(http.ResponseWriter, *http.Request, Mail){
		"":                     func(w http.ResponseWriter, _ *http.Request, m Mail) { writeJSON(w, m) },
		"/raw":                 showRaw,
		"/html":                showHTML,
		"/attachments/{index}": download,
	} {
		mux.HandleFunc("GET /dev/inbox/messages/{id}"+suffix, func(w http.ResponseWriter, r *http.Request) {
			if mail, err := s.Mail(r.Context(), r.PathValue("id")); err != nil {
				fail(w, err)
			} else {
				show(w, r, mail)
			}
		})
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", mailPolicy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "no-referrer")
		w.Header().Set("Cache-Control", "no-store")
		mux.ServeHTTP(w, r)
	})
}

var errLimit = fmt.Errorf("limit: give a number from 1 to %d", maxPageSize)

func limitOf(r *http.Request) (int, error) {
	limit, err := strconv.Atoi(cmp.Or(r.FormValue("limit"), strconv.Itoa(pageSize)))
	if err != nil || limit < 1 || limit > maxPageSize {
		return 0, errLimit
	}
	return limit, nil
}

// selectMail returns the page of mail that a request asks for, and the value of `before` for the next one.
// A test that waits for one address's mail must not get another's, so only a person's search takes a whole address as a part.
func (s *Simulator) selectMail(r *http.Request, byPerson bool) (q InboxQuery, mails []Mail, next string, err error) {
	limit, err := limitOf(r)
	if err != nil {
		return q, nil, "", err
	}
	// An unescaped plus sign, as in ?to=user+news@example.com, arrives as a space.
	q = InboxQuery{To: strings.ReplaceAll(strings.TrimSpace(r.FormValue("to")), " ", "+"), Before: r.FormValue("before"), Limit: limit + 1}
	mails, err = s.Inbox(r.Context(), q)
	if _, notWhole := message.ParseAddress("to", q.To); err == nil && len(mails) == 0 && q.To != "" && (byPerson || notWhole != nil) {
		mails, err = s.searchInbox(r.Context(), q)
	}
	if len(mails) > limit {
		mails, next = mails[:limit], mails[limit-1].ID
	}
	return q, mails, next, err
}

func (s *Simulator) listMail(w http.ResponseWriter, r *http.Request) {
	_, mails, next, err := s.selectMail(r, false)
	if err != nil {
		fail(w, err)
		return
	}
	writeJSON(w, object{"object": "list", "data": mails, "has_more": next != ""})
}

func (s *Simulator) showPage(w http.ResponseWriter, r *http.Request) {
	q, mails, next, err := s.selectMail(r, true)
	var open Mail
	if id := r.FormValue("id"); err == nil && id != "" {
		open, err = s.Mail(r.Context(), id)
	} else if len(mails) > 0 {
		open = mails[0]
	}
	if err != nil {
		fail(w, err)
		return
	}
	w.Header().Set("Content-Security-Policy", pagePolicy)
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	asText := open.HTML == "" || r.FormValue("view") == "text"
	_ = page.Execute(w, object{"Query": q, "Mails": mails, "Next": next, "Open": open, "Newer": newerThan(open, mails), "AsText": asText}) // fails only if the caller has gone
}

// newerThan returns the id of the latest mail to one of the open mail's recipients, if that is another. It may hold a newer code.
func newerThan(open Mail, newestFirst []Mail) string {
	for _, m := range newestFirst {
		if m.ID > open.ID && slices.ContainsFunc(m.Recipients, func(to string) bool { return slices.Contains(open.Recipients, to) }) {
			return m.ID
		}
	}
	return ""
}

func showRaw(w http.ResponseWriter, _ *http.Request, m Mail) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = w.Write(m.Raw)
}

func showHTML(w http.ResponseWriter, _ *http.Request, m Mail) {
	var inline []string
	for _, file := range m.Attachments {
		if file.ContentID != "" {
			data := "data:" + file.ContentType + ";base64," + base64.StdEncoding.EncodeToString(file.Content)
			for _, end := range []string{`"`, `'`, `)`, ` `, `>`} { // without an end, cid:logo would also match cid:logo2
				inline = append(inline, "cid:"+file.ContentID+end, data+end)
			}
		}
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = strings.NewReplacer(inline...).WriteString(w, m.HTML)
	_, _ = io.WriteString(w, `<base target="_blank">`) // Links open outside the frame. This comes last so that a doctype stays first.
}

func download(w http.ResponseWriter, r *http.Request, m Mail) {
	index, err := strconv.Atoi(r.PathValue("index"))
	if err != nil || index < 0 || index >= len(m.Attachments) {
		fail(w, store.ErrNotFound)
		return
	}
	file := m.Attachments[index]
	w.Header().Set("Content-Security-Policy", "sandbox allow-downloads; default-src 'none'")
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": cmp.Or(file.Filename, "attachment")}))
	_, _ = w.Write(file.Content)
}

func fail(w http.ResponseWriter, err error) {
	status, name, text := http.StatusInternalServerError, "internal_server_error", err.Error()
	switch {
	case errors.Is(err, store.ErrNotFound):
		status, name, text = http.StatusNotFound, "not_found", "the inbox has no such email or attachment; see /dev/inbox/messages"
	case errors.Is(err, errLimit):
		status, name = http.StatusUnprocessableEntity, "validation_error"
	}
	writeStatus(w, status, object{"statusCode": status, "name": name, "message": text})
}
