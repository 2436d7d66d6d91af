package doctor

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/sesv2"
	"github.com/aws/aws-sdk-go-v2/service/sesv2/types"

	"github.com/posthaste-mail/posthaste/shared/mail/policy"
)

// checkSets finds configuration sets that let the account's settings interfere with mail.
// The backup region's stack is deployed by hand, so it is easily left behind in an upgrade.
func (s *stack) checkSets(ctx context.Context, r region) []Finding {
	var problems []Finding
	for _, lane := range policy.Lanes() {
		name := s.setPrefix + "-" + string(lane)
		set, err := r.ses.GetConfigurationSet(ctx, &sesv2.GetConfigurationSetInput{ConfigurationSetName: &name})
		if err != nil {
			// This check can only warn, so being unable to run it must not fail the examination either.
			unread := couldNot("read the configuration set "+name, err)
			unread.Status = Warning
			return append(problems, unread)
		}
		if risks := setRisks(set, lane); len(risks) > 0 {
			problems = append(problems, s.redeploy(r, warning("%s lets %s", name, strings.Join(risks, ", and "))))
		}
	}
	return problemsOr(problems, passed("no setting of the SES account in %s can stop, delay or rewrite a code", r.name))
}

// setRisks reads an option that the set leaves out as one that is on, since the set then inherits the account's.
func setRisks(set *sesv2.GetConfigurationSetOutput, lane policy.Lane) (risks []string) {
	list := set.SuppressionOptions
	if lane != policy.Bulk && (list == nil || len(list.SuppressedReasons) > 0) {
		risks = append(risks, "SES's own suppression list stop email")
	}
	if list == nil || slices.Contains(list.SuppressedReasons, types.SuppressionListReasonComplaint) {
		risks = append(risks, "a complaint about one project's email stop every project's")
	}
	vdm := cmp.Or(set.VdmOptions, &types.VdmOptions{})
	tracks := vdm.DashboardOptions == nil || vdm.DashboardOptions.EngagementMetrics != types.FeatureStatusDisabled
	delays := vdm.GuardianOptions == nil || vdm.GuardianOptions.OptimizedSharedDelivery != types.FeatureStatusDisabled
	if tracks || delays {
		risks = append(risks, "Virtual Deliverability Manager rewrite links or delay email")
	}
	return risks
}

func (s *stack) redeploy(r region, f Finding) Finding {
	const advice = "Deploy this release's template there. If the set was changed in the SES console, undo that change."
	if r.name == s.aws.Region {
		return f.fix(advice)
	}
	return f.fix(advice, s.backupRegionCommand(r.name))
}
