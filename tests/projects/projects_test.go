package projects

import (
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/posthaste-mail/posthaste/shared/app/apptest"
	"github.com/posthaste-mail/posthaste/shared/mail/settings"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/service/webhook"
	"github.com/posthaste-mail/posthaste/shared/store"
)

const ada = "ada@example.net"

func TestAnAdminSeesEveryProjectAndCanSelectOne(t *testing.T) {
	run(t, twoProjects, func(t *testing.T, s *stack) {
		first := s.admin.send(ada, "event_id", "order-7")
		s.Pass(time.Second)
		second := s.admin.call("POST /emails?project=shop", mail(ada, "event_id", "order-7")).ok().text("id")
		assert.Equal(t, second, s.key("shop").send(ada, "event_id", "order-7"), "a repeat within the project")
		s.only(first)
		s.only(second)

		assert.Equal(t, []any{"default", "shop", "staging"}, s.admin.get("/projects").column("data", "name"))
		assert.Equal(t, []any{"shop", "default"}, s.admin.get("/emails?event_id=order-7").column("data", "project"))
		assert.Equal(t, []any{first}, s.admin.get("/emails?limit=1&cursor="+s.admin.get("/emails?limit=1").text("next")).column("data", "id"))
		assert.Equal(t, []any{second}, s.admin.get("/emails?project=shop").column("data", "id"))
		assert.Equal(t, []any{first}, s.admin.get("/emails?project=default").column("data", "id"))
		assert.Equal(t, "shop", s.admin.get("/emails/"+second).text("project"))
		assert.Equal(t, http.StatusNotFound, s.admin.get("/emails/"+second+"?project=staging").status)
		assert.Equal(t, "unknown_project", s.admin.get("/emails?project=Shop").text("code"))
		assert.Empty(t, s.admin.get("/keys?project=staging").column("data", "id"))
		s.admin.get("/config?project=not-yet-pushed").ok()

		resent := s.admin.call("POST /emails/"+second+"/resend", nil).ok().text("id")
		assert.Equal(t, "shop", s.admin.get("/emails/"+resent).text("project"))
	})
}

func TestReportsAreByProjectAndAlarmsCoverThemAll(t *testing.T) {
	run(t, twoProjects, func(t *testing.T, s *stack) {
		keys := map[string]caller{"default": s.key("default"), "shop": s.key("shop")}
		keys["default"].send(rejected)
		late := keys["shop"].send(ada)
		keys["shop"].send(rejected)
		keys["shop"].send(rejected)
		keys["shop"].send(ada, "scheduled_at", later)
		for _, wait := range []time.Duration{time.Second, time.Hour} { // from the tasks, and then from the rollups
			s.Pass(wait)
			assert.EqualValues(t, 5, s.admin.get("/report").at("total.stages.enqueued"))
			assert.EqualValues(t, 4, s.admin.get("/report?project=shop").at("total.stages.enqueued"))
			assert.EqualValues(t, 4, keys["shop"].get("/report").at("total.stages.enqueued"))
			assert.EqualValues(t, 1, keys["default"].get("/report").at("total.stages.enqueued"))
		}
		overdue, err := s.Reports().Overdue(t.Context())
		require.NoError(t, err)
		assert.Equal(t, []string{late}, overdue.Examples)
		s.Report(late, 1, task.RecipientEvent{Address: ada, Status: task.RecipientBounced, Cause: task.BounceMailboxFull})
		s.Pass(time.Hour)
		assert.EqualValues(t, 1, keys["shop"].get("/report").at("total.outcomes.bounced"), "a late change is counted again")

		for _, whole := range []caller{s.admin, keys["default"]} {
			assert.Contains(t, whole.get("/metrics").body, "dead_letter_depth 3\n")
			assert.Contains(t, whole.get("/metrics").body, "dead_letters_total 3\n")
			assert.Contains(t, whole.get("/metrics").body, `deferred_mails{lane="standard"} 1`)
		}
		for _, shop := range []answer{s.admin.get("/metrics?project=shop"), keys["shop"].get("/metrics")} {
			assert.Contains(t, shop.body, "dead_letter_depth 2\n")
			assert.Contains(t, shop.body, "dead_letters_total 2\n")
			assert.Contains(t, shop.body, `deferred_mails{lane="standard"} 1`)
		}
		assert.Len(t, s.admin.get("/dead-letters").column("data", "id"), 3)
	})
}

