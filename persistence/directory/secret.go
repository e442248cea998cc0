package directory

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"

	"github.com/callboard/callboard/protocol/ident"
)

// A secret is a prefix and then, in hex, a slot (2 bytes) and 160 random bits.
// That is too many to guess, so a plain hash protects it.
const (
	keyPrefix     = "cbk_"
	accountPrefix = "nlsa_"
	secretBytes   = 2 + 20
)

// Digest is the hash of a secret, with the slot of its credential. Behind the edge it stands
// in for the secret.
type Digest struct {
	Slot ident.Slot `json:"slot"`
	Hash [32]byte   `json:"hash"`
}

// DigestOf hashes a secret. It reports false for text that is not shaped like a key or a
// token. It does not allocate.
func DigestOf(secret []byte) (Digest, bool) {
	digits, ok := bytes.CutPrefix(secret, []byte(keyPrefix))
	if !ok {
		digits, ok = bytes.CutPrefix(secret, []byte(accountPrefix))
	}
	if !ok || len(digits) != 2*secretBytes {
		return Digest{}, false
	}
	var raw [secretBytes]byte
	_, err := hex.Decode(raw[:], digits)
	slot := ident.Slot(binary.BigEndian.Uint16(raw[:]))
	if err != nil || slot >= ident.Slots {
		return Digest{}, false
	}
	return Digest{Slot: slot, Hash: sha256.Sum256(secret)}, true
}

// issue gives a new credential its identity in the slot, and returns its secret.
func (c *Credential) issue(slot ident.Slot) string {
	var raw [secretBytes]byte
	binary.BigEndian.PutUint16(raw[:], uint16(slot))
	_, _ = rand.Read(raw[2:]) // It never fails.
	prefix := keyPrefix
	if c.Access == Account {
		prefix = accountPrefix
	}
	secret := hex.AppendEncode([]byte(prefix), raw[:])
	c.ID, c.CreatedAt = newIdentity(slot)
	c.Digest, _ = DigestOf(secret)
	return string(secret)
}
