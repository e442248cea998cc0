package persistence

// Statistics describe the database. The counts are since it was opened.
type Statistics struct {
	DiskBytes, MemTableBytes, CacheBytes int64
	// CompactionDebt estimates the bytes to rewrite before the files are at rest.
	CompactionDebt int64
	// ReadAmplification is the most files that one look-up may have to consult.
	ReadAmplification      int64
	Flushes, Compactions   int64
	CacheHits, CacheMisses int64
}

// Statistics returns the database's current sizes and counters. It does no I/O.
func (s *Store) Statistics() Statistics {
	m := s.db.Metrics()
	return Statistics{
		DiskBytes: int64(m.DiskSpaceUsage()), MemTableBytes: int64(m.MemTable.Size), CacheBytes: m.BlockCache.Size,
		CompactionDebt:    int64(m.Compact.EstimatedDebt),
		ReadAmplification: int64(m.ReadAmp()),
		Flushes:           m.Flush.Count, Compactions: m.Compact.Count,
		CacheHits: m.BlockCache.Hits, CacheMisses: m.BlockCache.Misses,
	}
}
