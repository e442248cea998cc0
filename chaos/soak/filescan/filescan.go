// Package filescan searches directories for text while a server changes them. It
// imports nothing of the project.
package filescan

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

const (
	chunkSize = 1 << 20
	// clockError allows for file times that lag behind the clock.
	clockError = 2 * time.Second
)

// A Marker is unique text, of less than a megabyte.
type Marker struct {
	Text string
	// Created is when the text was made up. Files last written before then are not searched for it.
	Created time.Time
}

// Find returns the files under some directories that hold each marker, by its text. It skips
// files that vanish meanwhile, so it can miss text that is moving from one file to another.
func Find(dirs []string, markers []Marker) (map[string][]string, error) {
	found, buffer := map[string][]string{}, make([]byte, chunkSize)
	visit := func(path string, entry fs.DirEntry) error {
		info, err := entry.Info()
		if err != nil || !info.Mode().IsRegular() {
			return err
		}
		candidates := slices.DeleteFunc(slices.Clone(markers), func(m Marker) bool { return m.Created.Sub(info.ModTime()) > clockError })
		if len(candidates) == 0 {
			return nil
		}
		return search(path, candidates, buffer, func(m Marker) { found[m.Text] = append(found[m.Text], path) })
	}
	for _, dir := range dirs {
		err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err == nil {
				err = visit(path, entry)
			}
			if errors.Is(err, fs.ErrNotExist) {
				return nil
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}

// search reports each marker that is in a file, once. It overwrites markers and buffer.
func search(path string, markers []Marker, buffer []byte, report func(Marker)) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	overlap := 0
	for _, m := range markers {
		overlap = max(overlap, len(m.Text))
	}
	for offset := int64(0); err == nil && len(markers) > 0; offset += int64(len(buffer) - overlap) {
		var size int
		size, err = file.ReadAt(buffer, offset)
		markers = slices.DeleteFunc(markers, func(m Marker) bool {
			held := bytes.Contains(buffer[:size], []byte(m.Text))
			if held {
				report(m)
			}
			return held
		})
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
