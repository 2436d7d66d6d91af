package rawmail

import (
	"bytes"
	"encoding/base64"
	"errors"
	"mime"
	"mime/quotedprintable"
	"slices"
	"strings"

	"github.com/posthaste-mail/posthaste/shared/base/lazy"
	"github.com/posthaste-mail/posthaste/shared/mail/message"
)

const (
	encodedLine = 76  // RFC 2045 sections 6.7 and 6.8
	maxBoundary = 200 // RFC 2046 allows 70, and some clients write more
)

var (
	crlf = []byte("\r\n")

	errBoundary = errors.New("has a multipart whose boundary is missing or never occurs; make Content-Type's boundary match the lines between the parts")
)

// repairer gives a mail CRLF line ends, and re-encodes the parts whose lines SMTP cannot carry. Every other part keeps
// its bytes, so a signature stays valid. MIME libraries cannot do this, because they decode and rewrite all that they read.
type repairer struct{ parts int }

// entity repairs a whole message or one of its parts.
func (r *repairer) entity(fields message.Fields, body []byte, depth int) (_ message.Fields, _ []byte, err error) {
	if r.parts++; r.parts > maxParts || depth > maxDepth {
		return nil, nil, errTooComplex
	}
	for i, f := range fields {
		fields[i] = repairField(f)
	}
	kind, encoding := withoutParameters(fields.Get("Content-Type")), withoutParameters(fields.Get("Content-Transfer-Encoding"))
	if strings.HasPrefix(kind, "multipart/") {
		fields, boundary := readBoundary(fields)
		body, err = r.multipart(body, boundary, depth)
		return fields, body, err
	}
	lines := withCRLF(body)
	switch isBinary := encoding == "binary"; {
	case hasLegalLines(lines) && (!isBinary || len(lines) == len(body)):
		return fields, lines, nil
	case encoding == "base64":
		return fields, wrapBase64(bytes.Join(bytes.FieldsFunc(body, func(r rune) bool { return r <= ' ' }), nil)), nil
	case encoding == "quoted-printable":
		return fields, wrapQuotedPrintable(lines), nil
	case kind == "message/rfc822": // it may not be encoded as a whole (RFC 2046 section 5.2.1)
		body, err = r.part(body, depth+1)
		return fields, body, err
	case !isBinary && (kind == "" || strings.HasPrefix(kind, "text/")):
		encoding, body = encodeText(lines)
	default:
		encoding, body = "base64", encodeBase64(body)
	}
	return fields.With(message.FoldedField("Content-Transfer-Encoding", encoding)), body, nil
}

func (r *repairer) part(raw []byte, depth int) ([]byte, error) {
	fields, body, err := splitEntity(raw)
	if err == nil {
		fields, body, err = r.entity(fields, body, depth)
	}
	return fields.Join(body), err
}

// multipart repairs each part. It also supplies a missing final boundary, as mail clients do when they read one.
func (r *repairer) multipart(body []byte, boundary string, depth int) ([]byte, error) {
	delimiter := []byte("--" + boundary)
	preamble, rest, found, last := cutAtDelimiter(body, delimiter)
	if boundary == "" || len(boundary) > maxBoundary || !found || last {
		return nil, errBoundary
	}
	out := make([]byte, 0, len(body))
	if len(preamble) > 0 {
		out = append(append(out, legalOrNothing(preamble)...), crlf...)
	} else if !bytes.HasPrefix(body, delimiter) {
		out = append(out, crlf...)
	}
	for found && !last && len(rest) > 0 {
		var part []byte
		part, rest, found, last = cutAtDelimiter(rest, delimiter)
		part, err := r.part(part, depth+1)
		if err != nil {
			return nil, err
		}
		out = append(append(append(append(out, delimiter...), crlf...), part...), crlf...)
	}
	out = append(append(out, delimiter...), "--"...)
	if len(rest) > 0 || bytes.HasSuffix(body, []byte("\n")) {
		out = append(append(out, crlf...), legalOrNothing(rest)...)
	}
	return out, nil
}

