package indexer

import (
	"maps"
	"slices"
	"time"

	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/persistence/index/analysis"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/tools/query/field"
	"github.com/callboard/callboard/tools/workspace"
)

// deriver makes the documents of one segment, in one pass over each trace.
type deriver struct {
	builder  index.Builder
	passages analysis.Passages
	columns  field.Extractor
}

// traceTexts yields the searchable texts of a trace that belong to none of its spans.
func traceTexts(t *trace.Trace, yield func(string)) {
	yield(t.ID.String())
	yield(t.Workflow)
	t.CustomTexts(yield)
}

// spanTexts yields the searchable texts of a span.
func spanTexts(span *trace.Span, yield func(string)) {
	span.Texts(yield)
	span.CustomTexts(yield)
}

// addContent adds a trace's columns and text to the open document.
func (d *deriver) addContent(t *trace.Trace, scores map[string]float64) {
	d.columns.Each(&field.Subject{Trace: t, Scores: scores}, &d.builder)
	d.passages.Reset()
	passage := d.builder.Text
	text := func(text string) { d.passages.Add(text, passage) }
	traceTexts(t, text)
	for n := range t.Spans {
		spanTexts(&t.Spans[n], text)
	}
}

// endDocument adds a trace's labels, metrics, vector and findings, and closes its document.
func (d *deriver) endDocument(t *workspace.Trace, vector index.Vector, findings []index.Aggregate) {
	var models, tools []string
	for n := range t.Spans {
		span := &t.Spans[n]
		if span.Model != "" {
			models = append(models, span.Model)
		}
		if span.ToolCall {
			tools = append(tools, span.Tool)
		}
	}
	d.label(analysis.ModelField, slices.Compact(models)...)
	d.label(analysis.WorkflowField, t.Workflow)
	d.label(analysis.FrameworkField, t.Framework)
	d.label(analysis.EnvironmentField, t.Environment)
	d.label(analysis.SessionField, t.Session)
	d.label(analysis.UserField, t.User)
	d.label(analysis.VersionField, t.Version)
	d.label(analysis.TagField, t.Tags...)
	d.label(analysis.MarkerField, t.Markers...)
	slices.Sort(tools)
	d.label(analysis.ToolField, slices.Compact(tools)...)
	d.builder.End(&index.Row{
		Trace: t.ID, Workflow: t.Workflow, Start: t.Start, Stored: t.Head.First, Updated: t.Head.Last,
		Duration: t.Duration.Round(time.Microsecond), Tokens: t.Usage.Total(), Cost: t.Cost, Errors: int64(t.Errors), Aggregates: append(unpricedCalls(t.Trace), findings...),
	}, vector)
}

// label adds a label for each value of a field that is not empty.
func (d *deriver) label(field string, values ...string) {
	for _, value := range values {
		if value != "" {
			d.builder.Label(analysis.Label(field, value))
		}
	}
}

// unpricedCalls returns an aggregate for each model that has calls with no cost in a trace.
func unpricedCalls(t *trace.Trace) (aggregates []index.Aggregate) {
	calls := map[string]uint32{}
	for n := range t.Spans {
		if span := &t.Spans[n]; span.Unpriced {
			calls[index.UnpricedName(span.Provider, span.Model)]++
		}
	}
	for _, name := range slices.Sorted(maps.Keys(calls)) {
		aggregates = append(aggregates, index.Aggregate{Dimension: index.Unpriced, Name: name, Metrics: index.Metrics{Count: calls[name]}})
	}
	return aggregates
}
