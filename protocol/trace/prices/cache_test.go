package prices

import (
	"fmt"
	"testing"

	"github.com/callboard/callboard/protocol/trace"
)

func TestTheCacheIsBounded(t *testing.T) {
	var table Table
	for n := range maxCached + 10 {
		table.Price(trace.Call{Model: fmt.Sprint("ollama/", n)})
	}
	if len(table.cache) == 0 || len(table.cache) > maxCached {
		t.Errorf("the cache has %d entries, want 1 to %d", len(table.cache), maxCached)
	}
}
