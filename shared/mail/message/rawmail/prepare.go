package rawmail

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/posthaste-mail/posthaste/shared/base/fault"
	"github.com/posthaste-mail/posthaste/shared/mail/message"
)

// Envelope says who sends a mail and who gets it. The headers supply whichever of the two is empty.
type Envelope struct {
	From string
	To   []string
}

// Prepared is a raw mail that is ready to be accepted.
type Prepared struct {
	// Content has the MIME to send in Raw, and what a reader would find there in its other fields.
	Content message.Message
	// Senders are the envelope's sender and every address in From and Sender.
	Senders []message.Address
	// Options are the headers addressed to Posthaste, such as Posthaste-Type. They are not in Content.
	Options []message.Header
	// HasMessageID is true if the sender gave the mail a Message-ID.
	HasMessageID bool
}

var (
	optionFields = []string{"Posthaste-", "Resend-Idempotency-Key"}
	// removedFields would reveal hidden recipients, redirect bounces or give orders to SES.
	// An earlier signature or length no longer fits the mail, and SES refuses to add a second signature.
	removedFields = []string{"Bcc", "Return-Path", "Resent-", "X-SES-", "DKIM-Signature", "DomainKey-Signature", "Content-Length"}
	// repeatableFields may occur more than once. SES refuses a mail that repeats almost any other standard field.
	repeatableFields = []string{"X-", "Received", "Received-SPF", "Authentication-Results", "ARC-"}
)

// Prepare checks a client's MIME message, and changes only what SES would refuse or must not see.
// The caller still validates the content, as for any mail. Errors are faults that quote neither an address nor the content.
func Prepare(raw []byte, envelope Envelope) (p Prepared, err error) {
	fields, body, err := splitMessage(raw)
	if err != nil {
		return p, err
	}
	if fields, err = p.readSenders(fields, envelope.From); err != nil {
		return p, err
	}
	if fields, err = p.readRecipients(fields, envelope.To); err != nil {
		return p, err
	}
	p.Options, p.HasMessageID = decodeFields(fields.Named(optionFields...)), fields.Get("Message-ID") != ""
	fields = withoutRepeats(fields.Without(slices.Concat(optionFields, removedFields)...))
	for i, f := range fields {
		fields[i] = encodeField(f)
	}
	if fields, body, err = new(repairer).entity(fields, body, 0); err != nil {
		return p, fault.Field("raw", "invalid_mime", "%v", err)
	}
	if fields.Has("Content-") && !fields.Has("MIME-Version") {
		fields = fields.With(message.FoldedField("MIME-Version", "1.0"))
	}
	p.Content.Raw, p.Content.Headers = fields.Join(body), decodeFields(fields)
	p.Content.Subject = decodeText(fields.Get("Subject"))
	p.Content = WithParts(p.Content)
	return p, nil
}

// WithParts fills in the text, the HTML and the attachments of a raw mail. It returns any other mail unchanged.
func WithParts(m message.Message) message.Message {
	if m.IsRaw() {
		parsed, _ := Parse(m.Raw) // a wrongly encoded part is sent as it is, so show as much as can be read
		m.Text, m.HTML, m.Attachments = strings.ToValidUTF8(parsed.Text, "\uFFFD"), strings.ToValidUTF8(parsed.HTML, "\uFFFD"), parsed.Attachments
	}
	return m
}

func splitMessage(raw []byte) (message.Fields, []byte, error) {
	switch {
	case len(bytes.TrimSpace(raw)) == 0:
		return nil, nil, fault.Field("raw", "missing_required_field", "is empty; give a MIME message")
	case len(raw) > message.MaxRawBytes:
		return nil, nil, fault.New(fault.TooLarge, "too_large",
			"is %d bytes and the limit is %d; send a link to large files", len(raw), message.MaxRawBytes).In("raw")
	}
	fields, body, err := Split(raw)
	if err != nil {
		return nil, nil, fault.Field("raw", "invalid_mime", "%v", err)
	}
	return fields, body, nil
}

// Split separates a message's header section from its body. It skips the
// byte order mark of a saved file, and the "From " line that starts a mail in an mbox.
func Split(raw []byte) (message.Fields, []byte, error) {
	raw = withLineFeeds(bytes.TrimPrefix(raw, []byte("\uFEFF")))
	fields, body, err := splitEntity(raw)
	if _, rest, _ := bytes.Cut(raw, []byte("\n")); err == nil && len(fields) == 0 && bytes.HasPrefix(raw, []byte("From ")) {
		if next, nextBody, err := splitEntity(rest); err != nil || len(next) > 0 {
			return next, nextBody, err
		}
	}
	return fields, body, err
}

