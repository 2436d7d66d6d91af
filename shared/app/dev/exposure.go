package dev

import (
	"context"
	"net/http"

	"github.com/posthaste-mail/posthaste/shared/app/dev/login"
	"github.com/posthaste-mail/posthaste/shared/app/server"
)

// The inbox and the login demo ask for no key. This file limits the harm that they could do with a real provider.

// sendsRealMail reports whether the provider or the backup is not the simulator.
func (s *Server) sendsRealMail() bool { return len(s.Simulators) < len(s.App.Providers) }

// HasDemo reports whether the login demo is served. Its page gives every visitor a key
// that sends mail, so it is off when the mail is real and other machines can connect.
func (s *Server) HasDemo() bool { return !s.sendsRealMail() || server.IsLoopback(s.URL) }

// checkExposure runs before the API answers. It warns of what the flags expose, and withdraws the demo's key if the demo is off.
func (s *Server) checkExposure(ctx context.Context) error {
	log := s.App.Log
	if !server.IsLoopback(s.URL) && len(s.Simulators) > 0 {
		log.Warn("the inbox needs no key and shows every code, and other machines can reach this address")
	}
	if s.sendsRealMail() {
		s.WarnOfPrivateLinks()
	}
	if s.HasDemo() {
		return nil
	}
	revoked, err := login.WithdrawKeys(ctx, s.App.Keys())
	log.Warn("the login demo is off, since other machines could send real email with its key", "keys_revoked", revoked)
	return err
}

// guardKeyless keeps a page to this machine when the mail is real. A request for another host's name
// reached a loopback address through a tunnel or a proxy, or from a site that points its name there.
func (s *Server) guardKeyless(page http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !s.HasDemo() || s.sendsRealMail() && !server.IsLoopback("//"+r.Host) {
			http.Error(w, "With a real provider, this page is for this machine only. "+
				"Use the simulator, or listen on 127.0.0.1 and open the page there.", http.StatusForbidden)
			return
		}
		page.ServeHTTP(w, r)
	})
}
