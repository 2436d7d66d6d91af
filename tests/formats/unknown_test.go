package formats

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/posthaste-mail/posthaste/shared/store"
)

const laterField = "from_a_later_release"

// rewrittenKinds are the items that are read, changed and written back. A rollup's counts are made afresh instead.
var rewrittenKinds = []string{"challenge", "challenge-ledger", "key", "provider", "rollup#progress", "suppression", "task"}

// unknownFieldsSurvive adds a field to every object in those items, and has today's code rewrite them.
func unknownFieldsSurvive(t *testing.T, f *fixture) {
	marked := map[store.Key]store.Doc{}
	for table, items := range readJSON[tables](t, f.dir, "dynamodb.json") {
		for id := range items {
			key := store.Key{Table: table, ID: id}
			if !slices.Contains(rewrittenKinds, kindOf(key)) {
				continue
			}
			doc, err := f.db.Get(t.Context(), key)
			require.NoError(t, err)
			doc.Body = []byte(store.JSON(eachObject(t, doc.Body, func(_ string, o object) { o[laterField] = 1 })))
			require.NoError(t, f.db.Commit(t.Context(), store.Write{Doc: doc}))
			marked[key] = doc
		}
	}

	f.post("/challenges/"+f.Secrets["open challenge"]+"/verify", object{"code": f.Secrets["code"]})
	f.post("/suppressions", object{"email": "blocked@xn--bcher-kva.example", "cause": "complaint"})
	key, err := f.Keys().Authenticate(t.Context(), f.Secrets["shop key"])
	require.NoError(t, err)
	_, err = f.Keys().Revoke(t.Context(), key.ID)
	require.NoError(t, err)
	f.start()
	f.pass(11 * time.Minute)

	rewritten := map[string]bool{}
	for key, before := range marked {
		after, err := f.db.Get(t.Context(), key)
		require.NoError(t, err)
		if after.Version == before.Version+1 {
			continue
		}
		rewritten[kindOf(key)] = true
		had, has := markedPaths(t, before.Body), markedPaths(t, after.Body)
		for path, kept := range has {
			assert.True(t, kept || !had[path], "%s lost the field at %q; its struct must embed unknown.Fields", key.ID, path)
		}
	}
	assert.Equal(t, rewrittenKinds, slices.Sorted(maps.Keys(rewritten)))
}

func kindOf(key store.Key) string {
	if key.Table == store.Tasks {
		return "task"
	}
	if strings.HasPrefix(key.ID, "rollup#progress") {
		return "rollup#progress"
	}
	kind, _, _ := strings.Cut(key.ID, "#")
	return kind
}

// markedPaths says, for each path that has objects, whether one of them has the later field.
func markedPaths(t *testing.T, body []byte) map[string]bool {
	paths := map[string]bool{}
	eachObject(t, body, func(path string, o object) { paths[path] = paths[path] || o[laterField] != nil })
	return paths
}

// eachObject decodes JSON and visits every object that stands for a struct. The elements of a list share one path.
func eachObject(t *testing.T, body []byte, visit func(path string, o object)) (decoded any) {
	require.NoError(t, json.Unmarshal(body, &decoded))
	var walk func(path string, value any)
	walk = func(path string, value any) {
		switch value := value.(type) {
		case []any:
			for _, element := range value {
				walk(path, element)
			}
		case object:
			for name, member := range value {
				walk(path+"."+name, member)
			}
			if isMap := path == ".causes" || path == ".bounces" || strings.HasSuffix(path, ".took"); !isMap {
				visit(path, value)
			}
		}
	}
	walk("", decoded)
	return decoded
}