func TestOnlyAnAddressThatDoesNotExistIsSuppressedForAll(t *testing.T) {
	run(t, twoProjects, func(t *testing.T, s *stack) {
		keys := []caller{s.key("default"), s.key("shop"), s.key("staging")}
		reaches := func(address string) (sent []bool) {
			for _, key := range keys {
				sent = append(sent, len(s.submitted(key.send(address, "type", "bulk"))) == 1)
			}
			return sent
		}
		shop := keys[1]

		link := regexp.MustCompile(`/unsubscribe/[\w-]+`).FindString(strings.ReplaceAll(string(s.only(shop.send(ada, "type", "bulk")).MIME), "\r\n ", ""))
		caller{stack: s}.call("POST "+link, nil).ok()
		assert.Equal(t, []bool{true, false, true}, reaches(ada))

		s.admin.call("POST /suppressions", fields{"email": "manual@example.net"}).ok()
		assert.Equal(t, []bool{false, true, true}, reaches("manual@example.net"))

		for address, event := range map[string]task.RecipientEvent{
			"angry@example.net": {Status: task.RecipientComplained},
			"gone@example.net":  {Status: task.RecipientBounced, Cause: task.BounceNoSuchAddress},
		} {
			event.Address = address
			s.Report(s.only(shop.send(address)).TaskID, 1, event)
		}
		assert.Equal(t, []bool{true, false, true}, reaches("angry@example.net"))
		assert.Equal(t, []bool{false, false, false}, reaches("gone@example.net"))

		assert.Equal(t, []any{ada, "angry@example.net", "gone@example.net"}, s.admin.get("/suppressions?project=shop").column("data", "email"))
		assert.Equal(t, []any{"gone@example.net", "manual@example.net"}, s.admin.get("/suppressions").column("data", "email"))

		assert.Contains(t, s.admin.get("/suppressions/"+ada+"?check_providers=true").ok().text("warning"), "also in that of shop;")
		assert.Equal(t, "not_suppressed", s.admin.get("/suppressions/"+ada).text("code"))
		assert.Equal(t, "not_suppressed", s.admin.get("/suppressions/"+ada+"?project=staging").text("code"))

		for _, address := range []string{ada, "gone@example.net", "manual@example.net"} {
			s.admin.call("DELETE /suppressions/"+address+"?project=shop", nil).ok()
		}
		assert.Equal(t, []bool{true, true, true}, reaches(ada))
		assert.Equal(t, []bool{true, true, true}, reaches("gone@example.net"))
		assert.Equal(t, []bool{false, true, true}, reaches("manual@example.net"))
	})
}

func TestEachProjectHasItsOwnWebhooksAndSecret(t *testing.T) {
	const yaml = `
webhooks: [{name: app, url: "http://127.0.0.1/default"}]
projects:
  shop: {webhooks: [{name: app, url: "http://127.0.0.1/shop"}]}
  staging:`
	run(t, yaml, func(t *testing.T, s *stack) {
		ids := map[string]string{}
		for _, name := range []string{"default", "shop", "staging"} {
			ids[name] = s.only(s.key(name).send(ada)).TaskID
		}
		require.Len(t, s.receiver.All(), 2)
		secrets := map[string]string{"default": webhookSecret, "shop": webhook.SecretOf("shop", webhookSecret), "staging": webhook.SecretOf("staging", webhookSecret)}
		assert.Equal(t, "whsec_11LTFL1/KIv3PjVnu1To5nXAeMpu6A+p", secrets["shop"], "receivers have it in their settings")
		for _, name := range []string{"default", "shop"} {
			post := apptest.Only(t, s.receiver.To("/"+name))
			assert.Contains(t, post.Text, ids[name])
			for owner, secret := range secrets {
				verifier, err := standardwebhooks.NewWebhook(secret)
				require.NoError(t, err)
				assert.Equal(t, owner == name, verifier.Verify([]byte(post.Text), post.Header) == nil, "%s's, with the secret of %s", name, owner)
			}
		}
	})
}

