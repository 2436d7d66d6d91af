// Package apikey issues API keys and recognises them.
//
// Only a hash of each token is stored, so a copy of the table grants nothing.
// A process trusts what it read for cacheTTL, which is therefore how long a
// revoked key can go on working.
package apikey

import (
	"cmp"
	"context"
	"crypto/subtle"
	"encoding/hex"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/posthaste-mail/posthaste/shared/base/fault"
	"github.com/posthaste-mail/posthaste/shared/base/host"
	"github.com/posthaste-mail/posthaste/shared/base/keyring"
	"github.com/posthaste-mail/posthaste/shared/base/unknown"
	"github.com/posthaste-mail/posthaste/shared/mail/project"
	"github.com/posthaste-mail/posthaste/shared/mail/settings"
	"github.com/posthaste-mail/posthaste/shared/store"
)

const (
	// cacheTTL spares most requests a round trip to the store.
	cacheTTL = 9 * time.Second
	// usePrecision is how far a key's last use may lie after LastUsedAt. It bounds the writes that a busy key causes.
	usePrecision = 5 * time.Minute
	useTimeout   = time.Second

	secretPrefix      = "ph_secret_"
	publishablePrefix = "ph_public_"
	rootID            = "root"
	partition         = "keys"
)

var (
	errInvalid  = fault.New(fault.Forbidden, "invalid_api_key", "the API key is unknown or revoked; check it, or create one with `posthaste keys create`")
	errNotFound = fault.New(fault.NotFound, "not_found", "no key has this id; `posthaste keys list` shows them")
)

// Keys is safe for concurrent use, and must not be copied.
type Keys struct {
	Store    store.Store
	Host     host.Host
	Settings settings.Source
	// Root is the deployment's first admin key, which is not in the store. Empty means none.
	Root string

	cache sync.Map // id → cached; it holds only keys that exist, so strangers cannot grow it
}

// record is a stored format.
type record struct {
	Key
	Hash []byte `json:"hash"`

	unknown.Fields `json:"-"`
}

// A release that reads only format 1 would take a project's key for the default project's, and would never let a key expire.
var recordKind = store.Kind[record]{Name: "API key", Format: 2, FormatOf: func(r record) int {
	if r.Project == "" && r.ExpiresAt.IsZero() {
		return 1
	}
	return 2
}}

// key names the project, which the default project's records leave out.
func (r record) key() Key {
	r.Project = project.Name(r.Project).String()
	return r.Key
}

type cached struct {
	record
	version int64
	until   time.Time
	// noted is set by the one request that is to store this use.
	noted atomic.Bool
}

// Tokens are 160 random bits, so a fast unsalted hash is enough.
func hash(token string) []byte    { return keyring.Digest("api key", token) }
func idOf(hash []byte) string     { return "key_" + hex.EncodeToString(hash[:8]) }
func itemKey(id string) store.Key { return store.Key{Table: store.Data, ID: "key#" + id} }

// Authenticate returns the key that a token stands for.
func (k *Keys) Authenticate(ctx context.Context, token string) (Key, error) {
	sum := hash(token)
	if k.Root != "" && subtle.ConstantTimeCompare(sum, hash(k.Root)) == 1 {
		return Key{ID: rootID, Grant: Grant{Name: rootID, Project: project.DefaultName, Scopes: []Scope{Admin}}}, nil
	}
	if !strings.HasPrefix(token, secretPrefix) && !strings.HasPrefix(token, publishablePrefix) {
		return Key{}, errInvalid
	}
	found, err := k.cachedRecord(ctx, idOf(sum))
	if err != nil {
		return Key{}, err
	}
	if subtle.ConstantTimeCompare(sum, found.Hash) != 1 || !found.RevokedAt.IsZero() {
		return Key{}, errInvalid
	}
	if found.Expired(k.Host.Now()) {
		return Key{}, fault.New(fault.Forbidden, "invalid_api_key", "the API key expired at %s; create another with `posthaste keys create`", found.ExpiresAt.Format(time.RFC3339))
	}
	return found.key(), nil
}

