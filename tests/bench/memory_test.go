package bench

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/posthaste-mail/posthaste/shared/base/host"
	"github.com/posthaste-mail/posthaste/shared/mail/message"
	"github.com/posthaste-mail/posthaste/shared/mail/settings"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/mail/templates"
	"github.com/posthaste-mail/posthaste/shared/provider"
	"github.com/posthaste-mail/posthaste/shared/provider/sesevent"
	"github.com/posthaste-mail/posthaste/shared/queue"
	"github.com/posthaste-mail/posthaste/shared/store/dynamo"
	"github.com/posthaste-mail/posthaste/shared/store/tasks"
)

// largeTasks is more than any function reads in one page.
const largeTasks = 1100

// BenchmarkMemory gives each function the legal inputs that cost it the most, in
// a fresh process, and fails if it passes the MemorySize that template.yaml gives it.
func BenchmarkMemory(b *testing.B) {
	binaries := map[string]string{}
	for _, name := range []string{"ingest", "sender", "feedback", "sweeper", "notifier"} {
		binaries[name] = build(b, root, "./functions/"+name)
	}
	for _, c := range []struct {
		function, input string
		run             func(*trial, *function)
	}{
		{"ingest", "a batch of nested variables", postBatch(24, object{"unused": slices.Repeat([]any{nested(26)}, 1400)})},
		{"ingest", "a batch that templates expand", postBatch(100, object{"name": strings.Repeat("+", 50_000), "items": slices.Repeat([]object{{"name": "", "amount": ""}}, 320)})},
		{"ingest", "a file as 3 million byte values", postMail(object{"text": "Hi", "attachments": []object{{"filename": "a.pdf", "content": make([]int, 3_100_000)}}})},
		{"ingest", "the largest mail, read back", postMail(largestMIME())},
		{"ingest", "a list and a report of the largest tasks", listAndReport},
		{"sender", "ten mails with HTML and a PDF", sendTen(object{"html": filled("<p>Thank you for your order.</p>"), "attachments": pdf(2_900_000)})},
		{"sender", "ten of the largest MIME", sendTen(largestMIME())},
		{"sender", "ten mails of nothing but tags", sendTen(object{"html": filled("<p><a href=x>é"), "attachments": pdf(2_900_000)})},
		{"sender", "ten mails of unsubscribe links", sendTen(mostLinks())},
		{"feedback", "ten of the largest events", applyLargestEvents},
		{"sweeper", "the largest tasks, all overdue", func(t *trial, f *function) { t.storeLargeTasks(largeTasks); f.invoke(t.B, object{}) }},
		{"notifier", "alarms about the largest tasks", explainAlarms},
	} {
		b.Run(c.function+"/"+c.input, func(b *testing.B) {
			t := &trial{B: b, binaries: binaries, ses: newStandIn(b, ampleQuota)}
			services := newServices(t.ses)
			services.indexed, t.environment = true, functionEnvironment(b, t.ses, services)
			f := t.start(c.function)
			c.run(t, f)
			peak := peakMegabytes(b, f.process)
			judge(c.function+", "+c.input, fmt.Sprintf("%.0f MB", peak), fmt.Sprintf("%.1f s of CPU", cpuTime(b, f.process).Seconds()),
				fmt.Sprintf("< %.0f MB", f.memorySize), peak < f.memorySize)
			require.Less(b, peak, f.memorySize, "Lambda would stop the function")
			b.ReportMetric(0, "ns/op")
		})
	}
}

// trial is an empty stack for one input.
type trial struct {
	*testing.B
	binaries, environment map[string]string
	ses                   *standIn
}

// start runs a function with the least memory that the template gives any deployment of its code.
func (t *trial) start(name string) *function {
	type settings struct {
		CodeURI    string `yaml:"CodeUri"`
		MemorySize int    `yaml:"MemorySize"`
	}
	var template struct {
		Globals   map[string]settings `yaml:"Globals"`
		Resources map[string]struct {
			Properties settings `yaml:"Properties"`
		} `yaml:"Resources"`
	}
	text, err := os.ReadFile(root + "/template.yaml")
	require.NoError(t, err)
	require.NoError(t, yaml.Unmarshal(text, &template))
	var sizes []int
	for _, resource := range template.Resources {
		if resource.Properties.CodeURI == "functions/"+name {
			sizes = append(sizes, cmp.Or(resource.Properties.MemorySize, template.Globals["Function"].MemorySize))
		}
	}
	environment := maps.Clone(t.environment)
	environment["AWS_LAMBDA_FUNCTION_MEMORY_SIZE"] = strconv.Itoa(slices.Min(sizes))
	return startFunction(t.B, t.binaries[name], environment)
}

func nested(depth int) json.RawMessage {
	return json.RawMessage(strings.Repeat(`{"":`, depth) + "0" + strings.Repeat("}", depth))
}

// filled repeats text up to the limit on a mail's text or HTML.
func filled(text string) string { return strings.Repeat(text, message.MaxBodyBytes/len(text)) }

// pdf is an attachment that does not compress.
func pdf(size int) []object {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	return []object{{"filename": "a.pdf", "content": content}}
}

// largestMIME fills a request, with text that quoted-printable makes three times as long.
func largestMIME() object {
	return object{"text": filled("é"), "html": filled("é"), "attachments": pdf(1_560_000)}
}

// mostLinks is the largest mail, with nearly as many unsubscribe links as intake allows for a longAddress.
func mostLinks() object {
	mail, links := largestMIME(), strings.Repeat(templates.UnsubscribeLink, 5500)
	mail["html"] = links + strings.Repeat("é", (message.MaxBodyBytes-len(links))/len("é"))
	return mail
}

