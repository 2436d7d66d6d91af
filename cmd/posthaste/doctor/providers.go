package doctor

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/posthaste-mail/posthaste/shared/client"
	"github.com/posthaste-mail/posthaste/shared/provider"
	"github.com/posthaste-mail/posthaste/shared/provider/smtp"
	"github.com/posthaste-mail/posthaste/shared/service/routing"
)

// examineAPI reports whether the API answers, and what it has paused. ifDown is the command to try if it does not.
func (e examination) examineAPI(ctx context.Context, api *client.Client, ifDown string) (_ []routing.ProviderStatus, reached bool) {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	providers, err := client.List[routing.ProviderStatus](ctx, api, "/providers", nil)
	if err != nil {
		result := failed("%s", err).fix("Check the address, and that the service runs.", ifDown)
		if refusedKey(err) {
			result = unchecked("%s refused the key: %s", api.URL, err).fix(useAdminKey)
		}
		e.record("api", "", result)
		return nil, false
	}
	e.record("api", "", passed("%s answers, and accepts the key", api.URL))
	for _, p := range providers {
		for _, pause := range p.Pauses {
			e.record("api", p.Name, failed("%s email is paused (%s): %s", cmp.Or(pause.Sender, string(pause.Lane), "all"), pause.Cause, cmp.Or(pause.Detail, "no note")).
				fix(pause.Problem+" "+pause.Remedy, "posthaste providers resume "+p.Name))
		}
	}
	return providers, true
}

const useAdminKey = "Use an admin key, or one that may read and may send from this domain."

func refusedKey(err error) bool {
	return client.RefusedWith(err, http.StatusUnauthorized, http.StatusForbidden)
}

func checkBackup(providers []routing.ProviderStatus, advice, command string) Finding {
	i := slices.IndexFunc(providers, func(p routing.ProviderStatus) bool { return p.Name == provider.Backup })
	if i < 0 {
		return warning("there is no backup, so email waits and codes expire while the primary is down").fix(advice, command)
	}
	if providers[i].Paused {
		return failed("the backup is paused, so it would not take over").fix("Remove the cause, then resume.", "posthaste providers resume backup")
	}
	return passed("the backup is %s at %s; no email was sent through it", providers[i].Kind, providers[i].Region)
}

// checkBackup compares what the stack asks for with what the functions run.
func (s *stack) checkBackup(providers []routing.ProviderStatus) Finding {
	advice, prepare := "Prepare another region with this command. "+deployWith("Backup=ses and BackupRegion"), s.backupRegionCommand("OTHER_REGION")
	switch {
	case s.backup != "none" && len(providers) < 2:
		return failed("the stack has Backup=%s, but the functions run without it", s.backup).
			fix("Fix the backup's other findings. " + restartFunctions)
	case s.backup == "ses" && s.primary == "ses" && s.backupRegion == s.aws.Region:
		return failed("the backup is in the primary's own region").fix(advice, prepare)
	}
	return checkBackup(providers, advice, prepare)
}

func (s *stack) checkRelay(ctx context.Context, name string) Finding {
	field := "smtp_url"
	if name == provider.Backup {
		field = "backup_smtp_url"
	}
	address, problem, ok := s.integration(ctx, field)
	if !ok {
		return problem
	}
	relay, err := smtp.New(address) // its errors never quote the URL
	if err != nil {
		return failed("%s in the integrations secret is empty or wrong: %s", field, err).
			fix("Store the relay's URL with this command. "+restartFunctions, s.setIntegration(field, "smtp://USER:PASSWORD@HOST:587"))
	}
	return passed("%s names the relay %s; its password was not tried", field, relay.Describe().Region)
}
