package projects

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/posthaste-mail/posthaste/shared/mail/settings"
	"github.com/posthaste-mail/posthaste/shared/service/bundle"
	"github.com/posthaste-mail/posthaste/shared/store"
)

func (s *stack) storedKey(id string) store.Doc {
	doc, err := s.Memory.Get(s.t.Context(), store.Key{Table: store.Data, ID: "key#" + id})
	require.NoError(s.t, err)
	return doc
}

func TestAKeysLastUseCostsOneWriteInFiveMinutes(t *testing.T) {
	run(t, twoProjects, func(t *testing.T, s *stack) {
		key := s.key("shop")
		assert.Equal(t, []any{nil}, s.admin.get("/keys").column("data", "last_used_at"))
		for range 6 * 60 {
			s.Pass(time.Second)
			key.get("/types").ok()
		}
		listed := s.admin.get("/keys")
		assert.Equal(t, []any{"2000-01-01T00:05:01Z"}, listed.column("data", "last_used_at"))
		assert.EqualValues(t, 3, s.storedKey(listed.column("data", "id")[0].(string)).Version)
	})
}

func TestNotingAUseCannotUndoARevocation(t *testing.T) {
	run(t, twoProjects, func(t *testing.T, s *stack) {
		token, other := s.key("shop").token, s.Keys() // another process
		key, err := other.Authenticate(t.Context(), token)
		require.NoError(t, err)
		s.admin.call("DELETE /keys/"+key.ID, nil).ok()
		other.During(t.Context(), key, func() {})
		assert.Equal(t, "invalid_api_key", caller{s, token}.get("/types").text("code"))
	})
}

func TestAKeyExpires(t *testing.T) {
	run(t, twoProjects, func(t *testing.T, s *stack) {
		made := s.admin.call("POST /keys?project=shop", fields{"name": "trial", "expires_at": "2000-01-01T02:00:00+01:00"}).ok()
		assert.Equal(t, "2000-01-01T01:00:00Z", made.text("expires_at"))
		assert.Equal(t, "shop", made.text("project"))
		key := caller{s, made.text("token")}
		s.Pass(time.Hour - time.Second)
		key.send(ada)
		s.Pass(time.Second) // the key is still cached
		refusal := key.call("POST /emails", mail(ada))
		assert.Equal(t, http.StatusForbidden, refusal.status)
		assert.Contains(t, refusal.text("message"), "expired at 2000-01-01T01:00:00Z")
		s.push(settings.Files{settings.YAMLFile: ""}).ok()
	})
}

// A push cannot remove a project that has a key, but a restart with other settings can.
func TestAKeyWorksOnlyWhileItsProjectIsInTheSettings(t *testing.T) {
	run(t, twoProjects, func(t *testing.T, s *stack) {
		key := s.key("shop")
		id := key.send(ada)
		_, err := s.Bundles().Change(t.Context(), bundle.Author{}, func(*bundle.Snapshot) (bundle.Update, error) { return bundle.Update{}, nil })
		require.NoError(t, err)
		for _, refusal := range []answer{key.call("POST /emails", mail(ada)), key.get("/emails/" + id), key.get("/keys/current")} {
			assert.Equal(t, http.StatusForbidden, refusal.status)
			assert.Contains(t, refusal.text("message"), "invalid_api_key: the API key's project, shop, is no longer in the settings")
		}
		s.push(settings.Files{settings.YAMLFile: twoProjects}).ok()
		key.get("/emails/" + id).ok()
	})
}

func TestAnOlderReleaseRefusesOnlyTheKeysThatItWouldMisread(t *testing.T) {
	run(t, twoProjects, func(t *testing.T, s *stack) {
		stored := func(grant fields) store.Doc {
			grant["name"] = "app"
			return s.storedKey(s.admin.call("POST /keys", grant).ok().text("id"))
		}
		plain := stored(fields{"project": "default"})
		assert.Equal(t, 1, plain.Format)
		assert.NotContains(t, string(plain.Body), "project")
		assert.Equal(t, 2, stored(fields{"project": "shop"}).Format)
		assert.Equal(t, 2, stored(fields{"expires_at": later}).Format)
	})
}

func TestABadKeyIsRefusedWithItsField(t *testing.T) {
	run(t, twoProjects, func(t *testing.T, s *stack) {
		for _, c := range []struct {
			grant       fields
			field, want string
		}{
			{fields{"project": "shpo"}, "project", `there is no project "shpo"`},
			{fields{"project": "shop", "scopes": []string{"admin"}}, "project", "an admin key sees every project"},
			{fields{"expires_at": "1999-12-31T00:00:00Z"}, "expires_at", "has already passed"},
			{fields{"expires_at": "next week"}, "expires_at", "2027-01-15T09:00:00Z"},
			{fields{"expires_at": "2030-01-01"}, "expires_at", "2027-01-15T09:00:00Z"},
		} {
			c.grant["name"] = "app"
			refusal := s.admin.call("POST /keys", c.grant)
			assert.Equal(t, c.field, refusal.text("field"), refusal.body)
			assert.Contains(t, refusal.text("message"), c.want)
		}
		assert.Empty(t, s.admin.get("/keys").column("data", "id"))
	})
}
