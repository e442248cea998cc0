package storesuite

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/chaos/bench"
	"github.com/callboard/callboard/chaos/client"
	"github.com/callboard/callboard/chaos/process"
	"github.com/callboard/callboard/chaos/workload"
)

// restingTime is longer than a server waits before it frees the space of merged segments.
const restingTime = 1500 * time.Millisecond

// A dataset is a workload, and a Callboard of its own that has ingested it.
type dataset struct {
	traces []workload.Summary
	texts  []string // Of each trace, if the data set is to be searched.
	// generated is false for a corpus, in which stems make Callboard find more than a scan.
	generated bool
	// unbatched is set if each request holds one trace.
	unbatched bool
	queries   lazy[map[string]query]
	source    workload.Traces
	spool     *workload.Spool
	// keepSpool is set if the requests will be sent again. Those of a data set that is searched always are.
	keepSpool bool
	logs      lazy[*workload.Spool] // The same requests as log records.

	server      *process.Server
	adminToken  string
	stopped     bool
	project     client.Project
	ingestStats ingestStats
	peerStats   lazy[ingestStats]
}

// searchDataset returns the data set of the ingest and search measures.
func (s *Suite) searchDataset(ctx context.Context) (*dataset, error) {
	if s.Corpus == "" {
		return s.smallDataset(ctx)
	}
	return s.corpus.get(func() (*dataset, error) {
		return s.load(ctx, &dataset{}, workload.Corpus(s.Corpus), true)
	})
}

// smallDataset returns the data set of --traces conversations.
func (s *Suite) smallDataset(ctx context.Context) (*dataset, error) {
	return s.generate(ctx, &s.conversations, workload.First(s.Traces, s.generator.Conversation), s.Corpus == "")
}

// generate returns a data set of generated traces, which it loads on first use.
func (s *Suite) generate(ctx context.Context, set *lazy[*dataset], traces workload.Traces, searched bool) (*dataset, error) {
	return set.get(func() (*dataset, error) { return s.load(ctx, &dataset{generated: true}, traces, searched) })
}

// load encodes the traces and ingests them into a new server. If searched is set, it keeps their text
// and requests.
func (s *Suite) load(ctx context.Context, d *dataset, traces workload.Traces, searched bool) (_ *dataset, err error) {
	fmt.Fprintln(s.Progress, "Encoding a workload.")
	d.source = traces
	newSpool := workload.NewSpool
	if d.unbatched {
		newSpool = workload.NewUnbatchedSpool
	}
	d.spool, err = newSpool(ctx, s.env.Dir, traces, func(t workload.Trace) {
		d.traces = append(d.traces, t.Summary())
		if searched {
			d.texts = append(d.texts, t.Text())
		}
	})
	if err != nil {
		return nil, err
	}
	if searched || d.keepSpool {
		s.closers = append(s.closers, d.spool)
	} else {
		defer d.spool.Close()
	}
	if err := d.start(ctx, s.env.Binary); err != nil {
		return nil, err
	}
	s.closers = append(s.closers, d.server)
	if err := s.ingest(ctx, d); err != nil {
		return nil, d.server.WithLogTail(err)
	}
	fmt.Fprintf(s.Progress, "Ingested %d traces: %d spans in %.0f MB, at %.0f spans a second.\n",
		len(d.traces), d.ingestStats.spans, float64(d.ingestStats.sent)/1e6, d.ingestStats.speed.Value)
	return d, nil
}

// start gives the data set a server with an empty project. The caller must close the server.
func (d *dataset) start(ctx context.Context, binary string) (err error) {
	d.adminToken = newToken()
	if d.server, err = process.Start(ctx, process.CallboardSpec(binary, d.adminToken, "--calls-per-minute=10000000", "--tools=all")); err != nil {
		return err
	}
	if d.project, err = createProject(client.Endpoint{Addr: d.server.Addr, Key: d.adminToken}); err != nil {
		return errors.Join(d.server.WithLogTail(err), d.server.Close())
	}
	return nil
}

