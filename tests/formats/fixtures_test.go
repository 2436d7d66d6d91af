package formats

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/posthaste-mail/posthaste/shared/app/dev"
	"github.com/posthaste-mail/posthaste/shared/app/server"
	"github.com/posthaste-mail/posthaste/shared/mail/settings"
	"github.com/posthaste-mail/posthaste/shared/simulator"
	"github.com/posthaste-mail/posthaste/shared/store"
)

var keep = flag.String("keep", "", "save what today's code stores as a new fixture of this name")

func fixtures(t *testing.T) []string {
	dirs, err := filepath.Glob("testdata/v*")
	require.NoError(t, err)
	require.NotEmpty(t, dirs)
	return dirs
}

func TestOldDataStillOpens(t *testing.T) {
	for _, dir := range fixtures(t) {
		t.Run(filepath.Base(dir), func(t *testing.T) { check(t, dir) })
	}
}

// TestToday keeps the story in working order for the day when the next fixture is needed.
func TestToday(t *testing.T) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) { tellStory(t, dir) })
	require.NoError(t, os.Remove(filepath.Join(dir, "data", "posthaste.db.lock")))
	exportToDynamoDB(t, dir)
	check(t, dir)
	if *keep != "" && !t.Failed() {
		require.NoError(t, os.CopyFS(filepath.Join("testdata", *keep), os.DirFS(dir)), "a fixture is never replaced")
	}
	assert.Subset(t, kindsIn(t, fixtures(t)...), kindsIn(t, dir), "something new is stored; doc.go says how to add a fixture")
	today := storedFields(t, dir)
	for field := range storedFields(t, fixtures(t)...) {
		assert.True(t, today[field], "%s is no longer written; under a new name, its stored values would be ignored", field)
	}
}

// storedFields has the path of every field in the fixtures' items, such as "task.recipients.address".
func storedFields(t *testing.T, dirs ...string) map[string]bool {
	fields := map[string]bool{}
	for _, dir := range dirs {
		for table, items := range readJSON[tables](t, dir, "dynamodb.json") {
			for id, it := range items {
				if it["b"] == nil {
					continue // a counter
				}
				eachObject(t, []byte(it["b"]["S"]), func(path string, o object) {
					for name := range o {
						fields[kindOf(store.Key{Table: table, ID: id})+path+"."+name] = true
					}
				})
			}
		}
	}
	return fields
}

// fixture is a copy of one, opened at the moment when its writer was killed.
type fixture struct {
	*world
	memo
	dir string
}

func check(t *testing.T, dir string) {
	for name, check := range map[string]func(*testing.T, *fixture){
		"answers are unchanged":       answersAreUnchanged,
		"repeats are recognised":      repeatsAreRecognised,
		"keys, codes and links work":  secretsStillWork,
		"texts still count":           textsStillCount,
		"projects stay apart":         projectsStayApart,
		"open work is finished":       openWorkIsFinished,
		"queued messages are handled": queuedMessagesAreHandled,
		"unknown fields survive":      unknownFieldsSurvive,
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := &fixture{memo: readJSON[memo](t, dir, "memo.json"), dir: copyOf(t, dir)}
				time.Sleep(time.Until(f.KilledAt))
				f.world = openWorld(t, f.dir)
				check(t, f)
			})
		})
	}
	t.Run("DynamoDB's items read the same", func(t *testing.T) { dynamoDBReadsTheSame(t, copyOf(t, dir)) })
	t.Run("posthaste dev derives the same secrets", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			time.Sleep(time.Until(readJSON[memo](t, dir, "memo.json").KilledAt))
			server, err := dev.Start(context.Background(), server.Options{Data: filepath.Join(copyOf(t, dir), "data"), Settings: withoutWebhooks(t)}, simulator.Options{})
			require.NoError(t, err)
			defer server.Close()
			assert.Equal(t, "ph_dev_94306620149faf1081be4b69", server.App.AdminKey)
			assert.Equal(t, "whsec_qOnzE7uw8yIa+idsbzf/hGKgFaM+hYzt", server.App.WebhookSecret)
		})
	})
}

func withoutWebhooks(t *testing.T) *settings.Settings {
	cfg, err := settings.Parse([]byte("webhooks: []"))
	require.NoError(t, err)
	return cfg
}

func copyOf(t *testing.T, dir string) string {
	copied := t.TempDir()
	require.NoError(t, os.CopyFS(copied, os.DirFS(dir)))
	return copied
}

// settingsOf is a parsed configuration under its keys' names, without the types that config/posthaste.yaml adds.
func settingsOf(t *testing.T, c *settings.Settings) any {
	text, err := yaml.Marshal(c)
	require.NoError(t, err)
	var settings object
	require.NoError(t, yaml.Unmarshal(text, &settings))
	types := settings["types"].(object)
	settings["types"] = object{"verification": types["verification"], "receipt": types["receipt"], "bulk": types["bulk"]}
	return plain(t, settings)
}

// assertKept compares decoded JSON. Objects may have gained members since; nothing else may differ.
func assertKept(t *testing.T, path string, old, now any) {
	t.Helper()
	switch old := old.(type) {
	case object:
		members, _ := now.(object)
		for name, value := range old {
			assertKept(t, path+"."+name, value, members[name])
		}
	case []any:
		if items, _ := now.([]any); assert.Len(t, items, len(old), path) {
			for i := range old {
				assertKept(t, fmt.Sprintf("%s[%d]", path, i), old[i], items[i])
			}
		}
	default:
		assert.Equal(t, old, now, path)
	}
}
