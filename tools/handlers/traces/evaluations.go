package traces

import (
	"context"
	"slices"

	"github.com/callboard/callboard/persistence/judgments"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/tools"
	"github.com/callboard/callboard/tools/handlers/evaluations"
)

type evaluationsInput struct {
	TraceID      string   `json:"trace_id" required:"true"`
	SpanID       string   `json:"span_id" doc:"Only the evaluations of this span."`
	EvaluationID ident.ID `json:"evaluation_id" doc:"Only this one, to page through its responses and runs."`
	evaluations.Paging
}

type evaluationsOutput struct {
	TraceID trace.ID `json:"trace_id"`
	evaluations.Page
}

func getEvaluations(ctx context.Context, call tools.Call, in evaluationsInput) (out evaluationsOutput, err error) {
	if out.TraceID, err = ParseID("trace_id", in.TraceID); err != nil {
		return out, err
	}
	t, err := Load(ctx, call.Workspace, out.TraceID)
	if err != nil {
		return out, err
	}
	defer t.Release()
	all, err := evaluations.ForTrace(ctx, call.Workspace, t)
	if err != nil {
		return out, err
	}
	if in.SpanID != "" {
		span, err := parseSpanID(in.SpanID)
		if err != nil {
			return out, err
		}
		all = slices.DeleteFunc(all, func(e evaluations.Evaluation) bool { return e.SpanID == nil || *e.SpanID != span.String() })
		if _, err := FindSpan(t.Trace, in.SpanID); err != nil && len(all) == 0 {
			return out, err
		}
	}
	if !in.EvaluationID.IsZero() {
		all = slices.DeleteFunc(all, func(e evaluations.Evaluation) bool { return e.ID != in.EvaluationID })
		if len(all) == 0 {
			return out, fault.NotFoundf("Evaluation not found: %s.", in.EvaluationID)
		}
	}
	out.Page = in.Page(all, tools.MaxReplyBytes)
	return out, nil
}

type evaluationInput struct {
	TraceID  string              `json:"trace_id" required:"true"`
	SpanID   string              `json:"span_id" doc:"Omit it to evaluate the whole trace."`
	Question string              `json:"question" required:"true" maxlen:"1000" doc:"The same trace, span and question are one evaluation."`
	Response *judgments.Response `json:"response" doc:"An answer to add."`
	Run      *judgments.Run      `json:"run" doc:"A judge's attempt to add."`
}

type evaluationOutput struct {
	EvaluationID ident.ID `json:"evaluation_id"`
	TraceID      trace.ID `json:"trace_id"`
}

// logEvaluation implements the log_evaluation tool. It does not look for the span, which may
// still be on its way.
func logEvaluation(ctx context.Context, call tools.Call, in evaluationInput) (out evaluationOutput, err error) {
	if out.TraceID, err = ParseID("trace_id", in.TraceID); err != nil {
		return out, err
	}
	entry := judgments.Entry{Question: in.Question, Response: in.Response, Run: in.Run}
	if in.SpanID != "" {
		span, err := parseSpanID(in.SpanID)
		if err != nil {
			return out, err
		}
		entry.SpanID = span.String()
	}
	out.EvaluationID, err = evaluations.Add(ctx, call.Workspace, out.TraceID, entry)
	return out, err
}