func TestFailedWebhooksAreDismissedByProject(t *testing.T) {
	const hooks = `webhooks: [{name: app, url: "http://127.0.0.1/down"}]`
	run(t, hooks+"\nprojects: {shop: {"+hooks+"}}", func(t *testing.T, s *stack) {
		s.receiver.AnswerWith(apptest.Status(http.StatusBadGateway))
		s.admin.send(ada)
		s.key("shop").send(ada)
		s.Pass(24 * time.Hour)
		assert.EqualValues(t, 1, s.admin.call("POST /failed-webhooks/dismiss?project=shop", nil).at("handled"))
		assert.EqualValues(t, 1, s.admin.get("/failed-webhooks").at("count"))
	})
}

func TestAProjectInheritsOnlyItsChallengeSettings(t *testing.T) {
	const yaml = `
projects:
  shop:
    challenges: {from: Shop <codes@shop.example>, product: Shop}
    rules: [{match: {subject: "News *"}, type: bulk}]
challenges: {product: Acme, digits: 8}
rules: [{match: {subject: "Sign in"}, type: verification}]`
	run(t, yaml, func(t *testing.T, s *stack) {
		for name, want := range map[string]struct{ from, product, news, signIn string }{
			"default": {"codes@example.com", "Acme", "receipt", "verification"},
			"shop":    {"codes@shop.example", "Shop", "bulk", "receipt"},
		} {
			key := s.key(name)
			assert.Equal(t, want.news, s.Task(key.send(ada, "subject", "News of May")).Type, name)
			assert.Equal(t, want.signIn, s.Task(key.send(ada, "subject", "Sign in")).Type, name)

			made := key.call("POST /challenges", challenge).ok()
			sent := s.only(made.text("email_id"))
			assert.Equal(t, want.from, sent.From)
			assert.Regexp(t, "Subject: .*"+want.product, string(sent.MIME))
			route := "POST /challenges/" + made.text("id")
			token := key.call(route+"/verify", fields{"code": regexp.MustCompile(`\s\d{8}\s`).FindString(string(sent.MIME))}).ok().text("token")
			assert.Equal(t, ada, key.call(route+"/redeem", fields{"token": token, "purpose": "login"}).text("email"))
			assert.NotZero(t, s.Task(made.text("email_id")).CompletedAt)
		}
	})
}

func TestAProjectsTemplatesOverrideTheCommonOnes(t *testing.T) {
	run(t, twoProjects, func(t *testing.T, s *stack) {
		files := settings.Files{
			settings.YAMLFile:                        twoProjects,
			"templates/receipt/en.txt":               "Subject: Common\n\nThanks.",
			"projects/shop/templates/receipt/en.txt": "Subject: Shop's own\n\nThanks.",
		}
		s.push(files).ok()
		keys := []caller{s.key("default"), s.key("shop"), s.key("staging")}
		subjects := func() (all []string) {
			for _, key := range keys {
				id := key.call("POST /emails", fields{"from": "app@example.com", "to": ada, "template": fields{"id": "receipt"}}).ok().text("id")
				all = append(all, s.Task(id).Subject)
			}
			return all
		}
		assert.Equal(t, []string{"Common", "Shop's own", "Common"}, subjects())

		keys[0].publish("Edited for default").ok()
		keys[2].publish("Edited for staging").ok()
		assert.Equal(t, []string{"Edited for default", "Shop's own", "Edited for staging"}, subjects())
		assert.Equal(t, []any{"staging/receipt"}, keys[2].get("/config/templates/receipt/history").column("data", "template"))
		assert.Contains(t, s.admin.call("PUT /config", fields{"files": files}).text("message"), "projects/staging/templates/receipt/en.txt", "a push would overwrite the edit")

		rollBack := func(c caller, query string) {
			revision := c.get("/config/templates/receipt" + query).text("revision")
			c.call("POST /config/templates/receipt/rollback"+query, fields{"revision": revision}).ok()
		}
		rollBack(keys[2], "")
		assert.Equal(t, []string{"Edited for default", "Shop's own", "Common"}, subjects())
		rollBack(s.admin, "?project=shop")
		assert.NotContains(t, s.admin.get("/config").at("files"), "projects/staging/templates/receipt/en.txt")
	})
}

