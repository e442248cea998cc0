package clustersuite

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/callboard/callboard/chaos/bench"
	"github.com/callboard/callboard/chaos/client"
	"github.com/callboard/callboard/chaos/process"
)

const (
	waitTimeout = 3 * time.Minute
	idleTime    = 2 * time.Second
	senders     = 8
)

// results holds all the measurements of one cluster size. cpu and disk have one value for each node.
type results struct {
	idle, calls, latency, ingest, failover bench.Sample
	cpu, disk                              []float64
}

// A trial is a running cluster with its tenants. A single server is treated as a cluster of one.
type trial struct {
	*Suite
	cluster process.Cluster
	token   string
	tenants []tenant
	results results
}

// A tenant is a project, with an open session at the node that it was assigned to.
type tenant struct {
	client.Project
	session *client.Session
	call    bench.Operation
}

// runTrial starts a cluster, runs the steps until one fails, and closes the cluster.
func (s *Suite) runTrial(ctx context.Context, size int, steps ...func(*trial, context.Context) error) (results, error) {
	t := &trial{Suite: s, token: rand.Text() + rand.Text()}
	t.cluster.Spec = process.CallboardSpec(s.binary, t.token, "--calls-per-minute=10000000")
	err := t.start(ctx, size)
	for _, step := range steps {
		if err == nil {
			err = step(t, ctx)
		}
	}
	for _, tenant := range t.tenants {
		_ = tenant.session.Close() // Its node may have been killed.
	}
	if err != nil && len(t.cluster.Nodes) > 0 {
		err = t.cluster.Nodes[0].WithLogTail(err)
	}
	return t.results, errors.Join(err, t.cluster.Close())
}

func (t *trial) start(ctx context.Context, size int) error {
	if size == 1 {
		server, err := process.Start(ctx, t.cluster.Spec)
		if err == nil {
			t.cluster.Nodes = []*process.Node{{Server: server}}
		}
		return err
	}
	if err := t.cluster.Grow(ctx, size); err != nil {
		return err
	}
	admin, err := t.admin()
	if err != nil {
		return err
	}
	defer admin.Close()
	return await(ctx, "the shards to spread", func() (bool, error) {
		status, err := admin.ClusterStatus()
		return len(status.Nodes) == size && status.Balanced(), err
	})
}

func (t *trial) admin() (*client.Conn, error) {
	return client.Endpoint{Addr: t.cluster.Nodes[0].Addr, Key: t.token}.Dial()
}

func (t *trial) measureIdleCPU(context.Context) error {
	idle, err := bench.MeasureLoad(&t.cluster, func() (int, []time.Duration, error) {
		time.Sleep(idleTime)
		return 1, []time.Duration{idleTime}, nil
	})
	t.results.idle.Value = 100 * idle.ServerBusy
	return err
}

func (t *trial) createTenants(context.Context) error {
	admin, err := t.admin()
	if err != nil {
		return err
	}
	defer admin.Close()
	for n := range t.Orgs {
		org, err := admin.CreateOrg(fmt.Sprint("org-", n))
		if err != nil {
			return err
		}
		project, err := admin.CreateProject(org, "bench")
		if err != nil {
			return err
		}
		project.Addr = t.cluster.Nodes[n%len(t.cluster.Nodes)].Addr
		session, err := client.OpenStreamable(project.Endpoint)
		if err != nil {
			return err
		}
		whoami, err := session.Prepare("tools/call", client.Params{"name": "whoami"}, client.ToolResult(client.Field("project_id", project.ID)))
		t.tenants = append(t.tenants, tenant{project, session, func() error { return session.Do(whoami) }})
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *trial) measureLatency(ctx context.Context) (err error) {
	turn := 0
	t.results.latency, err = bench.Latency(ctx, func() error {
		turn++
		return t.tenants[turn%len(t.tenants)].call()
	}, t.Duration)
	return err
}

// measureLoad runs the calls and then the ingest, and notes what they cost each node.
func (t *trial) measureLoad(ctx context.Context) error {
	before, err := t.processorTimes()
	if err != nil {
		return err
	}
	var calls []bench.Operation
	for _, tenant := range t.tenants {
		calls = append(calls, tenant.call)
	}
	if t.results.calls, err = bench.Throughput(ctx, &t.cluster, calls, t.Duration); err != nil {
		return err
	}
	if t.results.ingest, err = bench.MeasureLoad(&t.cluster, func() (int, []time.Duration, error) { return t.ingest(ctx) }); err != nil {
		return err
	}
	t.results.cpu, err = t.processorTimes()
	for n := range t.results.cpu {
		t.results.cpu[n] -= before[n]
	}
	return err
}

func (t *trial) processorTimes() (seconds []float64, err error) {
	for _, node := range t.cluster.Nodes {
		usage, err := node.Usage()
		if err != nil {
			return nil, err
		}
		seconds = append(seconds, usage.CPU.Seconds())
	}
	return seconds, nil
}

func (t *trial) ingest(ctx context.Context) (spans int, latencies []time.Duration, err error) {
	timed := make([][]time.Duration, len(t.tenants))
	group, sending := errgroup.WithContext(ctx)
	group.SetLimit(senders)
	for n, tenant := range t.tenants {
		group.Go(func() (err error) {
			timed[n], err = t.send(sending, tenant)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return 0, nil, err
	}
	var indexed errgroup.Group
	for _, tenant := range t.tenants {
		indexed.Go(func() error { return t.awaitIndex(ctx, tenant) })
	}
	for _, request := range t.spool.Requests {
		spans += request.Spans * len(t.tenants)
	}
	return spans, slices.Concat(timed...), indexed.Wait()
}

func (t *trial) send(ctx context.Context, to tenant) (latencies []time.Duration, err error) {
	conn, err := to.Dial()
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	var body []byte
	for _, request := range t.spool.Requests {
		if body, err = t.spool.Read(request, body); err != nil {
			return nil, err
		}
		began := time.Now()
		if err := conn.IngestWithRetry(ctx, body); err != nil {
			return nil, err
		}
		latencies = append(latencies, time.Since(began))
	}
	return latencies, nil
}

func (t *trial) awaitIndex(ctx context.Context, of tenant) error {
	return await(ctx, "the index", func() (complete bool, err error) {
		err = of.session.Call("search_traces", client.Params{"limit": 1}, func(answer gjson.Result) error {
			complete = answer.Get("index_complete").Bool()
			if !complete {
				return nil
			}
			return client.Field("total", strconv.Itoa(t.Traces))(answer)
		})
		return complete, err
	})
}

// measureDisk records the size of each node's data. It kills the nodes first, so that their files stop
// changing.
func (t *trial) measureDisk(context.Context) error {
	for _, node := range t.cluster.Nodes {
		node.Kill()
	}
	for _, node := range t.cluster.Nodes {
		bytes, err := node.DataBytes()
		if err != nil {
			return err
		}
		t.results.disk = append(t.results.disk, float64(bytes))
	}
	return nil
}

// await polls done until it returns true or an error, for at most waitTimeout.
func await(ctx context.Context, what string, done func() (bool, error)) error {
	ctx, cancel := context.WithTimeout(ctx, waitTimeout)
	defer cancel()
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("wait for %s: %w", what, ctx.Err())
		case <-time.After(100 * time.Millisecond):
		}
	}
}