// longAddress is the numbered one of the longest addresses, which have the longest unsubscribe links.
func longAddress(n int) string {
	return fmt.Sprintf("%064d@%s%s.example", n, strings.Repeat(strings.Repeat("d", 62)+".", 2), strings.Repeat("d", 55))
}

// mailOf gives content a sender, a subject, and a recipient and an event of its own.
func mailOf(n int, content object) object {
	mail := object{"from": "shop@example.com", "to": longAddress(n), "subject": "Hello", "type": receiptType, "event_id": n}
	maps.Copy(mail, content)
	return mail
}

func postMail(content object) func(*trial, *function) {
	return func(t *trial, ingest *function) {
		request(t.B, ingest, http.MethodGet, "/emails/"+post(t.B, ingest, "/emails", mailOf(0, content)), "")
	}
}

func postBatch(count int, variables object) func(*trial, *function) {
	maps.Copy(variables, object{"product": "Acme", "order": 1, "total": "$1"})
	return func(t *trial, ingest *function) {
		mails := make([]object, count)
		for i := range mails {
			mails[i] = mailOf(i, object{"template": object{"id": "receipt", "variables": variables}})
		}
		post(t.B, ingest, "/emails/batch", mails)
	}
}

// sendTen wakes a sender for a full batch of mail.
func sendTen(content object) func(*trial, *function) {
	return func(t *trial, sender *function) {
		t.start("sweeper").invoke(t.B, object{}) // it learns the quota
		ingest := t.start("ingest")
		wakeUps := make([]string, batchSize)
		for i := range wakeUps {
			wakeUps[i] = queue.Body(post(t.B, ingest, "/emails", mailOf(i, content)))
		}
		sender.invoke(t.B, fromQueue(wakeUps))
		require.Len(t, t.ses.sent, batchSize, "mails sent")
	}
}

// storeLargeTasks writes tasks with the most recipients and tags, whose first attempt began half an hour ago and has no answer.
func (t *trial) storeLargeTasks(count int) []*task.Task {
	cfg, err := settings.BuiltIn()
	require.NoError(t, err)
	db := dynamodb.New(dynamodb.Options{Region: "us-east-1", BaseEndpoint: new(t.environment["AWS_ENDPOINT_URL"]), Credentials: aws.AnonymousCredentials{}})
	repo := tasks.Repo{Host: host.Real{}, Store: dynamo.New(dynamo.Config{DB: db, TasksTable: t.environment["TASKS_TABLE"]})}

	m := message.Message{From: message.Address{Email: "shop@example.com"}, Subject: "Hello"}
	for i := range message.MaxRecipients {
		m.To = append(m.To, message.Address{Email: longAddress(i)})
	}
	quotes := strings.Repeat(`"`, 256) // JSON doubles them
	rules, first, stored := cfg.Types[receiptType], time.Now().UTC().Add(-30*time.Minute).Truncate(time.Millisecond), make([]*task.Task, count)
	share(t.B, 4, count, func(i int) error {
		at := first.Add(time.Duration(i) * 10 * time.Millisecond)
		stored[i] = &task.Task{
			ID: task.DeriveID("large", strconv.Itoa(i)), Nonce: host.Nonce(repo.Host), Type: receiptType, Lane: rules.Lane,
			ExpiresAt: at.Add(rules.Deadline), Tags: slices.Repeat([]task.Tag{{Name: quotes, Value: quotes}}, 75),
		}
		stored[i].Describe(m)
		stored[i].Open(at)
		stored[i].Claim(rules, provider.Primary, host.Nonce(repo.Host), at)
		return repo.Store.Commit(t.Context(), repo.Insert(stored[i])[0]) // the rest only index its other recipients
	})
	return stored
}

func listAndReport(t *trial, ingest *function) {
	t.storeLargeTasks(largeTasks)
	for _, target := range []string{"/emails?limit=100", "/emails?tag=none", "/report"} {
		request(t.B, ingest, http.MethodGet, target, "")
	}
}

// applyLargestEvents reports a bounce for every recipient, in events of the 256 KB that SNS carries.
func applyLargestEvents(t *trial, feedback *function) {
	var events []string
	for _, stored := range t.storeLargeTasks(batchSize) {
		var bounced []object
		for _, address := range stored.Addresses() {
			bounced = append(bounced, object{"emailAddress": address, "status": "5.1.1", "diagnosticCode": "550 5.1.1 " + strings.Repeat("user unknown ", 370)})
		}
		event, _ := json.Marshal(object{
			"eventType": "Bounce",
			"mail":      object{"messageId": stored.ID, "timestamp": time.Now(), "tags": sesevent.Tags(provider.Ref{TaskID: stored.ID, Nonce: stored.Nonce, Attempt: 1})},
			"bounce":    object{"bounceType": "Permanent", "bounceSubType": "General", "timestamp": time.Now(), "bouncedRecipients": bounced},
		})
		events = append(events, string(event))
	}
	feedback.invoke(t.B, fromQueue(events))
	require.Contains(t, request(t.B, t.start("ingest"), http.MethodGet, "/emails?limit=1", ""), `"state":"bounced"`)
}

func explainAlarms(t *trial, notifier *function) {
	t.storeLargeTasks(largeTasks)
	for _, name := range []string{"standard-wait", "provider-paused", "on-time-share", "deliveries-overdue"} {
		notifier.invoke(t.B, alarm(name))
	}
}
