package persistence

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/cockroachdb/pebble/v2"
)

// filesPerSubrange is the size of a subrange of a purge, in files of the target size.
const filesPerSubrange = 2

// splitRanges cuts ranges into subranges of a few files each. The largest subranges come
// first, since they are likely to free the most room.
func (s *Store) splitRanges(ranges []Range) ([]Range, error) {
	type sized struct {
		Range
		bytes uint64
	}
	var all []sized
	limit := uint64(filesPerSubrange * s.options.TargetFileSizes[0])
	for _, r := range ranges {
		size, err := s.db.EstimateDiskUsage(r.First, r.End)
		if err != nil {
			return nil, s.monitor.readError(err)
		}
		if size <= limit {
			all = append(all, sized{r, size})
			continue
		}
		files, err := s.filesIn(r)
		if err != nil {
			return nil, err
		}
		for _, subrange := range splitAtFiles(r, files, limit) {
			all = append(all, sized{subrange, limit})
		}
	}
	slices.SortStableFunc(all, func(a, b sized) int { return cmp.Compare(b.bytes, a.bytes) })
	subranges := make([]Range, len(all))
	for n := range all {
		subranges[n] = all[n].Range
	}
	return subranges, nil
}

// splitAtFiles cuts a range at the start of a file each time that limit bytes of files
// have started since the last cut.
func splitAtFiles(r Range, files []pebble.SSTableInfo, limit uint64) (subranges []Range) {
	slices.SortFunc(files, func(a, b pebble.SSTableInfo) int { return bytes.Compare(a.Smallest.UserKey, b.Smallest.UserKey) })
	var size uint64
	for _, file := range files {
		if start := file.Smallest.UserKey; size >= limit && bytes.Compare(r.First, start) < 0 {
			subranges = append(subranges, Range{r.First, start})
			r.First, size = start, 0
		}
		size += file.Size
	}
	return append(subranges, r)
}

// filesIn lists the files of all levels whose bounds overlap a range.
func (s *Store) filesIn(r Range, options ...pebble.SSTablesOption) ([]pebble.SSTableInfo, error) {
	levels, err := s.db.SSTables(append(options, pebble.WithKeyRangeFilter(r.First, r.End))...)
	return slices.Concat(levels...), s.monitor.readError(err)
}
