package workspace

import (
	"errors"
	"math"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/persistence/judgments"
	"github.com/callboard/callboard/tools/query/field"
)

// Subject returns a trace with its scores, ready for fields to read. The caller adds detections
// and incidents if it needs them.
func (w *Workspace) Subject(r persistence.Reader, t *Trace) (*field.Subject, error) {
	scores, err := w.Scores(r, t)
	return &field.Subject{Trace: t.Trace, Scores: scores}, err
}

// Scores returns the mean of the numeric answers to each evaluation question of a trace, whether
// they came in its telemetry, were posted later or are a judge's. It logs and leaves out stored
// evaluations that are damaged, so that they do not hide the trace.
func (w *Workspace) Scores(r persistence.Reader, t *Trace) (map[string]float64, error) {
	var answers numericAnswers
	for _, evaluation := range t.Evaluations() {
		answers.add(evaluation.Question, evaluation.Score, evaluation.Value)
	}
	if t.Head.AnnotationBytes > 0 || t.ExportedEvaluations != nil {
		entries, err := judgments.ReadEntries(r, w.ID, t.ID, t.ExportedEvaluations)
		if errors.Is(err, persistence.ErrDamaged) {
			w.Log.Error("passing over damaged evaluations", "project", w.ID, "trace", t.ID, "error", err)
		} else if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if entry.Response != nil {
				answers.add(entry.Question, entry.Response.Score, entry.Response.Value)
			}
		}
	}
	return answers.means(), nil
}

// numericAnswers has the numeric answers to each question.
type numericAnswers map[string][]float64

// add adds an answer's score, or else its value if that is a number.
func (a *numericAnswers) add(question string, score *float64, value any) {
	number, isNumber := value.(float64)
	if text, isText := value.(string); isText {
		number, isNumber = field.NumberOf(column.OfText(text))
	}
	if score != nil {
		number, isNumber = *score, true
	}
	if !isNumber {
		return
	}
	if *a == nil {
		*a = numericAnswers{}
	}
	(*a)[question] = append((*a)[question], number)
}

func (a numericAnswers) means() map[string]float64 {
	if a == nil {
		return nil
	}
	means := make(map[string]float64, len(a))
	for question, numbers := range a {
		sum := 0.0
		for _, number := range numbers {
			sum += number
		}
		means[question] = max(-math.MaxFloat64, min(sum/float64(len(numbers)), math.MaxFloat64))
	}
	return means
}
