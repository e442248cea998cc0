package investigator

import (
	"bytes"
	"cmp"
	"context"
	"hash/crc32"
	"slices"
	"time"

	"github.com/callboard/callboard/persistence/fixes"
	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/detect/scoring"
	"github.com/callboard/callboard/tools/detect/signature"
	"github.com/callboard/callboard/tools/query"
	"github.com/callboard/callboard/tools/workspace"
)

const (
	unaffectedSample = 20
	// sampleReadTimeout cuts a sample of very large traces short.
	sampleReadTimeout = 2 * time.Second
)

// bottomK is a bottom-k sample: the traces whose ids have the least hashes. It does not depend on
// the order in which they are offered, and changes little as more arrive.
type bottomK struct {
	size int
	ids  []trace.ID
}

func byHash(a, b trace.ID) int {
	return cmp.Or(cmp.Compare(crc32.ChecksumIEEE(a[:]), crc32.ChecksumIEEE(b[:])), bytes.Compare(a[:], b[:]))
}

func (s *bottomK) offer(id trace.ID) {
	if len(s.ids) == s.size && byHash(id, s.ids[s.size-1]) > 0 {
		return
	}
	at, _ := slices.BinarySearchFunc(s.ids, id, byHash)
	s.ids = slices.Insert(s.ids, at, id)[:min(len(s.ids)+1, s.size)]
}

// readSamples observes the traces that the fix links to, picks the example, and observes some
// unaffected traces to compare them with.
func (inv *investigation) readSamples(ctx context.Context) error {
	if err := inv.readAffected(ctx); err != nil || len(inv.affected) == 0 {
		return err
	}
	steps := map[string]int{}
	for _, o := range inv.affected {
		steps[o.focus.name]++
	}
	inv.example = slices.MaxFunc(inv.affected, func(a, b *observation) int { return cmp.Compare(steps[a.focus.name], steps[b.focus.name]) })

	// Traces of the same segment or step compare best, but there may be none.
	for _, conditions := range [][]fixes.Condition{inv.segment(), inv.found.Scope} {
		if len(conditions) == 0 {
			continue
		}
		if err := inv.readUnaffected(ctx, conditions); err != nil || len(inv.unaffected) > 0 {
			return err
		}
	}
	return inv.readUnaffected(ctx, nil)
}

// readAffected observes the incident's examples, each at the span that shows the problem.
func (inv *investigation) readAffected(ctx context.Context) (err error) {
	var compiled *scoring.CompiledDetections
	d := inv.incident.Detected
	if d != nil {
		compiled, err = scoring.CompileAll(ctx, inv.w)
		if err != nil {
			return err
		}
	}
	var ids []trace.ID
	for _, example := range inv.incident.Examples {
		ids = append(ids, example.Trace)
	}
	slices.SortFunc(ids, byHash)
	inv.affected, err = inv.observeAll(ctx, ids, func(t *workspace.Trace) (*observation, error) {
		if d != nil {
			flag, err := compiled.FlagOf(ctx, inv.w, inv.reader.View().Snapshot, t, d)
			o := observe(t.Trace, &t.Spans[flag.Span])
			o.text, o.reason = excerpt(flag.Excerpt), flag.Reason
			return o, err
		}
		span := cmp.Or(failureAt(t.Trace, inv.incident.Step), signature.FailingSpan(t.Trace), &t.Spans[t.Root])
		o := observe(t.Trace, span)
		o.text, o.errorClass = excerpt(span.Error), excerpt(span.ErrorType())
		return o, nil
	})
	return err
}

// failureAt returns the last span of a step that failed, or nil. Earlier ones may have been retried.
func failureAt(t *trace.Trace, step string) *trace.Span {
	for n := len(t.Spans) - 1; n >= 0; n-- {
		if span := &t.Spans[n]; span.Failed && span.Step() == step {
			return span
		}
	}
	return nil
}

// readUnaffected observes traces of the workflow that meet some conditions, have no error and are
// not in the incident. For a change they are from before it.
func (inv *investigation) readUnaffected(ctx context.Context, conditions []fixes.Condition) error {
	var filter index.Filter
	if c := inv.incident.Change; c != nil {
		filter.Bounds = []index.Bound{index.StartsIn(wire.Earliest, c.Since)}
	}
	sample := bottomK{size: unaffectedSample}
	err := inv.scan(ctx, filter, inv.inWorkflow(conditions...), func(b *query.Batch) error {
		for _, doc := range b.Rows {
			if id := b.Part.Trace[doc]; b.Part.Errors[doc] == 0 && !inv.impact.traces[id] {
				sample.offer(id)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	inv.unaffected, err = inv.observeAll(ctx, sample.ids, func(t *workspace.Trace) (*observation, error) {
		return observe(t.Trace, &t.Spans[t.Root]), nil
	})
	return err
}

// observeAll observes the finalized traces among ids, one at a time and in order.
func (inv *investigation) observeAll(ctx context.Context, ids []trace.ID, observeOne func(*workspace.Trace) (*observation, error)) ([]*observation, error) {
	all := make([]*observation, len(ids))
	_, err := inv.w.ScanTraces(ctx, inv.reader.View().Snapshot, ids, 1, time.Now().Add(sampleReadTimeout), func() workspace.Visitor {
		return func(n int, t *workspace.Trace) (err error) {
			if t.IsFinal() && len(t.Spans) > 0 {
				all[n], err = observeOne(t)
			}
			return err
		}
	})
	return slices.DeleteFunc(all, func(o *observation) bool { return o == nil }), err
}

// fieldValue is one text that a field has.
type fieldValue struct{ field, text string }

// findSources finds a trace of the incident for each value that the fix can only quote. A
// quotation is deleted with its trace, so that trace must really hold the text.
func (inv *investigation) findSources(ctx context.Context) error {
	inv.sources = map[fieldValue]trace.ID{}
	for _, c := range slices.Concat(inv.causes(), inv.found.Alternatives, inv.segment()) {
		for _, value := range valuesOf(c) {
			text, isText := value.(string)
			if !isText || isShown(c.Field, text) {
				continue
			}
			sample := bottomK{size: 1}
			err := inv.scan(ctx, inv.filter, []fixes.Condition{{Field: c.Field, Value: text}}, func(b *query.Batch) error {
				for _, doc := range b.Rows {
					sample.offer(b.Part.Trace[doc])
				}
				return nil
			})
			if err != nil {
				return err
			}
			for _, id := range sample.ids {
				inv.sources[fieldValue{c.Field, text}] = id
			}
		}
	}
	return nil
}
