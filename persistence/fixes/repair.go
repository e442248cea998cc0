package fixes

import (
	"encoding/binary"
	"errors"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/ident"
)

// lostText is the content of a version that Repair replaces.
const lostText = "(lost when the store was damaged)"

// Repair makes the fixes of a salvaged store consistent: each gets a placeholder for any
// version or investigation that it has lost. The versions of a lost fix go, since it may be
// drafted again.
func (s *Store) Repair(batch *persistence.Batch) error {
	all, err := s.All(batch)
	if err != nil {
		return err
	}
	type version struct {
		fix    ident.ID
		number int
	}
	lost := map[version]*Fix{}
	for n, fix := range all {
		for number := 1; number <= fix.Versions; number++ {
			lost[version{fix.ID, number}] = &all[n]
		}
		found, failure := persistence.Any(batch, persistence.FixInvestigations.Key(s.project, fix.Thread[:]))
		if err = errors.Join(err, failure); !found {
			s.putInvestigation(batch, &fix, Investigation{})
		}
	}
	err = errors.Join(err, batch.Scan(persistence.Versions.Key(s.project), func(key persistence.Key, _ []byte) error {
		kept := version{ident.ID(key.Suffix()), int(binary.BigEndian.Uint64(key.Suffix()[len(ident.ID{}):]))}
		if lost[kept] == nil {
			batch.Delete(key)
		}
		delete(lost, kept)
		return nil
	}))
	for v, fix := range lost {
		batch.Put(s.versionKey(v.fix, v.number), Version{v.number, Content{lostText, lostText, lostText}, "salvage", fix.UpdatedAt})
	}
	return err
}
