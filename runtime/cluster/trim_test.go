package cluster

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/callboard/callboard/persistence"
)

const reserve = 512 << 20

// threeReplicas returns the reports of nodes that have synced shard 0 up to record 100,
// scrubbed it up to 10, and have plenty of disk.
func threeReplicas(heard time.Time) (nodes []*nodeReport) {
	for _, name := range []string{"a", "b", "c"} {
		node := &nodeReport{Name: name, Disk: diskState{Known: true, Free: 100 << 30, Reserve: reserve}, receivedAt: heard, admitted: new(atomic.Int64)}
		node.Shards[0] = replicaState{Assigned: true, Position: wirePosition{Seq: 100}, Synced: 100, Scrubbed: 10}
		nodes = append(nodes, node)
	}
	return nodes
}

func TestWhenALogIsTrimmedAndScrubbed(t *testing.T) {
	now := time.Now()
	away := func(node *nodeReport) { node.receivedAt = now.Add(-time.Minute) }
	for name, c := range map[string]struct {
		third     func(*nodeReport)
		second    func(*nodeReport)
		erased    uint64
		appended  int64
		trimmer   trimmer
		wantUpTo  uint64
		wantScrub int
	}{
		"all synced":           {wantUpTo: 100},
		"nothing new":          {trimmer: trimmer{trimmedTo: 100}},
		"one lags":             {third: func(n *nodeReport) { n.Shards[0].Synced = 70 }, wantUpTo: 70},
		"an old purge":         {erased: 10, wantUpTo: 100},
		"a new purge":          {erased: 90, wantUpTo: 100, wantScrub: 3},
		"a purge, all trimmed": {erased: 90, trimmer: trimmer{trimmedTo: 100}, wantScrub: 3},
		"one missed a scrub":   {erased: 10, third: func(n *nodeReport) { n.Shards[0].Scrubbed = 5 }, wantUpTo: 100, wantScrub: 3},
		"one never scrubbed":   {third: func(n *nodeReport) { n.Shards[0].Scrubbed = 0 }, wantUpTo: 100, wantScrub: 3},
		"one is being copied":  {erased: 90, third: func(n *nodeReport) { n.Shards[0].Position.Seq = 0 }},
		"one has no room for a copy": {
			erased: 90, third: func(n *nodeReport) { n.Shards[0].Position.Seq, n.Shards[0].NoRoom = 0, true }, wantUpTo: 100, wantScrub: 3,
		},
		"a low disk":                      {third: func(n *nodeReport) { n.Disk.Free = 1 }, appended: 1 << 20, wantUpTo: 100, wantScrub: 3},
		"one is away":                     {third: away, appended: 1 << 20},
		"away while the log grew":         {third: away, appended: maxKeptBytes + 1, wantUpTo: 100},
		"away with a low disk":            {third: func(n *nodeReport) { away(n); n.Disk.Free = 1 }, appended: 1 << 20, wantUpTo: 100},
		"away, and a purge just now":      {third: away, erased: 90},
		"away, and a purge some time ago": {third: away, erased: 90, trimmer: trimmer{erasingSince: now.Add(-erasureKeptFor)}, wantUpTo: 100, wantScrub: 2},
		"two are away":                    {second: away, third: away, erased: 90, appended: 1 << 30},
	} {
		nodes := threeReplicas(now)
		for at, change := range []func(*nodeReport){1: c.second, 2: c.third} {
			if change != nil {
				change(nodes[at])
			}
		}
		c.trimmer.trimmedAt = now.Add(-trimEvery)
		got := c.trimmer.plan(now, 0, nodes, persistence.Position{Seq: 120, Erased: c.erased}, c.appended)
		if got.upTo != c.wantUpTo || len(got.scrub) != c.wantScrub {
			t.Errorf("%s: trim to %d and scrub %d nodes, want %d and %d", name, got.upTo, len(got.scrub), c.wantUpTo, c.wantScrub)
		}
	}
}
