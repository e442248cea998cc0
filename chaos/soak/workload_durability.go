package soak

import (
	"context"
	"fmt"
	"math/bits"
	"math/rand/v2"
	"net/url"
	"strings"
	"time"

	"github.com/callboard/callboard/chaos/client"
	"github.com/callboard/callboard/chaos/soak/checks"
)

const (
	tracesPerBatch = 12
	// maxPendingBatches is how many batches wait to be read again, so that faults happen between the
	// reads.
	maxPendingBatches = 4
)

// A durabilityClient writes batches of traces, and reads each batch back at once, some rounds later,
// and after deleting it. Batches whose number is a power of two are kept to the end of the run.
type durabilityClient struct {
	*mcpClient
	batchCount    int
	pending, kept []*traceBatch
}

// A traceBatch is the history of one batch, with what is needed to read and delete its traces.
type traceBatch struct {
	checks.TraceBatch
	// ids lacks the logged traces that were not acknowledged, until a search finds them.
	ids     [tracesPerBatch]string
	deleted uint64
}

// durabilityWorkloads returns two durabilityClients for each transport, each with a project of its
// own.
func (r *run) durabilityWorkloads(ctx context.Context) (workloads []workload, err error) {
	for range len(transports) {
		tenants, err := r.newPermanentTenants(ctx, 2, nil, nil)
		if err != nil {
			return nil, err
		}
		for _, t := range tenants {
			d := &durabilityClient{mcpClient: r.newClient(t, transports[len(workloads)%len(transports)])}
			workloads = append(workloads, workload{d.round, d.verifyRemaining})
		}
	}
	withJudge := r.newClient(r.permanentTenants[1], client.OpenStateless)
	defer withJudge.closeSession()
	return workloads, withJudge.createJudgeDetection(ctx)
}

// createJudgeDetection creates a detection that sends each of the tenant's traces to the mock model.
func (c *mcpClient) createJudgeDetection(ctx context.Context) error {
	groups, err := c.mustCall(ctx, "list_detection_groups", nil)
	if err != nil {
		return err
	}
	_, err = c.callUntilDefinite(ctx, "create_detection", client.Params{
		"display_name": "Promised a refund", "group_id": groups.get("groups.0.id").Str,
		"type": "classifier", "config": client.Params{"question": "Does the assistant promise a refund?"},
	})
	return err
}

// round writes and verifies a new batch. Once enough are pending, it verifies the oldest, deletes it
// and verifies it again.
func (d *durabilityClient) round(ctx context.Context, rng *rand.Rand) error {
	defer d.closeSession()
	d.batchCount++
	batch := d.write(ctx, rng)
	if err := d.verify(ctx, batch); err != nil {
		return err
	}
	d.call("search_traces", client.Params{"query": commonWord, "mode": pick(rng, []string{"keyword", "semantic"}), "limit": 5})
	if bits.OnesCount(uint(d.batchCount)) == 1 {
		d.kept = append(d.kept, batch)
		return nil
	}
	d.pending = append(d.pending, batch)
	if len(d.pending) <= maxPendingBatches {
		return nil
	}
	batch, d.pending = d.pending[0], d.pending[1:]
	if err := d.verify(ctx, batch); err != nil {
		return err
	}
	if err := d.deleteBatch(ctx, batch); err != nil {
		return err
	}
	return d.verify(ctx, batch)
}

// verifyRemaining verifies every batch that has not been deleted.
func (d *durabilityClient) verifyRemaining(ctx context.Context) error {
	defer d.closeSession()
	for _, batch := range append(d.kept, d.pending...) {
		if err := d.verify(ctx, batch); err != nil {
			return err
		}
	}
	return nil
}

