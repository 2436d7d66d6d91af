package smtp

import (
	"bytes"
	"errors"
	"io"
	"os"
	"reflect"

	gosmtp "github.com/emersion/go-smtp"
)

// receive reads a mail, and returns once it may be submitted. The caller then calls release.
func (s *session) receive(data io.Reader) (raw []byte, release func(), refusal *gosmtp.SMTPError) {
	body := &bodyReader{data: data, conn: s.conn}
	raw, release, err := s.gateway.buffer.read(body)
	switch {
	case errors.Is(body.err, gosmtp.ErrDataTooLarge):
		return nil, nil, s.refuse(errTooLarge)
	case errors.Is(body.err, os.ErrDeadlineExceeded): // go-smtp also waits in vain if a lone CR comes before the final CRLF
		return nil, nil, s.refuse(errCutShort)
	case body.err != nil:
		return nil, nil, errCutShort
	case err != nil:
		s.gateway.options.Log.Error("an email was deferred", "error", err)
		return nil, nil, errNotNow
	}
	if !isChunked(data) {
		return unstuffAfterBareLF(raw), release, nil
	}
	if int64(len(raw)) != announcedChunkBytes(s.smtp) {
		release()
		return nil, nil, errCutShort
	}
	return raw, release, nil
}

// isChunked reports whether a mail comes by BDAT, and not by DATA.
func isChunked(data io.Reader) bool {
	_, chunked := data.(*io.PipeReader)
	return chunked
}

// bodyReader renews the connection's allowance as the mail is consumed, and keeps the client's failures apart from the disk's.
type bodyReader struct {
	data io.Reader
	conn *conn
	err  error
}

func (b *bodyReader) Read(p []byte) (int, error) {
	b.conn.renewAllowance()
	n, err := b.data.Read(p[:min(len(p), maxReadAhead/2)])
	if err != nil && !errors.Is(err, io.EOF) {
		b.err = err
	}
	return n, err
}

// unstuffAfterBareLF removes the dot that a client doubled at the start of a line (RFC 5321 section 4.5.2).
// go-smtp does that only after CRLF, but clients such as Python's smtplib also double it after a bare LF.
func unstuffAfterBareLF(raw []byte) []byte {
	out := raw[:0]
	afterBareLF := false
	for line := range bytes.Lines(raw) {
		if afterBareLF && bytes.HasPrefix(line, []byte("..")) {
			line = line[1:]
		}
		afterBareLF = !bytes.HasSuffix(line, []byte("\r\n"))
		out = append(out, line...)
	}
	return out
}

// announcedChunkBytes is the sum of the sizes in a mail's BDAT commands. If the client hangs up within the
// last chunk, go-smtp reports a normal end, and only this unexported count shows that the mail was cut short.
func announcedChunkBytes(c *gosmtp.Conn) int64 {
	return reflect.ValueOf(c).Elem().FieldByName("bytesReceived").Int()
}
