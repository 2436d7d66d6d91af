package routing

import (
	"time"

	"github.com/posthaste-mail/posthaste/shared/provider"
)

// RepauseWithin is how soon after Resume held mail has normally met a fault that is still there.
const RepauseWithin = 5 * time.Second

// PauseStatus is a pause as operators see it. Its JSON is public.
type PauseStatus struct {
	Pause
	Problem   string `json:"problem" doc:"What is wrong, in plain words."`
	Remedy    string `json:"remedy" doc:"What to check."`
	Automatic bool   `json:"automatic" doc:"It ends by itself once the fault is gone."`
}

// explained says what a pause means for a kind of provider.
func explained(p Pause, kind string) PauseStatus {
	problem, remedy := "The provider has a fault.", "Run `posthaste doctor`."
	switch p.Cause {
	case CauseOperator:
		problem, remedy = "An operator paused it.", "It stays paused until someone resumes it."
	case Cause(provider.FaultAccount):
		problem = "SES does not accept the AWS credentials, or has stopped the account from sending."
		remedy = "Check that the credentials are current, that they may call ses:SendEmail, and that `aws sesv2 get-account` shows sending enabled in this region."
		if kind == "smtp" {
			problem = "The relay does not accept the connection or the login."
			remedy = "Check the relay's host, port, TLS mode, user name and password, and that the account may send."
		}
	case Cause(provider.FaultDailyQuota):
		problem, remedy = "The provider's 24-hour quota is spent.", "Wait for it to free up, or ask the provider for more."
	case Cause(provider.FaultLane):
		problem = "This lane's SES configuration set is missing or cannot send."
		remedy = "Check that the set exists in this region, with sending enabled. `posthaste doctor` names it."
	case Cause(provider.FaultSender):
		problem, remedy = "The provider does not accept this sender.", "Check that the sender's domain is verified with the provider."
	case causeRejecting:
		problem = "The provider rejects all of this email in the same words."
		remedy = "Read its reply. Fix the account, or cancel the email if its content is at fault."
	case CauseFailing:
		problem, remedy = "The provider is down or cannot be reached.", "Check its status page and the network, or add a backup provider."
	case CauseTimeouts:
		problem, remedy = "The provider does not answer in time.", "Check its status page. If it is only slow, raise the types' `submit_timeout`."
	}
	return PauseStatus{Pause: p, Problem: problem, Remedy: remedy, Automatic: p.automatic()}
}
