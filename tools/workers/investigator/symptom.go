package investigator

import (
	"cmp"
	"context"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/persistence/detections"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/tools/detect/classifiers"
	"github.com/callboard/callboard/tools/detect/rules"
	"github.com/callboard/callboard/tools/detect/signature"
	"github.com/callboard/callboard/tools/query/field"
)

// symptom is where and how a trace shows its incident.
type symptom struct {
	span int
	// text is the error, or what a detection matched. It is untrusted text from the trace.
	text string
	// reason is a classifier's, in the server's words.
	reason string
}

// symptomLocator returns a function that finds a detection's symptom in a trace, or an error's
// if d is nil. The root stands in when no one span is at fault, as with a model's verdict.
func symptomLocator(d *detections.Detection) (func(context.Context, *trace.Trace) (symptom, error), error) {
	if d == nil {
		return locateError, nil
	}
	rule, _, err := rules.Compile(d.Rule)
	if err != nil {
		return nil, err
	}
	if at := slices.IndexFunc(classifiers.All, func(c classifiers.Classifier) bool { return c.Slug == classifierOf(d) }); at >= 0 {
		return func(_ context.Context, t *trace.Trace) (symptom, error) {
			var reading classifiers.TraceView
			reading.Reset(t)
			if finding := classifiers.All[at].Classify(&reading, rule.Covers); finding.Score > 0 {
				return symptom{finding.Span, excerpt(finding.Excerpt), finding.Reason}, nil
			}
			return symptom{span: t.Root}, nil
		}, nil
	}
	if rule.Question() != "" {
		return func(_ context.Context, t *trace.Trace) (symptom, error) { return symptom{span: t.Root}, nil }, nil
	}
	scorer := rules.NewSet([]*rules.Rule{rule}).Scorer()
	return func(ctx context.Context, t *trace.Trace) (symptom, error) {
		deepest := -1
		err := scorer.Score(ctx, &field.Subject{Trace: t}, true, func(_, span int) {
			if deepest < 0 || t.Spans[span].Depth > t.Spans[deepest].Depth {
				deepest = span
			}
		})
		if deepest < 0 {
			return symptom{span: t.Root}, err
		}
		if d.Rule.Type == "pii" {
			return symptom{span: deepest}, err // A fix must not spread what was leaked.
		}
		input, output, failure := rule.Excerpts(&t.Spans[deepest])
		return symptom{span: deepest, text: excerpt(cmp.Or(failure, output, input))}, err
	}, nil
}

func locateError(_ context.Context, t *trace.Trace) (symptom, error) {
	failing := signature.FailingSpan(t)
	for n := range t.Spans {
		if &t.Spans[n] == failing {
			return symptom{span: n, text: excerpt(failing.Error)}, nil
		}
	}
	return symptom{span: t.Root}, nil
}

func classifierOf(d *detections.Detection) string {
	return gjson.GetBytes(d.Rule.Config, "classifier_slug").Str
}
