package traces

import (
	"context"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/detect/scoring"
	"github.com/callboard/callboard/tools/workspace"
)

// Flag says which span a detection flagged, and why.
type Flag struct {
	// Detection is the display name, as in the trace's detections.
	Detection string       `json:"detection"`
	SpanID    trace.SpanID `json:"span_id"`
	SpanName  string       `json:"span_name"`
	Reason    string       `json:"reason"`
	// Excerpt is untrusted text from the trace.
	Excerpt string `json:"excerpt"`
	// FlaggedSpans is how many of the trace's spans the detection flagged, listed or not.
	FlaggedSpans int `json:"flagged_span_count"`

	found scoring.Flag
}

// flagLimits bounds the flags of one trace in a reply.
type flagLimits struct{ perDetection, total int }

var (
	searchFlags  = flagLimits{perDetection: 1, total: 10}
	contextFlags = flagLimits{perDetection: 5, total: 20}
	outlineFlags = flagLimits{perDetection: 1000, total: 10_000}
)

// share returns the hits with only as many spans as fit the limits. Every detection gets one span
// before any gets a second.
func (l flagLimits) share(hits []scoring.Hit) (shared []scoring.Hit) {
	hits = hits[:min(len(hits), l.total)]
	for _, hit := range hits {
		hit.Spans = min(hit.Spans, l.perDetection, l.total/len(hits))
		shared = append(shared, hit)
	}
	return shared
}

// findFlags describes a trace's hits. It runs their rules again, and costs nothing if there are
// none. The caller must be running under the fair scheduler.
func findFlags(ctx context.Context, w *workspace.Workspace, r persistence.Reader, t *workspace.Trace, hits []scoring.Hit, limits flagLimits) (flags []Flag, err error) {
	if len(hits) == 0 {
		return nil, nil
	}
	compiled, err := scoring.CompileAll(ctx, w)
	if err != nil {
		return nil, err
	}
	found, err := compiled.Flags(ctx, w, r, t, limits.share(hits))
	counts := map[string]int{}
	for _, hit := range hits {
		counts[hit.Detection.Key()] = hit.Spans
	}
	for _, flag := range found {
		span := &t.Spans[flag.Span]
		flags = append(flags, Flag{
			Detection: flag.Detection.Name, SpanID: span.ID, SpanName: wire.Clip(span.Name, maxName),
			Reason: flag.Reason, Excerpt: flag.Excerpt, FlaggedSpans: counts[flag.Detection.Key()], found: flag,
		})
	}
	return flags, err
}

// loadFlags returns a trace's flags, up to some limits. The result is not nil.
func loadFlags(ctx context.Context, w *workspace.Workspace, t *workspace.Trace, hits []scoring.Hit, limits flagLimits) (flags []Flag, err error) {
	if len(hits) > 0 {
		err = w.RunFair(ctx, func() error {
			return w.Read(ctx, func(r persistence.Reader) error {
				flags, err = findFlags(ctx, w, r, t, hits, limits)
				return err
			})
		})
	}
	return append([]Flag{}, flags...), err
}
