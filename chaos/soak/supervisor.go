package soak

import (
	"context"
	"io"
	"sync"
	"time"

	"github.com/callboard/callboard/chaos/soak/checks"
)

// restartDelay is how long a supervisor waits before it starts a process that has exited.
const restartDelay = 500 * time.Millisecond

// A supervisor fills and frees one node's disk, and restarts the node whenever it exits, as a service
// manager would. Whoever creates it holds the node's mu. It is safe for concurrent use.
type supervisor struct {
	target faultTarget

	// mu guards the node's process, and the fields below.
	mu sync.Mutex
	// filler holds the space of a full tmpfs, and failing is set while write errors are injected.
	filler  io.Closer
	failing bool
	// starts counts the times that it started the node.
	starts int
	// lastHealthyAt is when the node was last known to store what it should.
	lastHealthyAt time.Duration
	// endOutage is set from an exit until the node is ready again.
	endOutage func()
}

// fill makes the node's disk full, or its writes fail if it has no tmpfs.
func (s *supervisor) fill() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastHealthyAt = s.target.now()
	s.failing = !s.target.deployment.tmpfs
	if s.failing {
		return s.target.server.FailWrites(true)
	}
	s.filler, err = s.target.server.FillDisk()
	return err
}

// free undoes fill. It does nothing the second time.
func (s *supervisor) free() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	filler, failing := s.filler, s.failing
	s.filler, s.failing = nil, false
	switch {
	case filler != nil:
		return filler.Close()
	case failing:
		return s.target.server.FailWrites(false)
	}
	return nil
}

// watch keeps the node running until ctx ends.
func (s *supervisor) watch(ctx context.Context) (err error) {
	for err == nil && sleep(ctx, 20*time.Millisecond) {
		err = s.restartIfExited(ctx)
	}
	return err
}

// restartIfExited starts the node again if it has exited, and ends the outage once it is ready.
func (s *supervisor) restartIfExited(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.target
	code, exited := t.server.ExitCode()
	if !exited {
		if s.endOutage != nil && t.server.Ready() {
			s.endOutage()
			s.endOutage, s.lastHealthyAt = nil, t.now()
		}
		return nil
	}
	if code == 0 {
		return checks.FailureReported.Violatedf("the server exited with status 0, which a service manager takes for success")
	}
	t.locked(func() { t.report.Disk.Exits++ })
	s.beginOutage()
	sleep(ctx, restartDelay)
	return s.start()
}

// terminate sends SIGTERM and starts the node again. It must exit in time, but may report a failed write.
func (s *supervisor) terminate() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.beginOutage()
	if err := s.target.server.Terminate(s.target.shutdownLimit()); err != nil {
		return checks.ServerSurvives.Violatedf("%v", err)
	}
	return s.target.countCheck(checks.ServerSurvives, 1, s.start())
}

// start launches the node, with the injected errors if they still apply. The caller holds mu.
func (s *supervisor) start() error {
	s.starts++
	if err := s.target.launch(); err != nil || !s.failing {
		return err
	}
	return s.target.server.FailWrites(true)
}

// beginOutage sends clients to the other nodes. For a single server it instead records a kill from
// when its writes began to fail. The caller holds mu.
func (s *supervisor) beginOutage() {
	t := s.target
	switch {
	case s.endOutage != nil:
	case t.clustered():
		t.excluded.Store(true)
		s.endOutage = func() { t.excluded.Store(false) }
	default:
		endKill, endHalt := t.beginIntervalAt(&t.faultTimeline.Kills, s.lastHealthyAt), t.beginInterval(&t.faultTimeline.Outages)
		s.endOutage = func() { endKill(); endHalt() }
	}
}

// ready fails unless the node answers /readyz with 200. It also returns how often the node has been started.
func (s *supervisor) ready() (starts int, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.endOutage != nil || !s.target.server.Ready() {
		err = checks.FullDiskTolerated.Violatedf("the server is not ready, after %d starts", s.starts)
	}
	return s.starts, err
}
