package workspace

import (
	"sync"
	"time"

	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/trace"
)

// The most memory that the index's overlays take on a node, and in one project. The traces
// that they refer to are counted, though the cache has most of those too.
const (
	nodeOverlayBytes    = 192 << 20
	projectOverlayBytes = 144 << 20
)

// overlayBudget bounds the memory of the overlays of growing traces. It grants leases that
// expire, since a workspace is not closed when its project stops. The zero value is ready.
type overlayBudget struct {
	mu     sync.Mutex
	leases map[leaseKey]lease
}

type leaseKey struct {
	project ident.ID
	trace   trace.ID
}

type lease struct {
	bytes int
	until time.Time
}

// LeaseOverlayMemory reserves memory for a trace's overlay until a time, in place of its
// earlier lease. If there is no room it reports false, and the trace is left with no lease.
func (w *Workspace) LeaseOverlayMemory(id trace.ID, bytes int, until time.Time) bool {
	b, key, now := w.services.overlays, leaseKey{w.ID, id}, time.Now()
	b.mu.Lock()
	defer b.mu.Unlock()
	node, project := bytes, bytes
	for other, held := range b.leases {
		if other == key || held.until.Before(now) {
			delete(b.leases, other)
			continue
		}
		node += held.bytes
		if other.project == w.ID {
			project += held.bytes
		}
	}
	if node > nodeOverlayBytes || project > projectOverlayBytes {
		return false
	}
	if b.leases == nil {
		b.leases = map[leaseKey]lease{}
	}
	b.leases[key] = lease{bytes, until}
	return true
}
