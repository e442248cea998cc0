package server

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/callboard/callboard/actors"
	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/backup"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/runtime/admin"
	"github.com/callboard/callboard/runtime/bootstrap"
	"github.com/callboard/callboard/runtime/cluster"
	"github.com/callboard/callboard/runtime/cluster/bus"
	"github.com/callboard/callboard/runtime/dispatch"
)

// backend serves the requests that the edge receives: one service, or a node of a cluster.
type backend struct {
	core  dispatch.Handler
	admin admin.Service
	ready func() bool
	// trees returns the actor trees that run in this process.
	trees        func() []*actors.Tree
	backupSource backup.Source
	// drain lets the running requests finish. Once close has returned nil, nothing uses the store.
	drain func(context.Context)
	close func(context.Context) error
}

// startSingle starts the backend of a server that is not in a cluster, and creates the first
// project.
func (s *Server) startSingle(ctx context.Context, factory serviceFactory, streams dispatch.StreamSender) error {
	replicas, err := s.store.InCluster()
	if err != nil {
		return err
	}
	if replicas {
		return errors.New("this data directory belongs to a node of a cluster: start it with its --node and --cluster-listen, or restore a backup into another")
	}
	svc, err := factory.open(s.store, nil, streams)
	if err != nil {
		return err
	}
	s.backend = &backend{core: svc.Dispatcher, admin: svc.Admin, backupSource: backup.Local(s.store), drain: svc.Drain, close: svc.Close}
	s.backend.trees = func() []*actors.Tree { return []*actors.Tree{svc.Tree} }
	if s.First, err = bootstrap.EnsureFirstProject(ctx, s.config.Data, svc.directory); err != nil || !s.config.Demo {
		return err
	}
	return s.loadDemo(ctx, svc)
}

// startNode joins a cluster, and makes its node the backend.
func (s *Server) startNode(ctx context.Context, factory serviceFactory, streams dispatch.StreamSender) error {
	c := s.config
	node, err := cluster.Start(ctx, cluster.Config{
		Config: bus.Config{
			Name: c.Node, Dir: filepath.Join(c.Data, "cluster"), Listen: c.ClusterListen, Advertise: c.ClusterAdvertise,
			Join: c.Join, Secret: c.ClusterSecret, Log: s.log,
		},
		Store: s.store, Streams: streams, CallTimeout: c.CallTimeout,
		Open: func(store *persistence.Store, shard ident.Shard, outlet dispatch.StreamSender) (cluster.Service, error) {
			part, err := factory.open(store, []ident.Shard{shard}, outlet)
			return part.Service, err
		},
	})
	if err != nil {
		return err
	}
	closed := make(chan struct{})
	go func() {
		select {
		case <-node.Failed():
			if !errors.Is(node.Err(), cluster.ErrRemoved) {
				s.fail(node.Err())
			}
			s.cancelServing()
		case <-closed:
		}
	}()
	s.backend = &backend{core: node, admin: admin.ForCluster(node, s.log), ready: node.Ready, trees: node.Trees, backupSource: node.Export, drain: node.Drain}
	s.backend.close = func(context.Context) error {
		defer close(closed)
		if node.Close(); errors.Is(node.Err(), cluster.ErrRemoved) {
			s.log.Info("removed from the cluster: the data directory may be deleted")
		} else if node.Err() != nil {
			s.fail(node.Err())
		}
		return nil
	}
	return nil
}
