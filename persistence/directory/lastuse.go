package directory

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
)

// flushDelay is how much of a credential's last use a crash may forget.
const flushDelay = time.Minute

// credentialUse is a credential with its last use, in Unix seconds. Keeping only seconds
// means that a busy key's field is written once a second, and otherwise only read.
type credentialUse struct {
	credential *Credential
	last       atomic.Int64
	stored     int64 // Guarded by the shard's writer lock.
}

// Authenticate finds the credential of a secret that has not expired, and notes that it was used.
func (d *Directory) Authenticate(digest Digest) (*Credential, bool) {
	u, credential := d.find(digest)
	now := time.Now()
	if u == nil || !credential.accepts(digest, wire.At(now)) {
		return nil, false
	}
	if u.last.Load() < now.Unix() {
		u.last.Store(now.Unix())
		d.scheduleFlush()
	}
	return credential, true
}

// CredentialOf finds the credential that has a digest, even if it has expired.
func (d *Directory) CredentialOf(digest Digest) (*Credential, bool) {
	u, credential := d.find(digest)
	return credential, u != nil
}

func (d *Directory) find(digest Digest) (*credentialUse, *Credential) {
	s := d.shard(digest.Slot)
	s.mu.RLock()
	defer s.mu.RUnlock()
	if u := s.secrets[digest]; u != nil {
		return u, u.credential
	}
	return nil, nil
}

// LastUse returns when the credential last authenticated, to the second.
func (d *Directory) LastUse(credential *Credential) (at wire.Time, used bool) {
	s := d.shard(credential.Digest.Slot)
	s.mu.RLock()
	defer s.mu.RUnlock()
	u, ok := s.secrets[credential.Digest]
	if !ok || u.last.Load() == 0 {
		return 0, false
	}
	return wire.At(time.Unix(u.last.Load(), 0)), true
}

// scheduleFlush arranges a Flush after flushDelay, unless one is arranged already.
func (d *Directory) scheduleFlush() {
	if d.flushDue.Swap(true) {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.flushTimer = time.AfterFunc(flushDelay, func() {
		d.flushDue.Store(false)
		d.background(d.Flush)
	})
}

// Flush stores the last uses that have changed. It also runs by itself.
func (d *Directory) Flush(ctx context.Context) (err error) {
	for _, number := range d.ownedShards {
		err = errors.Join(err, d.commit(ctx, number.FirstSlot(), func(e *edit) error {
			for _, u := range e.shard.secrets {
				if last := u.last.Load(); last != u.stored {
					e.batch.Put(persistence.LastUses.RootKey(u.credential.ID), last)
					e.afterCommit(func() { u.stored = last })
				}
			}
			return nil
		}))
	}
	return err
}

// indexSecret makes a credential findable by its digests, and no longer by those that it had.
func (s *shard) indexSecret(credential *Credential) {
	u := s.secrets[credential.Digest]
	if u == nil {
		u = new(credentialUse)
	} else {
		s.unindexSecret(u.credential)
	}
	u.credential = credential
	for _, digest := range credential.digests() {
		s.secrets[digest] = u
	}
}

func (s *shard) unindexSecret(credential *Credential) {
	for _, digest := range credential.digests() {
		delete(s.secrets, digest)
	}
}

// loadUses reads the last uses of a slot's credentials, which must have been loaded.
func (s *shard) loadUses(r persistence.Reader, root ident.ID) error {
	return r.Scan(persistence.LastUses.Key(root), func(key persistence.Key, value []byte) error {
		u := s.secrets[s.credentials[ident.ID(key.Suffix())].Digest]
		err := wire.Unmarshal(value, &u.stored)
		u.last.Store(u.stored)
		return err
	})
}
