package storesuite

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/callboard/callboard/chaos/bench"
	"github.com/callboard/callboard/chaos/client"
	"github.com/callboard/callboard/chaos/process"
	"github.com/callboard/callboard/chaos/workload"
	"github.com/callboard/callboard/protocol/otlp"
	"github.com/callboard/callboard/protocol/trace"
)

const (
	projectsPerOrg = 10
	// busyProjects are written to just before a kill, so that there is a log to replay and a backlog.
	busyProjects = 200
	// idleTimeFactor is how many times --query-time an idle server is watched.
	idleTimeFactor = 10
)

// A multiProjectServer is a server that holds many projects, each with the same number of small
// traces.
type multiProjectServer struct {
	*Suite
	server   *process.Server
	projects []client.Project
}

func (s *Suite) restartMeasures() []bench.Measure {
	measure := func(name, unit string, ceiling float64, take func(*multiProjectServer, context.Context) (float64, error)) bench.Measure {
		unit += fmt.Sprintf(", %d traces in %d projects", s.StoredTraces, s.StoredProjects)
		goal := bench.Goal{Unit: unit, LowerIsBetter: true, Ceiling: ceiling}
		return bench.Measure{Name: name, Goal: goal, Subjects: []string{bench.Callboard}, Take: func(ctx context.Context, _ string) (bench.Sample, error) {
			m, err := s.multiProject.get(func() (*multiProjectServer, error) { return s.startMultiProjectServer(ctx) })
			if err != nil {
				return bench.Sample{}, err
			}
			value, err := take(m, ctx)
			return bench.Sample{Value: value}, m.server.WithLogTail(err)
		}}
	}
	return []bench.Measure{
		measure("restart-killed", "ms", 2000, (*multiProjectServer).restartKilled),
		measure("restart", "ms", 2000, (*multiProjectServer).restartStopped),
		measure("restart-cpu", "ms of CPU until idle", 0, (*multiProjectServer).restartCPU),
		measure("idle-cpu", "% of a core", 1, (*multiProjectServer).idleCPU),
	}
}

func (s *Suite) startMultiProjectServer(ctx context.Context) (_ *multiProjectServer, err error) {
	fmt.Fprintf(s.Progress, "Making %d projects.\n", s.StoredProjects)
	m, token := &multiProjectServer{Suite: s, projects: make([]client.Project, s.StoredProjects)}, newToken()
	if m.server, err = process.Start(ctx, process.CallboardSpec(s.env.Binary, token)); err != nil {
		return nil, err
	}
	s.closers = append(s.closers, m.server)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(connections)
	for first := 0; first < len(m.projects) && ctx.Err() == nil; first += projectsPerOrg {
		group.Go(func() error { return m.addOrg(ctx, client.Endpoint{Addr: m.server.Addr, Key: token}, first) })
	}
	return m, m.server.WithLogTail(group.Wait())
}

func (m *multiProjectServer) addOrg(ctx context.Context, admin client.Endpoint, first int) error {
	conn, err := admin.Dial()
	if err != nil {
		return err
	}
	defer conn.Close()
	org, err := conn.CreateOrg("bench")
	for n := first; n < min(first+projectsPerOrg, len(m.projects)) && err == nil; n++ {
		if m.projects[n], err = conn.CreateProject(org, "bench"); err == nil {
			err = m.send(ctx, n)
		}
	}
	return err
}

func (m *multiProjectServer) tracesEach() int { return m.StoredTraces / m.StoredProjects }

// send ingests the nth project's traces. Sending them again adds none.
func (m *multiProjectServer) send(ctx context.Context, n int) error {
	conn, err := m.projects[n].Dial()
	if err != nil {
		return err
	}
	defer conn.Close()
	var records []trace.Record
	for i := range m.tracesEach() {
		records = append(records, m.generator.Small(n*m.tracesEach()+i)...)
		if len(records) >= workload.RequestSpans || i == m.tracesEach()-1 {
			if err := conn.IngestWithRetry(ctx, otlp.Encode(records)); err != nil {
				return err
			}
			records = records[:0]
		}
	}
	return nil
}

func (m *multiProjectServer) restartKilled(ctx context.Context) (float64, error) {
	busy := min(busyProjects, len(m.projects))
	for n := range busy {
		if err := m.send(ctx, n); err != nil {
			return 0, err
		}
	}
	m.server.Kill()
	return m.timeStart(ctx, busy-1)
}

func (m *multiProjectServer) restartStopped(ctx context.Context) (float64, error) {
	if err := m.server.Stop(); err != nil {
		return 0, err
	}
	return m.timeStart(ctx, len(m.projects)-1)
}

// timeStart starts the server, and returns the time until a search of the nth project has found all
// its traces.
func (m *multiProjectServer) timeStart(ctx context.Context, n int) (ms float64, err error) {
	began := time.Now()
	if err := m.server.Restart(ctx); err != nil {
		return 0, err
	}
	session, err := client.OpenStreamable(m.projects[n].Endpoint)
	if err != nil {
		return 0, err
	}
	defer session.Close()
	err = session.Call("search_traces", client.Params{"limit": 1}, client.Field("total", strconv.Itoa(m.tracesEach())))
	return time.Since(began).Seconds() * 1000, err
}

// restartCPU returns the processor time that a start takes. It leaves the server idle.
func (m *multiProjectServer) restartCPU(ctx context.Context) (ms float64, err error) {
	if err := errors.Join(m.server.AwaitIdle(ctx, m.QueryTime), m.server.Stop(), m.server.Restart(ctx), m.server.AwaitIdle(ctx, m.QueryTime)); err != nil {
		return 0, err
	}
	usage, err := m.server.Usage()
	return usage.CPU.Seconds() * 1000, err
}

func (m *multiProjectServer) idleCPU(ctx context.Context) (percent float64, err error) {
	before, err := m.restartCPU(ctx)
	if err != nil {
		return 0, err
	}
	watched := idleTimeFactor * m.QueryTime
	select {
	case <-ctx.Done():
		return 0, ctx.Err()
	case <-time.After(watched):
	}
	usage, err := m.server.Usage()
	return 100 * (usage.CPU.Seconds() - before/1000) / watched.Seconds(), err
}
