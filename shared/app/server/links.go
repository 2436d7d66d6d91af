package server

import (
	"cmp"
	"net/netip"
	"net/url"
	"strings"
)

// WarnOfPrivateLinks logs a warning if the readers of real mail could not open its unsubscribe link.
func (s *Server) WarnOfPrivateLinks() {
	if links := cmp.Or(s.App.Settings().PublicURL, s.URL); !isPublic(links) {
		s.App.Log.Warn("bulk email is real, but its readers cannot open its unsubscribe link; before you send any, "+
			"set public_url in --config to an https address that leads here", "links", links)
	}
}

// IsLoopback reports whether a URL names this machine in a way that no other machine can use.
func IsLoopback(address string) bool {
	host := hostOf(address)
	ip, _ := netip.ParseAddr(host)
	return ip.IsLoopback() || host == "localhost"
}

// isPublic reports whether the internet can reach a URL. It assumes so for any name but localhost.
func isPublic(address string) bool {
	if ip, err := netip.ParseAddr(hostOf(address)); err == nil {
		return ip.IsGlobalUnicast() && !ip.IsPrivate()
	}
	return !IsLoopback(address)
}

func hostOf(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return strings.ToLower(u.Hostname())
}