func TestAnEditorAtTheLimitsLearnsNothingOfAnotherProject(t *testing.T) {
	run(t, twoProjects, func(t *testing.T, s *stack) {
		const text = "Subject: Hi\n\nHello."
		files := settings.Files{settings.YAMLFile: twoProjects, "templates/receipt/en.txt": text}
		for i := range 250 { // too many for a version to list
			files[fmt.Sprintf("templates/receipt/en-%d.txt", i)] = text
		}
		s.push(files).ok()
		shop, staging := s.key("shop"), s.key("staging")
		staging.publish("Staging's plan").ok()
		for _, reader := range []caller{shop, s.key("default")} {
			assert.Equal(t, []any{"push"}, reader.get("/config/templates/receipt/history").column("data", "action"))
		}

		many, large := maps.Clone(files), maps.Clone(files)
		for i := range settings.MaxFiles - len(files) {
			many[fmt.Sprintf("projects/staging/templates/plan%d/en.txt", i)] = text
		}
		for i := range 6 {
			large[fmt.Sprintf("projects/staging/templates/plan%d/en.txt", i)] = text + strings.Repeat("a", settings.MaxFileBytes-2000)
		}
		for _, full := range []settings.Files{many, large} {
			s.push(full).ok()
			refusal := shop.call("PUT /config/templates/receipt/de", fields{"subject": "Hi", "text": strings.Repeat("a", 20_000), "revision": ""}).text("message")
			assert.Contains(t, refusal, "with editors' changes")
			assert.NotContains(t, refusal, "staging")
		}
	})
}

func TestACommonTemplateMustWorkWithEveryProjectsLayout(t *testing.T) {
	run(t, twoProjects, func(t *testing.T, s *stack) {
		const layout, usesBadge = `{{template "content" .}}`, `<p>{{template "badge"}}</p>`
		files := settings.Files{
			settings.YAMLFile:                     twoProjects,
			"templates/layout.html":               `{{define "badge"}}New{{end}}` + layout,
			"projects/shop/templates/layout.html": layout,
			"templates/news/en.txt":               "Subject: News\n\nNews.",
		}
		s.push(files).ok()
		published := s.admin.call("PUT /config/templates/news/de", fields{"subject": "News", "html": usesBadge, "revision": ""})
		assert.Contains(t, published.text("message"), "layout of the project shop")
		files["templates/news/en.html"] = usesBadge
		assert.Contains(t, s.push(files).text("message"), "templates/news/en.html:1: with the layout of the project shop")
	})
}

