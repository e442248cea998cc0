package spans

import (
	"errors"
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/spans/dictionary"
	"github.com/callboard/callboard/protocol/ident"
)

const (
	dictionaryCacheBytes = 32 << 20
	// These are what the bookkeeping of a dictionary and of an entry count for.
	dictionaryOverhead, entryOverhead = 256, 32
)

// dictionaryCache holds the dictionaries that were read last, of all projects.
var dictionaryCache = newEntriesCache()

// entriesCache is a least-recently-used cache of dictionaries, bounded in bytes. An entry's
// number is never given to other text, so a cached dictionary may lack entries but has no
// wrong ones.
type entriesCache struct {
	mu     sync.Mutex
	cached *simplelru.LRU[dictionaryName, dictionary.Entries]
	bytes  int
}

type dictionaryName struct {
	project ident.ID
	id      dictionary.ID
}

func newEntriesCache() *entriesCache {
	c := new(entriesCache)
	// The only error is for a size that is not positive.
	c.cached, _ = simplelru.NewLRU(math.MaxInt, func(_ dictionaryName, evicted dictionary.Entries) { c.bytes -= cachedSize(evicted) })
	return c
}

func cachedSize(entries dictionary.Entries) int {
	return dictionaryOverhead + entryOverhead*len(entries) + entries.Size()
}

func (c *entriesCache) get(project ident.ID, id dictionary.ID) dictionary.Entries {
	c.mu.Lock()
	defer c.mu.Unlock()
	entries, _ := c.cached.Get(dictionaryName{project, id})
	return entries
}

func (c *entriesCache) put(project ident.ID, id dictionary.ID, entries dictionary.Entries) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cached.Remove(dictionaryName{project, id})
	c.cached.Add(dictionaryName{project, id}, entries)
	for c.bytes += cachedSize(entries); c.bytes > dictionaryCacheBytes; {
		c.cached.RemoveOldest()
	}
}

func (c *entriesCache) remove(project ident.ID, id dictionary.ID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cached.Remove(dictionaryName{project, id})
}

// decodeShared returns the uncompressed Data of a chunk that refers to a dictionary. If the
// cache lacks an entry that the chunk needs, it reads the dictionary's first copy, and if that
// is damaged, both.
func decodeShared(r persistence.Reader, project ident.ID, id dictionary.ID, chunk []byte) ([]byte, error) {
	plain, err := dictionaryCache.get(project, id).Decode(chunk)
	for copies := 1; copies <= len(DictionaryTables) && errors.Is(err, dictionary.ErrMissingEntry); copies++ {
		entries, readErr := readDictionary(r, DictionaryTables[:copies], project, id)
		if readErr != nil {
			return nil, readErr
		}
		dictionaryCache.put(project, id, entries)
		plain, err = entries.Decode(chunk)
	}
	if err != nil {
		return nil, persistence.Damaged(err)
	}
	return plain, nil
}

// readDictionary reads a dictionary's entries from some of its tables. It passes over what is
// damaged, which then harms only the chunks that refer to it.
func readDictionary(r persistence.Reader, tables []persistence.Table, project ident.ID, id dictionary.ID) (entries dictionary.Entries, err error) {
	for _, table := range tables {
		err := scanRows(r, table, project, id, func(_ persistence.Key, row dictionary.Row) { entries, _ = entries.Add(row) })
		if err != nil && !errors.Is(err, persistence.ErrDamaged) {
			return nil, err
		}
	}
	return entries, nil
}
