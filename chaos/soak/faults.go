package soak

import (
	"context"
	"time"

	"github.com/callboard/callboard/chaos/process"
	"github.com/callboard/callboard/chaos/soak/checks"
	"github.com/callboard/callboard/chaos/soak/mock"
)

// A faultGroup is faults that take turns. Those of different lanes overlap.
type faultGroup struct {
	name string
	// interval is the mean time from one fault to the next.
	interval time.Duration
	faults   []fault
}

// A fault returns once it has undone itself.
type fault struct {
	name string
	// weight is how many of it are in its lane's deck.
	weight int
	inject func(context.Context, faultTarget) error
}

// A faultTarget is where and for how long a fault strikes.
type faultTarget struct {
	*run
	*node
	length time.Duration
	// phaseCtx ends with the stretch, for a fault that lasts until the server puts an end to it.
	phaseCtx context.Context
	// hasNodeFaults is set if the stretch has faults of processes.
	hasNodeFaults bool
}

// KillFaultName is the name that kill -9 has in a report.
const KillFaultName = "kill -9"

var processFaults = &faultGroup{"process", 4 * time.Second, []fault{
	{KillFaultName, 4, kill},
	{"SIGTERM", 1, terminate},
	{"SIGSTOP", 1, freeze},
}}

// sharedFaultGroups are for a single server and a cluster alike, and go on in the last stretch.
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

// withOutage does something to a server's process that excuses it meanwhile.
func (t faultTarget) withOutage(do func(*process.Server) error) error {
	defer t.beginInterval(&t.faultTimeline.Outages)()
	return t.countCheck(checks.ServerSurvives, 1, t.withProcess(do))
}

func kill(ctx context.Context, t faultTarget) error {
	defer t.beginInterval(&t.faultTimeline.Kills)()
	return t.withOutage(func(*process.Server) error { return t.restart(ctx) })
}

func terminate(ctx context.Context, t faultTarget) error {
	return t.withOutage(func(*process.Server) error { return t.stopAndStart(ctx) })
}

// shutdownLimit is how long a server may take to exit after SIGTERM: the time of a drain, and some to spare.
func (r *run) shutdownLimit() time.Duration { return 30 * time.Second * time.Duration(max(r.Slack, 1)) }

// stopAndStart needs the node's lock.
func (t faultTarget) stopAndStart(ctx context.Context) error {
	if err := t.server.StopWithin(t.shutdownLimit()); err != nil {
		return err
	}
	return t.restart(ctx)
}

func freeze(ctx context.Context, t faultTarget) error {
	return t.withOutage(func(server *process.Server) error {
		if err := server.Pause(); err != nil {
			return err
		}
		sleep(ctx, t.length)
		return server.Resume()
	})
}

// cutConnections holds the traffic for a moment first, so that it drops requests and replies on their way.
func cutConnections(ctx context.Context, t faultTarget) error {
	t.length = 50 * time.Millisecond
	t.holdTraffic(ctx, t.clientRelay.Cut)
	return nil
}

func holdConnections(ctx context.Context, t faultTarget) error {
	t.holdTraffic(ctx, func() {})
	return nil
}

func (t faultTarget) holdTraffic(ctx context.Context, beforeRelease func()) {
	defer t.beginInterval(&t.faultTimeline.Outages)()
	defer t.clientRelay.Hold()()
	sleep(ctx, t.length)
	beforeRelease()
}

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

// backends are by the names of their breakers.
func (r *run) backends() map[string]*mock.Backend {
	return map[string]*mock.Backend{"model": r.model, "embeddings": r.embeddings}
}
