package doctor

import (
	"cmp"
	"context"
	"net"
	"slices"
	"strings"
)

// checkDMARC finds the policy as a receiver does (RFC 7489 §6.6.3). Signers are the domains that DKIM signs for.
func checkDMARC(ctx context.Context, dns *net.Resolver, domain string, signers []string) Finding {
	for _, owner := range slices.Compact([]string{domain, organisational(domain)}) {
		records, err := lookupTexts(ctx, dns, "_dmarc."+owner, isDMARC)
		if err != nil {
			return couldNot("look up _dmarc."+owner, err)
		}
		if len(records) > 0 {
			return dmarcFinding(records, owner, domain, signers)
		}
	}
	return warning("%s has no DMARC record, which the large mailbox providers expect", domain).
		publish("Publish this, which changes nothing about how email is treated.", neutralDMARC(organisational(domain)))
}

func dmarcFinding(records []string, owner, domain string, signers []string) Finding {
	if len(records) > 1 {
		return failed("_dmarc.%s has %d records, so receivers ignore them all", owner, len(records)).
			publish("Keep one of them, or replace them with this.", neutralDMARC(owner))
	}
	record := tags(strings.ToLower(records[0]))
	policy := record["p"]
	if owner != domain {
		policy = cmp.Or(record["sp"], policy)
	}
	valid := []string{"none", "quarantine", "reject"}
	if !slices.Contains(valid, record["p"]) || !slices.Contains(valid, policy) {
		return failed("_dmarc.%s has no valid policy: %s", owner, records[0]).
			publish("Set p to none, quarantine or reject, as here.", neutralDMARC(owner))
	}
	if i := slices.IndexFunc(signers, func(signer string) bool { return signer != domain }); i >= 0 && record["adkim"] == "s" {
		status := Failed
		if policy == "none" {
			status = Warning
		}
		return finding(status, "_dmarc.%s demands a signature for %s itself (adkim=s), and SES signs for %s", owner, domain, signers[i]).
			publish("Make "+domain+" an identity of its own, or give it a relaxed policy.", "_dmarc."+domain+`. TXT "v=DMARC1; p=`+policy+`; adkim=r"`)
	}
	return passed("_dmarc.%s sets the policy %s", owner, policy)
}

func isDMARC(text string) bool {
	first, _, _ := strings.Cut(text, ";")
	return tags(first)["v"] == "DMARC1"
}

func neutralDMARC(domain string) string { return "_dmarc." + domain + `. TXT "v=DMARC1; p=none"` }