// withLineFeeds converts a message whose lines all end in CR, apart from the last, to which SMTP adds a CRLF.
// In any other message a lone CR is data, and taking it for a line end would let a subject add a header.
func withLineFeeds(raw []byte) []byte {
	cr, lf := []byte("\r"), []byte("\n")
	if lines := bytes.TrimRight(raw, "\r\n"); bytes.Contains(lines, lf) || !bytes.Contains(lines, cr) {
		return raw
	}
	return bytes.ReplaceAll(bytes.ReplaceAll(raw, crlf, lf), cr, lf)
}

func splitEntity(raw []byte) (message.Fields, []byte, error) {
	fields, body, ok := message.SplitHeader(raw, maxHeaderBytes)
	switch {
	case !ok || len(fields) > maxFields:
		return nil, nil, fmt.Errorf("has over %d headers, or over %d KiB of them; remove some", maxFields, maxHeaderBytes>>10)
	case slices.ContainsFunc(fields, func(f message.Field) bool { return len(f.Name) > message.MaxHeaderName }):
		return nil, nil, fmt.Errorf("has a header whose name is over %d characters; shorten it", message.MaxHeaderName)
	}
	return fields, body, nil
}

// withoutRepeats keeps the first of each field that may occur only once. Plug-ins often add a second MIME-Version.
func withoutRepeats(fields message.Fields) message.Fields {
	seen := map[string]bool{}
	return slices.DeleteFunc(fields, func(f message.Field) bool {
		name := strings.ToLower(f.Name)
		repeated := seen[name]
		seen[name] = true
		return repeated && !slices.ContainsFunc(repeatableFields, f.Is)
	})
}

func (p *Prepared) readSenders(fields message.Fields, envelopeFrom string) (message.Fields, error) {
	if envelopeFrom != "" {
		sender, err := message.ParseAddress("from", envelopeFrom)
		if err != nil {
			return nil, err
		}
		p.Senders = append(p.Senders, sender)
		if len(fields.Named("From")) <= 1 && fields.Get("From") == "" {
			fields = fields.With(message.AddressField("From", sender))
		}
	}
	for _, name := range []string{"From", "Sender"} {
		if len(fields.Named(name)) > 1 {
			return nil, fault.Field("headers."+name, "invalid_header", "is given twice; keep one")
		}
		list := readAddresses(fields, name)
		switch {
		case list.err != nil:
			return nil, list.err
		case name == "From" && len(list.addresses) == 0:
			return nil, fault.Field("from", "missing_required_field", "is missing; give the email a From header with the sender's address")
		case name == "From":
			p.Content.From = list.addresses[0]
		}
		p.Senders = append(p.Senders, list.addresses...)
		fields = list.writeTo(fields)
	}
	return fields, nil
}

// readRecipients files each of the envelope's recipients under the header that names it, or else under Bcc.
func (p *Prepared) readRecipients(fields message.Fields, envelopeTo []string) (message.Fields, error) {
	to, cc, bcc, replyTo := readAddresses(fields, "To"), readAddresses(fields, "Cc"), readAddresses(fields, "Bcc"), readAddresses(fields, "Reply-To")
	var recipients []message.Address
	if len(envelopeTo) == 0 {
		if err := cmp.Or(to.err, cc.err, bcc.err); err != nil {
			return nil, err
		}
		recipients = slices.Concat(to.addresses, cc.addresses, bcc.addresses)
	}
	for i, text := range envelopeTo {
		address, err := message.ParseAddress(fmt.Sprintf("to[%d]", i), text)
		if err != nil {
			return nil, err
		}
		recipients = append(recipients, address)
	}
	m, seen, toNames, ccNames := &p.Content, map[string]bool{}, to.names(), cc.names()
	for _, address := range recipients {
		toName, inTo := toNames[address.Normal()]
		ccName, inCc := ccNames[address.Normal()]
		address.Name = cmp.Or(toName, ccName)
		switch {
		case seen[address.Normal()]:
		case inTo:
			m.To = append(m.To, address)
		case inCc:
			m.Cc = append(m.Cc, address)
		default:
			m.Bcc = append(m.Bcc, address)
		}
		seen[address.Normal()] = true
	}
	m.ReplyTo = replyTo.addresses
	return replyTo.writeTo(cc.writeTo(to.writeTo(fields))), nil
}
