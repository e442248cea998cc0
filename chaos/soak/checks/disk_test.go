package checks

import (
	"slices"
	"testing"
	"time"
)

func statusWith(state, owner string) ClusterStatus {
	return ClusterStatus{Nodes: []NodeStatus{{Name: "n1", State: state}, {Name: "n2", State: "up"}}, Shards: []Shard{{Owner: "n2"}, {Owner: owner}}}
}

// probesBetween is one probe of n1 for each second of a range.
func probesBetween(from, to int, ready bool, views ...ClusterStatus) (probes []ReadinessProbe) {
	for at := from; at <= to; at++ {
		probes = append(probes, ReadinessProbe{time.Duration(at) * time.Second, "n1", ready, views})
	}
	return probes
}

func TestANodeThatItsPeersListAsDownMustFailReadyz(t *testing.T) {
	up, down := statusWith("up", "n1"), statusWith("down", "n2")
	for name, c := range map[string]struct {
		probes []ReadinessProbe
		broken bool
	}{
		"up and ready":         {probesBetween(0, 60, true, up, up), false},
		"down and not ready":   {probesBetween(0, 60, false, down, down), false},
		"the peers disagree":   {probesBetween(0, 60, true, down, up), false},
		"no peer answers":      {probesBetween(0, 60, true), false},
		"twice, briefly":       {slices.Concat(probesBetween(0, 8, true, down), probesBetween(9, 9, false, down), probesBetween(10, 18, true, down)), false},
		"down and ready":       {probesBetween(0, 11, true, down, down), true},
		"and then it recovers": {slices.Concat(probesBetween(0, 11, true, down), probesBetween(12, 20, true, up)), true},
	} {
		if err := Readiness(c.probes, Timeline{}); (err != nil) != c.broken {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestEveryShardMustHaveAnOwnerAgainWithinAFailover(t *testing.T) {
	owned, unowned := statusWith("down", "n2"), statusWith("down", "")
	for name, c := range map[string]struct {
		probes []ReadinessProbe
		broken bool
	}{
		"a failover":        {slices.Concat(probesBetween(0, 20, false, unowned), probesBetween(21, 60, false, owned)), false},
		"no owner for long": {probesBetween(0, 31, false, owned, unowned), true},
		"no peer answers":   {probesBetween(0, 31, false), true},
	} {
		if err := Ownership(c.probes, Timeline{}); (err != nil) != c.broken {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestTheStatusMustShowANodeThatIsShortOfDisk(t *testing.T) {
	for name, c := range map[string]struct {
		member          NodeStatus
		healthy, broken bool
	}{
		"shown":             {NodeStatus{Name: "n1", DiskLow: true, FreeBytes: 10}, false, false},
		"not shown":         {NodeStatus{Name: "n1", FreeBytes: 10}, false, true},
		"shown, healthy":    {NodeStatus{Name: "n1", DiskLow: true, FreeBytes: 10}, true, true},
		"stale free space":  {NodeStatus{Name: "n1", DiskLow: true, FreeBytes: 500}, false, true},
		"of the wrong node": {NodeStatus{Name: "n2", DiskLow: true, FreeBytes: 10}, false, true},
	} {
		if err := LowDisk(ClusterStatus{Healthy: c.healthy, Nodes: []NodeStatus{c.member}}, "n1", 100); (err != nil) != c.broken {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
