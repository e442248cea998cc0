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
			b := &durabilityClient{mcpClient: r.newClient(t, transports[len(workloads)%len(transports)])}
			workloads = append(workloads, workload{b.round, b.verifyRemaining})
		}
	}
	withJudge := r.newClient(r.permanentTenants[1], client.Stateless)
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
func (b *durabilityClient) round(ctx context.Context, rng *rand.Rand) error {
	defer b.closeSession()
	b.batchCount++
	p := b.write(ctx, rng)
	if err := b.verify(ctx, p); err != nil {
		return err
	}
	b.call("search_traces", client.Params{"query": commonWord, "mode": pick(rng, []string{"keyword", "semantic"}), "limit": 5})
	if bits.OnesCount(uint(b.batchCount)) == 1 {
		b.kept = append(b.kept, p)
		return nil
	}
	b.pending = append(b.pending, p)
	if len(b.pending) <= maxPendingBatches {
		return nil
	}
	p, b.pending = b.pending[0], b.pending[1:]
	if err := b.verify(ctx, p); err != nil {
		return err
	}
	if err := b.deleteBatch(ctx, p); err != nil {
		return err
	}
	return b.verify(ctx, p)
}

// verifyRemaining verifies every batch that has not been deleted.
func (b *durabilityClient) verifyRemaining(ctx context.Context) error {
	defer b.closeSession()
	for _, p := range append(b.kept, b.pending...) {
		if err := b.verify(ctx, p); err != nil {
			return err
		}
	}
	return nil
}

// write sends a new batch. It sends each trace once, whatever the outcome.
func (b *durabilityClient) write(ctx context.Context, rng *rand.Rand) *traceBatch {
	p := &traceBatch{TraceBatch: checks.TraceBatch{Name: fmt.Sprintf("page%d", b.batchCount)}}
	for n := range tracesPerBatch {
		sleep(ctx, randomDuration(rng, 0, 500*time.Millisecond))
		s := b.randomTrace(rng, traceID(b.batchCount, n), p.Name, 20)
		s.tokens, s.failed = 1<<n, rng.IntN(50) == 0
		var got reply
		if rng.IntN(3) == 0 {
			got = b.call("log_trace", s.logTraceArguments())
			p.ids[n] = got.get("trace_id").Str
		} else {
			got, p.ids[n] = b.send(b.tenant, ingestRoute, otlpExport(s)), s.id
		}
		p.Writes = append(p.Writes, checks.Write{Outcome: got.Outcome, Text: s.text()})
	}
	return p
}

// deleteBatch deletes the acknowledged traces. One with an unknown outcome could still arrive afterwards.
func (b *durabilityClient) deleteBatch(ctx context.Context, p *traceBatch) error {
	query := url.Values{}
	for n, write := range p.Writes {
		if write.Outcome == checks.OK {
			query.Add("trace_id", p.ids[n])
			p.deleted |= 1 << n
		}
	}
	if p.deleted == 0 {
		return nil
	}
	return b.mustDelete(ctx, "/admin/projects/"+b.id+"/traces?"+query.Encode())
}

// verify reads a batch by search, by analytics and by id, and checks its whole history.
func (b *durabilityClient) verify(ctx context.Context, p *traceBatch) error {
	for _, view := range []func(context.Context, *traceBatch) (checks.Read, error){b.readBySearch, b.readByAnalytics, b.readByID} {
		reading, err := view(ctx, p)
		if err != nil {
			return err
		}
		reading.Deleted = p.deleted
		p.Reads = append(p.Reads, reading)
	}
	if err := b.countCheck(checks.WritesDurable, tracesPerBatch, checks.Durability(p.TraceBatch)); err != nil {
		return fmt.Errorf("%s: %w", b.marker, err)
	}
	return nil
}

func (b *durabilityClient) readBySearch(ctx context.Context, p *traceBatch) (checks.Read, error) {
	got, err := b.mustCall(ctx, "search_traces", client.Params{"query": p.Name, "match": "phrase", "limit": 100, "fields": []string{"total_tokens"}})
	reading := checks.Read{Tool: got.Name, Count: int(got.get("total").Int())}
	for _, result := range got.get("results").Array() {
		tokens := result.Get("total_tokens").Uint()
		reading.Found += tokens
		if n := bits.TrailingZeros64(tokens); n < tracesPerBatch && p.ids[n] == "" {
			p.ids[n] = result.Get("trace_id").Str
		}
	}
	return reading, err
}

func (b *durabilityClient) readByAnalytics(ctx context.Context, p *traceBatch) (checks.Read, error) {
	from, to := analyticsWindow()
	got, err := b.mustCall(ctx, "get_project_analytics", client.Params{"from": from, "to": to, "workflow_name": p.Name})
	return checks.Read{Tool: got.Name, Found: got.get("data.current.total_tokens").Uint(), Count: int(got.get("data.current.trace_count").Int())}, err
}

func (b *durabilityClient) readByID(ctx context.Context, p *traceBatch) (checks.Read, error) {
	reading := checks.Read{Tool: "get_trace_context", Texts: map[int]string{}}
	for n, id := range p.ids {
		if id == "" {
			continue
		}
		got, err := b.callUntilDefinite(ctx, reading.Tool, client.Params{"trace_id": id})
		if err != nil {
			return reading, err
		}
		if got.Outcome == checks.OK {
			var steps []string
			for _, step := range got.get(`spans.#(name%"` + stepPrefix + `*")#.input_value`).Array() {
				steps = append(steps, step.Str)
			}
			reading.Found, reading.Count, reading.Texts[n] = reading.Found|1<<n, reading.Count+1, strings.Join(steps, "\n")
		}
	}
	return reading, nil
}
