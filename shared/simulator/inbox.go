package simulator

import (
	"context"
	"errors"
	"fmt"
	"net/mail"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/idna"
	"golang.org/x/text/unicode/norm"

	"github.com/posthaste-mail/posthaste/shared/mail/message"
	"github.com/posthaste-mail/posthaste/shared/mail/message/rawmail"
	"github.com/posthaste-mail/posthaste/shared/provider/sesevent"
	"github.com/posthaste-mail/posthaste/shared/store"
)

const (
	retention      = 7 * 24 * time.Hour
	inboxPartition = "inbox"
	// searchDepth is how many mails a search for part of an address reads.
	searchDepth = 1000
)

// Mail is a mail as its recipients got it.
type Mail struct {
	ID         string    `json:"id"` // SES's message id
	TaskID     string    `json:"email_id,omitempty"`
	ReceivedAt time.Time `json:"received_at"`
	// Recipients are the addresses that the mail reached, Bcc included. From, To and Cc are header fields.
	Recipients  []string            `json:"recipients"`
	From        string              `json:"from"`
	To          []string            `json:"to"`
	Cc          []string            `json:"cc"`
	Subject     string              `json:"subject"`
	Text        string              `json:"text"`
	HTML        string              `json:"html"`
	Headers     map[string][]string `json:"headers"`
	Attachments []Attachment        `json:"attachments"`
	Raw         []byte              `json:"-"`
}

// Attachment is an attached or inline file.
type Attachment struct {
	Filename    string `json:"filename"`
	ContentType string `json:"content_type"`
	ContentID   string `json:"content_id,omitempty"`
	Size        int    `json:"size"`
	Content     []byte `json:"-"`
}

// InboxQuery selects mail, newest first.
type InboxQuery struct {
	To     string // a recipient, in any letter case; an international domain may be written either way
	Before string // a mail's ID
	Limit  int    // 50 by default
}

func mailKey(id string) store.Key { return store.Key{Table: store.Data, ID: "inbox#" + id} }

func mailboxPartition(address string) string { return "inbox#" + strings.ToLower(address) }

// inboxWrites stores the mail once, and an index entry for each recipient that it reaches.
func inboxWrites(e envelope, raw []byte) []store.Write {
	reached := e.reached()
	if len(reached) == 0 {
		return nil
	}
	writes := []store.Write{indexedWrite(envelopeKind, mailKey(e.ID), e, store.IndexKey{Partition: inboxPartition, Sort: e.ID}, e.At)}
	writes[0].Doc.Blob = raw
	mailboxes := make([]string, len(reached))
	for i, address := range reached {
		mailboxes[i] = mailboxPartition(address)
	}
	slices.Sort(mailboxes)
	for i, mailbox := range slices.Compact(mailboxes) {
		writes = append(writes, indexedWrite(mailboxKind, mailKey(fmt.Sprint(e.ID, "#", i)), struct{}{}, store.IndexKey{Partition: mailbox, Sort: e.ID}, e.At))
	}
	return writes
}

var (
	envelopeKind = store.Kind[envelope]{Name: "simulated mail", Format: 1}
	mailboxKind  = store.Kind[struct{}]{Name: "mailbox entry", Format: 1}
)

func indexedWrite[T any](kind store.Kind[T], key store.Key, value T, index store.IndexKey, at time.Time) store.Write {
	doc := kind.Encode(key, store.AnyVersion, value)
	doc.IndexKeys, doc.Expires = map[store.Index]store.IndexKey{store.ByGroup: index}, at.Add(retention)
	return store.Write{Doc: doc}
}

// Inbox lists delivered mail.
func (s *Simulator) Inbox(ctx context.Context, q InboxQuery) ([]Mail, error) {
	query := store.Query{Index: store.ByGroup, Partition: inboxPartition, Before: q.Before, Descending: true, Limit: q.Limit}
	if address, err := message.PastedAddress("to", q.To); err == nil {
		q.To = address
	}
	if q.To != "" {
		query.Partition = mailboxPartition(q.To)
	}
	if q.Limit <= 0 {
		query.Limit = pageSize
	}
	entries, err := s.options.Store.Query(ctx, query)
	if err != nil {
		return nil, fmt.Errorf("list the inbox: %w", err)
	}
	return s.mailsOf(ctx, entries)
}

