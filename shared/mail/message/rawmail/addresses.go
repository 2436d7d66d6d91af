package rawmail

import (
	"cmp"
	"net/mail"
	"strings"
	"unicode/utf8"

	"github.com/posthaste-mail/posthaste/shared/base/lazy"
	"github.com/posthaste-mail/posthaste/shared/mail/message"
)

// addressList is what all the fields of one name hold, such as To.
type addressList struct {
	name      string
	written   string            // the fields' values, joined
	addresses []message.Address // the valid ones
	err       error             // about the first that is not
	// wellFormed is true if there is one field, which SES accepts and which no reader could take for other addresses.
	wellFormed bool
}

func readAddresses(fields message.Fields, name string) addressList {
	named := fields.Named(name)
	var values []string
	for _, f := range named {
		if value := oneLine(f.Value()); value != "" {
			values = append(values, value)
		}
	}
	list := addressList{name: name, written: strings.Join(values, ", ")}
	entries, standard := splitAddresses(strings.ToValidUTF8(list.written, "\uFFFD"))
	list.wellFormed = standard && len(named) == 1 && isLegal(named[0]) && isASCII(list.written) && strings.Count(list.written, "@") == len(entries)
	for _, entry := range entries {
		address, err := message.ParseAddress("headers."+name, entry)
		if err != nil {
			list.err, list.wellFormed = cmp.Or(list.err, err), false
			continue
		}
		if strings.ContainsRune(address.Name, utf8.RuneError) { // its charset is unknown, and the address is good without it
			address.Name = ""
		}
		list.addresses = append(list.addresses, address)
	}
	return list
}

// writeTo replaces fields that are not well formed, because SES refuses a whole mail for an empty or malformed one.
// If that drops an entry, such as a bare user name, or a name that is not UTF-8, the original text moves to a header of its own.
func (l addressList) writeTo(fields message.Fields) message.Fields {
	if l.err != nil || !utf8.ValidString(l.written) {
		fields = fields.With(message.FoldedField("X-Original-"+l.name, l.written))
	}
	switch {
	case l.wellFormed:
		return fields
	case len(l.addresses) == 0:
		return fields.Without(l.name)
	}
	return fields.With(message.AddressField(l.name, l.addresses...))
}

// names maps each normalised address to its display name.
func (l addressList) names() map[string]string {
	names := map[string]string{}
	for _, address := range l.addresses {
		names[address.Normal()] = address.Name
	}
	return names
}

// listEntry matches the text between commas or semicolons that are outside quotes and comments.
var listEntry = lazy.Regexp(`("(\\.|[^"\\])*"|\([^()]*\)|[^,;])+`)

// SplitAddresses lists the entries in the value of a field such as To. Those that are addresses have a form that message.ParseAddress reads.
func SplitAddresses(value string) []string {
	entries, _ := splitAddresses(value)
	return entries
}

// splitAddresses also reports whether the value follows RFC 5322. What applications build by joining strings often does not.
func splitAddresses(value string) (entries []string, standard bool) {
	parser := mail.AddressParser{WordDecoder: wordDecoder}
	if parsed, err := parser.ParseList(value); err == nil {
		for _, address := range parsed {
			entries = append(entries, entryOf(address))
		}
		return entries, true
	}
	if _, err := message.ParseAddress("", value); err == nil && !strings.Contains(value, `"`) { // one address, with a comma in an unquoted name
		return []string{value}, false
	}
	for _, entry := range listEntry().FindAllString(value, -1) {
		if address, err := parser.Parse(entry); err == nil {
			entry = entryOf(address)
		}
		if entry = strings.TrimSpace(entry); entry != "" {
			entries = append(entries, entry)
		}
	}
	return entries, false
}

func entryOf(address *mail.Address) string {
	return message.Address{Name: oneLine(address.Name), Email: message.QuoteLocalPart(address.Address)}.String()
}
