package directory

import (
	"context"
	"errors"
	"sync"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
)

// shard holds the committed records of one shard. Changing them takes both locks,
// so either is enough to read, and lookups never wait for the disk.
type shard struct {
	writer sync.Mutex // Held from planning an edit until it is applied.
	mu     sync.RWMutex

	orgs        map[ident.ID]*Org
	projects    map[ident.ID]*Project
	credentials map[ident.ID]*Credential
	members     map[ident.ID]*Member
	alerts      map[ident.ID]*Alert
	secrets     map[Digest]*credentialUse
	// first is the project of the first start, if that was made in this shard.
	first ident.ID

	// defaultRetention is the server's. It is guarded by writer alone.
	defaultRetention Duration
	// pausedCutoffs has the cutoffs of the projects whose retention the running edit changes.
	pausedCutoffs map[ident.ID]wire.Time
}

// load reads the shard, and returns the deleted projects whose data may remain.
func (s *shard) load(ctx context.Context, store *persistence.Store, number ident.Shard) (unerased []ident.ID, err error) {
	s.orgs, s.projects = map[ident.ID]*Org{}, map[ident.ID]*Project{}
	s.credentials, s.members, s.alerts = map[ident.ID]*Credential{}, map[ident.ID]*Member{}, map[ident.ID]*Alert{}
	s.secrets, s.pausedCutoffs = map[Digest]*credentialUse{}, map[ident.ID]wire.Time{}
	for slot := number.FirstSlot(); slot < number.FirstSlot()+ident.SlotsPerShard && err == nil; slot++ {
		err = store.Read(ctx, slot, func(r persistence.Reader) error {
			marked, err := s.loadSlot(r, ident.Root(slot))
			unerased = append(unerased, marked...)
			return err
		})
	}
	return unerased, err
}

func (s *shard) loadSlot(r persistence.Reader, root ident.ID) (unerased []ident.ID, err error) {
	// Most slots are empty, and one probe is cheaper than a scan of each table.
	if used, err := persistence.Any(r, persistence.TenantKey(root)); !used {
		return nil, err
	}
	first, found, firstErr := persistence.Load[ident.ID](r, persistence.FirstStart.Key(root))
	if found {
		s.first = first
	}
	unerased, err = persistence.LoadAll[ident.ID](r, persistence.Erasures.Key(root))
	err = errors.Join(firstErr, err,
		orgs.load(s, r, root), projects.load(s, r, root), members.load(s, r, root), credentials.load(s, r, root), alerts.load(s, r, root))
	if err != nil {
		return nil, err
	}
	return unerased, s.loadUses(r, root)
}
