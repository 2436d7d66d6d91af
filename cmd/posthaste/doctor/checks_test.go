package doctor

import (
	"testing"
	"time"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/require"

	"github.com/posthaste-mail/posthaste/shared/app/server"
	"github.com/posthaste-mail/posthaste/shared/simulator"
)

const (
	sesMX  = "bounce.example.com. MX 10 feedback-smtp.eu-west-1.amazonses.com."
	sesSPF = `bounce.example.com. TXT "v=spf1 include:amazonses.com ~all"`
	ownKey = "eu-west-1._domainkey.example.com."
)

func mailFrom(records ...string) func(*world) {
	return func(w *world) {
		w.identity()["MailFromAttributes"] = object{"MailFromDomain": "bounce.example.com", "MailFromDomainStatus": "SUCCESS"}
		w.zone.Publish(records...)
	}
}

func spf(terms string) string { return `bounce.example.com. TXT "v=spf1 ` + terms + `"` }

func dmarc(from string, records ...string) func(*world) {
	return func(w *world) { w.From.Email = from; w.zone.Publish(records...) }
}

func quota(sent int) func(*world) {
	return func(w *world) {
		w.account(object{"SendQuota": object{"Max24HourSend": 100, "SentLast24Hours": sent, "MaxSendRate": 14}})
	}
}

func deny(operation string) func(*world) { return func(w *world) { w.denied = operation } }

func integrations(text string) func(*world) {
	return func(w *world) { w.secrets["integrations"] = text }
}

func onlySubscriber(s subscription) func(*world) {
	return func(w *world) { integrations("{}")(w); w.topics[alarmTopic] = []subscription{s} }
}

func relayBackup(address string) func(*world) {
	return func(w *world) {
		w.parameters["Backup"] = "smtp"
		integrations(`{"backup_smtp_url":"` + address + `"}`)(w)
	}
}

func pause(name string) func(*world) {
	return func(w *world) {
		_, err := w.use(server.Options{Backup: "simulator"}).App.Router().Pause(w.t.Context(), name, "maintenance")
		require.NoError(w.t, err)
	}
}

