package scoring

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/detections"
	"github.com/callboard/callboard/persistence/judgments"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/detect/rules"
	"github.com/callboard/callboard/tools/query/field"
	"github.com/callboard/callboard/tools/workspace"
)

// Hit is a detection that flags a trace, and how many of its spans.
type Hit struct {
	Detection *detections.Detection
	Spans     int
}

// Flag says where and why a detection flagged a trace. Flags are not stored. The index says which
// detections flag a trace, and their rules are run again to find the spans.
type Flag struct {
	Detection *detections.Detection
	// Span is an index in the trace's spans. It is the root if no one span is at fault.
	Span int
	// Excerpt is untrusted text: the part of the trace that shows the problem, or a model's
	// explanation of its verdict. A pii rule's has placeholders in place of what it found.
	Excerpt string
	// Reason is in the words of the server and of the rule, and has none of the trace's.
	Reason string

	rule *rules.Rule
}

// MatchedTexts returns the pieces of the span's text that were flagged.
func (f Flag) MatchedTexts(t *trace.Trace) []string {
	if f.rule == nil {
		return nil
	}
	return f.rule.MatchedTexts(&t.Spans[f.Span], f.Excerpt)
}

const (
	maxExplanationChars = 400
	maxQuestionChars    = 200
	// staleReason is for a hit that a paused detection keeps, though later spans changed the trace.
	staleReason = "the rule flagged an earlier state of this trace"
)

// FlagOf returns the first of a detection's flags on a trace that it is known to flag. To look at
// many traces, call it on the result of CompileOne, which runs no other rule.
func (c *CompiledDetections) FlagOf(ctx context.Context, w *workspace.Workspace, r persistence.Reader, t *workspace.Trace, d *detections.Detection) (Flag, error) {
	flags, err := c.Flags(ctx, w, r, t, []Hit{{d, 1}})
	if len(flags) == 0 {
		return Flag{Detection: d, Span: t.Root}, err
	}
	return flags[0], nil
}

// Flags returns from one to Hit.Spans flags for each of a trace's hits, in their order. A
// detection's deepest spans come first, since their ancestors often only repeat their text. A hit
// of a rule that has since been changed or deleted has none.
func (c *CompiledDetections) Flags(ctx context.Context, w *workspace.Workspace, r persistence.Reader, t *workspace.Trace, hits []Hit) (flags []Flag, err error) {
	if len(hits) == 0 {
		return nil, nil
	}
	finder := flagFinder{compiled: c, project: w, reader: r, trace: t}
	finder.subject, err = w.Subject(r, t)
	if err != nil {
		return nil, err
	}
	for _, hit := range hits {
		key := hit.Detection.Key()
		at := slices.IndexFunc(c.entries, func(entry compiledDetection) bool { return entry.key == key })
		if at < 0 {
			continue
		}
		found, err := finder.find(ctx, at, hit.Spans)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		if len(found) == 0 {
			found = []Flag{{Span: t.Root, Reason: staleReason}}
		}
		for _, flag := range found {
			flag.Detection, flag.rule = hit.Detection, c.entries[at].rule
			flags = append(flags, flag)
		}
	}
	return flags, nil
}

// flagFinder finds the flags of one trace.
type flagFinder struct {
	compiled *CompiledDetections
	project  *workspace.Workspace
	reader   persistence.Reader
	trace    *workspace.Trace
	subject  *field.Subject
	// active holds the spans that each rule of the compiled set flags, once one has been asked for.
	active map[int][]int
}

// find returns up to limit flags of the compiled detection with the given index.
func (f *flagFinder) find(ctx context.Context, at, limit int) (flags []Flag, err error) {
	rule := f.compiled.entries[at].rule
	if rule.Question() != "" {
		return f.verdict(rule)
	}
	if finding, ok := rule.Classify(f.trace.Trace); ok {
		if finding.Score == 0 {
			return nil, nil
		}
		return []Flag{{Span: finding.Span, Excerpt: finding.Excerpt, Reason: finding.Reason}}, nil
	}
	flagged, err := f.flaggedSpans(ctx, at)
	spans := f.trace.Spans
	slices.SortStableFunc(flagged, func(a, b int) int { return cmp.Compare(spans[b].Depth, spans[a].Depth) })
	for _, span := range flagged[:min(len(flagged), limit)] {
		excerpt, reason := rule.Evidence(ctx, f.subject, &spans[span])
		flags = append(flags, Flag{Span: span, Excerpt: excerpt, Reason: reason})
	}
	return flags, err
}

// flaggedSpans returns the spans that a compiled detection's rule flags. Active rules run in the
// indexer's own set, which has already searched the text of a trace that is still growing.
func (f *flagFinder) flaggedSpans(ctx context.Context, at int) (_ []int, err error) {
	if entry := f.compiled.entries[at]; entry.Paused {
		alone, err := f.run(ctx, rules.NewSet([]*rules.Rule{entry.rule}))
		return alone[0], err
	}
	if f.active == nil {
		f.active, err = f.run(ctx, f.compiled.set)
	}
	return f.active[at], err
}

// run returns the spans that each rule of a set flags, by the rule's index.
func (f *flagFinder) run(ctx context.Context, set *rules.Set) (map[int][]int, error) {
	flagged := map[int][]int{}
	err := set.Scorer().Score(ctx, f.subject, f.trace.IsFinal(), func(rule, span int) {
		flagged[rule] = append(flagged[rule], span)
	})
	return flagged, err
}

// verdict returns the flag of a question that a model answered yes to, with its latest explanation.
func (f *flagFinder) verdict(rule *rules.Rule) ([]Flag, error) {
	t := f.trace
	flag := Flag{Span: t.Root, Reason: fmt.Sprintf("a model answered yes to %q", wire.Clip(rule.Question(), maxQuestionChars))}
	if !rule.Covers(&t.Spans[t.Root]) {
		flag.Span = max(0, slices.IndexFunc(t.Spans, func(span trace.Span) bool { return rule.Covers(&span) }))
	}
	entries, err := judgments.ReadEntries(f.reader, f.project.ID, t.ID, nil)
	for _, entry := range entries {
		if entry.Question == rule.Question() && entry.Run != nil && entry.Response != nil && entry.Response.Value == "yes" {
			flag.Excerpt = wire.Clip(entry.Response.Explanation, maxExplanationChars)
		}
	}
	if errors.Is(err, persistence.ErrDamaged) { // Workspace.Scores has logged it.
		err = nil
	}
	return []Flag{flag}, err
}
