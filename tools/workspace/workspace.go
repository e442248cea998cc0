// Package workspace gives tools and workers access to one project: its spans, index,
// detections, fixes and circuit breakers. They reach stored data only through a Workspace,
// which can read and write no other project. It imports guard, outbound, the model clients,
// persistence and protocol.
package workspace

import (
	"context"
	"fmt"
	"log/slog"
	"runtime"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/audit"
	"github.com/callboard/callboard/persistence/detections"
	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/persistence/fixes"
	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/persistence/outbox"
	"github.com/callboard/callboard/persistence/spans"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/guard"
	"github.com/callboard/callboard/tools/llm/embedding"
	"github.com/callboard/callboard/tools/llm/openai"
	"github.com/callboard/callboard/tools/outbound"
)

// Config is what all projects share.
type Config struct {
	Store     *persistence.Store
	Directory *directory.Directory
	Log       *slog.Logger
	Prices    trace.Pricer
	// Embedder is the built-in one if it is nil.
	Embedder embedding.Embedder
	// Model is nil unless the operator has named one.
	Model *openai.Chat
	// PublicURL is where browsers reach the server, or empty.
	PublicURL string
	// Origin is PublicURL, or else the server's loopback address if it listens on one. Alerts link to it.
	Origin string
	// Outbound calls the URLs of alerts. If it is nil, no private host is allowed.
	Outbound *outbound.Client
	// Retention is for projects that set none. Zero keeps everything. It takes effect
	// through the Directory's SetDefaultRetention.
	Retention time.Duration
	// Ingested, unless it is nil, is called after each write of spans, concurrently.
	Ingested func(IngestStats)
	// Delivered, unless it is nil, is called after each attempt to deliver an event, concurrently.
	Delivered func(outbox.Outcome)
}

// Services holds what all projects share, and opens their workspaces. It can reach every
// project, so tools and workers are not given it. It is safe for concurrent use.
type Services struct {
	Config
	scheduler   *guard.FairScheduler
	cache       *traceCache
	buildMemory *semaphore.Weighted
	overlays    *overlayBudget
}

// NewServices returns the services for a configuration. It starts nothing, and needs no
// closing.
func NewServices(config Config) *Services {
	if config.Log == nil {
		config.Log = slog.New(slog.DiscardHandler)
	}
	if config.Embedder == nil {
		config.Embedder = embedding.BuiltIn()
	}
	if config.Outbound == nil {
		config.Outbound, _ = outbound.New(nil) // Only a host can be invalid.
	}
	return &Services{Config: config, cache: new(traceCache), overlays: new(overlayBudget), scheduler: guard.NewFairScheduler(runtime.GOMAXPROCS(0)), buildMemory: semaphore.NewWeighted(buildMemoryBytes)}
}

// WithStore returns a copy of the services for another store and its directory. The copy
// shares the scheduler, the trace cache and the memory limits.
func (s *Services) WithStore(store *persistence.Store, tenants *directory.Directory) *Services {
	copied := *s
	copied.Store, copied.Directory = store, tenants
	return &copied
}

// Worker is background work for one project. Step does a bounded piece of it, and
// returns when to call it again; the zero time means not until it is woken. It
// keeps its progress in the store, so it may be stopped between or during steps.
type Worker struct {
	Name string
	Step func(ctx context.Context) (next time.Time, err error)
}

// The names of workers.
const (
	Indexer        = "indexer"
	Merger         = "merger"
	Reindexer      = "reindexer"
	Embedder       = "embedder"
	Retention      = "janitor"
	Backfiller     = "backfiller"
	Judge          = "judge"
	Investigator   = "investigator"
	ChangeDetector = "change_detector"
	Notifier       = "notifier"
	Monitor        = "monitor"
)

// Workspace is one project's data and the means to work on it. It is safe for concurrent
// use. At most one is open for a project.
type Workspace struct {
	// ID is the project's.
	ID         ident.ID
	Spans      *spans.Log
	Index      *index.Index
	Detections *detections.Store
	Fixes      *fixes.Store
	FixEditor  *fixes.Editor
	Breakers   guard.Breakers
	// Wake makes the named worker take a step soon. It never blocks.
	Wake func(worker string)

	// These are copied from the Config.
	Log      *slog.Logger
	Embedder embedding.Embedder
	Model    *openai.Chat
	Outbound *outbound.Client

	exports recentExports

	org   ident.ID
	store *persistence.TenantStore
	// services reach every project, so they must stay unexported and not be embedded.
	services *Services
}

