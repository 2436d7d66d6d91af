package formats

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/posthaste-mail/posthaste/shared/ingress/lambdaio"
	"github.com/posthaste-mail/posthaste/shared/store"
	"github.com/posthaste-mail/posthaste/shared/store/dynamo"
	"github.com/posthaste-mail/posthaste/shared/store/sqlite"
)

// item is in DynamoDB's own JSON: by attribute, a type and a value.
type item map[string]map[string]string

// tables hold the same data as the fixture's database, by table and id.
type tables map[store.Table]map[string]item

// account answers the adapter's requests from tables, and keeps S3's objects as files.
type account struct {
	t      *testing.T
	dir    string
	tables tables
}

func (a account) store() store.Store {
	cfg := aws.Config{Region: "us-east-1", Credentials: aws.AnonymousCredentials{}, HTTPClient: a, BaseEndpoint: new("http://127.0.0.1:9")}
	return dynamo.New(dynamo.Config{
		DB: dynamodb.NewFromConfig(cfg), TasksTable: string(store.Tasks), DataTable: string(store.Data),
		Objects: s3.NewFromConfig(cfg, func(o *s3.Options) { o.UsePathStyle = true }), Bucket: "bucket",
	})
}

func (a account) Do(r *http.Request) (*http.Response, error) {
	out := httptest.NewRecorder()
	switch r.Method {
	case http.MethodGet:
		out.Body.Write(readFile(a.t, a.dir, r.URL.Path))
	case http.MethodPut:
		content, err := io.ReadAll(r.Body)
		require.NoError(a.t, err)
		writeFile(a.t, a.dir, r.URL.Path, content)
	default:
		var in struct {
			TableName store.Table
			Key, Item item
		}
		require.NoError(a.t, json.NewDecoder(r.Body).Decode(&in))
		if in.Item != nil {
			a.tables[in.TableName][in.Item["id"]["S"]] = in.Item
		}
		found := a.tables[in.TableName][in.Key["id"]["S"]]
		out.Body.WriteString(store.JSON(map[string]item{"Item": found, "Attributes": found})) // to a get, or an update that adds nothing
	}
	return out.Result(), nil
}

func exportToDynamoDB(t *testing.T, dir string) {
	path := filepath.Join(copyOf(t, dir), "data", "posthaste.db")
	raw, err := sql.Open("sqlite", path)
	require.NoError(t, err)
	defer raw.Close()
	db, err := sqlite.Open(path)
	require.NoError(t, err)
	defer db.Close()

	a := account{t, dir, tables{store.Tasks: {}, store.Data: {}}}
	deployed := a.store()
	for _, row := range rows(t, raw, "SELECT id, tbl, '' FROM items") {
		doc, err := db.Get(t.Context(), store.Key{Table: store.Table(row[1]), ID: row[0]})
		require.NoError(t, err)
		doc.Version--
		require.NoError(t, deployed.Commit(t.Context(), store.Write{Doc: doc}))
	}
	// DynamoDB itself makes counters and meters, from update expressions.
	for _, row := range rows(t, raw, "SELECT id, total, expires FROM counters") {
		a.tables[store.Data][row[0]] = item{"id": {"S": row[0]}, "n": {"N": row[1]}, "ttl": {"N": row[2]}}
	}
	for _, row := range rows(t, raw, "SELECT id, next, taken FROM meters") {
		a.tables[store.Data][row[0]] = item{"id": {"S": row[0]}, "next": {"N": row[1]}, "taken": {"N": row[2]}}
	}
	writeJSON(t, dir, "dynamodb.json", a.tables)
}

func rows(t *testing.T, db *sql.DB, query string) (all [][3]string) {
	found, err := db.QueryContext(t.Context(), query)
	require.NoError(t, err)
	for found.Next() {
		var row [3]string
		require.NoError(t, found.Scan(&row[0], &row[1], &row[2]))
		all = append(all, row)
	}
	require.NoError(t, found.Err())
	return all
}

// dynamoDBReadsTheSame carries over to a deployment all that the other checks show of the database.
func dynamoDBReadsTheSame(t *testing.T, dir string) {
	db, err := sqlite.Open(filepath.Join(dir, "data", "posthaste.db"))
	require.NoError(t, err)
	defer db.Close()
	a := account{t, dir, readJSON[tables](t, dir, "dynamodb.json")}
	deployed := a.store()
	for table, items := range a.tables {
		for id, it := range items {
			for _, s := range []store.Store{db, deployed} {
				switch {
				case it["n"] != nil:
					total, err := s.Add(t.Context(), id, 0, time.Time{})
					require.NoError(t, err)
					assert.Equal(t, it["n"]["N"], strconv.FormatInt(total, 10), id)
				case it["next"] != nil:
					meter, _, err := s.Draw(t.Context(), id, store.Draw{})
					require.NoError(t, err)
					assert.Equal(t, it["next"]["N"]+" "+it["taken"]["N"], fmt.Sprint(meter.Next.UnixMicro(), meter.Taken), id)
				}
			}
			if it["b"] == nil {
				continue
			}
			want, err := db.Get(t.Context(), store.Key{Table: table, ID: id})
			require.NoError(t, err)
			got, err := deployed.Get(t.Context(), want.Key)
			require.NoError(t, err)
			assert.Equal(t, want, got)
		}
	}
	for id, it := range a.tables[store.Tasks] {
		var record lambdaio.Record
		record.Change.NewImage = []byte(store.JSON(it))
		change, err := lambdaio.Change(record)
		require.NoError(t, err, "as a stream record")
		assert.Equal(t, id, change.Task.ID)
		if label := it["news"]["S"]; strings.HasPrefix(label, "[") {
			assert.JSONEq(t, strings.ReplaceAll(label, `"status"`, `"fate"`), store.JSON(change.Transitions),
				"the change is read whole, and written as version 1 reads it")
		}
	}
	objects, err := os.ReadDir(filepath.Join(dir, "bucket", "blobs"))
	require.NoError(t, err)
	assert.NotEmpty(t, objects)
}

// kindsIn lists how the ids in fixtures begin.
func kindsIn(t *testing.T, dirs ...string) []string {
	kinds := map[string]bool{"task": true}
	for _, dir := range dirs {
		for id := range readJSON[tables](t, dir, "dynamodb.json")[store.Data] {
			kind, rest, _ := strings.Cut(id, "#")
			if name, _, _ := strings.Cut(rest, "#"); kind == "queue" || kind == "count" || name == "progress" {
				kinds[kind+"#"+name] = true
			}
			kinds[kind] = true
		}
	}
	return slices.Sorted(maps.Keys(kinds))
}
