package soak

import (
	"context"
	"time"

	"github.com/callboard/callboard/chaos/process"
	"github.com/callboard/callboard/chaos/soak/checks"
	"github.com/callboard/callboard/chaos/soak/mock"
	"github.com/callboard/callboard/chaos/soak/receiver"
)

// A faultGroup is a set of faults that are injected one at a time. Faults of different groups overlap.
type faultGroup struct {
	name string
	// interval is the mean time from one fault to the next.
	interval time.Duration
	faults   []fault
}

// A fault is one kind of failure that the soak can inject. inject returns once it has undone the
// failure.
type fault struct {
	name string
	// weight is how often the fault comes, relative to the others in its group.
	weight int
	inject func(context.Context, faultTarget) error
}

// A faultTarget is the node that one fault is injected into, and for how long.
type faultTarget struct {
	*run
	*node
	length time.Duration
	// phaseCtx ends with the phase. It bounds a fault that otherwise lasts until the server ends it.
	phaseCtx context.Context
	// hasNodeFaults is set if the phase has faults of processes.
	hasNodeFaults bool
}

// KillFaultName is the name that kill -9 has in a report.
const KillFaultName = "kill -9"

// processFaults are the faults of a single server's process.
var processFaults = &faultGroup{"process", 4 * time.Second, []fault{
	{KillFaultName, 4, kill},
	{"SIGTERM", 1, terminate},
	{"SIGSTOP", 1, freeze},
}}

// sharedFaultGroups apply to a single server and to a cluster, in both phases.
var sharedFaultGroups = []*faultGroup{
	{"network", 5 * time.Second, []fault{
		{"connections cut", 2, cutConnections},
		{"connections held", 1, holdConnections},
	}},
	{"backends", 6 * time.Second, []fault{
		{"backends hang", 1, backendFault(mock.Hanging)},
		{"backends fail", 1, backendFault(mock.Failing)},
		{"backends talk nonsense", 1, backendFault(mock.Malformed)},
	}},
	{"input", 10 * time.Second, []fault{
		{"malformed input", 2, sendBadRequests(malformedRequests)},
		{"oversized input", 1, sendBadRequests(oversizedRequests)},
	}},
	{"readers", 40 * time.Second, []fault{{"a reader stalls", 1, stallReading}}},
	{"senders", 40 * time.Second, []fault{{"a sender trickles", 1, trickleBody}}},
}

// receiverFaults are the faults of the webhook receiver. The final phase has none, so that the
// server's back-off and its breaker have run out by the end.
var receiverFaults = &faultGroup{"receiver", 6 * time.Second, []fault{
	{"the receiver is slow", 1, receiverFault(receiver.Slow)},
	{"the receiver fails", 1, receiverFault(receiver.Failing)},
	{"the receiver is down", 1, receiverFault(receiver.Down)},
}}

// withOutage runs do on the server's process, and records that time as an outage.
func (t faultTarget) withOutage(do func(*process.Server) error) error {
	defer t.beginInterval(&t.faultTimeline.Outages)()
	return t.countCheck(checks.ServerSurvives, 1, t.withProcess(do))
}

// kill sends SIGKILL and starts the server again.
func kill(ctx context.Context, t faultTarget) error {
	defer t.beginInterval(&t.faultTimeline.Kills)()
	return t.withOutage(func(*process.Server) error { return t.restart(ctx) })
}

// terminate sends SIGTERM and starts the server again.
func terminate(ctx context.Context, t faultTarget) error {
	return t.withOutage(func(*process.Server) error { return t.stopAndStart(ctx) })
}

// shutdownLimit is how long a server may take to exit after SIGTERM: the time of a drain, and some to spare.
func (r *run) shutdownLimit() time.Duration { return 30 * time.Second * time.Duration(max(r.Slack, 1)) }

// stopAndStart shuts the server down with SIGTERM, and starts it again. The caller holds the node's
// mu.
func (t faultTarget) stopAndStart(ctx context.Context) error {
	if err := t.server.StopWithin(t.shutdownLimit()); err != nil {
		return err
	}
	return t.restart(ctx)
}

// freeze suspends the server with SIGSTOP for the fault's length.
func freeze(ctx context.Context, t faultTarget) error {
	return t.withOutage(func(server *process.Server) error {
		if err := server.Pause(); err != nil {
			return err
		}
		sleep(ctx, t.length)
		return server.Resume()
	})
}

// cutConnections closes every client connection. It holds the traffic for a moment first, so that
// requests and replies in transit are lost.
func cutConnections(ctx context.Context, t faultTarget) error {
	t.length = 50 * time.Millisecond
	t.holdTraffic(ctx, t.clientRelay.Cut)
	return nil
}

// holdConnections pauses all client traffic for the fault's length.
func holdConnections(ctx context.Context, t faultTarget) error {
	t.holdTraffic(ctx, func() {})
	return nil
}

// holdTraffic pauses the client relay for the fault's length, as an outage, and calls beforeRelease at
// the end.
func (t faultTarget) holdTraffic(ctx context.Context, beforeRelease func()) {
	defer t.beginInterval(&t.faultTimeline.Outages)()
	defer t.clientRelay.Hold()()
	sleep(ctx, t.length)
	beforeRelease()
}

// backendFault returns a fault that puts both mock backends in a mode for the fault's length.
func backendFault(mode mock.Mode) func(context.Context, faultTarget) error {
	return func(ctx context.Context, t faultTarget) error {
		for _, backend := range t.backends() {
			backend.SetMode(mode)
			defer backend.SetMode(mock.Healthy)
		}
		sleep(ctx, t.length)
		return nil
	}
}

// receiverFault returns a fault that puts the webhook receiver in a mode for the fault's length.
func receiverFault(mode receiver.Mode) func(context.Context, faultTarget) error {
	return func(ctx context.Context, t faultTarget) error {
		if err := t.receiver.SetMode(mode); err != nil {
			return err
		}
		sleep(ctx, t.length)
		return t.receiver.SetMode(receiver.Healthy)
	}
}

// backends returns the mock backends by the names of their circuit breakers.
func (r *run) backends() map[string]*mock.Backend {
	return map[string]*mock.Backend{"model": r.model, "embeddings": r.embeddings}
}