// Each row changes one thing in a healthy deployment. Says is a pattern for the finding's text.
var rows = []struct {
	check  string
	status Status
	says   string
	change func(*world)
}{
	{"stack", Failed, `no stack named "male"`, func(w *world) { w.Stack = "male" }},
	{"stack", Failed, "lacks the outputs ApiUrl", func(w *world) { delete(w.outputs, "ApiUrl") }},
	{"stack", Failed, "describe-stack-events", func(w *world) { w.status = "UPDATE_ROLLBACK_FAILED" }},
	{"stack", Warning, "may not be live", func(w *world) { w.status = "UPDATE_ROLLBACK_COMPLETE" }},
	{"stack", Unchecked, "Allow cloudformation:DescribeStacks", deny("DescribeStacks")},
	{"probe", Unchecked, "needs the stack", deny("DescribeStacks")},

	{"primary sandbox", Failed, "--production-access-enabled.*--region eu-west-1", func(w *world) { w.sandbox(home) }},
	{"backup sandbox", Failed, "--region eu-central-1", func(w *world) { w.sandbox(away) }},
	{"primary sandbox", Failed, "--sending-enabled", func(w *world) { w.account(object{"ProductionAccessEnabled": true}) }},
	{"primary sandbox", Failed, "AWS has stopped", func(w *world) { w.account(object{"EnforcementStatus": "SHUTDOWN"}) }},
	{"primary sandbox", Warning, "reviewing", func(w *world) {
		w.account(object{"EnforcementStatus": "PROBATION", "SendingEnabled": true, "ProductionAccessEnabled": true})
	}},
	{"primary sandbox", Unchecked, "Allow ses:GetAccount", deny("/email/account")},
	{"primary quota", OK, "74 of 100", quota(74)},
	{"primary quota", Warning, "running out", quota(75)},
	{"primary quota", Failed, "spent.*--desired-value 200", quota(100)},

	{"primary identity", OK, "^example.com is verified", func(w *world) { w.From.Email = "a@Deep.Mail.Example.com" }},
	{"primary identity", OK, "^example.com is verified", func(w *world) { w.regions[home].identities["codes@example.com"] = object{} }},
	{"primary identity", Failed, "create-email-identity --email-identity example.org", func(w *world) { w.From.Email = "a@example.org" }},
	{"backup identity", Failed, "create-email-identity.*eu-central-1", func(w *world) { clear(w.regions[away].identities) }},
	{"primary identity", Failed, "not verified", func(w *world) { w.identity()["VerifiedForSendingStatus"] = false }},
	{"primary identity", Failed, "Follow the link", func(w *world) { w.regions[home].identities = map[string]object{"codes@example.com": {}} }},
	{"primary identity", Unchecked, "Allow ses:GetEmailIdentity", deny("/identities/")},

	{"primary dkim", Failed, "example.com. CNAME eu-west-1.dkim.amazonses.com.", func(w *world) { w.zone.Withdraw(ownKey, dns.TypeCNAME) }},
	{"primary dkim", Failed, "lacks 1 of", func(w *world) { w.zone.Publish(ownKey + " CNAME eu-west-1.dkim.amazonses.com.example.com.") }},
	{"primary dkim", Failed, "CNAME eu-west-1.dkim.other.test.", func(w *world) { w.dkim()["SigningHostedZone"] = "dkim.other.test" }},
	{"primary dkim", Failed, "TXT .p=YOUR_PUBLIC_KEY", func(w *world) {
		w.zone.Withdraw(ownKey, dns.TypeCNAME)
		w.dkim()["SigningAttributesOrigin"] = "EXTERNAL"
	}},
	{"primary dkim", Failed, "not signed", func(w *world) {
		w.regions[home].identities = map[string]object{"codes@example.com": {"VerifiedForSendingStatus": true}}
	}},
	{"primary dkim", Failed, "no DKIM keys", func(w *world) { delete(w.identity(), "DkimAttributes") }},
	{"primary dkim", Failed, "--signing-enabled", func(w *world) { w.dkim()["SigningEnabled"] = false }},
	{"primary dkim", Failed, "stopped looking", func(w *world) { w.dkim()["Status"] = "FAILED" }},
	{"primary dkim", Warning, "PENDING", func(w *world) { w.dkim()["Status"] = "PENDING" }},
	{"primary dkim", Unchecked, "--dns", func(w *world) { w.zone.FailOn(ownKey) }},

	{"primary spf", OK, "needs no SPF", func(w *world) { w.zone.Publish(`example.com. TXT "v=spf1 -all"`) }},
	{"primary spf", OK, "has its MX and SPF", mailFrom(sesMX, sesSPF, `bounce.example.com. TXT "v=spf10"`)},
	{"primary spf", OK, "has its", mailFrom(sesMX, spf("redirect=a.example.com"), `a.example.com. TXT "v=spf1 +Include:" "amazonses.com -all"`)},
	{"primary spf", Failed, "exactly one MX.*no SPF record", mailFrom()},
	{"primary spf", Failed, "exactly one MX", mailFrom("bounce.example.com. MX 10 feedback-smtp.us-east-1.amazonses.com.", sesSPF)},
	{"primary spf", Failed, "v=spf1 include:amazonses.com ip4:192.0.2.1 -all", mailFrom(sesMX, spf("ip4:192.0.2.1 -all"))},
	{"primary spf", Failed, "does not allow", mailFrom(sesMX, spf("-all include:amazonses.com"))},
	{"primary spf", Failed, "does not allow", mailFrom(sesMX, spf("include:bounce.example.com"))},
	{"primary spf", Failed, "several", mailFrom(sesMX, sesSPF, spf("-all"))},
	{"primary spf", Failed, "refuses all email", func(w *world) {
		w.zone.Publish(sesMX, sesSPF)
		w.identity()["MailFromAttributes"] = object{"MailFromDomain": "bounce.example.com", "MailFromDomainStatus": "FAILED", "BehaviorOnMxFailure": "REJECT_MESSAGE"}
	}},
	{"primary spf", Unchecked, "could not look up", func(w *world) { mailFrom(sesMX, sesSPF)(w); w.zone.FailOn("bounce.example.com.") }},

	{"dmarc", OK, "_dmarc.example.co.uk sets the policy none", dmarc("a@x.y.example.co.uk", `_dmarc.example.co.uk. TXT "v=DMARC1;p=reject; sp=None"`)},
	{"dmarc", OK, "_dmarc.x.example.com sets the policy quarantine", dmarc("a@x.example.com", `_dmarc.x.example.com. TXT "v=DMARC1; p=quarantine"`)},
	{"dmarc", Warning, `_dmarc.example.org. TXT "v=DMARC1; p=none"`, dmarc("a@x.example.org", `_dmarc.example.org. TXT "p=none; v=DMARC1"`)},
	{"dmarc", Failed, "2 records", dmarc("a@example.com", `_dmarc.example.com. TXT "v=DMARC1; p=none"`, `_dmarc.example.com. TXT "v=DMARC1; p=reject"`)},
	{"dmarc", Failed, "no valid policy", dmarc("a@example.com", `_dmarc.example.com. TXT "v=DMARC1; p=rejekt"`)},
	{"dmarc", Failed, "adkim=s", dmarc("a@x.example.com", `_dmarc.example.com. TXT "v=DMARC1; p=reject; adkim=s"`)},
	{"dmarc", Unchecked, "_dmarc.x.example.com", func(w *world) { w.From.Email = "a@x.example.com"; w.zone.FailOn("_dmarc.x.example.com.") }},

	{"primary events", Failed, "lacks the configuration set mail-bulk.*drift", func(w *world) { delete(w.regions[home].sets, "mail-bulk") }},
	{"backup events", Failed, "backup-region.yaml.*eu-central-1", func(w *world) { delete(w.topics, eventTopic(away)) }},
	{"primary events", Failed, "create-configuration-set-event-destination", func(w *world) { w.regions[home].sets["mail-urgent"] = []object{} }},
	{"primary events", Failed, "update-configuration-set-event-destination", func(w *world) { w.regions[home].sets["mail-urgent"][0]["Enabled"] = false }},
	{"primary events", Failed, "topic: COMPLAINT ", func(w *world) { w.regions[home].sets["mail-bulk"][0]["MatchingEventTypes"] = neededEvents[:5] }},
	{"backup events", Failed, "does not publish", func(w *world) { w.regions[away].sets = w.regions[home].sets }},
	{"primary events", Failed, "sns subscribe", func(w *world) { w.topics[eventTopic(home)][0].confirmed = false }},
	{"primary events", Unchecked, "Allow sns:ListSubscriptionsByTopic", deny("ListSubscriptionsByTopic")},
	{"primary events", Unchecked, "Allow ses:GetConfigurationSetEventDestinations", deny("/configuration-sets/")},

	{"backup sets", Warning, "mail-urgent lets SES's own suppression list.*backup-region.yaml", func(w *world) {
		w.regions[away].setOptions["SuppressionOptions"] = object{"SuppressedReasons": []string{"BOUNCE"}}
	}},
	{"primary sets", Warning, "every project's", func(w *world) {
		w.regions[home].setOptions["SuppressionOptions"] = object{"SuppressedReasons": []string{"BOUNCE", "COMPLAINT"}}
	}},
	{"primary sets", Warning, "suppression list", func(w *world) { delete(w.regions[home].setOptions, "SuppressionOptions") }},
	{"primary sets", Warning, "Deliverability Manager.*Deploy this release", func(w *world) { delete(w.regions[home].setOptions, "VdmOptions") }},
	{"primary sets", Warning, "Allow ses:GetConfigurationSet ", deny("/configuration-sets/")},

	{"mappings", Failed, "--enabled --uuid id-of-FeedbackMessages", func(w *world) { w.mapping["State"] = "Disabled" }},
	{"mappings", Failed, "logs tail", func(w *world) { w.mapping["LastProcessingResult"] = "PROBLEM: Function call failed" }},
	{"mappings", Failed, "is gone", func(w *world) { w.mapping = nil }},
	{"mappings", Unchecked, "Allow lambda:GetEventSourceMapping", deny("/event-source-mappings/")},
	{"mappings", Unchecked, "Allow cloudformation:ListStackResources", deny("ListStackResources")},
	{"concurrency", Warning, "runs 10 .* take 13.*service-quotas", func(w *world) { w.unreserved = 10 }},
	{"concurrency", Warning, "take 1204", func(w *world) { w.parameters["QueueConcurrency"] = "400" }},
	{"concurrency", Failed, "delete-function-concurrency", func(w *world) { w.reserved["ReservedConcurrentExecutions"] = 0 }},
	{"concurrency", Warning, "UrgentReservedConcurrency=20", func(w *world) { w.reserved["ReservedConcurrentExecutions"] = 5 }},
	{"concurrency", Unchecked, "Allow lambda:GetAccountSettings", deny("/account-settings")},

	{"alerts", Failed, "reach nobody.*put-secret-value", integrations(`{"chat_url":""}`)},
	{"alerts", Failed, "cannot be used", integrations(`{"chat_url":"chat.test/%` + hush + `"}`)},
	{"alerts", Failed, "cannot be used", integrations(`{"chat_url":"ftp://` + hush + `:` + hush + `@chat.test/` + hush + `"}`)},
	{"alerts", Failed, "not a JSON object", integrations(`{"chat_url":` + hush)},
	{"alerts", Failed, "notifier's subscription", func(w *world) { w.topics[alarmTopic] = []subscription{} }},
	{"alerts", Warning, "email alone", onlySubscriber(subscription{"email", "ops@example.com", true})},
	{"alerts", Failed, "reach nobody", onlySubscriber(subscription{"email", "ops@example.com", false})},
	{"alerts", OK, "by https", onlySubscriber(subscription{"https", "https://pager.test/" + hush, true})},
	{"alerts", Unchecked, "Allow secretsmanager:GetSecretValue", deny("GetSecretValue")},

	{"api", Unchecked, "could not read the admin key", deny("GetSecretValue")},
	{"api", Unchecked, "refused the key", func(w *world) { w.secrets["admin"] = "stale-" + hush }},
	{"api", Failed, "404", func(w *world) { w.outputs["ApiUrl"] = *w.AWS.BaseEndpoint + "/elsewhere" }},
	{"primary api", Failed, "maintenance.*providers resume primary", pause("primary")},
	{"backup", Failed, "is paused", pause("backup")},
	{"backup", Warning, "no backup.*Backup=ses", func(w *world) { w.use(server.Options{}); w.parameters["Backup"] = "none" }},
	{"backup", Failed, "run without it", func(w *world) { w.use(server.Options{}) }},
	{"backup", Failed, "own region", func(w *world) { w.parameters["BackupRegion"] = home }},
	{"backup relay", OK, "relay.test", relayBackup("smtp://user:" + hush + "@relay.test:587")},
	{"backup relay", Failed, "backup_smtp_url", relayBackup("smtp://user:/" + hush + "@relay.test")},
	{"backup dkim", Skipped, "relay", relayBackup("")},

	{"probe", Failed, "ended bounced.*posthaste trace", func(w *world) { w.To.Email = "bounce@simulator.test" }},
	{"probe", Failed, "ended dead", func(w *world) { w.To.Email = "reject@simulator.test" }},
	{"probe", Failed, "did not take", func(w *world) { w.Type = "postcard" }},
	{"probe", Failed, "was still", func(w *world) { w.To.Email, w.Wait = "unavailable+always@simulator.test", time.Millisecond }},
	{"probe", Warning, "by the backup", func(w *world) {
		w.use(server.Options{Backup: "simulator"}).Simulators["primary"].Force(simulator.Unavailable)
	}},
}

func TestEachCheck(t *testing.T) {
	service := startService(t, server.Options{Backup: "simulator"})
	for _, row := range rows {
		t.Run(row.check+" "+string(row.status), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, service)
			row.change(w)
			found := w.examine().worst(t, row.check)
			require.Equal(t, row.status, found.Status, text(found))
			require.Regexp(t, row.says, text(found))

			if len(found.Records) > 0 { // the records, exactly as printed, must be the cure
				w.zone.Publish(found.Records...)
				again := w.examine().worst(t, row.check)
				require.Equal(t, OK, again.Status, "after publishing %q: %s", found.Records, text(again))
			}
		})
	}
}
