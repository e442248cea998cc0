package cluster

import (
	"cmp"
	"slices"

	"github.com/callboard/callboard/protocol/ident"
)

type stepKind int

const (
	handOver stepKind = iota // A shard gets another owner.
	move                     // A replica goes to another node.
	remove                   // A node that has nothing left leaves.
)

// rebalanceStep is one change of where shards live. From and to are names of nodes.
type rebalanceStep struct {
	kind     stepKind
	shard    ident.Shard
	from, to string
}

// nodeLoad is how much of the cluster's work one node has.
type nodeLoad struct {
	*nodeReport
	replicas, owned int
}

// planRebalance returns the next step towards even shares in a settled cluster: leaving nodes
// are emptied, then replicas are evened out, then owners.
func planRebalance(nodes []*nodeReport) (next rebalanceStep, needed bool) {
	var staying, leaving []nodeLoad
	for _, node := range nodes {
		s := nodeLoad{nodeReport: node}
		for _, state := range node.Shards {
			if state.Assigned {
				s.replicas++
			}
			if state.Epoch > 0 {
				s.owned++
			}
		}
		if node.Leaving {
			leaving = append(leaving, s)
		} else {
			staying = append(staying, s)
		}
	}
	slices.SortStableFunc(staying, func(a, b nodeLoad) int { return cmp.Compare(a.replicas, b.replicas) })
	for _, from := range leaving {
		if from.replicas == 0 {
			return rebalanceStep{kind: remove, from: from.Name}, true
		}
		for _, to := range staying {
			if next, needed := moveBetween(from, to, staying); needed {
				return next, true
			}
		}
	}
	if len(staying) == 0 {
		return next, false
	}
	if least, most := staying[0], staying[len(staying)-1]; most.replicas > least.replicas+1 {
		return moveBetween(most, least, staying)
	}
	widest := 1
	for shard := range ident.Shard(ident.Shards) {
		for _, from := range staying {
			for _, to := range staying {
				if gap := from.owned - to.owned; gap > widest && from.Shards[shard].Epoch > 0 && to.Shards[shard].Assigned {
					next, needed, widest = rebalanceStep{handOver, shard, from.Name, to.Name}, true, gap
				}
			}
		}
	}
	return next, needed
}

// moveBetween returns a step towards moving one replica from one node to another. It prefers a
// shard that the first does not own. An owner first hands over, so that no request is cut off.
func moveBetween(from, to nodeLoad, staying []nodeLoad) (next rebalanceStep, needed bool) {
	for shard := range ident.Shard(ident.Shards) {
		if !from.Shards[shard].Assigned || to.Shards[shard].Assigned {
			continue
		}
		if from.Shards[shard].Epoch == 0 {
			return rebalanceStep{move, shard, from.Name, to.Name}, true
		}
		for _, successor := range staying {
			if successor.Name != from.Name && successor.Shards[shard].Assigned {
				next, needed = rebalanceStep{handOver, shard, from.Name, successor.Name}, true
			}
		}
	}
	return next, needed
}
