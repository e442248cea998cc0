package filescan

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func TestAMarkerIsFoundAtAnyDepthAndAcrossChunks(t *testing.T) {
	dir, created := t.TempDir(), time.Now()
	path := filepath.Join(dir, "cluster", "jetstream", "1.blk")
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	for _, offset := range []int{0, chunkSize - 7, chunkSize - 3, chunkSize, 2*chunkSize - 10} {
		if err := os.WriteFile(path, append(make([]byte, offset), "present"...), 0o600); err != nil {
			t.Fatal(err)
		}
		found, err := Find([]string{filepath.Join(dir, "wiped"), dir}, []Marker{{"absent", created}, {"present", created}})
		if err != nil || len(found) != 1 || !slices.Equal(found["present"], []string{path}) {
			t.Errorf("at offset %d, found %v (%v)", offset, found, err)
		}
	}
}
