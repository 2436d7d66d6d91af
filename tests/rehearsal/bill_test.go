//go:build rehearsal

package rehearsal_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/posthaste-mail/posthaste/tests/rehearsal/stack"
)

// item is something that AWS charges for: dollars for one in us-east-1, and how many a month are always free.
type item struct {
	name        string
	price, free float64
}

var (
	apiRequests   = item{"HTTP API requests", 1e-6, 0}
	invocations   = item{"Lambda invocations", 0.2e-6, 1e6}
	compute       = item{"Lambda GB-seconds", 0.0000133334, 400_000}
	writeUnits    = item{"DynamoDB write units", 0.625e-6, 0}
	readUnits     = item{"DynamoDB read units", 0.125e-6, 0}
	storage       = item{"DynamoDB GB-months, with backup", 0.25 + 0.20, 0}
	sqsRequests   = item{"SQS requests", 0.4e-6, 1e6}
	snsPublishes  = item{"SNS publishes", 0.5e-6, 1e6}
	logs          = item{"GB of logs, kept a month", 0.50 + 0.03, 5}
	customMetrics = item{"custom metrics", 0.30, 10}
	alarmMetrics  = item{"metrics in alarms", 0.10, 10}
	dashboards    = item{"dashboards", 3, 3}
	secrets       = item{"secrets", 0.40, 0}
)

// What a rehearsal cannot count.
const (
	platformLogBytes = 350   // Lambda's START, END and REPORT lines, which the level WARN drops after a success
	ownSeconds       = 0.005 // an invocation's own work
	callSeconds      = 0.010 // one round trip
	submitSeconds    = 0.150 // SendEmail
)

// record is a DynamoDB item on the wire.
type record map[string]struct {
	S, N string
	B    []byte
}

func (r record) size() (bytes float64) {
	for name, value := range r {
		bytes += float64(len(name) + len(value.S) + len(value.N) + len(value.B))
	}
	return bytes
}

// bill turns calls into charges.
type bill struct {
	resources stack.Resources
	used      map[item]float64
	records   map[string]record // as last written, by table and id
}

func newBill(resources stack.Resources) bill {
	return bill{resources, map[item]float64{}, map[string]record{}}
}

func (b bill) count(calls []stack.Call) {
	for i, call := range calls {
		switch call.Service {
		case "lambda":
			b.invocation(call, calls[:i])
		case "dynamodb":
			b.dynamo(call)
		case "sqs":
			b.used[sqsRequests]++
		case "sns":
			b.used[snsPublishes]++
			b.used[sqsRequests]++
		}
	}
}

func (b bill) invocation(invoke stack.Call, earlier []stack.Call) {
	function := b.resources.Function(invoke.Role)
	own := slices.DeleteFunc(slices.Clone(earlier), func(c stack.Call) bool {
		return c.Role != b.resources.Named(function.Role) || c.Start.Before(invoke.Start)
	})
	seconds := ownSeconds + callSeconds*float64(len(own)) // as if none overlapped
	if slices.ContainsFunc(own, func(c stack.Call) bool { return c.Operation == "SendEmail" }) {
		seconds += submitSeconds
	}
	b.used[invocations]++
	b.used[compute] += seconds * float64(function.MemorySize) / 1024
	b.used[logs] += float64(len(invoke.Response)) / 1e9
	if function.LoggingConfig.SystemLogLevel != "WARN" {
		b.used[logs] += platformLogBytes / 1e9
	}
	switch event := string(invoke.Request); {
	case strings.Contains(event, `"routeKey"`):
		b.used[apiRequests]++
	case strings.Contains(event, `"aws:sqs"`):
		b.used[sqsRequests] += 2 // to receive and to delete
	}
}

type write struct {
	TableName string
	Item, Key record
}

func (b bill) dynamo(call stack.Call) {
	var in struct {
		write
		RequestItems  map[string]struct{ Keys []record }
		TransactItems []map[string]write
	}
	var out struct{ Item record }
	_, _ = json.Unmarshal(call.Request, &in), json.Unmarshal(call.Response, &out) // moto accepted the one and wrote the other
	switch call.Operation {
	case "GetItem":
		b.used[readUnits] += max(1, math.Ceil(out.Item.size()/4096))
	case "BatchGetItem":
		for _, table := range in.RequestItems {
			b.used[readUnits] += float64(len(table.Keys))
		}
	case "Query":
		b.used[readUnits] += 0.5 * math.Ceil(float64(len(call.Response))/4096)
	case "TransactWriteItems":
		for _, writes := range in.TransactItems {
			for _, w := range writes {
				b.write(w, 2)
			}
		}
	default:
		b.write(in.write, 1)
	}
}

// write charges for the larger of the item before and after, and for each index entry that comes or goes.
func (b bill) write(w write, factor float64) {
	key := w.TableName + w.Item["id"].S + w.Key["id"].S
	before, after := b.records[key], w.Item
	b.records[key] = after
	b.used[writeUnits] += factor * max(1, math.Ceil(max(before.size(), after.size())/1024))
	for id, table := range stack.All[table](b.resources, "AWS::DynamoDB::Table") {
		for _, index := range table.GlobalSecondaryIndexes {
			place := func(r record) string {
				return r[index.KeySchema[0].AttributeName].S + r[index.KeySchema[1].AttributeName].S
			}
			for _, entry := range []string{place(before), place(after)} {
				if b.resources[id].Ref == w.TableName && entry != "" && place(before) != place(after) {
					b.used[writeUnits]++
				}
			}
		}
	}
}

// keep charges for what was written until it expires. An item and each of its three index entries carry 100 bytes more.
func (b bill) keep() {
	for key, r := range b.records {
		months, bytes := 0.5, r.size()+100
		if strings.HasPrefix(key, b.resources["TasksTable"].Ref) {
			months, bytes = 2, bytes+3*(100+80)
			b.used[readUnits]++ // for its rollup
		}
		if r != nil {
			b.used[storage] += months * bytes / 1e9
		}
	}
}

func (b bill) total(t *testing.T, title string, scale float64) (dollars float64) {
	var lines strings.Builder
	for _, item := range slices.SortedFunc(maps.Keys(b.used), func(x, y item) int { return cmp.Compare(x.name, y.name) }) {
		amount := b.used[item] * scale
		dollars += amount * item.price
		fmt.Fprintf(&lines, "\n%-34s %14.2f  $%.2f", item.name, amount, amount*item.price)
	}
	t.Logf("%s: $%.2f%s", title, dollars, &lines)
	return dollars
}
