// Package bodies keeps each task's content apart from the task, so that the
// task's frequent writes stay cheap and no content enters the stream.
package bodies

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/posthaste-mail/posthaste/shared/mail/message"
	"github.com/posthaste-mail/posthaste/shared/mail/policy"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/store"
)

// Retention is how long after its deadline a mail can be read or resent.
const Retention = 14 * 24 * time.Hour

// kind is the format of the document's blob. The document's own body is empty. In format 1 the blob is
// a message's JSON, gzipped. In rawFormat a line feed and the MIME follow the JSON, which spares them base64.
var kind = store.Kind[struct{}]{Name: "body", Format: rawFormat}

const rawFormat = 2

// Repo reads and writes content.
type Repo struct{ Store store.Store }

// The nonce gives each of several racing requests a body of its own.
func key(t *task.Task) store.Key {
	return store.Key{Table: store.Data, ID: "body#" + t.ID + "#" + t.Nonce}
}

// DynamoDB charges by the kilobyte written, and mail shrinks to about a third.
// A compressor's tables take a megabyte, hence the pool.
var compressors = sync.Pool{New: func() any {
	w, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed)
	return w
}}

var decompressors = sync.Pool{New: func() any { return new(gzip.Reader) }}

// Put stores the content of an opened task. It comes before the task's own write.
func (r Repo) Put(ctx context.Context, t *task.Task, m message.Message) error {
	insert, err := Insert(t, m)
	if err != nil {
		return err
	}
	return r.Store.Commit(ctx, insert)
}

// Insert returns Put's write, for a caller that commits it together with the task.
func Insert(t *task.Task, m message.Message) (store.Write, error) {
	var blob bytes.Buffer
	w := compressors.Get().(*gzip.Writer)
	defer compressors.Put(w)
	w.Reset(&blob)
	if err := errors.Join(write(w, m), w.Close()); err != nil {
		return store.Write{}, err
	}
	doc := kind.Encode(key(t), store.AnyVersion, struct{}{})
	doc.Blob, doc.Expires = blob.Bytes(), keepUntil(t)
	if !m.IsRaw() {
		doc.Format = 1
	}
	return store.Write{Doc: doc}, nil
}

func write(w io.Writer, m message.Message) error {
	if m.IsRaw() {
		m.Text, m.HTML, m.Headers, m.Attachments = "", "", nil, nil // the MIME holds them all
	}
	if err := json.MarshalWrite(w, m, json.FormatNilSliceAsNull(true)); err != nil || !m.IsRaw() {
		return err
	}
	if _, err := io.WriteString(w, "\n"); err != nil {
		return err
	}
	_, err := w.Write(m.Raw)
	return err
}

func read(r io.Reader, format int) (m message.Message, err error) {
	if format != rawFormat {
		err = json.UnmarshalRead(r, &m)
		return m, err
	}
	blob, err := io.ReadAll(r)
	envelope, raw, _ := bytes.Cut(blob, []byte("\n"))
	err = errors.Join(err, json.Unmarshal(envelope, &m))
	m.Raw = raw
	return m, err
}

func keepUntil(t *task.Task) time.Time {
	latestDeadline := t.ExpiresAt
	if !t.ScheduledAt.IsZero() { // it may yet be moved
		latestDeadline = t.CreatedAt.Add(policy.MaxScheduleAhead + t.ExpiresAt.Sub(t.ScheduledAt))
	}
	if t.IsSecret() {
		return latestDeadline.Add(time.Minute)
	}
	return latestDeadline.Add(Retention)
}

// Get returns store.ErrNotFound once the content has been erased or dropped.
func (r Repo) Get(ctx context.Context, t *task.Task) (message.Message, error) {
	var m message.Message
	doc, err := r.Store.Get(ctx, key(t))
	if err != nil {
		return m, err
	}
	if _, err := kind.Decode(doc); err != nil {
		return m, err
	}
	unzipped := decompressors.Get().(*gzip.Reader)
	defer decompressors.Put(unzipped)
	if err = unzipped.Reset(bytes.NewReader(doc.Blob)); err == nil {
		m, err = read(unzipped, doc.Format)
	}
	if err != nil {
		return m, fmt.Errorf("body of %s: %w: %w", t.ID, store.ErrUndecodable, err)
	}
	return m, nil
}

// Erase removes the content, if it is still there.
func (r Repo) Erase(ctx context.Context, t *task.Task) error {
	return r.Store.Commit(ctx, store.Remove(key(t)))
}
