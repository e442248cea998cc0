package checks

import (
	"math"
	"slices"
	"time"
)

// ReplicationFactor is how many copies a shard has.
const ReplicationFactor = 3

// A ClusterStatus is a reply of GET /admin/cluster.
type ClusterStatus struct {
	Healthy bool         `json:"healthy"`
	Nodes   []NodeStatus `json:"nodes"`
	Shards  []Shard      `json:"shards"`
}

// A NodeStatus is one node and its share.
type NodeStatus struct {
	Name     string `json:"name"`
	State    string `json:"state"`
	Owned    int    `json:"owned"`
	Replicas int    `json:"replicas"`
	// DiskLow is set while FreeBytes is below the reserve.
	DiskLow   bool  `json:"disk_low"`
	FreeBytes int64 `json:"free_bytes"`
}

// A Shard is its copies on the nodes that are up.
type Shard struct {
	Owner    string    `json:"owner"`
	Replicas []Replica `json:"replicas"`
}

// A Replica has applied some records of its log. Its Digest is the hash of what it then stores.
type Replica struct {
	Node    string `json:"node"`
	Applied uint64 `json:"applied"`
	Digest  string `json:"digest"`
}

// ReplicaAgreement fails if two replicas that have applied as much store different things, which
// is wrong at any time. One that has applied nothing may be in the middle of being copied to.
func ReplicaAgreement(cluster ClusterStatus) error {
	for n, shard := range cluster.Shards {
		digests := map[uint64]string{}
		for _, replica := range shard.Replicas {
			if digest, seen := digests[replica.Applied]; seen && replica.Applied > 0 && digest != replica.Digest {
				return ReplicasIdentical.Violatedf("shard %d differs after record %d: %+v", n, replica.Applied, shard.Replicas)
			}
			digests[replica.Applied] = replica.Digest
		}
	}
	return nil
}

// Convergence is for a cluster at rest. It fails unless each shard has all its replicas, alike.
func Convergence(cluster ClusterStatus) error {
	if len(cluster.Shards) == 0 {
		return ReplicasIdentical.Violatedf("the cluster lists no shards")
	}
	for n, shard := range cluster.Shards {
		unlike := func(r Replica) bool {
			return r.Digest == "" || r.Digest != shard.Replicas[0].Digest || r.Applied != shard.Replicas[0].Applied
		}
		if len(shard.Replicas) != ReplicationFactor || slices.ContainsFunc(shard.Replicas, unlike) {
			return ReplicasIdentical.Violatedf("at rest, shard %d has %+v", n, shard.Replicas)
		}
	}
	return nil
}

// Health fails unless the cluster has that many nodes, and says that it is healthy.
func Health(cluster ClusterStatus, nodes int) error {
	if !cluster.Healthy || len(cluster.Nodes) != nodes {
		return ClusterRebalances.Violatedf("%d nodes run, and the cluster stays at %+v", nodes, cluster)
	}
	return nil
}

// MaxImbalance is further from even shares than any cluster.
const MaxImbalance = math.MaxInt

// Rebalancing fails unless a healthy cluster is closer to even shares than its best so far, and
// returns the new best. That is zero once no node has two replicas more than another, and
// none owns a shard of which a node that owns two fewer has a replica.
func Rebalancing(cluster ClusterStatus, best int) (int, error) {
	const replicasFirst = 1 << 16
	owned, distance := map[string]int{}, 0
	for _, a := range cluster.Nodes {
		owned[a.Name] = a.Owned
		for _, b := range cluster.Nodes {
			distance += replicasFirst * max(a.Replicas-b.Replicas-1, 0)
		}
	}
	for _, shard := range cluster.Shards {
		for _, replica := range shard.Replicas {
			distance += max(owned[shard.Owner]-owned[replica.Node]-1, 0)
		}
	}
	if !cluster.Healthy || distance >= best {
		return best, ClusterRebalances.Violatedf("the shares came no closer: %+v", cluster)
	}
	return distance, nil
}

// Fencing fails if a node gave a definite answer to a request that it got while it was cut off.
func Fencing(calls []Call) error {
	for _, call := range calls {
		if !call.Outcome.Unknown() {
			return MinorityFenced.Violatedf("%s got %q, at %v: %.300s", call.Name, call.Outcome, call.Interval, call.Reply)
		}
	}
	return nil
}

// failoverLimit tells a shard that is stuck from one whose votes were split several times,
// as they are when the nodes wait for the same processors.
const failoverLimit = 30 * time.Second

// Failover fails if a majority left some shard unserved for all of a span that is too long.
func Failover(unserved Interval, timeline Timeline) error {
	if timeline.Exceeded(unserved, failoverLimit) {
		return MajorityAvailable.Violatedf("some shard was not served from %v", unserved)
	}
	return nil
}
