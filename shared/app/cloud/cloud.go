// Package cloud builds an app.App from what template.yaml puts in a function's environment.
package cloud

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime/debug"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/caarlos0/env/v11"

	"github.com/posthaste-mail/posthaste/shared/app"
	"github.com/posthaste-mail/posthaste/shared/base/awshttp"
	"github.com/posthaste-mail/posthaste/shared/base/host"
	"github.com/posthaste-mail/posthaste/shared/base/telemetry"
	"github.com/posthaste-mail/posthaste/shared/ingress/lambdaio"
	"github.com/posthaste-mail/posthaste/shared/mail/policy"
	"github.com/posthaste-mail/posthaste/shared/mail/settings"
	"github.com/posthaste-mail/posthaste/shared/queue"
	queueaws "github.com/posthaste-mail/posthaste/shared/queue/aws"
	"github.com/posthaste-mail/posthaste/shared/store/dynamo"
)

// Function is an App on AWS.
type Function struct {
	*app.App
	AWS aws.Config
	// Lane is set for a sender.
	Lane policy.Lane
	// SentryDSN is set for the notifier, if the stack has one.
	SentryDSN string

	unprocessable queue.Queue
}

// Part adds what only some functions need. Those with a client of their own are in
// subpackages, because importing an AWS client costs start-up time even if it is never used.
type Part func(context.Context, *Function) error

// startTimeout is within the 10 seconds that Lambda allows a function to start in.
const startTimeout = 8 * time.Second

// Open sets up the store, the queues, and then all the parts at once. Only reading the settings and the secrets calls AWS.
func Open(parts ...Part) (*Function, error) {
	debug.SetGCPercent(200) // at the usual 100, the first collection falls within the cold start
	limitMemory()
	cfg, err := settings.BuiltIn()
	if err != nil {
		return nil, err
	}
	f := &Function{App: &app.App{InitialSettings: cfg, Host: host.Real{}, Log: slog.New(slog.NewJSONHandler(os.Stdout, nil))}}
	if f.AWS, err = awsConfig(); err != nil {
		return nil, err
	}
	if err := f.openStoreAndQueues(); err != nil {
		return nil, err
	}
	f.reportErrors()
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	parts = append(parts, liveSettings)
	if err = host.ForEach(f.Host, len(parts), func(i int) error { return parts[i](ctx, f) }); err != nil {
		f.Log.Error("function did not start", "error", err)
	}
	return f, err
}

// limitMemory makes Go collect garbage before Lambda would stop the function for its memory.
// A quarter is left for the program's code, and for what is allocated during a collection.
func limitMemory() {
	if megabytes, err := strconv.ParseInt(os.Getenv("AWS_LAMBDA_FUNCTION_MEMORY_SIZE"), 10, 64); err == nil {
		debug.SetMemoryLimit(megabytes << 20 / 4 * 3)
	}
}

// Batches is the handler of a function that reads streams, queues or topics.
func (f *Function) Batches(consumers lambdaio.Consumers) func(context.Context, lambdaio.Batch) (lambdaio.Failures, error) {
	batches := lambdaio.Batches{Consumers: consumers, Unprocessable: f.unprocessable, Postponed: f.Lanes[f.Lane], Log: f.Log}
	return func(ctx context.Context, batch lambdaio.Batch) (failures lambdaio.Failures, err error) {
		noSettings := f.Bundles().During(ctx, func() { failures, err = batches.Handle(ctx, batch) })
		return failures, cmp.Or(noSettings, err)
	}
}

