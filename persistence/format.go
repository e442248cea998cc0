package persistence

import (
	"fmt"
	"strconv"

	"github.com/cockroachdb/pebble/v2"
)

// FormatVersion is the layout of keys and records that this build reads and writes.
const FormatVersion = 2

var formatKey = localKey(format)

// checkFormat refuses a store that a later release wrote, and writes the format version to
// any other. Records of earlier versions are read as they are, but an earlier release must
// not open a store once this one may have written to it.
func (s *Store) checkFormat() error {
	stored, found, err := Load[int](reader{s.db, s.monitor}, formatKey)
	switch {
	case err != nil:
		return err
	case !found:
		// Pebble begins a new store's first log in an old format, in which damage cannot be
		// told from the log's end. A flush begins the next.
		if err := s.db.Flush(); err != nil {
			return err
		}
	case stored >= FormatVersion:
		return CheckVersion(stored)
	}
	return s.writeFormatVersion(FormatVersion)
}

// CheckVersion returns an error if the format version of a store or a backup is newer than
// this build reads.
func CheckVersion(stored int) error {
	if stored > FormatVersion {
		return fmt.Errorf("it has format version %d, and this build reads up to version %d: upgrade Callboard", stored, FormatVersion)
	}
	return nil
}

func (s *Store) writeFormatVersion(version int) error {
	return s.db.Set(formatKey, []byte(strconv.Itoa(version)), pebble.Sync)
}
