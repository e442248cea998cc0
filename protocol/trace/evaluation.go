package trace

import (
	"cmp"
	"math"
	"strings"

	"github.com/callboard/callboard/protocol/wire"
)

const (
	evaluationEvent = "gen_ai.evaluation.result"
	evaluationList  = "evaluations."
)

// Evaluation is a score or a label for a span or a trace, which arrived in the trace's
// own telemetry.
type Evaluation struct {
	Span                       SpanID // Zero if it is of the whole trace.
	Question                   string // The name of what was evaluated.
	Source                     string // "human" or "ai".
	Value, Explanation, Author string
	Score                      *float64 // Finite.
	At                         wire.Time
}

// Evaluations returns the trace's evaluations, each once. Callers share the list, since
// every page of a long trace asks for it.
func (t *Trace) Evaluations() []Evaluation {
	t.evaluated.Do(func() { t.evaluations = t.listEvaluations() })
	return t.evaluations
}

func (t *Trace) listEvaluations() (all []Evaluation) {
	type identity struct {
		Evaluation
		score  float64
		scored bool
	}
	seen := map[identity]bool{}
	for i := range t.Spans {
		for _, e := range spanEvaluations.Of(&t.Spans[i], t.Spans[i].givenEvaluations) {
			id := identity{Evaluation: e}
			id.Score, id.At = nil, 0
			if e.Score != nil {
				id.score, id.scored = *e.Score, true
			}
			if !seen[id] {
				e.Question, e.Source = cmp.Or(e.Question, "evaluation"), cmp.Or(e.Source, "ai")
				seen[id], all = true, append(all, e)
			}
		}
	}
	return all
}

var spanEvaluations = NewMemo[[]Evaluation]()

// givenEvaluations returns the span's evaluations that are not empty.
func (s *Span) givenEvaluations() (given []Evaluation) {
	s.evaluations(func(e Evaluation) {
		if e.Score != nil || e.Value != "" || e.Explanation != "" {
			given = append(given, e)
		}
	})
	return given
}

// evaluations yields every candidate evaluation on the span, including empty ones.
func (s *Span) evaluations(yield func(Evaluation)) {
	ended := max(s.Start, s.End)
	yield(s.ownEvaluation(ended))
	s.eachListItem(evaluationList, func(entries []listEntry) {
		e := Evaluation{Span: s.ID, At: ended}
		for _, entry := range entries {
			e.set(strings.TrimPrefix(entry.rest, "evaluation."), *entry.value)
		}
		yield(e)
	})
	event := func(span SpanID, event *Event) {
		if event.Name == evaluationEvent {
			e := Evaluation{Span: span, At: cmp.Or(event.Time, ended)}
			e.read(event.Attrs, "gen_ai.evaluation.")
			yield(e)
		}
	}
	for i := range s.Events {
		event(s.ID, &s.Events[i])
	}
	for i := range s.logged {
		event(s.logged[i].span, &s.logged[i].Event)
	}
}

// ownEvaluation returns the evaluation that the span itself records. Attributes win over
// what an evaluator or a guardrail returned, which is a JSON object, a score or a label.
func (s *Span) ownEvaluation(at wire.Time) Evaluation {
	e := Evaluation{Span: s.ID, Question: s.Name, At: at}
	judges := s.Kind == Evaluator || s.Kind == Guardrail
	if judges {
		e.set("score", String(s.Output))
		e.read(ParseAttrs([]byte(s.Output)), "")
		e.Question = s.Name // A name in the output may be that of the thing checked.
		e.read(ParseAttrs([]byte(s.Attrs.Text("neatlogs.metadata"))), "")
	}
	for _, prefix := range []string{"gen_ai.evaluation.", "neatlogs.guardrail.", "neatlogs.evaluator."} {
		e.read(s.Attrs, prefix)
	}
	if judges && e.Value == "" && e.Score == nil {
		e.Value = s.Output
	}
	return e
}

// read sets the members that are in attributes whose keys have the prefix.
func (e *Evaluation) read(attrs Attrs, prefix string) {
	for _, attr := range attrs {
		if member, ok := strings.CutPrefix(attr.Key, prefix); ok {
			e.set(member, attr.Value)
		}
	}
}

// set sets one member of the evaluation, given any convention's name for it.
func (e *Evaluation) set(member string, value Value) {
	switch member {
	case "name":
		e.Question = cmp.Or(value.Text(), e.Question)
	case "score", "score.value":
		if score, ok := value.number(); ok && !math.IsNaN(score) && !math.IsInf(score, 0) {
			e.Score = &score
		}
	case "label", "score.label":
		e.Value = value.Text()
	case "passed":
		if value.Bool() {
			e.Value = "passed"
		} else if value.typ != TypeEmpty {
			e.Value = "failed"
		}
	case "explanation", "reason":
		e.Explanation = value.Text()
	case "annotator_kind":
		if strings.EqualFold(value.text, "human") {
			e.Source = "human"
		}
	case "identifier":
		e.Author = value.Text()
	}
}