// awsConfig does without the SDK's loader, which links and starts three more
// clients to find credentials that Lambda always puts in the environment.
func awsConfig() (aws.Config, error) {
	vars, err := env.ParseAs[struct {
		Region    string `env:"AWS_REGION,notEmpty"`
		KeyID     string `env:"AWS_ACCESS_KEY_ID,notEmpty"`
		Secret    string `env:"AWS_SECRET_ACCESS_KEY,notEmpty"`
		Token     string `env:"AWS_SESSION_TOKEN"`
		Endpoint  string `env:"AWS_ENDPOINT_URL"`
		SAMLocal  bool   `env:"AWS_SAM_LOCAL"`
		AllowReal bool   `env:"ALLOW_REAL_AWS"`
	}]()
	if err != nil {
		return aws.Config{}, err
	}
	if vars.SAMLocal && vars.Endpoint == "" && !vars.AllowReal {
		return aws.Config{}, errors.New("sam local passes on your real credentials, and AWS_ENDPOINT_URL is empty: " +
			"use --env-vars events/env.json, or set ALLOW_REAL_AWS=true to reach a real account")
	}
	credentials := aws.Credentials{AccessKeyID: vars.KeyID, SecretAccessKey: vars.Secret, SessionToken: vars.Token}
	cfg := aws.Config{
		Region:      vars.Region,
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) { return credentials, nil }),
	}
	if vars.Endpoint != "" {
		cfg.BaseEndpoint = &vars.Endpoint
	}
	return awshttp.Tune(cfg), nil
}

func (f *Function) openStoreAndQueues() error {
	vars, err := env.ParseAs[struct {
		Stack         string `env:"STACK_NAME,notEmpty"`
		APIURL        string `env:"API_URL"` // ingest has none: the API's definition refers to it
		Tasks         string `env:"TASKS_TABLE,notEmpty"`
		Data          string `env:"DATA_TABLE,notEmpty"`
		Bucket        string `env:"BODY_BUCKET,notEmpty"`
		Urgent        string `env:"URGENT_QUEUE_URL,notEmpty"`
		Express       string `env:"EXPRESS_QUEUE_URL,notEmpty"`
		Standard      string `env:"STANDARD_QUEUE_URL,notEmpty"`
		Bulk          string `env:"BULK_QUEUE_URL,notEmpty"`
		DeadLetters   string `env:"DEAD_LETTER_QUEUE_URL,notEmpty"`
		Unprocessable string `env:"UNPROCESSABLE_QUEUE_URL,notEmpty"`
		Webhooks      string `env:"WEBHOOK_QUEUE_URL,notEmpty"`
		Failed        string `env:"FAILED_WEBHOOK_QUEUE_URL,notEmpty"`
	}]()
	if err != nil {
		return err
	}
	f.PublicURL = vars.APIURL
	f.Metrics = telemetry.EMF{Out: os.Stdout, Namespace: "Posthaste/" + vars.Stack, Now: f.Host.Now}
	f.Store = dynamo.New(dynamo.Config{
		DB: dynamodb.NewFromConfig(f.AWS), TasksTable: vars.Tasks, DataTable: vars.Data, Bucket: vars.Bucket,
		Objects: s3.NewFromConfig(f.AWS, func(o *s3.Options) { o.UsePathStyle = f.AWS.BaseEndpoint != nil }),
	})
	client := sqs.NewFromConfig(f.AWS)
	at := func(url string) queue.Queue { return queueaws.Queue{Client: client, URL: url} }
	f.Lanes = map[policy.Lane]queue.Queue{policy.Urgent: at(vars.Urgent), policy.Standard: at(vars.Standard), policy.Bulk: at(vars.Bulk)}
	f.Express = at(vars.Express)
	f.DeadLetters, f.unprocessable = at(vars.DeadLetters), at(vars.Unprocessable)
	f.Webhooks, f.FailedWebhooks = at(vars.Webhooks), at(vars.Failed)
	return nil
}

// liveSettings reads the settings ahead of the first request. If that fails, each request tries again, and fails until one succeeds.
func liveSettings(ctx context.Context, f *Function) error {
	_ = f.Bundles().Refresh(ctx)
	return nil
}

// Variable returns a setting that must be there.
func Variable(name string) (string, error) {
	if value := os.Getenv(name); value != "" {
		return value, nil
	}
	return "", fmt.Errorf("environment variable %q is not set", name)
}
