package doctor

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sesv2"
	"github.com/aws/aws-sdk-go-v2/service/sesv2/types"
)

type identity struct {
	name string
	*sesv2.GetEmailIdentityOutput
}

// identities are those that could cover the sender, the most specific first.
type identities []identity

func (r region) identities(ctx context.Context, address, domain string) (found identities, err error) {
	names := []string{address, domain}
	for top := organisational(domain); domain != top; {
		_, domain, _ = strings.Cut(domain, ".")
		names = append(names, domain)
	}
	for _, name := range names {
		answer, err := r.ses.GetEmailIdentity(ctx, &sesv2.GetEmailIdentityInput{EmailIdentity: &name})
		if isA[*types.NotFoundException](err) {
			continue
		}
		if err != nil {
			return nil, err
		}
		found = append(found, identity{name, answer})
	}
	return found, nil
}

// sender is the identity whose settings SES applies: the most specific verified one.
// Failing that it is one that awaits verification, so that its records can be shown.
func (all identities) sender() (identity, bool) {
	if len(all) == 0 {
		return identity{}, false
	}
	return all[max(0, slices.IndexFunc(all, func(i identity) bool { return i.VerifiedForSendingStatus }))], true
}

// signer is like sender, but only a domain has DKIM keys.
func (all identities) signer() (identity, bool) {
	return slices.DeleteFunc(slices.Clone(all), identity.isAddress).sender()
}

func (i identity) isAddress() bool { return strings.Contains(i.name, "@") }

func (r region) createDomain(domain string) string {
	return r.cli("sesv2 create-email-identity --email-identity " + domain)
}

const afterCreating = "Add the domain with the stack's SendingDomain parameter, or with this command. Then run the doctor again for its DNS records."

func (r region) checkIdentity(found identities, domain string) Finding {
	sender, exists := found.sender()
	signer, hasDomain := found.signer()
	switch {
	case !exists:
		return failed("SES in %s has no identity for the sender or its domain", r.name).fix(afterCreating, r.createDomain(domain))
	case sender.VerifiedForSendingStatus:
		return passed("%s is verified in %s", sender.name, r.name)
	case !hasDomain:
		return failed("%s is not verified in %s", sender.name, r.name).
			fix("Follow the link that SES mailed to it, or verify the whole domain.", r.createDomain(domain))
	}
	return failed("%s is not verified in %s (%s)", signer.name, r.name, signer.VerificationStatus).
		fix("Publish the records under dkim. SES looks for them for 72 hours.")
}

func (r region) checkDKIM(ctx context.Context, dns *net.Resolver, found identities, domain string) Finding {
	signer, exists := found.signer()
	if !exists {
		return failed("email is not signed for %s, which is not an identity in %s", domain, r.name).fix(afterCreating, r.createDomain(domain))
	}
	dkim := cmp.Or(signer.DkimAttributes, &types.DkimAttributes{})
	generate := r.cli("sesv2 put-email-identity-dkim-signing-attributes --signing-attributes-origin AWS_SES --email-identity " + signer.name)
	if len(dkim.Tokens) == 0 {
		return failed("%s has no DKIM keys", signer.name).fix("Make them, then run the doctor again for their DNS records.", generate)
	}
	// SES's verdict lags behind DNS by days, in both directions.
	missing, err := missingKeys(ctx, dns, signer.name, dkim)
	switch {
	case err != nil:
		return couldNot("look up the DKIM records", err)
	case len(missing) > 0:
		return failed("DNS lacks %d of the %d DKIM records of %s", len(missing), len(dkim.Tokens), signer.name).publish("Publish these, not proxied.", missing...)
	case dkim.Status == types.DkimStatusFailed:
		return failed("the records are in DNS, but SES has stopped looking for them").fix("Start again, then run the doctor again: the records may change.", generate)
	case dkim.Status != types.DkimStatusSuccess:
		return warning("the records are in DNS, but SES has not confirmed them (%s)", dkim.Status).fix("Wait: SES can take 72 hours.")
	case !dkim.SigningEnabled:
		return failed("signing is switched off for %s", signer.name).
			fix("Switch it on.", r.cli("sesv2 put-email-identity-dkim-attributes --signing-enabled --email-identity "+signer.name))
	}
	return passed("email is signed for %s, and its keys are in DNS", signer.name)
}

func missingKeys(ctx context.Context, dns *net.Resolver, domain string, dkim *types.DkimAttributes) (records []string, err error) {
	for _, token := range dkim.Tokens {
		name := token + "._domainkey." + domain + "."
		if dkim.SigningAttributesOrigin == types.DkimSigningAttributesOriginExternal { // the operator's own key; the token is its selector
			texts, err := dns.LookupTXT(ctx, name)
			if lookupFailed(err) {
				return nil, err
			}
			if !slices.ContainsFunc(texts, func(text string) bool { return tags(text)["p"] != "" }) {
				records = append(records, name+` TXT "p=YOUR_PUBLIC_KEY"`)
			}
			continue
		}
		want := token + "." + cmp.Or(aws.ToString(dkim.SigningHostedZone), "dkim.amazonses.com") + "."
		target, err := dns.LookupCNAME(ctx, name)
		if lookupFailed(err) {
			return nil, err
		}
		if !strings.EqualFold(target, want) {
			records = append(records, fmt.Sprintf("%s CNAME %s", name, want))
		}
	}
	return records, nil
}
