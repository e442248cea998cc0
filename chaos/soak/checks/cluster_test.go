package checks

import "testing"

func shardOf(replicas ...Replica) ClusterStatus {
	return ClusterStatus{Shards: []Shard{{Replicas: replicas}}}
}

func TestReplicasMustBeIdentical(t *testing.T) {
	a, b, c := Replica{"a", 7, "f00d"}, Replica{"b", 7, "f00d"}, Replica{"c", 7, "f00d"}
	behind, altered := Replica{"c", 6, "beef"}, Replica{"c", 7, "beef"}
	checkResults(t, ReplicasIdentical, map[string]error{
		"alike at rest":          Convergence(shardOf(a, b, c)),
		"one behind, under load": ReplicaAgreement(shardOf(a, b, behind)),
		"two being copied to":    ReplicaAgreement(shardOf(a, Replica{"b", 0, "1"}, Replica{"c", 0, "2"})),
	}, map[string]error{
		"one differs, under load":     ReplicaAgreement(shardOf(a, b, altered)),
		"two behind the owner differ": ReplicaAgreement(shardOf(Replica{"a", 9, "cafe"}, b, altered)),
		"one differs at rest":         Convergence(shardOf(a, b, altered)),
		"one stays behind":            Convergence(shardOf(a, b, Replica{"c", 6, "f00d"})),
		"one is missing":              Convergence(shardOf(a, b)),
		"no digests":                  Convergence(shardOf(Replica{}, Replica{}, Replica{})),
		"no shards":                   Convergence(ClusterStatus{}),
	})
}

func TestSharesMustComeCloserUntilTheyAreEven(t *testing.T) {
	shares := func(a, b NodeStatus) ClusterStatus {
		a.Name, b.Name = "a", "b"
		return ClusterStatus{true, []NodeStatus{a, b}, []Shard{{"a", []Replica{{Node: "a"}, {Node: "b"}}}}}
	}
	joined := shares(NodeStatus{Owned: 4, Replicas: 8}, NodeStatus{})
	best := MaxImbalance
	for _, next := range []ClusterStatus{joined, shares(NodeStatus{Owned: 4, Replicas: 4}, NodeStatus{Replicas: 4}), shares(NodeStatus{Owned: 2, Replicas: 4}, NodeStatus{Owned: 2, Replicas: 4})} {
		var err error
		if best, err = Rebalancing(next, best); err != nil {
			t.Fatal(err)
		}
	}
	if best != 0 {
		t.Errorf("even shares are %d from even", best)
	}
	first, _ := Rebalancing(joined, MaxImbalance)
	_, stuck := Rebalancing(joined, first)
	checkResults(t, ClusterRebalances, map[string]error{"healed": Health(joined, 2)}, map[string]error{
		"stuck":             stuck,
		"a node is missing": Health(joined, 3),
		"not healthy":       Health(ClusterStatus{Nodes: joined.Nodes}, 2),
	})
}

func TestAMinorityIsSilentAndAMajorityServes(t *testing.T) {
	checkResults(t, MinorityFenced, map[string]error{
		"no answer": Fencing([]Call{{Outcome: HTTP(503)}, {Outcome: NoReply}}),
	}, map[string]error{
		"a stale answer":  Fencing([]Call{{Outcome: OK}}),
		"a false refusal": Fencing([]Call{{Outcome: HTTP(404)}}),
	})
	checkResults(t, DeletedKeysRefused, map[string]error{
		"a refusal, or no answer": Revocation([]Call{{Outcome: HTTP(401)}, {Outcome: HTTP(503)}}),
	}, map[string]error{
		"a stale answer": Revocation([]Call{{Outcome: OK}}),
	})
	checkResults(t, MajorityAvailable, map[string]error{
		"an election":       Failover(during(0, 9), Timeline{}),
		"a stalled machine": Failover(during(0, 40), Timeline{Outages: []Interval{during(5, 30)}}),
		"a busy machine":    Failover(during(0, 50), Timeline{Slack: 2}),
	}, map[string]error{
		"a shard that is stuck":     Failover(during(0, 70), Timeline{Slack: 2}),
		"waiting for a frozen node": Failover(during(0, 70), Timeline{Freezes: []Interval{during(0, 70)}}),
	})
}
