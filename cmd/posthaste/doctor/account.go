package doctor

import (
	"cmp"
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sesv2"
	"github.com/aws/aws-sdk-go-v2/service/sesv2/types"
)

// quotaWarningShare is the share of the day's quota at which, by default, bulk mail stops.
const quotaWarningShare = 0.75

// region is SES in one region. Sandbox, quota and identities are all per region.
type region struct {
	name string
	aws  aws.Config
	ses  *sesv2.Client
}

func newRegion(cfg aws.Config, name string) region {
	cfg.Region = name
	return region{name, cfg, sesv2.NewFromConfig(cfg)}
}

func (r region) cli(arguments string) string { return awsCommand(r.name, arguments) }

func (r region) account(ctx context.Context) (*sesv2.GetAccountOutput, error) {
	return r.ses.GetAccount(ctx, &sesv2.GetAccountInput{})
}

func (r region) checkSandbox(account *sesv2.GetAccountOutput, domain string) Finding {
	const answerAWS = "Answer the support case that AWS opened about it."
	cases := "https://console.aws.amazon.com/support/home#/case/history"
	switch enforcement := aws.ToString(account.EnforcementStatus); {
	case enforcement == "SHUTDOWN":
		return failed("AWS has stopped this account's sending in %s", r.name).fix(answerAWS + " " + cases)
	case !account.SendingEnabled:
		return failed("sending is switched off in %s", r.name).fix("Switch it on.", r.cli("sesv2 put-account-sending-attributes --sending-enabled"))
	case !account.ProductionAccessEnabled:
		return failed("SES in %s is in the sandbox, so it emails verified addresses only", r.name).fix("Ask for production access.",
			r.cli("sesv2 put-account-details --production-access-enabled --mail-type TRANSACTIONAL --website-url https://"+domain))
	case enforcement == "PROBATION":
		return warning("AWS is reviewing this account's sending in %s", r.name).fix(answerAWS + " " + cases)
	}
	return passed("SES in %s has production access", r.name)
}

func (r region) checkQuota(account *sesv2.GetAccountOutput) Finding {
	quota := cmp.Or(account.SendQuota, &types.SendQuota{})
	result := quotaFinding(quota.MaxSendRate, int64(quota.SentLast24Hours), int64(quota.Max24HourSend))
	if result.Status == OK {
		return result
	}
	return result.fix(result.Fix, r.cli(fmt.Sprintf(
		"service-quotas request-service-quota-increase --service-code ses --quota-code L-804C8AE8 --desired-value %.0f", 2*quota.Max24HourSend)))
}

func quotaFinding(rate float64, sent, perDay int64) Finding {
	const raise = "Ask for a larger 24-hour quota."
	if perDay <= 0 {
		return passed("no 24-hour limit; %g recipients a second", rate)
	}
	usage := fmt.Sprintf("%d of %d recipients in the last 24 hours; %g a second", sent, perDay, rate)
	switch {
	case sent >= perDay:
		return failed("the quota is spent: %s", usage).fix(raise)
	case float64(sent) >= quotaWarningShare*float64(perDay):
		return warning("the quota is running out: %s", usage).fix(raise)
	}
	return passed("%s", usage)
}
