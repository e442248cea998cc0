// Package bus embeds a NATS server, and gives the cluster the two things that it
// takes from it: a replicated log for each shard, with its leader, and messages
// between nodes. No other package imports NATS. It imports only protocol.
package bus

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/time/rate"
)

// Config holds a node's identity, addresses and secret.
type Config struct {
	// Name is letters, digits, - and _, and never changes for a folder.
	Name string
	// Dir is where the logs are stored.
	Dir string
	// Listen is where peers connect. Advertise is how they reach it, if that differs.
	Listen, Advertise string
	// Join lists the addresses of the peers, and Secret is the same on all of them.
	Join   []string
	Secret string
	Log    *slog.Logger
}

// Bus is a node's embedded NATS server and its connections to it. It is safe for concurrent
// use.
type Bus struct {
	server *server.Server
	// Each account has its own connections to the peers, so that a large reply does
	// not delay consensus.
	system, logs, calls *nats.Conn
	streams             jetstream.JetStream
}

const logAccount = "logs"

// settings is the NATS configuration that cannot be given as Options. NATS must have a client
// port to form a cluster, so that is on loopback behind a password that nobody is told.
const settings = `
accounts {
  system { users: [{user: system, password: %[1]q}] }
  logs   { users: [{user: logs, password: %[1]q}], jetstream: enabled }
  calls  { users: [{user: calls, password: %[1]q}] }
}
system_account: system
jetstream { sync_interval: always }
`

// Start starts the server, and returns once it listens. It finds its peers in the background.
//
// onFailure is called if a log cannot be written, and must not block. JetStream does not
// recover from that without a restart, and any call to the bus may then hang.
func Start(ctx context.Context, config Config, onFailure func(error)) (*Bus, error) {
	password := rand.Text()
	options, err := config.options(password)
	if err != nil {
		return nil, err
	}
	b := &Bus{}
	if b.server, err = server.NewServer(options); err != nil {
		return nil, err
	}
	log := &natsLog{log: config.Log, fatal: make(chan string, 1), onFailure: onFailure, versionWarnings: rate.Sometimes{Interval: time.Minute}}
	b.server.SetLogger(log, false, false)
	b.server.Start()
	for !b.server.ReadyForConnections(100 * time.Millisecond) {
		select {
		case cause := <-log.fatal:
			b.Close()
			return nil, errors.New(cause)
		case <-ctx.Done():
			b.Close()
			return nil, ctx.Err()
		default:
		}
	}
	for user, conn := range map[string]**nats.Conn{"system": &b.system, logAccount: &b.logs, "calls": &b.calls} {
		*conn, err = nats.Connect("", nats.InProcessServer(b.server), nats.UserInfo(user, password), nats.MaxReconnects(-1),
			nats.ReconnectWait(100*time.Millisecond), nats.ReconnectBufSize(-1),
			nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { log.Warnf("%v", err) }))
		if err != nil {
			break
		}
	}
	if err == nil {
		b.streams, err = jetstream.New(b.logs)
	}
	if err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

