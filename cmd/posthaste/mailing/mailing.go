// Package mailing sends one mail to each row of a list.
//
// The failure model: the command may stop at any point and be run again, on a
// file that was re-saved, reordered or extended meanwhile. It keeps no state of
// its own. Each mail's id derives from the batch, the type and the address, so
// the API recognises what it already has.
package mailing

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/posthaste-mail/posthaste/cmd/posthaste/sheet"
	"github.com/posthaste-mail/posthaste/shared/base/host"
	"github.com/posthaste-mail/posthaste/shared/client"
)

const (
	// maxRows bounds the memory that remembering addresses takes.
	maxRows = 1_000_000
	// concurrentCalls is kept low because a new AWS account has ten Lambda executions, and codes need some of them.
	concurrentCalls = 4
)

// API enqueues or checks mail. An error concerns the whole call, and a refused mail is an Outcome.
type API interface {
	CheckEach(ctx context.Context, emails []client.EncodedEmail) ([]client.Outcome, error)
	SendEach(ctx context.Context, emails []client.EncodedEmail) ([]client.Outcome, error)
}

// Summary counts a list's rows. Every row is in exactly one of the four counts.
type Summary struct {
	New int `json:"new"`
	// Earlier rows were enqueued by a previous run.
	Earlier int `json:"earlier"`
	// Repeated rows are copies of another row.
	Repeated int `json:"repeated"`
	Bad      int `json:"bad"`
	// EarlierStates says what became of the earlier rows, and Changed how many of them now have other content.
	EarlierStates map[string]int `json:"earlier_states,omitempty"`
	Changed       int            `json:"changed,omitempty"`
}

// Mailing sends a list in two passes over the file: Check, and then Send.
type Mailing struct {
	File    io.ReadSeeker
	Options sheet.Options
	// Base is what the rows' mails have in common, including the batch's event id.
	Base client.Email
	// FillIn says that the subject and body are a template, even if they name no column.
	FillIn bool
	API    API
	Host   host.Host
	// BadRow is called for each row that will not be sent, in order.
	BadRow func(line int, problem string)
	// Progress is called with the number of rows checked or sent since its last call.
	Progress func(rows int)

	Summary Summary
	layout  layout
	seen    map[addressDigest]firstRow
}

// firstRow is the first row that had an address.
type firstRow struct {
	line    uint32
	content uint32
	send    bool
}

// entry is a row on its way to the API, or one that failed a local check.
type entry struct {
	line    int
	address addressDigest
	email   client.EncodedEmail
	problem string
}

// Check has the API validate and render every row's mail, and sends nothing.
// It fails at the first fault that is not the row's own, such as a variable that no column supplies.
func (m *Mailing) Check(ctx context.Context) error {
	m.Summary, m.seen = Summary{EarlierStates: map[string]int{}}, map[addressDigest]firstRow{}
	err := m.submitRows(ctx, m.checkLocally, m.API.CheckEach, func(e entry) {
		first := m.seen[e.address]
		first.send = true
		m.seen[e.address] = first
	})
	if s := m.Summary; err == nil && s.New+s.Earlier+s.Bad == 0 {
		return errors.New("the list has no rows below its header")
	}
	return err
}

// Variables lists the template variables that Check found in the header.
func (m *Mailing) Variables() []string { return m.layout.named() }

// Unfilled returns a placeholder that Check found in a subject or body which is not filled in, if there is one.
func (m *Mailing) Unfilled() string { return m.layout.unfilled }

// Send enqueues the rows that Check found new. Afterwards Summary.New counts those that it did enqueue.
func (m *Mailing) Send(ctx context.Context) error {
	left := m.Summary.New
	m.Summary.New = 0
	err := m.submitRows(ctx, func(row sheet.Row) (*entry, error) {
		r, problem := m.layout.recipient(row)
		first := m.seen[r.digest]
		if problem != "" || !first.send || int(first.line) != row.Line {
			return nil, nil
		}
		if first.content != r.content {
			return nil, errChanged
		}
		left--
		return m.entry(row, r)
	}, m.API.SendEach, func(entry) {})
	if err == nil && left > 0 {
		return errChanged
	}
	return err
}

var errChanged = errors.New("the file changed after it was checked")

