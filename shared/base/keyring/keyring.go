// Package keyring derives keyed hashes from the deployment's one secret, so
// that a copy of the tables is not enough to recover a code or forge a token.
package keyring

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"hash"
	"sync"
)

// Ring holds the deployment's secret.
type Ring struct{ secret []byte }

func New(secret string) Ring { return Ring{secret: []byte(secret)} }

// Sum is a 32-byte keyed hash of parts. Sums for different purposes are unrelated.
func (r Ring) Sum(purpose string, parts ...string) []byte {
	return sum(hmac.New(sha256.New, r.secret), purpose, parts)
}

// unkeyed saves setting up a hash, which takes longer than using it. Every write of a task makes several digests.
var unkeyed = sync.Pool{New: func() any { return hmac.New(sha256.New, nil) }}

// Digest is an unkeyed hash of parts, for ids and index keys that must outlive the secret.
func Digest(purpose string, parts ...string) []byte {
	mac := unkeyed.Get().(hash.Hash)
	defer unkeyed.Put(mac)
	mac.Reset()
	return sum(mac, purpose, parts)
}

func sum(mac hash.Hash, purpose string, parts []string) []byte {
	for _, part := range append([]string{purpose}, parts...) {
		// Length prefixes keep ("ab", "c") apart from ("a", "bc").
		mac.Write(binary.AppendUvarint(nil, uint64(len(part))))
		mac.Write([]byte(part))
	}
	return mac.Sum(nil)
}
