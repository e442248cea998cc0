package checks

import (
	"slices"
	"testing"
	"time"
)

func view(state, owner string) Cluster {
	return Cluster{Nodes: []Member{{Name: "n1", State: state}, {Name: "n2", State: "up"}}, Shards: []Shard{{Owner: "n2"}, {Owner: owner}}}
}

// probed is one probe of n1 for each second of a range.
func probed(from, to int, ready bool, views ...Cluster) (probes []Probe) {
	for at := from; at <= to; at++ {
		probes = append(probes, Probe{time.Duration(at) * time.Second, "n1", ready, views})
	}
	return probes
}

func TestANodeThatItsPeersListAsDownMustFailReadyz(t *testing.T) {
	up, down := view("up", "n1"), view("down", "n2")
	for name, c := range map[string]struct {
		probes []Probe
		broken bool
	}{
		"up and ready":         {probed(0, 60, true, up, up), false},
		"down and not ready":   {probed(0, 60, false, down, down), false},
		"the peers disagree":   {probed(0, 60, true, down, up), false},
		"no peer answers":      {probed(0, 60, true), false},
		"twice, briefly":       {slices.Concat(probed(0, 8, true, down), probed(9, 9, false, down), probed(10, 18, true, down)), false},
		"down and ready":       {probed(0, 11, true, down, down), true},
		"and then it recovers": {slices.Concat(probed(0, 11, true, down), probed(12, 20, true, up)), true},
	} {
		if err := Readiness(c.probes, Timeline{}); (err != nil) != c.broken {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestEveryShardMustHaveAnOwnerAgainWithinAFailover(t *testing.T) {
	owned, unowned := view("down", "n2"), view("down", "")
	for name, c := range map[string]struct {
		probes []Probe
		broken bool
	}{
		"a failover":        {slices.Concat(probed(0, 20, false, unowned), probed(21, 60, false, owned)), false},
		"no owner for long": {probed(0, 31, false, owned, unowned), true},
		"no peer answers":   {probed(0, 31, false), true},
	} {
		if err := Ownership(c.probes, Timeline{}); (err != nil) != c.broken {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestTheStatusMustShowANodeThatIsShortOfDisk(t *testing.T) {
	for name, c := range map[string]struct {
		member          Member
		healthy, broken bool
	}{
		"shown":             {Member{Name: "n1", DiskLow: true, FreeBytes: 10}, false, false},
		"not shown":         {Member{Name: "n1", FreeBytes: 10}, false, true},
		"shown, healthy":    {Member{Name: "n1", DiskLow: true, FreeBytes: 10}, true, true},
		"stale free space":  {Member{Name: "n1", DiskLow: true, FreeBytes: 500}, false, true},
		"of the wrong node": {Member{Name: "n2", DiskLow: true, FreeBytes: 10}, false, true},
	} {
		if err := LowDisk(Cluster{Healthy: c.healthy, Nodes: []Member{c.member}}, "n1", 100); (err != nil) != c.broken {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
