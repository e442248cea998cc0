package soak

import (
	"context"
	"time"

	"github.com/callboard/callboard/chaos/process"
	"github.com/callboard/callboard/chaos/soak/checks"
	"github.com/callboard/callboard/chaos/soak/mock"
)

// A lane is faults that take turns. Those of different lanes overlap.
type lane struct {
	name string
	// slot is the mean time from one fault to the next.
	slot   time.Duration
	faults []fault
}

// A fault returns once it has undone itself.
type fault struct {
	name string
	// copies is how many of it are in its lane's deck.
	copies int
	inject func(context.Context, target) error
}

// A target is where and for how long a fault strikes.
type target struct {
	*run
	*node
	length time.Duration
	// stretch ends with the stretch, for a fault that lasts until the server puts an end to it.
	stretch context.Context
	// disturbed is set if the stretch has faults of processes.
	disturbed bool
}

// Kill is the name that kill -9 has in a report.
const Kill = "kill -9"

var processes = &lane{"process", 4 * time.Second, []fault{
	{Kill, 4, kill},
	{"SIGTERM", 1, terminate},
	{"SIGSTOP", 1, freeze},
}}

// lanes are for a single server and a cluster alike, and go on in the last stretch.
var lanes = []*lane{
	{"network", 5 * time.Second, []fault{
		{"connections cut", 2, cut},
		{"connections held", 1, hold},
	}},
	{"backends", 6 * time.Second, []fault{
		{"backends hang", 1, upset(mock.Hanging)},
		{"backends fail", 1, upset(mock.Failing)},
		{"backends talk nonsense", 1, upset(mock.Babbling)},
	}},
	{"input", 10 * time.Second, []fault{
		{"malformed input", 2, offend(malformed)},
		{"oversized input", 1, offend(oversized)},
	}},
	{"readers", 40 * time.Second, []fault{{"a reader stalls", 1, stallReading}}},
	{"senders", 40 * time.Second, []fault{{"a sender trickles", 1, trickle}}},
}

// halt does something to a server's process that excuses it meanwhile.
func (t target) halt(do func(*process.Server) error) error {
	defer t.begin(&t.excuses.Halts)()
	return t.judged(checks.Alive, 1, t.control(do))
}

func kill(ctx context.Context, t target) error {
	defer t.begin(&t.excuses.Kills)()
	return t.halt(func(*process.Server) error { return t.restart(ctx) })
}

func terminate(ctx context.Context, t target) error {
	return t.halt(func(*process.Server) error { return t.stopAndStart(ctx) })
}

// shutdownLimit is how long a server may take to exit after SIGTERM: the time of a drain, and some to spare.
func (r *run) shutdownLimit() time.Duration { return 30 * time.Second * time.Duration(max(r.Slack, 1)) }

// stopAndStart needs the node's lock.
func (t target) stopAndStart(ctx context.Context) error {
	if err := t.server.StopWithin(t.shutdownLimit()); err != nil {
		return err
	}
	return t.restart(ctx)
}

func freeze(ctx context.Context, t target) error {
	return t.halt(func(server *process.Server) error {
		if err := server.Pause(); err != nil {
			return err
		}
		pause(ctx, t.length)
		return server.Resume()
	})
}

// cut holds the traffic for a moment first, so that it drops requests and replies on their way.
func cut(ctx context.Context, t target) error {
	t.length = 50 * time.Millisecond
	t.holding(ctx, t.relay.Cut)
	return nil
}

func hold(ctx context.Context, t target) error {
	t.holding(ctx, func() {})
	return nil
}

func (t target) holding(ctx context.Context, beforeRelease func()) {
	defer t.begin(&t.excuses.Halts)()
	defer t.relay.Hold()()
	pause(ctx, t.length)
	beforeRelease()
}

func upset(mood mock.Mood) func(context.Context, target) error {
	return func(ctx context.Context, t target) error {
		for _, backend := range t.backends() {
			backend.Set(mood)
			defer backend.Set(mock.Healthy)
		}
		pause(ctx, t.length)
		return nil
	}
}

// backends are by the names of their breakers.
func (r *run) backends() map[string]*mock.Backend {
	return map[string]*mock.Backend{"model": r.model, "embeddings": r.embeddings}
}
