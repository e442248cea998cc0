package indexer

import (
	"math"
	"time"

	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/persistence/index/analysis"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/tools/query/field"
	"github.com/callboard/callboard/tools/workspace"
)

// deriver makes the documents of one segment, in one pass over each trace.
type deriver struct {
	builder    index.Builder
	passages   analysis.Passages
	columns    field.Extractor
	aggregates []index.Aggregate
	positions  map[aggregateKey]int
}

type aggregateKey struct {
	dimension index.Dimension
	name      string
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
	d.aggregates, d.positions = d.aggregates[:0], map[aggregateKey]int{}
	var models []string
	for n := range t.Spans {
		span := &t.Spans[n]
		d.count(span)
		if span.Model != "" && (len(models) == 0 || models[len(models)-1] != span.Model) {
			models = append(models, span.Model)
		}
	}
	d.label(analysis.ModelField, models...)
	d.label(analysis.WorkflowField, t.Workflow)
	d.label(analysis.FrameworkField, t.Framework)
	d.label(analysis.EnvironmentField, t.Environment)
	d.label(analysis.SessionField, t.Session)
	d.label(analysis.UserField, t.User)
	d.label(analysis.VersionField, t.Version)
	d.label(analysis.TagField, t.Tags...)
	d.label(analysis.MarkerField, t.Markers...)
	for _, aggregate := range d.aggregates {
		if aggregate.Dimension == index.Tools {
			d.label(analysis.ToolField, aggregate.Name)
		}
	}
	d.builder.End(&index.Row{
		Trace: t.ID, Workflow: t.Workflow, Start: t.Start, Stored: t.Head.First, Updated: t.Head.Last,
		Duration: t.Duration.Round(time.Microsecond), Tokens: t.Usage.Total(), Cost: t.Cost, Errors: int64(t.Errors), Aggregates: append(d.aggregates, findings...),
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

// count adds a span to the aggregate of its tool or its model.
func (d *deriver) count(span *trace.Span) {
	call := func(f *index.Metrics) {
		f.Count++
		f.Duration += min(span.Duration(), math.MaxInt64-f.Duration)
		if span.Failed {
			f.Errors++
		}
	}
	if span.ToolCall {
		call(d.metricsOf(index.Tools, span.Tool))
	}
	if span.Unpriced {
		d.metricsOf(index.Unpriced, index.UnpricedName(span.Provider, span.Model)).Count++
	}
	if spent := span.Counted && (span.Usage.Total() > 0 || span.Cost > 0); span.ModelCall || spent {
		model := d.metricsOf(index.Models, span.Model)
		if span.ModelCall || span.Kind != trace.LLM { // A wrapper may have the tokens, but its steps are the calls.
			call(model)
		}
		if span.Counted {
			model.Tokens += span.Usage.Total()
			model.Cost += span.Cost
		}
	}
}

// metricsOf returns the current trace's metrics for a dimension and name, adding them if
// they are new.
func (d *deriver) metricsOf(dimension index.Dimension, name string) *index.Metrics {
	at, known := d.positions[aggregateKey{dimension, name}]
	if !known {
		at = len(d.aggregates)
		d.positions[aggregateKey{dimension, name}], d.aggregates = at, append(d.aggregates, index.Aggregate{Dimension: dimension, Name: name})
	}
	return &d.aggregates[at].Metrics
}
