package directory

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/callboard/callboard/protocol/ident"
)

// A secret is a prefix and then, in hex, a slot (2 bytes) and 160 random bits.
// That is too many to guess, so a plain hash protects it.
const (
	keyPrefix     = "cbk_"
	accountPrefix = "nlsa_"
	accessPrefix  = "cbo_"
	refreshPrefix = "cbr_"
	secretBytes   = 2 + 20
)

// Digest is the hash of a secret, with the slot of its credential. Behind the edge it stands
// in for the secret.
type Digest struct {
	Slot ident.Slot `json:"slot"`
	Hash [32]byte   `json:"hash"`
}

// DigestOf hashes a secret that a request bears. It reports false for text that is not shaped
// like a key, a service account's token or an OAuth access token. It does not allocate.
func DigestOf(secret []byte) (Digest, bool) {
	return digestOf(secret, keyPrefix, accessPrefix, accountPrefix)
}

// digestOf hashes a secret that has one of the prefixes.
func digestOf(secret []byte, prefixes ...string) (Digest, bool) {
	digitsAt := len(secret) - 2*secretBytes
	if digitsAt < 0 || !slices.Contains(prefixes, string(secret[:digitsAt])) {
		return Digest{}, false
	}
	var raw [secretBytes]byte
	_, err := hex.Decode(raw[:], secret[digitsAt:])
	slot := ident.Slot(binary.BigEndian.Uint16(raw[:]))
	if err != nil || slot >= ident.Slots {
		return Digest{}, false
	}
	return Digest{Slot: slot, Hash: sha256.Sum256(secret)}, true
}

// newSecret returns a new secret in a slot, and its digest.
func newSecret(prefix string, slot ident.Slot) (string, Digest) {
	var raw [secretBytes]byte
	binary.BigEndian.PutUint16(raw[:], uint16(slot))
	_, _ = rand.Read(raw[2:]) // It never fails.
	secret := hex.AppendEncode([]byte(prefix), raw[:])
	return string(secret), Digest{Slot: slot, Hash: sha256.Sum256(secret)}
}

// issue gives a new key or service account its identity in the slot, and returns its secret.
func (c *Credential) issue(ctx context.Context, slot ident.Slot) (secret string) {
	prefix := keyPrefix
	if c.Access == Account {
		prefix = accountPrefix
	}
	c.ID, c.CreatedAt = newIdentity(ctx, slot)
	secret, c.Digest = newSecret(prefix, slot)
	return secret
}

// NewAccessToken returns a new OAuth access token in a slot, and its digest.
func NewAccessToken(slot ident.Slot) (string, Digest) { return newSecret(accessPrefix, slot) }

// GrantSecret is an authorization code or a refresh token. It is two secrets with a dot between
// them. The first is the same for the life of a grant, and the second changes with each use. So
// any earlier code or token can be told from a guess, though the grant stores only the latest.
type GrantSecret string

// GrantDigests are the digests of the two parts of a GrantSecret.
type GrantDigests struct{ Family, Current Digest }

// NewGrantSecret returns the authorization code of a new grant in a slot.
func NewGrantSecret(slot ident.Slot) GrantSecret {
	family, _ := newSecret(refreshPrefix, slot)
	return GrantSecret(family).Rotate(slot)
}

// Rotate returns the secret that replaces this one.
func (s GrantSecret) Rotate(slot ident.Slot) GrantSecret {
	family, _, _ := strings.Cut(string(s), ".")
	current, _ := newSecret(refreshPrefix, slot)
	return GrantSecret(family + "." + current)
}

// Digests hashes the secret. It reports false for text that is not shaped like one.
func (s GrantSecret) Digests() (GrantDigests, bool) {
	first, second, _ := strings.Cut(string(s), ".")
	family, familyOK := digestOf([]byte(first), refreshPrefix)
	current, currentOK := digestOf([]byte(second), refreshPrefix)
	return GrantDigests{family, current}, familyOK && currentOK
}