// checkLocally makes the checks that need no API. It returns nil for a row that merely repeats another.
func (m *Mailing) checkLocally(row sheet.Row) (*entry, error) {
	r, problem := m.layout.recipient(row)
	first, repeated := m.seen[r.digest]
	switch {
	case problem != "":
		return &entry{line: row.Line, problem: problem}, nil
	case repeated && first.content == r.content:
		m.Summary.Repeated++
		return nil, nil
	case repeated:
		return &entry{line: row.Line, problem: fmt.Sprintf("line %d has the same address with other values, and a batch sends an address one email; "+
			"remove one of the rows, or send this one in another batch", first.line)}, nil
	case len(m.seen) == maxRows:
		return nil, fmt.Errorf("line %d: the list has over %d addresses; split it, and send the parts with the same --batch", row.Line, maxRows)
	}
	m.seen[r.digest] = firstRow{line: uint32(row.Line), content: r.content}
	return m.entry(row, r)
}

func (m *Mailing) entry(row sheet.Row, r recipient) (*entry, error) {
	mail := m.layout.email(row, r)
	if m.layout.inline != nil {
		if refusal := m.layout.fillInline(&mail); refusal != nil {
			problem, err := m.layout.explainRefusal(refusal, row.Line)
			return &entry{line: row.Line, problem: problem}, err
		}
	}
	email, err := client.Marshal(mail)
	return &entry{line: row.Line, address: r.digest, email: email}, err
}

type batchCall func(context.Context, []client.EncodedEmail) ([]client.Outcome, error)

// submitRows reads the file from its start, a chunk of rows at a time, and calls isNew for each mail that the API did not have.
func (m *Mailing) submitRows(ctx context.Context, choose func(sheet.Row) (*entry, error), api batchCall, isNew func(entry)) error {
	if _, err := m.File.Seek(0, io.SeekStart); err != nil {
		return errors.New("the list is read twice, to check it and to send it, so it cannot be a pipe; save it as a file")
	}
	rows, err := sheet.Open(m.File, m.Options)
	if err != nil {
		return err
	}
	if m.layout, err = newLayout(rows, m.Base, m.FillIn); err != nil {
		return err
	}
	for done := false; !done; {
		var chunk []entry
		for size := 0; len(chunk) < concurrentCalls*client.MaxBatch && size < concurrentCalls*client.MaxBatchBytes; {
			row, err := rows.Next()
			if done = errors.Is(err, io.EOF); done {
				break
			} else if err != nil {
				return err
			}
			e, err := choose(row)
			if err != nil {
				return err
			} else if e != nil {
				chunk, size = append(chunk, *e), size+len(e.email)
			}
		}
		if err := m.submitChunk(ctx, chunk, api, isNew); err != nil {
			return err
		}
		m.Progress(len(chunk))
	}
	return nil
}

func (m *Mailing) submitChunk(ctx context.Context, chunk []entry, api batchCall, isNew func(entry)) error {
	var emails []client.EncodedEmail
	for _, e := range chunk {
		if e.problem == "" {
			emails = append(emails, e.email)
		}
	}
	outcomes := make([]client.Outcome, len(emails))
	err := host.ForEach(m.Host, (len(emails)+client.MaxBatch-1)/client.MaxBatch, func(i int) error {
		from := i * client.MaxBatch
		part, err := api(ctx, emails[from:min(from+client.MaxBatch, len(emails))])
		copy(outcomes[from:], part)
		return err
	})
	if err != nil {
		return err
	}
	for _, e := range chunk {
		if e.problem != "" {
			m.reject(e.line, e.problem)
			continue
		}
		outcome := outcomes[0]
		outcomes = outcomes[1:]
		switch {
		case outcome.Err != nil:
			problem, err := m.layout.explainRefusal(outcome.Err, e.line)
			if err != nil {
				return err
			}
			m.reject(e.line, problem)
		case outcome.Duplicate:
			m.Summary.Earlier++
			m.Summary.EarlierStates[outcome.State]++
			if outcome.ContentDiffers {
				m.Summary.Changed++
			}
		default:
			m.Summary.New++
			isNew(e)
		}
	}
	return nil
}

func (m *Mailing) reject(line int, problem string) {
	m.Summary.Bad++
	m.BadRow(line, problem)
}
