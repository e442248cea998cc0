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

// ReadEntries returns a trace's evaluation entries, oldest first: those that an export brought,
// and then those that are stored with it. exported is the trace's ExportedEvaluations, which
// count even if the trace has no annotations.
func ReadEntries(r persistence.Reader, project ident.ID, id trace.ID, exported []string) ([]Entry, error) {
	stored, err := persistence.LoadAll[Entry](r, spans.AnnotationKey(project, id, spans.Evaluation))
	if err != nil || len(exported) == 0 {
		return stored, err
	}
	// An export that is imported into the project that it came from repeats the stored entries.
	repeats := map[string]int{}
	for _, entry := range stored {
		text, err := wire.Marshal(entry)
		if err != nil {
			return nil, err
		}
		repeats[string(text)]++
	}
	var imported []Entry
	for _, text := range exported {
		if repeats[text] > 0 {
			repeats[text]--
		} else if entry, ok := parseEntry(text); ok {
			imported = append(imported, entry)
		}
	}
	return append(imported, stored...), nil
}

// The most characters in an evaluation's names, and in its longer texts.
const (
	MaxName = 1000
	MaxText = 8000
)

// parseEntry reads an entry that came in a log record, and holds it to the limits of a posted one.
func parseEntry(text string) (entry Entry, ok bool) {
	if len(text) > spans.MaxAnnotationBytes || wire.Unmarshal([]byte(text), &entry) != nil || entry.Question == "" {
		return entry, false
	}
	if _, valid := trace.ParseSpanID(entry.SpanID); !valid {
		entry.SpanID = ""
	}
	entry.Question = wire.Clip(entry.Question, MaxName)
	if r := entry.Response; r != nil {
		r.Source, r.Author, r.Explanation = wire.Clip(r.Source, MaxName), wire.Clip(r.Author, MaxName), wire.Clip(r.Explanation, MaxText)
	}
	if r := entry.Run; r != nil {
		r.Status, r.Judge, r.Error = wire.Clip(r.Status, MaxName), wire.Clip(r.Judge, MaxName), wire.Clip(r.Error, MaxText)
	}
	return entry, true
}
