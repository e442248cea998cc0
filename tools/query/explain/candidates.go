package explain

import (
	"context"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/tools/query"
	"github.com/callboard/callboard/tools/query/explain/causes"
	"github.com/callboard/callboard/tools/query/field"
)

const (
	// maxFeatureBytes bounds the memory of a table's features. Fields past it are skipped.
	maxFeatureBytes = 128 << 20
	// minFieldsAtOnce is the fewest fields that are loaded between two checks of that bound.
	minFieldsAtOnce = 4
	// maxFieldFeatures is more than the features of one field: its values, thresholds and absences.
	maxFieldFeatures = 2 * maxValues
)

// columns has one field's column in each of a comparison's segments.
type columns []*column.Column

// candidate is a field whose features are being read.
type candidate struct {
	causes.Field
	source  *field.Field
	columns columns
	// onEveryRoot says that each trace that has this span's field has it on its first span.
	onEveryRoot bool
}

// spanContext has the columns that say which step each span is, and whether it failed.
type spanContext struct {
	toolName, spanName, status columns
	// step is nil unless the question is about a problem at one step.
	step columns
	// failures returns the result of findFailures, which it works out once.
	failures func() [][]failure
}

func (c *comparison) segmentOf(part *index.Part) int {
	return slices.IndexFunc(c.segments, func(s *segment) bool { return s.part == part })
}

// readColumns returns a field's stored columns. It never reads a trace.
func (c *comparison) readColumns(ctx context.Context, f *field.Field) (columns, error) {
	read := make(columns, len(c.segments))
	return read, c.scan(ctx, c.window, func(b *query.Batch) (err error) {
		if at := c.segmentOf(b.Part); at >= 0 {
			read[at], err = b.StoredColumn(f)
		}
		return err
	})
}

func (c *comparison) readSpanContext(ctx context.Context) (spans spanContext, err error) {
	wanted := map[string]*columns{"tool_name": &spans.toolName, "span_name": &spans.spanName, "status": &spans.status}
	if c.problem != nil && c.problem.Step != nil {
		wanted[c.problem.Step.Field] = &spans.step
	}
	for name, into := range wanted {
		f, err := field.Parse(name)
		if err != nil {
			return spans, err
		}
		*into, err = c.readColumns(ctx, f)
		if err != nil {
			return spans, err
		}
	}
	if spans.toolName == nil {
		spans.toolName = spans.step
	}
	spans.failures = sync.OnceValue(func() [][]failure { return c.findFailures(spans) })
	return spans, nil
}

// loadCandidates adds the fields that could be causes to the table, and returns how many it had no room for.
func (c *comparison) loadCandidates(ctx context.Context) (skipped int, err error) {
	fields, err := c.reader.Fields(ctx, c.window)
	if err != nil {
		return 0, err
	}
	spans, err := c.readSpanContext(ctx)
	if err != nil {
		return 0, err
	}
	var loaded []*candidate
	room := maxFeatureBytes / (len(c.table.Starts)/8 + 1)
	waiting := c.candidateFields(fields)
	for len(waiting) > 0 && room > 0 {
		// Processors stand idle at the end of each batch, so it takes all the fields that are sure to fit.
		count := min(len(waiting), max(minFieldsAtOnce, room/maxFieldFeatures))
		batch, err := c.loadAll(ctx, waiting[:count], spans)
		if err != nil {
			return 0, err
		}
		for _, f := range batch {
			room -= len(f.Features)
		}
		loaded, waiting = append(loaded, batch...), waiting[count:]
	}
	for _, f := range loaded {
		dropBorrowedFeatures(f, loaded)
		c.table.Fields = append(c.table.Fields, &f.Field)
	}
	return len(waiting), nil
}

// loadAll reads the features of some fields in parallel.
func (c *comparison) loadAll(ctx context.Context, fields []*field.Field, spans spanContext) ([]*candidate, error) {
	loaded := make([]*candidate, len(fields))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for n, f := range fields {
		loaded[n] = &candidate{source: f}
		group.Go(func() (err error) {
			defer fault.RecoverTo(&err)
			return c.load(ctx, loaded[n], spans)
		})
	}
	return loaded, group.Wait()
}

// load reads a candidate's features.
func (c *comparison) load(ctx context.Context, f *candidate, spans spanContext) (err error) {
	f.Field = causes.Field{
		Name: f.source.Name, Given: c.isGiven(f.source), Release: isRelease(f.source), Setting: isSetting(f.source),
		Stratum: c.isStratum(f.source),
		AnySpan: f.source.Level == column.Spans && c.Selection.Level == column.Traces,
	}
	f.columns, err = c.readColumns(ctx, f.source)
	if err != nil {
		return err
	}
	defer func() { f.columns = nil }()
	return c.workspace.RunFair(ctx, func() error {
		if !f.Given {
			c.addThresholds(f)
		}
		if f.Name == inputSize {
			f.Features = slices.DeleteFunc(f.Features, func(feature *causes.Feature) bool { return !meansLongInput(feature) })
			return nil
		}
		for n := range f.columns {
			f.columns[n] = withDictionary(f.columns[n])
		}
		values := c.commonValues(f)
		if isAttribute(f.source) && slices.ContainsFunc(values, isOutcomeValue) {
			f.Features = nil
			return nil
		}
		c.addValues(f, values)
		if f.AnySpan {
			c.dropEffects(f, spans)
		}
		if f.source.Level == column.Spans && f.source.Key != "" {
			c.addAbsences(f, spans)
		}
		if f.AnySpan && c.isChange() {
			c.dropSymptoms(f)
		}
		return nil
	})
}
