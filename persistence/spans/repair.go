package spans

import (
	"errors"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/spans/dictionary"
	"github.com/callboard/callboard/protocol/ident"
)

// RepairDictionaries makes a salvaged project's chunks and dictionaries agree. It deletes each
// chunk that refers to a lost entry, and lists the others with their dictionaries again. It
// does not update the count of stored bytes.
func RepairDictionaries(b *persistence.Batch, project ident.ID) error {
	reread := map[dictionary.ID]bool{}
	return b.Scan(persistence.Chunks.Key(project), func(key persistence.Key, chunk []byte) error {
		id, shared := dictionary.Of(chunk)
		if !shared {
			return nil
		}
		if !reread[id] { // The cache may have entries that this store has lost.
			dictionaryCache.remove(project, id)
			reread[id] = true
		}
		switch _, err := decodeShared(b, project, id, chunk); {
		case errors.Is(err, persistence.ErrDamaged):
			b.Delete(key)
		case err != nil:
			return err
		default:
			_, first := parseTimedKey(key)
			b.Set(dictionaryUserKey(project, id, first), nil)
		}
		return nil
	})
}
