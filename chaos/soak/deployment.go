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
	"github.com/callboard/callboard/chaos/soak/receiver"
	"github.com/callboard/callboard/chaos/soak/relay"
)

// Both are short, so that a brief run meets them often.
const (
	// callTimeout and idleTimeout are the servers' settings. Both are short, so that a brief run reaches
	// them often.
	callTimeout = 2 * time.Second
	idleTimeout = 5 * time.Second
)

const (
	// tmpfsSize is each node's disk. It takes memory only for what is stored, and all of it while it is full.
	tmpfsSize = 1 << 30
	// diskReserve is half the default, so that a small disk leaves room for the load.
	diskReserve = 256 << 20
)

// A deployment is the servers under test: a single one, or a cluster in which any node serves any
// request.
type deployment struct {
	adminToken string
	// tmpfs is set if each node has a file system of its own.
	tmpfs bool
	// cluster is nil for a single server. One fault at a time may use it.
	cluster  *process.Cluster
	nextNode atomic.Uint64

	mu    sync.Mutex
	nodes []*node
}

// A node is a server and the relays in front of it.
type node struct {
	// name is its name in a cluster.
	name string
	// inDiskFault is set during a fault of its disk.
	inDiskFault atomic.Bool
	// clientRelay is for clients, and peers for the other nodes of a cluster.
	clientRelay, peerRelay *relay.Relay
	// excluded is set while new clients are sent to the other nodes, as a load balancer would do.
	excluded atomic.Bool
	// launchMu is held to start the server, or to inspect it without mu.
	launchMu sync.Mutex
	launched bool
	// mu is held by whoever uses the server's process. The server's address never changes, and needs no
	// lock.
	mu     sync.Mutex
	server *process.Server
	// residentBytes is the bytes of memory last seen.
	residentBytes int
}

// start runs a single server, or a cluster. The caller must close the deployment, even if this fails.
func (f *deployment) start(ctx context.Context, options Options, modelURL, embeddingsURL string) error {
	f.adminToken = rand.Text()
	spec := process.CallboardSpec(options.Binary, f.adminToken,
		"--tools", "all", "--calls-per-minute", "1000000", "--log-level", "warn",
		"--call-timeout", callTimeout.String(), "--idle-timeout", idleTimeout.String(),
		"--model-url", modelURL, "--model-name", "mock", "--embeddings-url", embeddingsURL, "--embeddings-name", "mock",
		"--disk-reserve", strconv.Itoa(diskReserve>>20), "--allow-outbound", receiver.Host,
	)
	f.tmpfs = !options.InjectDiskErrors && process.CanMount()
	if f.tmpfs {
		spec.TmpfsBytes = tmpfsSize
	} else {
		spec.PipeLog = true
	}
	if options.Nodes > 1 {
		f.cluster = &process.Cluster{Spec: spec}
		return f.addClusterNodes(ctx, options.Nodes)
	}
	server, err := process.New(spec)
	if err != nil {
		return err
	}
	return f.launchNodes(ctx, &node{server: server})
}

// launchNodes starts the nodes and their client relays, and waits until they are ready. It launches
// all before it waits for any, since none is ready without a majority.
func (f *deployment) launchNodes(ctx context.Context, nodes ...*node) (err error) {
	for _, n := range nodes {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.excluded.Store(true)
		defer n.excluded.Store(false)
		if n.clientRelay, err = relay.Start(n.server.Addr); err != nil {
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

// allNodes returns the nodes added so far. None is ever removed.
func (f *deployment) allNodes() []*node {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.nodes)
}

// nextAddr returns the address for a new connection: the client relays of the nodes, in round-robin
// order.
func (f *deployment) nextAddr() string {
	nodes := f.allNodes()
	if len(nodes) > 1 {
		nodes = slices.DeleteFunc(nodes, func(n *node) bool { return n.excluded.Load() })
	}
	return nodes[f.nextNode.Add(1)%uint64(len(nodes))].clientRelay.Addr()
}

// launch kills the server if it runs, and starts it without waiting. The caller holds mu.
func (n *node) launch() error {
	n.launchMu.Lock()
	defer n.launchMu.Unlock()
	err := n.server.Launch()
	n.launched = n.launched || err == nil
	return err
}

// restart launches the server and waits until it is ready. The caller holds mu.
func (n *node) restart(ctx context.Context) error {
	if err := n.launch(); err != nil {
		return err
	}
	return n.server.AwaitReady(ctx)
}

// residentBytes adds up the servers' memory, and fails if one has ended by itself. It has one caller at a time.
func (f *deployment) residentBytes() (total int, err error) {
	for _, n := range f.allNodes() {
		if n.mu.TryLock() { // Otherwise a fault has the server.
			if usage, err := n.server.Usage(); err == nil {
				n.residentBytes = usage.RSS
			}
			err = errors.Join(err, n.checkAlive())
			n.mu.Unlock()
		}
		total += n.residentBytes
	}
	return total, err
}

// checkAlive returns a violation if the server has exited. The caller holds mu.
func (n *node) checkAlive() error {
	if err := n.server.ExitError(); err != nil {
		return checks.ServerSurvives.Violatedf("the server ended by itself: %v", err)
	}
	return nil
}

// withProcess calls use with the running server, holding mu. An error from use, or a server that has
// exited, is a violation of checks.ServerSurvives.
func (n *node) withProcess(use func(*process.Server) error) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if err := n.checkAlive(); err != nil {
		return err
	}
	if err := use(n.server); err != nil {
		return checks.ServerSurvives.Violatedf("%v", err)
	}
	return nil
}

// withLogTails adds the end of each server's log to an error, unless the violation has it already.
func (f *deployment) withLogTails(err error) error {
	if violation, ok := errors.AsType[*checks.Violation](err); !ok || violation.Guarantee != checks.ServerSurvives {
		for _, n := range f.allNodes() {
			err = n.server.WithLogTail(err)
		}
	}
	return err
}

// quitAndCollectLogs ends the servers with SIGQUIT, and returns each one's log, which ends with a
// goroutine dump.
func (f *deployment) quitAndCollectLogs() (logs []string) {
	for _, n := range f.allNodes() {
		n.server.Quit()
		logs = append(logs, n.server.Log())
	}
	return logs
}

// close kills the servers, removes their data and closes the relays.
func (f *deployment) close() (err error) {
	if f.cluster != nil {
		err = f.cluster.Close() // It may have nodes that were never enlisted.
	}
	for _, n := range f.allNodes() {
		err = errors.Join(err, n.clientRelay.Close(), n.server.Close())
		if n.peerRelay != nil {
			err = errors.Join(err, n.peerRelay.Close())
		}
	}
	return err
}