func TestErasureReachesEveryProjectEvenOneThatWasRemoved(t *testing.T) {
	run(t, twoProjects, func(t *testing.T, s *stack) {
		holding := func() (ids []string) {
			for _, doc := range append(s.Memory.All(store.Tasks), s.Memory.All(store.Data)...) {
				if strings.Contains(string(doc.Body), ada) {
					ids = append(ids, doc.ID)
				}
			}
			return ids
		}
		for _, name := range []string{"default", "shop", "staging"} {
			s.admin.call("POST /emails?project="+name, mail([]string{"first@example.net", ada})).ok()
			s.admin.call("POST /challenges?project="+name, challenge).ok()
			s.admin.call("POST /suppressions?project="+name, fields{"email": ada, "cause": "unsubscribe"}).ok()
		}
		s.Pass(time.Second)
		require.Len(t, holding(), 12)

		assert.EqualValues(t, 2, s.admin.call("POST /erasures?project=shop", fields{"email": ada}).at("erased"))
		assert.Len(t, holding(), 8, "only the selected project's")

		s.push(settings.Files{settings.YAMLFile: "projects: {shop: {}}"}).ok()
		assert.EqualValues(t, 4, s.admin.call("POST /erasures", fields{"email": ada}).at("erased"))
		assert.Empty(t, holding())
		assert.Zero(t, s.BodyCount())
	})
}

func TestABundleWithAMistakeAboutProjectsIsRefused(t *testing.T) {
	run(t, twoProjects, func(t *testing.T, s *stack) {
		id := s.key("shop").get("/keys/current").text("id")
		const shop = "projects:\n  shop:\n"
		for _, c := range []struct{ yaml, file, text, want string }{
			{yaml: "\nprojects:\n  staging:", want: `posthaste.yaml:2: projects.shop: is the project of the key "app"; keep the project, or revoke ` + id},
			{yaml: shop + "  default: {}", want: "posthaste.yaml:3: projects.default: the top-level keys are the default project's"},
			{yaml: shop + "  My Shop: {}", want: "posthaste.yaml:3: projects.My Shop: name a project with"},
			{yaml: shop + "    types: {}", want: "posthaste.yaml:3: projects.shop.types: is not a setting; the keys here are challenges, recipients, rules, webhooks"},
			{yaml: shop + "    challenges:\n      digits: 2", want: "posthaste.yaml:4: projects.shop.challenges.digits: 2 must be from 6 to 10"},
			{yaml: shop + "    rules:\n      - {match: {key: a}, type: nothing}", want: "posthaste.yaml:4: projects.shop.rules[0].type:"},
			{yaml: shop + "    recipients:\n      allow: [acme.example]", want: `posthaste.yaml:4: projects.shop.recipients.allow[0]: "acme.example" can match no address`},
			{yaml: shop + "    recipients:\n      allow:", want: "posthaste.yaml:3: projects.shop.recipients: restricts nothing"},
			{yaml: shop + "    recipients:\n      redirect_to: qa", want: "posthaste.yaml:4: projects.shop.recipients.redirect_to:"},
			{yaml: shop + "    recipients: {redirect_secret: true}", want: "give redirect_to as well"},
			{yaml: shop, file: "projects/shpo/templates/a/en.txt", text: "Subject: A\n\nA", want: `projects/shpo/templates/a/en.txt: posthaste.yaml has no project "shpo"`},
			{yaml: shop, file: "projects/shop/templates/a/en.txt", text: "Subject: A\n\n{{.a", want: "projects/shop/templates/a/en.txt:3: "},
			{yaml: shop, file: "projects/shop/templates/code/en.txt", text: "Subject: A\n\nA", want: "projects/shop/templates/code/en.txt: the email must show the code"},
			{yaml: shop, file: "projects/shop/templates/layout.html", text: "\n{{if}}", want: "projects/shop/templates/layout.html:2: "},
			{yaml: shop, file: "projects/shop/posthaste.yaml", want: "is not part of the settings"},
		} {
			files := settings.Files{settings.YAMLFile: c.yaml}
			if c.file != "" {
				files[c.file] = c.text
			}
			assert.Contains(t, s.push(files).text("message"), c.want)
		}
		assert.Contains(t, s.admin.call("POST /config/rollback", fields{}).text("message"), "is the project of the key")
		assert.EqualValues(t, 1, s.admin.get("/config").at("version"))

		s.admin.call("DELETE /keys/"+id, nil).ok()
		assert.Contains(t, s.push(settings.Files{settings.YAMLFile: ""}).ok().body, "The project shop is removed")
	})
}
