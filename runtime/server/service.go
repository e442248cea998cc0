package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/callboard/callboard/actors"
	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/runtime/admin"
	"github.com/callboard/callboard/runtime/cluster"
	"github.com/callboard/callboard/runtime/dispatch"
	"github.com/callboard/callboard/tools"
	"github.com/callboard/callboard/tools/catalog"
	"github.com/callboard/callboard/tools/workers/investigator"
	"github.com/callboard/callboard/tools/workspace"
)

// service is the tenants and the actors of some shards: all of them on a single node,
// and one for as long as a node of a cluster owns it. A start, a recovery and a
// takeover are therefore the same code.
type service struct {
	cluster.Service
	directory *directory.Directory
}

// serviceFactory holds the dependencies that all of a process's services share, and opens
// services.
type serviceFactory struct {
	config   Config
	catalog  *tools.Catalog
	shared   *workspace.Services
	system   *actors.System
	observer dispatch.Observer
	log      *slog.Logger
}

// open starts a service for the shards in part, or for every shard if part is nil.
func (b serviceFactory) open(store *persistence.Store, part []ident.Shard, outlet dispatch.StreamSender) (s service, err error) {
	if part == nil {
		s.directory, err = directory.Open(store)
	} else {
		s.directory, err = directory.OpenShards(store, part)
	}
	if err != nil {
		return service{}, err
	}
	if err := s.directory.SetDefaultRetention(context.Background(), b.shared.Retention); err != nil {
		return service{}, errors.Join(fmt.Errorf("store the retention: %w", err), s.directory.Close())
	}
	services := b.shared.WithStore(store, s.directory)
	investigator.UpgradeFixes(context.Background(), services)
	tree := actors.Config{
		ProjectSessions: b.config.ProjectSessions,
		OrgSessions:     b.config.OrgSessions,
		CallsPerMinute:  b.config.CallsPerMinute,
		IdleTimeout:     b.config.IdleTimeout,
		CallTimeout:     b.config.CallTimeout,
		Catalog:         b.catalog,
		Services:        services,
		Workers:         catalog.Workers,
		Part:            part,
		System:          b.system,
		Log:             b.log,
	}
	s.Dispatcher, err = dispatch.New(dispatch.Config{Actors: tree, Version: Version(), Streams: outlet, Observer: b.observer})
	if err != nil {
		return service{}, errors.Join(err, s.directory.Close())
	}
	s.Admin = admin.New(admin.Config{Directory: s.directory, Store: store, Outbound: services.Outbound, Core: s.Dispatcher, Status: s.status, Log: b.log})
	s.Close = s.close
	return s, nil
}

// status is the body of GET /admin/status.
func (s service) status() any {
	return struct {
		Version string `json:"version"`
		actors.Status
	}{Version(), s.Tree.Status()}
}

// stopTimeout is how long cancelled work gets to notice.
const stopTimeout = 10 * time.Second

// close stops the actors and closes the directory.
func (s service) close(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, stopTimeout)
	defer cancel()
	err := s.Tree.Stop(ctx)
	if err != nil {
		err = fmt.Errorf("stop the actors: %w", err)
	}
	return errors.Join(err, s.directory.Close())
}
