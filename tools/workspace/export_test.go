package workspace

// TracesInUse counts the large traces that some reader has not released.
func TracesInUse(s *Services) int {
	s.cache.evictAll()
	s.cache.mu.Lock()
	defer s.cache.mu.Unlock()
	return len(s.cache.entries)
}