// searchInbox is Inbox for a q.To that is part of an address. No index can answer that, so it reads the latest mail.
func (s *Simulator) searchInbox(ctx context.Context, q InboxQuery) ([]Mail, error) {
	entries, err := s.options.Store.Query(ctx, store.Query{Index: store.ByGroup, Partition: inboxPartition, Before: q.Before, Descending: true, Limit: searchDepth})
	if err != nil {
		return nil, fmt.Errorf("search the inbox: %w", err)
	}
	part := strings.ToLower(norm.NFKC.String(q.To))
	matches := func(address string) bool {
		local, domain, _ := strings.Cut(strings.ToLower(address), "@")
		readable, _ := idna.ToUnicode(domain) // a domain that is not valid Punycode stays as it is
		return strings.Contains(local+"@"+domain, part) || strings.Contains(local+"@"+readable, part)
	}
	var found []store.Entry
	for _, entry := range entries {
		e, _, err := envelopeKind.Load(ctx, s.options.Store, mailKey(entry.Sort))
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(e.reached(), matches) {
			if found = append(found, entry); len(found) == q.Limit {
				break
			}
		}
	}
	return s.mailsOf(ctx, found)
}

func (s *Simulator) mailsOf(ctx context.Context, entries []store.Entry) ([]Mail, error) {
	mails := make([]Mail, 0, len(entries))
	for _, entry := range entries {
		mail, err := s.Mail(ctx, entry.Sort)
		if errors.Is(err, store.ErrNotFound) { // expired, as are all the older ones
			break
		}
		if err != nil {
			return nil, err
		}
		mails = append(mails, mail)
	}
	return mails, nil
}

// Erase removes every mail that reached an address, with its entries in all mailboxes.
func (s *Simulator) Erase(ctx context.Context, address string) error {
	query := store.Query{Index: store.ByGroup, Partition: mailboxPartition(address), Limit: pageSize}
	return store.EachPage(ctx, s.options.Store, query, func(entries []store.Entry) error {
		for _, entry := range entries {
			e, _, err := envelopeKind.Load(ctx, s.options.Store, mailKey(entry.Sort))
			if err != nil {
				return err
			}
			var removals []store.Write
			for _, w := range inboxWrites(e, nil) {
				removals = append(removals, store.Remove(w.Doc.Key))
			}
			if err := s.options.Store.Commit(ctx, removals...); err != nil {
				return err
			}
		}
		return nil
	})
}

// Mail reads and parses one mail. It returns store.ErrNotFound if the inbox has none with that id.
func (s *Simulator) Mail(ctx context.Context, id string) (Mail, error) {
	doc, err := s.options.Store.Get(ctx, mailKey(id))
	if err != nil {
		return Mail{}, err
	}
	if len(doc.Blob) == 0 || doc.Expires.Before(s.host.Now()) {
		return Mail{}, store.ErrNotFound
	}
	e, err := envelopeKind.Decode(doc)
	if err != nil {
		return Mail{}, err
	}
	mail := Mail{
		ID: e.ID, TaskID: sesevent.RefOf(e.Tags).TaskID, ReceivedAt: e.At, Recipients: e.reached(), From: e.From, Raw: doc.Blob,
		Headers: map[string][]string{}, Attachments: []Attachment{},
	}
	mail.parse()
	return mail, nil
}

func (m *Mail) parse() {
	parsed, err := rawmail.Parse(m.Raw)
	if err != nil {
		m.Text = "This email's MIME is unreadable: " + err.Error()
		return
	}
	m.Subject, m.Text, m.HTML = parsed.Subject, parsed.Text, parsed.HTML
	m.From, _ = parsed.Header.Text("From") // in an unknown charset, a field stays encoded
	m.To, m.Cc = addresses(parsed, "To"), addresses(parsed, "Cc")
	for fields := parsed.Header.Fields(); fields.Next(); {
		value, _ := fields.Text()
		m.Headers[fields.Key()] = append(m.Headers[fields.Key()], value)
	}
	// Inline pictures come first in the MIME, but /attachments/0 is the first attached file.
	var attached, inline []message.Attachment
	for _, file := range parsed.Attachments {
		if file.ContentID != "" && strings.Contains(m.HTML, "cid:"+file.ContentID) {
			inline = append(inline, file)
		} else {
			attached = append(attached, file)
		}
	}
	for _, file := range slices.Concat(attached, inline) {
		m.Attachments = append(m.Attachments, Attachment{
			Filename: file.Filename, ContentType: file.ContentType, ContentID: file.ContentID, Size: len(file.Content), Content: file.Content,
		})
	}
}

func addresses(parsed rawmail.Mail, field string) []string {
	listed, _ := parsed.Header.AddressList(field) // a missing or broken field names nobody
	bare := make([]string, len(listed))
	for i, address := range listed {
		bare[i] = strings.Trim((&mail.Address{Address: address.Address}).String(), "<>") // keeps a quoted local part quoted
	}
	return bare
}
