package sheet

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const maxColumns = 500

// addressColumns are the usual names of the recipients' column, normalized. Where a file has several, the earlier wins.
var addressColumns = []string{"email", "emailaddress", "emailadresse", "mail", "邮箱", "电子邮件", "to", "recipient"}

// normalizeName reduces a name to what matters in comparing it: "First Name", first_name and firstName are one name.
func normalizeName(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

type header struct {
	separator rune
	columns   []string
	address   int
	width     int // see lineWidth
	line      int
	end       int // the offset of the line after it
	// firstAddressLine is the line of the first address in its column, or 0. An address below it distinguishes a header from a title such as "Email".
	firstAddressLine int
}

var usualSeparators = []rune{',', ';', '\t', '|'}

// separatorLine is Excel's way of stating the separator.
var separatorLine = regexp.MustCompile(`(?i)^"?sep=([^\n])`)

// findHeader looks for the row that names the recipients' column. The separator is the one that makes such a row.
func findHeader(head []byte, options Options) (header, error) {
	addressColumn := options.AddressColumn
	if bytes.IndexByte(head, 0) >= 0 {
		return header{}, errors.New(`the file is not text; in the spreadsheet, save it as "CSV UTF-8" (for UTF-16 with no byte order mark, pass --encoding utf-16le)`)
	}
	separators := usualSeparators
	if stated := separatorLine.FindSubmatch(head); stated != nil {
		separators = bytes.Runes(stated[1])
	}
	names := addressColumns
	if addressColumn != "" {
		names = []string{normalizeName(addressColumn)}
	}
	var best header
	for _, separator := range separators {
		if h := headerWith(head, separator, names); h.likelierThan(best) {
			best = h
		}
	}
	if best.columns == nil && addressColumn == "" && onlyAddresses(head) {
		return header{separator: ',', columns: []string{"email"}, width: 1}, nil
	}
	if best.columns == nil && addressColumn == "" && options.DefaultColumns != nil {
		if separator, found := separatorAfterAddress(head, separators); found {
			return header{separator: separator, columns: options.DefaultColumns, width: len(options.DefaultColumns)}, nil
		}
	}
	if best.columns == nil {
		return header{}, noHeader(head, addressColumn)
	}
	if err := trimCells(best.columns, best.line); err != nil {
		return header{}, err
	}
	best.width = best.lineWidth(head)
	return best, best.check()
}

// onlyAddresses recognises a list that needs no header: one address a line, and nothing else.
func onlyAddresses(head []byte) bool {
	if len(head) == headSize { // the last line may be cut short
		head = head[:bytes.LastIndexByte(head, '\n')+1]
	}
	for line := range bytes.Lines(head) {
		if line = bytes.TrimSpace(line); len(line) > 0 && (bytes.Count(line, []byte("@")) != 1 || bytes.ContainsAny(line, ",;\t|")) {
			return false
		}
	}
	return bytes.Contains(head, []byte("@"))
}

// separatorAfterAddress recognises a file whose first cell is an address, by the separator that follows it.
func separatorAfterAddress(head []byte, separators []rune) (separator rune, found bool) {
	line, _, _ := bytes.Cut(bytes.TrimLeft(head, " \n"+string(separators)), []byte("\n"))
	end := bytes.IndexAny(line, string(separators))
	if end < 0 || !bytes.Contains(line[:end], []byte("@")) {
		return 0, false
	}
	separator, _ = utf8.DecodeRune(line[end:])
	return separator, true
}

// lineWidth is how many cells a well-formed line has, empty ones included. That is the header's
// number, unless every row has more, as when an export ends its rows with a separator.
func (h header) lineWidth(head []byte) int {
	var widths []int
	for records := newCSV(bytes.NewReader(head[h.end:]), h.separator); ; {
		cells, err := records.Read()
		if errors.Is(err, io.EOF) || records.InputOffset() == int64(headSize-h.end) { // it may be cut short
			break
		}
		if err == nil && usedCells(cells) > h.address && strings.Contains(cells[h.address], "@") {
			widths = append(widths, len(cells))
		}
	}
	if len(widths) == 0 {
		return len(h.columns)
	}
	return max(len(h.columns), slices.Min(widths))
}

func (h header) likelierThan(other header) bool {
	if h.firstAddressLine != other.firstAddressLine { // the later may belong to a second export, with another separator
		return other.firstAddressLine == 0 || h.firstAddressLine != 0 && h.firstAddressLine < other.firstAddressLine
	}
	return len(h.columns) > len(other.columns)
}

// headerWith returns the nearest row above the first address that names that address's column.
// Titles and data can say "email" too, so the name alone is trusted only if no address follows.
func headerWith(head []byte, separator rune, names []string) header {
	var candidates []header
	for start, line := 0, 1; start < len(head); {
		records := newCSV(bytes.NewReader(head[start:]), separator)
		cells, err := records.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		size := int(records.InputOffset())
		if err != nil { // a title need not be valid CSV, so only its own line is passed over
			text, _, _ := bytes.Cut(head[start:], []byte("\n"))
			cells, size = nil, min(len(text)+1, len(head)-start)
		}
		for _, h := range slices.Backward(candidates) {
			if h.address < len(cells) && strings.Contains(cells[h.address], "@") {
				h.firstAddressLine = line
				return h
			}
		}
		if address := findColumn(cells, names); address >= 0 {
			first, _ := records.FieldPos(0)
			candidates = append(candidates, header{separator: separator, columns: cells, address: address, line: line + first - 1, end: start + size})
		}
		line += bytes.Count(head[start:start+size], []byte("\n"))
		start += size
	}
	if len(candidates) == 0 {
		return header{}
	}
	return candidates[0]
}

func findColumn(cells, names []string) int {
	for _, name := range names {
		// Without the test for @, the address e@ma.il would normalize to "email".
		if i := slices.IndexFunc(cells, func(cell string) bool { return !strings.Contains(cell, "@") && normalizeName(cell) == name }); i >= 0 {
			return i
		}
	}
	return -1
}

func (h *header) check() error {
	// Unnamed columns at the end would hide a row whose cells have slipped to the right.
	h.columns = h.columns[:max(usedCells(h.columns), h.address+1)]
	if len(h.columns) > maxColumns {
		return fmt.Errorf("line %d: the header has %d columns; keep at most %d", h.line, len(h.columns), maxColumns)
	}
	seen := map[string]string{}
	for _, column := range h.columns {
		name := normalizeName(column)
		if earlier, ok := seen[name]; ok && name != "" {
			return fmt.Errorf("line %d: the columns %q and %q have the same name; rename or remove one", h.line, earlier, column)
		}
		seen[name] = column
	}
	return nil
}

func noHeader(head []byte, addressColumn string) error {
	switch {
	case len(bytes.TrimSpace(head)) == 0:
		return errors.New("the file is empty")
	case !utf8.Valid(head[:bytes.LastIndexByte(head, '\n')+1]):
		return errors.New(`the file is not UTF-8; save it as "CSV UTF-8", or name its encoding, as in --encoding windows-1252`)
	case addressColumn != "":
		return fmt.Errorf("no header row has a column %q; check --to-column, and that cells are separated by commas, semicolons or tabs", addressColumn)
	}
	return errors.New(`no header row has a column "email"; add one, or name the recipients' column with --to-column`)
}
