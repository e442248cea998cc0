package soak

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/callboard/callboard/chaos/process"
	"github.com/callboard/callboard/chaos/soak/checks"
	"github.com/callboard/callboard/chaos/soak/relay"
)

// Both are short, so that a brief run meets them often.
const (
	callTimeout = 2 * time.Second
	idleTimeout = 5 * time.Second
)

const (
	// tmpfsSize is each node's disk. It takes memory only for what is stored, and all of it while it is full.
	tmpfsSize = 1 << 30
	// diskReserve is half the default, so that a small disk leaves room for the load.
	diskReserve = 256 << 20
)

// A fleet is servers of which any one answers for all.
type fleet struct {
	adminToken string
	// tmpfs is set if each node has a file system of its own.
	tmpfs bool
	// cluster is nil for a single server. One fault at a time may use it.
	cluster *process.Cluster
	turn    atomic.Uint64

	mu    sync.Mutex
	nodes []*node
}

// A node is a server and the relays in front of it.
type node struct {
	// name is its name in a cluster.
	name string
	// diskFault is set during a fault of its disk.
	diskFault atomic.Bool
	// relay is for clients, and peers for the other nodes of a cluster.
	relay, peers *relay.Relay
	// away keeps new clients from it, as a load balancer would.
	away atomic.Bool
	// launches is held to start the server, or to look at it without mu.
	launches sync.Mutex
	launched bool
	// mu is held by whoever uses the server's process. Its address never changes.
	mu     sync.Mutex
	server *process.Server
	// resident is the bytes of memory last seen.
	resident int
}

// start runs a single server, or a cluster. The caller must close the fleet, even if this fails.
func (f *fleet) start(ctx context.Context, options Options, modelURL, embeddingsURL string) error {
	f.adminToken = rand.Text()
	spec := process.Callboard(options.Binary, f.adminToken,
		"--tools", "all", "--calls-per-minute", "1000000", "--log-level", "warn",
		"--call-timeout", callTimeout.String(), "--idle-timeout", idleTimeout.String(),
		"--model-url", modelURL, "--model-name", "mock", "--embeddings-url", embeddingsURL, "--embeddings-name", "mock",
		"--disk-reserve", strconv.Itoa(diskReserve>>20),
	)
	if f.tmpfs = !options.InjectDiskErrors && process.CanMount(); f.tmpfs {
		spec.TmpfsBytes = tmpfsSize
	} else {
		spec.PipeLog = true
	}
	if options.Nodes > 1 {
		f.cluster = &process.Cluster{Spec: spec}
		return f.grow(ctx, options.Nodes)
	}
	server, err := process.New(spec)
	if err != nil {
		return err
	}
	return f.enlist(ctx, &node{server: server})
}

// enlist launches all the nodes before it waits for any, since none is ready without a majority.
func (f *fleet) enlist(ctx context.Context, nodes ...*node) (err error) {
	for _, n := range nodes {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.away.Store(true)
		defer n.away.Store(false)
		if n.relay, err = relay.Start(n.server.Addr); err != nil {
			return errors.Join(err, n.server.Close())
		}
		f.mu.Lock()
		f.nodes = append(f.nodes, n)
		f.mu.Unlock()
		if err := n.launch(); err != nil {
			return err
		}
	}
	for _, n := range nodes {
		if err := n.server.AwaitReady(ctx); err != nil {
			return err
		}
	}
	return nil
}

// all is the nodes so far. None ever leaves.
func (f *fleet) all() []*node {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.nodes)
}

// addr is where to make the next connection: to each node in turn, through its relay.
func (f *fleet) addr() string {
	nodes := f.all()
	if len(nodes) > 1 {
		nodes = slices.DeleteFunc(nodes, func(n *node) bool { return n.away.Load() })
	}
	return nodes[f.turn.Add(1)%uint64(len(nodes))].relay.Addr()
}

// launch needs the lock.
func (n *node) launch() error {
	n.launches.Lock()
	defer n.launches.Unlock()
	err := n.server.Launch()
	n.launched = n.launched || err == nil
	return err
}

// restart needs the lock.
func (n *node) restart(ctx context.Context) error {
	if err := n.launch(); err != nil {
		return err
	}
	return n.server.AwaitReady(ctx)
}

// resident adds up the servers' memory, and fails if one has ended by itself. It has one caller at a time.
func (f *fleet) resident() (total int, err error) {
	for _, n := range f.all() {
		if n.mu.TryLock() { // Otherwise a fault has the server.
			if usage, err := n.server.Usage(); err == nil {
				n.resident = usage.RSS
			}
			err = errors.Join(err, n.alive())
			n.mu.Unlock()
		}
		total += n.resident
	}
	return total, err
}

// alive needs the lock.
func (n *node) alive() error {
	if err := n.server.Ended(); err != nil {
		return checks.Alive.Broken("the server ended by itself: %v", err)
	}
	return nil
}

// control lends out a running server's process. An error of use breaks the promise to stay alive.
func (n *node) control(use func(*process.Server) error) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if err := n.alive(); err != nil {
		return err
	}
	if err := use(n.server); err != nil {
		return checks.Alive.Broken("%v", err)
	}
	return nil
}

// explain adds the end of each server's log, unless the violation has it already.
func (f *fleet) explain(err error) error {
	if violation, ok := errors.AsType[*checks.Violation](err); !ok || violation.Promise != checks.Alive {
		for _, n := range f.all() {
			err = n.server.Explain(err)
		}
	}
	return err
}

// quit ends the servers, and returns the log of each with its goroutines at the end.
func (f *fleet) quit() (logs []string) {
	for _, n := range f.all() {
		n.server.Quit()
		logs = append(logs, n.server.Log())
	}
	return logs
}

func (f *fleet) close() (err error) {
	if f.cluster != nil {
		err = f.cluster.Close() // It may have nodes that were never enlisted.
	}
	for _, n := range f.all() {
		err = errors.Join(err, n.relay.Close(), n.server.Close())
		if n.peers != nil {
			err = errors.Join(err, n.peers.Close())
		}
	}
	return err
}