// Open returns a project's workspace, with wake as its Wake. It does no I/O.
func (s *Services) Open(project ident.ID, wake func(worker string)) *Workspace {
	w := &Workspace{
		ID: project, Wake: wake, Index: index.Open(s.Store, project),
		Log: s.Log, Embedder: s.Embedder, Model: s.Model, Outbound: s.Outbound,
		store: s.Store.ForTenant(project), services: s, exports: recentExports{recorded: map[audit.Actor]time.Time{}},
	}
	w.Spans = spans.Open(s.Store, project, func() { wake(Indexer) })
	w.Spans.AcquireMemory = w.reserveWriterMemory
	w.Spans.Limit = w.storageLimit
	if s.Ingested != nil {
		w.Spans.OnStored = func(bytes int64) { s.Ingested(IngestStats{Bytes: bytes}) }
	}
	var created wire.Time
	if record, ok := s.Directory.Project(project); ok {
		w.org, created = record.Org, record.CreatedAt
	}
	w.Detections, w.Fixes = detections.Open(s.Store, project, created), fixes.OpenStore(s.Store, project)
	w.Fixes.Announcer = fixAnnouncer{w}
	w.FixEditor = &fixes.Editor{Fixes: w.Fixes, Spans: w.Spans, Cutoff: w.Cutoff}
	return w
}

// RunFair runs a piece of CPU-heavy work in the project's fair share of the processors.
// Work must not call RunFair again.
func (w *Workspace) RunFair(ctx context.Context, work func() error) error {
	return w.services.scheduler.Run(ctx, w.org, w.ID, guard.Reading, work)
}

// Yield gives up the processor that RunFair granted while wait runs. wait may call RunFair.
func (w *Workspace) Yield(wait func()) { w.services.scheduler.Yield(w.org, w.ID, wait) }

// RunIngest runs the decoding of an ingest request in the project's fair share of the
// processors. It does not need the project's workspace to be open.
func (s *Services) RunIngest(ctx context.Context, org, project ident.ID, work func() error) error {
	return s.scheduler.Run(ctx, org, project, guard.Ingesting, work)
}

// RunGuarded runs work as RunFair does, unless the backend's circuit breaker is open.
func (w *Workspace) RunGuarded(ctx context.Context, name guard.Backend, work func() error) error {
	return w.RunFair(ctx, func() error { return w.Breakers.Guard(ctx, name, work) })
}

// Update commits what build puts in a batch. It fails if a key is another project's.
func (w *Workspace) Update(ctx context.Context, build func(*persistence.Batch) error) error {
	return w.store.Update(ctx, build)
}

// PurgeRanges takes deleted keys of the project off this node's disk.
func (w *Workspace) PurgeRanges(ctx context.Context, ranges ...persistence.Range) error {
	return w.store.PurgeRanges(ctx, ranges...)
}

// CheckDiskSpace fails if writing that many bytes would use the disk's reserve.
func (w *Workspace) CheckDiskSpace(bytes int64) error { return w.services.Store.Reserve.Admit(bytes) }

// Members returns the members of the project's organization.
func (w *Workspace) Members() []*directory.Member { return w.services.Directory.Members(w.org) }

// ReadManifest reads the index's manifest, and does not load the index.
func (w *Workspace) ReadManifest(ctx context.Context) (manifest index.Manifest, err error) {
	err = w.Read(ctx, func(r persistence.Reader) error {
		manifest, err = index.ReadManifest(r, w.ID)
		return err
	})
	return manifest, err
}

// MergeSegments does one step of the index's upkeep under the fair scheduler, and reports
// whether there was any to do.
func (w *Workspace) MergeSegments(ctx context.Context, policy index.MergePolicy) (worked bool, err error) {
	err = w.RunFair(ctx, func() error {
		worked, err = w.Index.MergeOnce(ctx, policy)
		return err
	})
	return worked, err
}

// ConsoleURL returns the console's page for a thing in a section such as "traces", or "" if
// the server's public address is not known.
func (w *Workspace) ConsoleURL(section string, id fmt.Stringer) string {
	if w.services.PublicURL == "" {
		return ""
	}
	return w.services.PublicURL + w.consolePath(section+"/"+id.String())
}

func (w *Workspace) consolePath(page string) string {
	return "/console/p/" + w.ID.String() + "/" + page
}

// Status is what the operator sees of a workspace.
type Status struct {
	Breakers      map[guard.Backend]string `json:"breakers"`
	IndexLagMs    int64                    `json:"index_lag_ms"`
	TracesToIndex int                      `json:"traces_to_index"`
}

// Status returns the state of the project's breakers and how far its index lags. It does
// no I/O.
func (w *Workspace) Status() Status {
	lag, tasks := w.Spans.Backlog.Lag()
	return Status{Breakers: w.Breakers.States(), IndexLagMs: lag.Milliseconds(), TracesToIndex: tasks}
}

// ErrArchived is returned for a write to an archived project.
var ErrArchived = fault.New(fault.Conflict, "This project is archived: it can be read but not written. An administrator can restore it.")
