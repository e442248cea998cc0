package judgments

import (
	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/spans"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

// Response is one answer to an evaluation's question.
type Response struct {
	Source      string    `json:"source" enum:"human,ai" default:"human"`
	Value       any       `json:"value" doc:"The answer, such as yes or no."`
	Score       *float64  `json:"score"`
	Explanation string    `json:"explanation" maxlen:"8000"`
	Author      string    `json:"author" maxlen:"1000"`
	CreatedAt   wire.Time `json:"created_at" doc:"ISO 8601. Now, if absent."`
}

// Run is one attempt by a judge to answer an evaluation's question.
type Run struct {
	Status    string    `json:"status" enum:"pending,completed,failed" required:"true"`
	Judge     string    `json:"judge" maxlen:"1000"`
	Error     string    `json:"error_message" maxlen:"8000"`
	CreatedAt wire.Time `json:"created_at" doc:"ISO 8601. Now, if absent."`
}

// Entry adds a response, a run, both or neither to the evaluation with its question. It is
// the stored form of an annotation of kind spans.Evaluation.
type Entry struct {
	SpanID   string    `json:"span_id,omitzero"`
	Question string    `json:"question"`
	Response *Response `json:"response,omitzero"`
	Run      *Run      `json:"run,omitzero"`
}

// ReadEntries returns the evaluation entries that are stored with a trace, oldest first.
func ReadEntries(r persistence.Reader, project ident.ID, id trace.ID) ([]Entry, error) {
	return persistence.LoadAll[Entry](r, spans.AnnotationKey(project, id, spans.Evaluation))
}
