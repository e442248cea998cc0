// Package server assembles a running Callboard from its parts, and shuts them down in the
// right order. It may import everything but cmd and chaos.
package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/callboard/callboard/actors"
	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/runtime/bootstrap"
	"github.com/callboard/callboard/runtime/edge"
	"github.com/callboard/callboard/runtime/metrics"
	"github.com/callboard/callboard/tools"
	"github.com/callboard/callboard/tools/catalog"
	"github.com/callboard/callboard/tools/workspace"
)

// Server is a running Callboard: its listeners, store and backend. It is safe for concurrent
// use.
type Server struct {
	// First describes the first project, and holds its key if this start made it.
	First bootstrap.FirstProject

	config Config
	log    *slog.Logger

	// The parts, in the order that they start. Those after a failure are nil.
	listener     net.Listener
	grpcListener net.Listener // Nil without --grpc-listen.
	store        *persistence.Store
	backend      *backend
	edge         *edge.Edge

	serving       errgroup.Group
	servingCtx    context.Context // Ends when either listener stops.
	cancelServing context.CancelFunc
	background    sync.WaitGroup // The goroutines that end with servingCtx.
	// failed is cancelled, with the cause, when a node of a cluster cannot go on.
	failed context.Context
	fail   context.CancelCauseFunc

	shutdown    sync.Once
	shutdownErr error
}

// Start opens the data directory and starts serving. It returns once the server is ready. ctx
// bounds only the start.
func Start(ctx context.Context, config Config, log *slog.Logger) (*Server, error) {
	s := &Server{config: config, log: log}
	s.servingCtx, s.cancelServing = context.WithCancel(context.Background())
	s.failed, s.fail = context.WithCancelCause(context.Background())
	if err := s.start(ctx); err != nil {
		return nil, errors.Join(err, s.Shutdown(context.WithoutCancel(ctx)))
	}
	return s, nil
}

// start starts the parts in order. It checks every flag and binds the ports before it touches
// the disk.
func (s *Server) start(ctx context.Context) error {
	config := s.config
	if err := config.validate(); err != nil {
		return err
	}
	declared := catalog.All()
	offered, err := tools.NewCatalog(declared, config.Tools)
	if err != nil {
		return fmt.Errorf("--tools: %w", err)
	}
	origins, err := edge.ParseOrigins(config.AllowOrigin)
	if err != nil {
		return fmt.Errorf("--allow-origin: %w", err)
	}
	shared, err := config.workspaceConfig()
	if err != nil {
		return err
	}
	if err := s.listen(ctx); err != nil {
		return err
	}
	shared.Origin = s.origin(shared.PublicURL)
	if config.OIDCIssuer != "" && shared.Origin == "" {
		return errors.New("--oidc-issuer needs --public-url, the address that the provider sends people back to")
	}
	if err := s.openStore(); err != nil {
		return err
	}
	s.background.Go(s.maintainBallast)
	token, err := bootstrap.AdminToken(config.Data, config.AdminToken)
	if err != nil {
		return err
	}

	observer := metrics.New(metrics.Config{Version: Version(), Tools: declared, Store: s.store, Trees: func() []*actors.Tree { return s.backend.trees() }})
	shared.Log, shared.Ingested, shared.Delivered = s.log, observer.Ingested, observer.Delivered
	factory, streams, startBackend := serviceFactory{config, offered, workspace.NewServices(shared), actors.NewSystem(s.log), observer, s.log}, &edge.Streams{}, s.startSingle
	if config.clustered() {
		startBackend = s.startNode
	}
	if err := startBackend(ctx, factory, streams); err != nil {
		return err
	}
	front := edge.Config{
		Core: s.backend.core, Ready: s.ready, RunFair: factory.shared.RunIngest, Streams: streams, Origins: origins,
		AdminToken: token, Backup: s.backup, OnRefused: observer.Refused, Log: s.log,
	}
	if err := s.addHandlers(&front, shared, offered, observer); err != nil {
		return err
	}
	s.edge = edge.New(front)
	s.serve(s.edge.Serve, s.listener)
	if s.grpcListener != nil {
		s.serve(s.edge.ServeGRPC, s.grpcListener)
		s.log.Info("serving OTLP over gRPC", "address", s.GRPCAddr().String())
	}
	return nil
}

func (s *Server) openStore() (err error) {
	if err := checkNoRestoreInProgress(s.config.Data); err != nil {
		return err
	}
	if err := bootstrap.MakeDataDir(s.config.Data); err != nil {
		return fmt.Errorf("--data: %w", err)
	}
	// The store's own directory is private too, in case the operator's is not.
	path := filepath.Join(s.config.Data, storeFolder)
	if err := os.MkdirAll(path, 0o700); err != nil {
		return fmt.Errorf("--data: %w", err)
	}
	s.store, err = persistence.Open(path, persistence.Options{Log: s.log, ReserveBytes: int64(s.config.DiskReserve) << 20})
	return err
}

// maintainBallast maintains the store's ballast file, which holds disk space in reserve, once
// a second while the server runs.
func (s *Server) maintainBallast() {
	for s.servingCtx.Err() == nil {
		s.store.Reserve.AdjustBallast()
		select {
		case <-s.servingCtx.Done():
		case <-time.After(time.Second):
		}
	}
}

// ready reports whether the server can serve, for /readyz.
func (s *Server) ready() bool {
	return !s.store.Stalled() && (s.backend.ready == nil || s.backend.ready())
}

// Done is closed when the server no longer accepts connections. Before Shutdown
// that means that a listener has failed, and Shutdown then returns the cause.
func (s *Server) Done() <-chan struct{} { return s.servingCtx.Done() }
