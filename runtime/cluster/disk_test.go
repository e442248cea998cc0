package cluster

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/callboard/callboard/protocol/fault"
)

func TestAWriteNeedsRoomOnEachLiveReplica(t *testing.T) {
	for name, c := range map[string]struct {
		third    func(*nodeReport)
		admitted int // Of ten writes of 1 MiB.
	}{
		"plenty of room":       {func(*nodeReport) {}, 10},
		"inside its reserve":   {func(n *nodeReport) { n.Disk.Free = reserve - 1 }, 0},
		"no room for its copy": {func(n *nodeReport) { n.Shards[0].NoRoom = true }, 0},
		// Each write takes 3 MiB there, and the two other owners may be sending as much.
		"a little room":         {func(n *nodeReport) { n.Disk.Free = reserve + 30<<20 }, 4},
		"full, with no replica": {func(n *nodeReport) { n.Disk.Free, n.Shards[0].Assigned = 0, false }, 10},
		"full and down":         {func(n *nodeReport) { n.Disk.Free, n.receivedAt = 0, time.Time{} }, 10},
		"of an unknown size":    {func(n *nodeReport) { n.Disk = diskState{} }, 10},
	} {
		synctest.Test(t, func(t *testing.T) {
			disks := replicaDisks{peers: &peerTable{reports: threeReplicas(time.Now())}}
			c.third(disks.peers.reports[2])
			admitted := 0
			for range 10 {
				if err := disks.Admit(1 << 20); err == nil {
					admitted++
				} else if fault.Public(err).Reason != fault.DiskLow || !strings.Contains(err.Error(), "node c") {
					t.Errorf("%s: refused with %v", name, err)
				}
			}
			if admitted != c.admitted {
				t.Errorf("%s: admitted %d writes, want %d", name, admitted, c.admitted)
			}
		})
	}
}