// options validates the addresses, and returns the server's configuration.
func (c Config) options(password string) (*server.Options, error) {
	o := &server.Options{}
	if err := o.ProcessConfigString(fmt.Sprintf(settings, password)); err != nil {
		return nil, err
	}
	host, portText, _ := net.SplitHostPort(c.Listen)
	port, err := strconv.Atoi(portText)
	if err != nil || port <= 0 {
		return nil, fmt.Errorf("%q is not an address such as 10.0.0.1:4319", c.Listen)
	}
	for _, peer := range c.Join {
		if _, _, err := net.SplitHostPort(strings.TrimSpace(peer)); err != nil {
			return nil, fmt.Errorf("the peer %q is not an address such as 10.0.0.1:4319", peer)
		}
		o.Routes = append(o.Routes, &url.URL{Scheme: "nats-route", Host: strings.TrimSpace(peer)})
	}
	secure, err := tlsFrom(c.Secret)
	if err != nil {
		return nil, err
	}
	o.ServerName, o.StoreDir, o.NoSigs = c.Name, c.Dir, true
	o.Tags.Add(tagOf(c.Name))
	o.Host, o.Port = "127.0.0.1", server.RANDOM_PORT
	o.MaxPayload, o.MaxPending = 2*MaxRecord, 512<<20
	// NATS would cap the logs by the space that is free at the start. The store's reserve guards the disk.
	o.JetStreamMaxStore = 1 << 50
	// The clients are this process, so a write to one is late only if all of it was frozen.
	o.WriteDeadline = time.Hour
	local := &server.SubjectPermission{Deny: localSubjects()}
	o.Cluster = server.ClusterOpts{
		Name: "callboard", Host: host, Port: port, Advertise: c.Advertise, TLSConfig: secure, TLSTimeout: 5, AuthTimeout: 6,
		PoolSize: 1, PinnedAccounts: []string{"calls"}, Compression: server.CompressionOpts{Mode: server.CompressionOff},
		Permissions: &server.RoutePermissions{Import: local, Export: local},
		// A peer that cannot hear is dropped before it calls an election. Each one that it
		// called would depose a leader, and start the others' election timers afresh.
		PingInterval: 500 * time.Millisecond, MaxPingsOut: 6, ConnectRetries: 600, WriteDeadline: 10 * time.Second,
	}
	return o, nil
}

// tagOf returns the placement tag by which a log is moved to a node.
func tagOf(node string) string { return "node:" + node }

// Removed reports whether the cluster has removed this node, or its log has failed.
func (b *Bus) Removed() bool { return !b.server.JetStreamEnabled() }

// Close stops the server. The node stays a member of the cluster.
func (b *Bus) Close() {
	for _, conn := range []*nats.Conn{b.system, b.logs, b.calls} {
		if conn != nil {
			conn.Close()
		}
	}
	b.server.Shutdown()
	b.server.WaitForShutdown()
}

// natsLog keeps NATS's routine messages out of the operator's log. Its errors are
// mostly of peers that are down, which the cluster reports once in its own words.
type natsLog struct {
	log       *slog.Logger
	fatal     chan string
	onFailure func(error)
	// versionWarnings limits the reports of a refused peer, which tries again every second.
	versionWarnings rate.Sometimes
}

func (l *natsLog) Noticef(format string, v ...any) { l.Debugf(format, v...) }
func (l *natsLog) Warnf(format string, v ...any)   { l.Debugf(format, v...) }
func (l *natsLog) Tracef(string, ...any)           {}

func (l *natsLog) Debugf(format string, v ...any) {
	l.log.Debug("nats", "detail", fmt.Sprintf(format, v...))
}

func (l *natsLog) Errorf(format string, v ...any) {
	switch detail := fmt.Sprintf(format, v...); {
	// NATS has no event for a failed write, and asking it could wait on the locks that it then holds.
	case strings.Contains(strings.ToLower(detail), "critical write error"), strings.Contains(detail, "will be DISABLED"):
		l.onFailure(fmt.Errorf("the replicated log cannot write (%s): what was acknowledged is safe; free or repair the disk, and start again", detail))
	case strings.Contains(detail, "application protocol"): // In errNoProtocol, and in the errors of crypto/tls.
		l.versionWarnings.Do(func() {
			l.log.Error("a peer was refused: it runs a release with another cluster protocol. Stop every node, and start them all with the same release",
				"protocol", protocolVersion, "detail", detail)
		})
	case strings.Contains(detail, "certificate"):
		l.log.Warn("a peer was refused: every node needs the same --cluster-secret", "detail", detail)
	case strings.Contains(strings.ToLower(detail), "route"), strings.Contains(detail, " rid:"):
		l.Debugf("%s", detail)
	default:
		l.log.Error("nats", "detail", detail)
	}
}

func (l *natsLog) Fatalf(format string, v ...any) {
	select {
	case l.fatal <- fmt.Sprintf(format, v...):
	default:
	}
	l.log.Error("nats", "detail", fmt.Sprintf(format, v...))
}