func newToken() string { return rand.Text() + rand.Text() }

func createProject(admin client.Endpoint) (client.Project, error) {
	conn, err := admin.Dial()
	if err != nil {
		return client.Project{}, err
	}
	defer conn.Close()
	org, err := conn.CreateOrg("bench")
	if err != nil {
		return client.Project{}, err
	}
	return conn.CreateProject(org, "bench")
}

// fill sends the whole workload, and waits for the index.
func (d *dataset) fill(ctx context.Context) (err error) {
	send := func(ctx context.Context, conn *client.Conn, body []byte) error {
		return conn.IngestWithRetry(ctx, body)
	}
	d.ingestStats, err = sendSpool(ctx, d.server, d.project.Endpoint, d.spool, send, d.awaitIndex)
	return err
}

// ingest sends the workload and measures memory and disk. It leaves the server stopped, with its
// merges and compactions done.
func (s *Suite) ingest(ctx context.Context, d *dataset) (err error) {
	if err := d.fill(ctx); err != nil {
		return err
	}
	if d.ingestStats.peakRSS, err = s.peakAtRest(ctx, d.server); err != nil {
		return err
	}
	// A start removes the write-ahead logs that the last run kept for reuse. It also stores the
	// postings of the traces that were still growing, which were only in memory.
	if err := errors.Join(d.stop(), d.ensureRunning(ctx), d.awaitIndex(ctx), d.server.AwaitIdle(ctx, s.QueryTime), d.stop()); err != nil {
		return err
	}
	d.ingestStats.stored, err = d.server.DataBytes()
	return err
}

// awaitIndex searches until the index is complete. Each search waits for it a while.
func (d *dataset) awaitIndex(ctx context.Context) error {
	session, err := client.OpenStreamable(d.project.Endpoint)
	if err != nil {
		return err
	}
	defer session.Close()
	for complete := false; !complete && err == nil; {
		err = errors.Join(ctx.Err(), session.Call("search_traces", client.Params{"limit": 1}, func(answer gjson.Result) error {
			complete = answer.Get("index_complete").Bool()
			if !complete {
				return nil
			}
			return client.Field("total", strconv.Itoa(len(d.traces)))(answer)
		}))
	}
	return err
}

func (d *dataset) stop() error {
	if d.stopped {
		return nil
	}
	d.stopped = true
	return d.server.Stop()
}

func (d *dataset) ensureRunning(ctx context.Context) error {
	if !d.stopped {
		return nil
	}
	d.stopped = false
	return d.server.Restart(ctx)
}

// session opens an MCP session, and first starts the server if it is stopped. The caller must close
// the session.
func (d *dataset) session(ctx context.Context) (*client.Session, error) {
	if err := d.ensureRunning(ctx); err != nil {
		return nil, err
	}
	return client.OpenStreamable(d.project.Endpoint)
}

// A call is a tool's arguments, and the check of its answer.
type call struct {
	arguments client.Params
	check     client.Check
}

// timeCalls makes whole MCP calls of a tool, one at a time and in rotation.
func (d *dataset) timeCalls(ctx context.Context, duration time.Duration, tool string, calls ...call) (bench.Sample, error) {
	session, err := d.session(ctx)
	if err != nil {
		return bench.Sample{}, err
	}
	defer session.Close()
	requests := make([]*client.Request, len(calls))
	for n, c := range calls {
		params := client.Params{"name": tool, "arguments": c.arguments}
		if requests[n], err = session.Prepare("tools/call", params, client.ToolResult(c.check)); err != nil {
			return bench.Sample{}, err
		}
	}
	made := 0
	sample, err := bench.Latency(ctx, func() error {
		made++
		return session.Do(requests[made%len(requests)])
	}, duration)
	return sample, d.server.WithLogTail(err)
}
