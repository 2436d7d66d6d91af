package smtp

import (
	"bufio"
	"fmt"
	"net/textproto"
	"reflect"
	"strconv"
	"strings"

	gosmtp "github.com/emersion/go-smtp"
)

// clearerReplies replace those of go-smtp's refusals that an ordinary application can meet, and that give no remedy.
var clearerReplies = map[string]*gosmtp.SMTPError{
	"552 5.3.4 Max message size exceeded":                       errTooLarge,
	"501 5.5.2 Was expecting MAIL arg syntax of FROM:<address>": reply(501, 1, 7, "sender: is not an address with a domain; give the whole address, and no name, in MAIL FROM:<...>"),
	"501 5.5.2 Was expecting RCPT arg syntax of TO:<address>":   reply(501, 1, 3, "recipient: is not an address with a domain; give one whole address, and no name, in RCPT TO:<...>"),
}

// libraryReplies logs and clarifies the refusals that go-smtp makes without asking the session.
// go-smtp flushes each line of a reply, so each write is one line.
type libraryReplies struct {
	session *session
	out     *bufio.Writer
	last    string
}

// watchLibraryReplies takes the place of go-smtp's unexported writer, since there is no hook and conn sees only what
// TLS has encrypted. STARTTLS makes both a new writer and a new session, so each writer is replaced once.
func (s *session) watchLibraryReplies() {
	text := (*textproto.Conn)(reflect.ValueOf(s.smtp).Elem().FieldByName("text").UnsafePointer())
	text.W = bufio.NewWriter(&libraryReplies{session: s, out: text.W})
}

func (r *libraryReplies) Write(p []byte) (int, error) {
	line := strings.TrimSuffix(string(p), "\r\n")
	refusal, replaced := clearerReplies[line]
	if replaced {
		_, _ = fmt.Fprintf(r.out, "%d 5.%d.%d %s\r\n", refusal.Code, refusal.EnhancedCode[1], refusal.EnhancedCode[2], refusal.Message)
	} else {
		_, _ = r.out.Write(p) // Flush reports a failure
		refusal = commandRefusal(line)
	}
	// A client that pipelines gets the same refusal for each recipient.
	if refusal != nil && line != r.last {
		_ = r.session.refuse(refusal)
	}
	r.last = line
	return len(p), r.out.Flush()
}

// commandRefusal reads a line that refuses a command for its syntax or its order (50x), or a login for lack of TLS (523).
// It returns nil for any other line, because the session logs its other refusals itself.
func commandRefusal(line string) *gosmtp.SMTPError {
	status, text, _ := strings.Cut(line, " ")
	if code, _ := strconv.Atoi(status); code/10 == 50 || code == 523 {
		return &gosmtp.SMTPError{Code: code, Message: text}
	}
	return nil
}
