package clustersuite

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/callboard/callboard/chaos/bench"
)

const callSpacing = 100 * time.Millisecond

// failover returns the measure of failover time. Each round kills one node of a new cluster under
// load.
func (s *Suite) failover(size int) bench.Measure {
	return bench.Measure{
		Name: fmt.Sprint("failover-", size), Goal: bench.Goal{Unit: "s", LowerIsBetter: true, Ceiling: 10}, Subjects: []string{bench.Callboard},
		Take: func(ctx context.Context, _ string) (bench.Sample, error) {
			found, err := s.runTrial(ctx, size, (*trial).createTenants, (*trial).measureFailover)
			return found.failover, err
		},
	}
}

// measureFailover times a kill -9 until every shard answers again.
func (t *trial) measureFailover(ctx context.Context) error {
	admin, err := t.admin()
	if err != nil {
		return err
	}
	defer admin.Close()
	victim := t.cluster.Nodes[len(t.cluster.Nodes)-1]
	load, stop := context.WithCancel(ctx)
	var clients sync.WaitGroup
	for _, tenant := range t.tenants {
		clients.Go(func() {
			for load.Err() == nil {
				_ = tenant.call() // Those in flight at the kill fail, as do the victim's own.
				time.Sleep(callSpacing)
			}
		})
	}
	time.Sleep(time.Second)
	victim.Kill()
	began := time.Now()
	err = await(ctx, "every shard to answer", func() (bool, error) {
		_, err := admin.Do("GET /admin/status", nil)
		return err == nil, nil
	})
	t.results.failover.Value = time.Since(began).Seconds()
	stop()
	clients.Wait()
	return err
}
