package doctor

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sesv2/types"
)

const (
	sesInclude = "include:amazonses.com"
	// spfLookups is where receivers give up (RFC 7208 §4.6.4).
	spfLookups = 10
)

// checkSPF looks at the MAIL FROM domain, which is the one that receivers check. The From header's plays no part.
func (r region) checkSPF(ctx context.Context, dns *net.Resolver, found identities) Finding {
	sender, exists := found.sender()
	if !exists {
		return unchecked("it needs an identity")
	}
	settings := sender.MailFromAttributes
	if settings == nil || aws.ToString(settings.MailFromDomain) == "" {
		return passed("MAIL FROM is SES's own domain, so yours needs no SPF record")
	}
	domain := *settings.MailFromDomain
	problems, records, err := r.mailFromProblems(ctx, dns, domain)
	if err != nil {
		return couldNot("look up the records of "+domain, err)
	}
	if len(problems) > 0 {
		return failed("the MAIL FROM domain %s %s", domain, strings.Join(problems, ", and ")).
			publish("Publish these in place of its present MX or SPF records. Each region needs a MAIL FROM domain of its own.", records...)
	}
	if settings.MailFromDomainStatus == types.MailFromDomainStatusSuccess {
		return passed("the MAIL FROM domain %s has its MX and SPF records", domain)
	}
	status, meanwhile := Warning, "uses its own"
	if settings.BehaviorOnMxFailure == types.BehaviorOnMxFailureRejectMessage {
		status, meanwhile = Failed, "refuses all email"
	}
	return finding(status, "SES has not confirmed the MAIL FROM domain %s (%s), and %s meanwhile", domain, settings.MailFromDomainStatus, meanwhile).
		fix("Its records are right. Have SES look again, and send from its own domain until then.", r.cli(fmt.Sprintf(
			"sesv2 put-email-identity-mail-from-attributes --behavior-on-mx-failure USE_DEFAULT_VALUE --mail-from-domain %s --email-identity %s",
			domain, "'"+strings.ReplaceAll(sender.name, "'", `'\''`)+"'")))
}

func (r region) mailFromProblems(ctx context.Context, dns *net.Resolver, domain string) (problems, records []string, err error) {
	exchanges, err := dns.LookupMX(ctx, domain+".")
	if lookupFailed(err) {
		return nil, nil, err
	}
	if want := "feedback-smtp." + r.name + ".amazonses.com."; len(exchanges) != 1 || !strings.EqualFold(exchanges[0].Host, want) {
		problems, records = append(problems, "needs exactly one MX record, SES's in "+r.name), append(records, domain+". MX 10 "+want)
	}
	policies, err := lookupTexts(ctx, dns, domain, isSPF)
	if err != nil {
		return nil, nil, err
	}
	problem, terms := "has no SPF record", []string{"~all"}
	switch {
	case len(policies) > 1:
		problem = "has several SPF records, which voids them all"
	case len(policies) == 1:
		lookups := spfLookups
		if allowed, err := allowsSES(ctx, dns, policies[0], &lookups); allowed || err != nil {
			return problems, records, err
		}
		problem, terms = "has an SPF record that does not allow SES", strings.Fields(policies[0])[1:]
	}
	terms = slices.DeleteFunc(terms, func(term string) bool { return strings.EqualFold(term, sesInclude) })
	policy := strings.Join(append([]string{"v=spf1", sesInclude}, terms...), " ")
	return append(problems, problem), append(records, fmt.Sprintf("%s. TXT %q", domain, policy)), nil
}

func isSPF(text string) bool { return strings.HasPrefix(strings.ToLower(text)+" ", "v=spf1 ") }

// allowsSES follows includes and redirects in search of SES's own record. It does not compare addresses.
func allowsSES(ctx context.Context, dns *net.Resolver, policy string, lookups *int) (bool, error) {
	var included, redirect []string
	for _, term := range strings.Fields(strings.ToLower(policy)) {
		if strings.TrimLeft(term, "+-~?") == "all" { // nothing after it counts, and no redirect (RFC 7208 §5.1)
			redirect = nil
			break
		}
		if domain, ok := strings.CutPrefix(strings.TrimPrefix(term, "+"), "include:"); ok {
			included = append(included, domain)
		} else if domain, ok := strings.CutPrefix(term, "redirect="); ok {
			redirect = []string{domain}
		}
	}
	for _, domain := range append(included, redirect...) {
		if *lookups--; *lookups < 0 {
			return false, nil
		}
		if "include:"+strings.TrimSuffix(domain, ".") == sesInclude {
			return true, nil
		}
		policies, err := lookupTexts(ctx, dns, domain, isSPF)
		if err != nil || len(policies) != 1 { // receivers stop at a broken include too (RFC 7208 §5.2)
			return false, err
		}
		if allowed, err := allowsSES(ctx, dns, policies[0], lookups); allowed || err != nil {
			return allowed, err
		}
	}
	return false, nil
}
