package convert

import (
	"errors"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/protocol/otlp"
)

// evaluation is a Langfuse score or a Phoenix annotation.
type evaluation struct {
	traceID, spanID                  string // spanID is empty if it is about the whole trace.
	time                             int64
	name, label, explanation, author string
	score                            gjson.Result
	human                            bool
}

// addEvaluation writes an evaluation as OpenTelemetry's gen_ai.evaluation.result event.
// It is a log record, so that it may come from a different file than its span.
func (r *Result) addEvaluation(e evaluation) error {
	if e.traceID == "" {
		return errors.New("this score belongs to no trace, and only the scores of traces and observations are stored")
	}
	log := logRecord{TraceID: e.traceID, SpanID: e.spanID, Time: e.time, EventName: "gen_ai.evaluation.result"}
	log.Attributes.addText("gen_ai.evaluation.name", e.name)
	if score := decoded(e.score); score.Type == gjson.Number {
		log.Attributes.add("gen_ai.evaluation.score.value", score)
	}
	log.Attributes.addText("gen_ai.evaluation.score.label", e.label)
	log.Attributes.addText("gen_ai.evaluation.explanation", e.explanation)
	log.Attributes.addText("gen_ai.evaluation.identifier", e.author)
	if e.human {
		log.Attributes.addText("gen_ai.evaluation.annotator_kind", "HUMAN")
	}
	return r.add(otlp.Logs, log, source{})
}
