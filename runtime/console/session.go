package console

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/base64"
	"slices"
	"sync"
	"time"

	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
)

const sessionLifetime = 12 * time.Hour

// loginSession is the content of the session cookie. It holds no secret. A key's session is
// checked again on every page, so deleting the key ends it.
type loginSession struct {
	ID      ident.ID         `json:"id"`
	Admin   bool             `json:"admin,omitzero"`
	Key     directory.Digest `json:"key,omitzero"`
	Expires wire.Time        `json:"expires"`
}

// cookieCodec encrypts login sessions into cookies, and remembers those that were signed out.
// Its key is derived from the admin token, so a cookie is valid on every node and across
// restarts, until that token changes.
type cookieCodec struct {
	aead cipher.AEAD

	mu      sync.Mutex
	revoked map[directory.Digest]revocations // By key; the administrator's is zero.
}

// maxRevocations bounds the memory that the holder of a key can take by signing in and out.
const maxRevocations = 256

// revocations records the signed-out sessions of one key. When the list overflows, its oldest
// entry is dropped, and every session that expires no later is revoked instead.
type revocations struct {
	latest         []loginSession
	revokedThrough wire.Time // The last expiry of those that are not in latest.
}

func newCookieCodec(adminToken string) *cookieCodec {
	key := sha256.Sum256([]byte("callboard console\x00" + adminToken))
	block, _ := aes.NewCipher(key[:]) // Neither fails with a key of this size.
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return &cookieCodec{aead: aead, revoked: map[directory.Digest]revocations{}}
}

// encode gives a session its id and expiry, and returns it as a cookie value.
func (c *cookieCodec) encode(session loginSession) (string, error) {
	session.ID, session.Expires = ident.New(0), wire.Now().Add(sessionLifetime)
	plain, err := wire.Marshal(session)
	return base64.RawURLEncoding.EncodeToString(c.aead.Seal(nil, nil, plain, nil)), err
}

// decode returns the session in a cookie value, and whether it is authentic, unexpired and not
// revoked.
func (c *cookieCodec) decode(cookie string) (session loginSession, ok bool) {
	sealed, err := base64.RawURLEncoding.DecodeString(cookie)
	if err != nil {
		return session, false
	}
	plain, err := c.aead.Open(nil, nil, sealed, nil)
	if err != nil || wire.Unmarshal(plain, &session) != nil {
		return session, false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	revoked := c.revoked[session.Key]
	return session, session.Expires > max(wire.Now(), revoked.revokedThrough) && !slices.Contains(revoked.latest, session)
}

// revoke makes this node reject a session's cookie.
func (c *cookieCodec) revoke(session loginSession) {
	c.mu.Lock()
	defer c.mu.Unlock()
	revoked := c.revoked[session.Key]
	revoked.latest = append(revoked.latest, session)
	if len(revoked.latest) > maxRevocations {
		revoked.revokedThrough, revoked.latest = max(revoked.revokedThrough, revoked.latest[0].Expires), revoked.latest[1:]
	}
	c.revoked[session.Key] = revoked
}
