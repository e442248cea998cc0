package cluster

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/runtime/cluster/bus"
)

func TestPlanningEndsWithEvenShares(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var nodes []*nodeReport
		size := rapid.IntRange(bus.Replicas, 8).Draw(t, "nodes")
		for n := range size {
			nodes = append(nodes, &nodeReport{Name: fmt.Sprint(n), Leaving: n >= bus.Replicas && rapid.Bool().Draw(t, "leaving")})
		}
		for shard := range ident.Shards {
			holders := rapid.Permutation(nodes).Draw(t, "holders")[:bus.Replicas]
			for _, node := range holders {
				node.Shards[shard].Assigned = true
			}
			holders[0].Shards[shard].Epoch = 1
		}
		named := func(name string) int {
			return slices.IndexFunc(nodes, func(r *nodeReport) bool { return r.Name == name })
		}
		for steps := 0; ; steps++ {
			next, needed := planRebalance(nodes)
			if !needed {
				break
			}
			if next.kind == remove {
				nodes = slices.Delete(nodes, named(next.from), named(next.from)+1)
				continue
			}
			from, to := &nodes[named(next.from)].Shards[next.shard], &nodes[named(next.to)].Shards[next.shard]
			if owns := from.Epoch > 0; steps > 400 || owns != (next.kind == handOver) || to.Assigned != owns {
				t.Fatalf("step %d is %+v", steps, next)
			}
			*from, *to = *to, *from
		}
		var counts []int
		for _, node := range nodes {
			counts = append(counts, len(slices.DeleteFunc(slices.Clone(node.Shards[:]), func(m replicaState) bool { return !m.Assigned })))
		}
		if slices.Max(counts) > slices.Min(counts)+1 || slices.ContainsFunc(nodes, func(r *nodeReport) bool { return r.Leaving }) {
			t.Errorf("it ended with replicas %v", counts)
		}
	})
}