// cutAtDelimiter returns what comes before and after the next boundary line. The line break
// in front of that line belongs to it (RFC 2046 section 5.1.1). last is true for the final boundary.
func cutAtDelimiter(body, delimiter []byte) (before, after []byte, found, last bool) {
	start := 0
	for line := range bytes.Lines(body) {
		if suffix, ok := bytes.CutPrefix(line, delimiter); ok {
			if suffix = bytes.TrimRight(suffix, " \t\r\n"); len(suffix) == 0 || string(suffix) == "--" {
				before = bytes.TrimSuffix(bytes.TrimSuffix(body[:start], []byte("\n")), []byte("\r"))
				return before, body[start+len(line):], true, len(suffix) > 0
			}
		}
		start += len(line)
	}
	return body, nil, false, false
}

var unquotedBoundary = lazy.Regexp(`(?i)(;\s*boundary\s*=\s*)([^\s";]+)`)

// readBoundary returns a multipart's boundary. Handwritten mail often omits the quotes that an = in it needs, so it adds them.
func readBoundary(fields message.Fields) (message.Fields, string) {
	value := fields.Get("Content-Type")
	_, params, err := mime.ParseMediaType(value)
	if err != nil {
		value = unquotedBoundary().ReplaceAllString(value, `$1"$2"`)
		fields = fields.With(message.FoldedField("Content-Type", value))
		_, params, _ = mime.ParseMediaType(fields.Get("Content-Type"))
	}
	return fields, params["boundary"]
}

// legalOrNothing is for the text before and after a multipart's parts, which cannot be encoded and which no client shows.
func legalOrNothing(text []byte) []byte {
	if text = withCRLF(text); hasLegalLines(text) {
		return text
	}
	return nil
}

func withCRLF(text []byte) []byte {
	if bytes.Count(text, []byte("\n")) == bytes.Count(text, crlf) {
		return text
	}
	return bytes.ReplaceAll(bytes.ReplaceAll(text, crlf, []byte("\n")), []byte("\n"), crlf)
}

// hasLegalLines reports whether text with CRLF line ends is 8bit data as RFC 2045 section 2.8 defines it.
func hasLegalLines(text []byte) bool {
	for line := range bytes.SplitSeq(text, crlf) {
		if len(line) > message.MaxLine {
			return false
		}
	}
	return !hasBinaryBytes(text)
}

func hasBinaryBytes(text []byte) bool {
	return bytes.IndexByte(text, 0) >= 0 || bytes.Count(text, []byte("\r")) != bytes.Count(text, crlf)
}

// encodeText prefers quoted-printable, because spam filters distrust text in base64, unless that would double its size.
func encodeText(text []byte) (encoding string, encoded []byte) {
	if !hasBinaryBytes(text) { // the encoder would turn a lone CR into a line break
		var out bytes.Buffer
		encoder := quotedprintable.NewWriter(&out)
		_, _ = encoder.Write(text) // writing to a buffer cannot fail
		if _ = encoder.Close(); out.Len() < 2*len(text) {
			return "quoted-printable", out.Bytes()
		}
	}
	return "base64", encodeBase64(text)
}

func encodeBase64(content []byte) []byte {
	return wrapBase64(base64.StdEncoding.AppendEncode(nil, content))
}

func wrapBase64(encoded []byte) []byte {
	out := make([]byte, 0, len(encoded)+len(encoded)/encodedLine*len(crlf)+len(crlf))
	for line := range slices.Chunk(encoded, encodedLine) {
		out = append(append(out, line...), crlf...)
	}
	return out
}

// wrapQuotedPrintable adds soft line breaks to text that is already encoded, and escapes what may not appear in a line.
func wrapQuotedPrintable(encoded []byte) []byte {
	var out []byte
	for line := range bytes.SplitSeq(encoded, crlf) {
		line = bytes.ReplaceAll(bytes.ReplaceAll(bytes.TrimRight(line, " \t"), []byte("\r"), []byte("=0D")), []byte{0}, []byte("=00"))
		for len(line) > encodedLine {
			end := encodedLine - len("=")
			if i := bytes.IndexByte(line[end-2:end], '='); i >= 0 { // do not split an escape
				end += i - 2
			}
			out, line = append(append(out, line[:end]...), "=\r\n"...), line[end:]
		}
		out = append(append(out, line...), crlf...)
	}
	return bytes.TrimSuffix(out, crlf)
}
