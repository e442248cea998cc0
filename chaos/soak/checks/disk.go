package checks

import (
	"slices"
	"time"
)

// A ReadinessProbe compares one node's /readyz with its peers' cluster status, during a fault of its
// disk.
type ReadinessProbe struct {
	At time.Duration
	// Node is the name of the node with the fault, and Ready is whether its /readyz answered 200.
	Node  string
	Ready bool
	// PeerStatuses has the cluster status from each of the other nodes that answered.
	PeerStatuses []ClusterStatus
}

// readyWhileDown reports whether the node claims to be ready while all its peers list it as down.
func (p ReadinessProbe) readyWhileDown() bool {
	return p.Ready && len(p.PeerStatuses) > 0 && !slices.ContainsFunc(p.PeerStatuses, func(view ClusterStatus) bool { return view.node(p.Node).State != "down" })
}

// unowned reports whether some shard has no owner, or no peer could say.
func (p ReadinessProbe) unowned() bool {
	return len(p.PeerStatuses) == 0 || slices.ContainsFunc(p.PeerStatuses, func(view ClusterStatus) bool {
		return slices.ContainsFunc(view.Shards, func(shard Shard) bool { return shard.Owner == "" })
	})
}

// node returns the status of the node with that name, or the zero value.
func (c ClusterStatus) node(name string) NodeStatus {
	if n := slices.IndexFunc(c.Nodes, func(m NodeStatus) bool { return m.Name == name }); n >= 0 {
		return c.Nodes[n]
	}
	return NodeStatus{}
}

// readinessLimit is how long /readyz may lag behind what a node's peers say of it.
const readinessLimit = 10 * time.Second

// Readiness fails if a node went on answering /readyz with 200 while its peers listed it as down.
func Readiness(probes []ReadinessProbe, timeline Timeline) error {
	for _, interval := range intervalsWhere(probes, ReadinessProbe.readyWhileDown) {
		if timeline.Exceeded(interval, readinessLimit) {
			return FailureReported.Violatedf("%s answered /readyz with 200 from %v, while its peers listed it as down", probes[0].Node, interval)
		}
	}
	return nil
}

// Ownership fails if the probes found some shard without an owner for longer than a failover may take.
func Ownership(probes []ReadinessProbe, timeline Timeline) error {
	for _, interval := range intervalsWhere(probes, ReadinessProbe.unowned) {
		if err := Failover(interval, timeline); err != nil {
			return err
		}
	}
	return nil
}

// intervalsWhere returns the interval covered by each run of consecutive probes that meet a condition.
func intervalsWhere(probes []ReadinessProbe, condition func(ReadinessProbe) bool) (intervals []Interval) {
	for n, probe := range probes {
		switch {
		case !condition(probe):
		case n > 0 && condition(probes[n-1]):
			intervals[len(intervals)-1].To = probe.At
		default:
			intervals = append(intervals, Interval{probe.At, probe.At})
		}
	}
	return intervals
}

// LowDisk fails unless a cluster's status shows that a node has less free space than the reserve.
func LowDisk(cluster ClusterStatus, node string, reserve int64) error {
	if member := cluster.node(node); !member.DiskLow || member.FreeBytes >= reserve || cluster.Healthy {
		return FullDiskTolerated.Violatedf("the disk of %s is full, and the status has healthy %v and %+v", node, cluster.Healthy, member)
	}
	return nil
}
