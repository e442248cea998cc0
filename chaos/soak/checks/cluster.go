package checks

import (
	"math"
	"slices"
	"time"
)

// ReplicationFactor is how many replicas a shard has.
const ReplicationFactor = 3

// ClusterStatus is a reply of GET /admin/cluster.
type ClusterStatus struct {
	Healthy bool         `json:"healthy"`
	Nodes   []NodeStatus `json:"nodes"`
	Shards  []Shard      `json:"shards"`
}

// NodeStatus is one node's state, and how many shards it owns and replicates.
type NodeStatus struct {
	Name     string `json:"name"`
	State    string `json:"state"`
	Owned    int    `json:"owned"`
	Replicas int    `json:"replicas"`
	// DiskLow is set while FreeBytes is below the reserve.
	DiskLow   bool  `json:"disk_low"`
	FreeBytes int64 `json:"free_bytes"`
}

// A Shard lists one shard's owner, and its replicas on the nodes that are up.
type Shard struct {
	Owner    string    `json:"owner"`
	Replicas []Replica `json:"replicas"`
}

// A Replica is one node's copy of a shard. Applied counts the log records that it has applied, and
// Digest is the hash of what it then stores.
type Replica struct {
	Node    string `json:"node"`
	Applied uint64 `json:"applied"`
	Digest  string `json:"digest"`
}

// ReplicaAgreement fails if two replicas at the same log position store different data, which is wrong
// at any time. It skips a replica that has applied nothing, which may be in the middle of receiving a
// copy.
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

// Convergence fails unless each shard has all its replicas, at the same position and with the same
// digest. It applies only to a cluster without load.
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

// MaxImbalance is greater than the imbalance of any cluster. It is the first best to pass to
// Rebalancing.
const MaxImbalance = math.MaxInt

// Rebalancing fails unless the cluster is healthy and its imbalance is below best, the lowest seen so
// far. It returns the new best. The imbalance is zero once no node has two replicas more than another,
// and none owns a shard of which a node that owns two fewer has a replica.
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

// Fencing fails if any call has a definite outcome. The calls must be those that a node received while
// it was partitioned from the majority, after its leases had ended.
func Fencing(calls []Call) error {
	for _, call := range calls {
		if !call.Outcome.Unknown() {
			return MinorityFenced.Violatedf("%s got %q, at %v: %.300s", call.Name, call.Outcome, call.Interval, call.Reply)
		}
	}
	return nil
}

// Revocation fails if any call was not refused with 401, unless its outcome is unknown. The calls must
// have used keys whose deletion had been acknowledged.
func Revocation(calls []Call) error {
	for _, call := range calls {
		if !call.Outcome.Unknown() && call.Outcome != HTTP(401) {
			return DeletedKeysRefused.Violatedf("a deleted key got %q, at %v: %.300s", call.Outcome, call.Interval, call.Reply)
		}
	}
	return nil
}

// failoverLimit is how long a shard may go unserved. It is long enough for several split votes, which
// happen when the nodes compete for the same processors.
const failoverLimit = 30 * time.Second

// Failover fails if the majority left some shard unserved for longer than failoverLimit.
func Failover(unserved Interval, timeline Timeline) error {
	if timeline.Exceeded(unserved, failoverLimit) {
		return MajorityAvailable.Violatedf("some shard was not served from %v", unserved)
	}
	return nil
}