// write sends a new batch. It sends each trace once, whatever the outcome.
func (d *durabilityClient) write(ctx context.Context, rng *rand.Rand) *traceBatch {
	batch := &traceBatch{TraceBatch: checks.TraceBatch{Name: fmt.Sprintf("page%d", d.batchCount)}}
	for n := range tracesPerBatch {
		sleep(ctx, randomDuration(rng, 0, 500*time.Millisecond))
		trace := d.randomTrace(rng, traceID(d.batchCount, n), batch.Name, 20)
		trace.tokens, trace.failed = 1<<n, rng.IntN(50) == 0
		var got reply
		if rng.IntN(3) == 0 {
			got = d.call("log_trace", trace.logTraceArguments())
			batch.ids[n] = got.get("trace_id").Str
		} else {
			got, batch.ids[n] = d.send(d.tenant, ingestRoute, otlpExport(trace)), trace.id
		}
		batch.Writes = append(batch.Writes, checks.Write{Outcome: got.Outcome, Text: trace.text()})
	}
	return batch
}

// deleteBatch deletes the acknowledged traces. One with an unknown outcome could still arrive afterwards.
func (d *durabilityClient) deleteBatch(ctx context.Context, batch *traceBatch) error {
	query := url.Values{}
	for n, write := range batch.Writes {
		if write.Outcome == checks.OK {
			query.Add("trace_id", batch.ids[n])
			batch.deleted |= 1 << n
		}
	}
	if batch.deleted == 0 {
		return nil
	}
	return d.mustDelete(ctx, "/admin/projects/"+d.id+"/traces?"+query.Encode())
}

// verify reads a batch by search, by analytics and by id, and checks its whole history.
func (d *durabilityClient) verify(ctx context.Context, batch *traceBatch) error {
	for _, readWith := range []func(context.Context, *traceBatch) (checks.Read, error){d.readBySearch, d.readByAnalytics, d.readByID} {
		read, err := readWith(ctx, batch)
		if err != nil {
			return err
		}
		read.Deleted = batch.deleted
		batch.Reads = append(batch.Reads, read)
	}
	if err := d.countCheck(checks.WritesDurable, tracesPerBatch, checks.Durability(batch.TraceBatch)); err != nil {
		return fmt.Errorf("%s: %w", d.marker, err)
	}
	return nil
}

func (d *durabilityClient) readBySearch(ctx context.Context, batch *traceBatch) (checks.Read, error) {
	got, err := d.mustCall(ctx, "search_traces", client.Params{"query": batch.Name, "match": "phrase", "limit": 100, "fields": []string{"total_tokens"}})
	read := checks.Read{Tool: got.Name, Count: int(got.get("total").Int())}
	for _, result := range got.get("results").Array() {
		tokens := result.Get("total_tokens").Uint()
		read.Found += tokens
		if n := bits.TrailingZeros64(tokens); n < tracesPerBatch && batch.ids[n] == "" {
			batch.ids[n] = result.Get("trace_id").Str
		}
	}
	return read, err
}

func (d *durabilityClient) readByAnalytics(ctx context.Context, batch *traceBatch) (checks.Read, error) {
	from, to := analyticsWindow()
	got, err := d.mustCall(ctx, "get_project_analytics", client.Params{"from": from, "to": to, "workflow_name": batch.Name})
	return checks.Read{Tool: got.Name, Found: got.get("data.current.total_tokens").Uint(), Count: int(got.get("data.current.trace_count").Int())}, err
}

func (d *durabilityClient) readByID(ctx context.Context, batch *traceBatch) (checks.Read, error) {
	read := checks.Read{Tool: "get_trace_context", Texts: map[int]string{}}
	for n, id := range batch.ids {
		if id == "" {
			continue
		}
		got, err := d.callUntilDefinite(ctx, read.Tool, client.Params{"trace_id": id})
		if err != nil {
			return read, err
		}
		if got.Outcome == checks.OK {
			var steps []string
			for _, step := range got.get(`spans.#(name%"` + stepPrefix + `*")#.input_value`).Array() {
				steps = append(steps, step.Str)
			}
			read.Found, read.Count, read.Texts[n] = read.Found|1<<n, read.Count+1, strings.Join(steps, "\n")
		}
	}
	return read, nil
}