// During runs a request that an authenticated key made. If it is time to, it meanwhile stores that the key was used.
func (k *Keys) During(ctx context.Context, key Key, request func()) {
	entry, _ := k.cache.Load(key.ID)
	known, stored := entry.(*cached)
	now := k.Host.Now()
	if !stored || now.Sub(known.LastUsedAt) < usePrecision || known.noted.Swap(true) {
		request()
		return
	}
	used := known.record
	used.LastUsedAt = now
	// The write names the version that was read, so it cannot undo a revocation. After a failure, a later request tries again.
	_ = host.All(k.Host, func() error { request(); return nil }, func() error {
		ctx, cancel := context.WithTimeout(ctx, useTimeout)
		defer cancel()
		return k.save(ctx, used, known.version)
	})
}

func (k *Keys) cachedRecord(ctx context.Context, id string) (record, error) {
	now := k.Host.Now()
	if entry, ok := k.cache.Load(id); ok && now.Before(entry.(*cached).until) {
		return entry.(*cached).record, nil
	}
	found, version, err := recordKind.Load(ctx, k.Store, itemKey(id))
	if err == nil && version != store.Absent {
		k.cache.Store(id, &cached{record: found, version: version, until: now.Add(cacheTTL)})
	}
	return found, err
}

// Create issues a key. The token cannot be recovered afterwards.
func (k *Keys) Create(ctx context.Context, grant Grant) (key Key, token string, err error) {
	if grant, err = grant.validated(k.Settings, k.Host.Now()); err != nil {
		return Key{}, "", err
	}
	prefix := secretPrefix
	if grant.Publishable {
		prefix = publishablePrefix
	}
	token = prefix + host.Token(k.Host, 20)
	sum := hash(token)
	key = Key{ID: idOf(sum), Grant: grant, CreatedAt: k.Host.Now()}
	if err := k.save(ctx, record{Key: key, Hash: sum}, store.Absent); err != nil {
		return Key{}, "", err
	}
	return key, token, nil
}

// Revoke ends a key for good. It stays listed, and revoking it again changes nothing.
func (k *Keys) Revoke(ctx context.Context, id string) (Key, error) {
	if id == rootID {
		return Key{}, fault.New(fault.Conflict, "root_key", "the first admin key is not stored here; change its secret to replace it")
	}
	var revoked Key
	err := store.Retry(func() error {
		found, version, err := recordKind.Load(ctx, k.Store, itemKey(id))
		switch {
		case err != nil:
			return err
		case version == store.Absent:
			return errNotFound
		case found.RevokedAt.IsZero():
			found.RevokedAt = k.Host.Now()
			err = k.save(ctx, found, version)
		}
		revoked = found.key()
		return err
	})
	k.cache.Delete(id)
	return revoked, err
}

// List returns every stored key, oldest first.
func (k *Keys) List(ctx context.Context) (keys []Key, _ error) {
	err := store.EachDoc(ctx, k.Store, store.Query{Index: store.ByGroup, Partition: partition, Limit: 100}, func(doc store.Doc) error {
		found, err := recordKind.Decode(doc)
		keys = append(keys, found.key())
		return err
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(keys, func(a, b Key) int { return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(a.ID, b.ID)) })
	return keys, nil
}

// CheckSettings refuses new settings that lack something which a key still uses.
func (k *Keys) CheckSettings(ctx context.Context, next *settings.Settings) (mistakes fault.Mistakes, _ error) {
	keys, err := k.List(ctx)
	for _, key := range keys {
		if !key.RevokedAt.IsZero() || key.Expired(k.Host.Now()) {
			continue
		}
		if !next.Has(project.Named(key.Project)) {
			mistakes.Add(next.MistakeAt("projects."+key.Project, "is the project of the key %q; keep the project, or revoke %s first", key.Name, key.ID))
		}
		if _, known := next.Types[key.DefaultType]; !known && key.DefaultType != "" {
			mistakes.Add(next.MistakeAt("types."+key.DefaultType, "is the default type of the key %q; keep the type, or revoke %s first", key.Name, key.ID))
		}
	}
	return mistakes, err
}

func (k *Keys) save(ctx context.Context, r record, version int64) error {
	r.Project = string(project.Named(r.Project))
	doc := recordKind.Encode(itemKey(r.ID), version, r)
	doc.IndexKeys = map[store.Index]store.IndexKey{store.ByGroup: {Partition: partition, Sort: r.ID}}
	return k.Store.Commit(ctx, store.Write{Doc: doc})
}
