package changedetector

import (
	"cmp"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/callboard/callboard/persistence/detections"
	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/detect/shift"
	"github.com/callboard/callboard/tools/query/concealed"
	"github.com/callboard/callboard/tools/query/field"
)

const (
	// maxSteps and maxQuestions bound the steps and the evaluation questions of a workflow that are
	// watched. The commonest are taken.
	maxSteps     = 32
	maxQuestions = 16
	// minValues is how many traces must have a step, a score or a factor's value for it to be watched.
	minValues = 10
)

// table is a workflow's series and factors, with what is needed to turn its shifts into changes.
type table struct {
	shift.Table
	// workflow is the concealed name, and oldest the start of its oldest trace, which may be before the first row.
	workflow string
	oldest   wire.Time
	// completed is 1 for each row that neither failed nor paused.
	completed []float64
	// detections has the id behind the subject of each series of a detection's rate.
	detections map[string]ident.ID
}

// add adds a series and reports whether it did. One that never varies cannot change, and is left out.
func (t *table) add(s shift.Series) bool {
	count, low, high := 0, math.Inf(1), math.Inf(-1)
	onlyCompleted := concealed.OfCompletedTraces(s.Kind)
	for n, value := range s.Values {
		if onlyCompleted && t.completed[n] != 1 {
			s.Values[n] = math.NaN()
		} else if !math.IsNaN(value) {
			count, low, high = count+1, min(low, value), max(high, value)
		}
	}
	if count < minValues || low == high {
		return false
	}
	t.Series = append(t.Series, s)
	return true
}

// addTraceSeries adds the series that are a field of the trace, among them its evaluation scores.
func (t *table) addTraceSeries(h *history, fields []*field.Field) {
	t.completed = h.numbers("completed")
	names := maps.Clone(concealed.AveragedFields)
	maps.Copy(names, concealed.RateFields)
	for _, kind := range slices.Sorted(maps.Keys(names)) {
		values := h.numbers(names[kind])
		for n, r := range h.rows {
			// A trace without usage, or with a call that has no price, would only seem cheap.
			if kind == shift.Tokens && values[n] == 0 || kind == shift.Cost && h.parts[r.part].Unpriced[r.doc] > 0 {
				values[n] = math.NaN()
			}
		}
		t.add(shift.Series{Kind: kind, Values: values})
	}
	first := len(t.Series)
	for _, f := range fields {
		if strings.HasPrefix(f.Name, field.ScorePrefix) && len(t.Series) < first+maxQuestions {
			t.addScore(f.Key, h.numbers(f.Name))
		}
	}
	slices.SortFunc(t.Series[first:], func(a, b shift.Series) int { return cmp.Compare(a.Subject, b.Subject) })
}

// faultWords match an evaluation question that measures a fault, and absenceWords one that measures
// its absence, such as "non_toxic" or "hallucination_free".
var (
	faultWords   = regexp.MustCompile(`(?i)toxic|hallucinat|harmful|bias|unsafe|unhelpful|incorrect|irrelevan|frustrat|violat|jailbreak|injection|leak|error|fail|refus|escalat|complain|risk|latency|cost|thumbs.?down|dislike`)
	absenceWords = regexp.MustCompile(`(?i)(^|[^a-z])(no|not|non|free|without|avoids?|handling|recovery|resistance|efficiency)([^a-z]|$)|non.?toxic|unbiased`)
)

// higherIsWorse reports whether a question's name says that a high score is bad.
func higherIsWorse(question string) bool {
	return faultWords.MatchString(question) && !absenceWords.MatchString(question)
}

// isNegated reports whether addScore negated a series.
func isNegated(s *shift.Series) bool { return s.Kind == shift.Score && higherIsWorse(s.Subject) }

// addScore adds the scores of a question. Package shift looks for a fall, so they are negated if a
// rise is what is bad.
func (t *table) addScore(question string, scores []float64) {
	if higherIsWorse(question) {
		for n := range scores {
			scores[n] = -scores[n]
		}
	}
	t.add(shift.Series{Kind: shift.Score, Subject: question, Values: scores})
}

// addDetectionSeries adds the rate of each detection that flags a problem. A trace that a detection
// has not been applied to has no value, so that a new or resumed detection is not taken for a change.
func (t *table) addDetectionSeries(h *history, project ident.ID, configured *detections.Snapshot) {
	t.detections = map[string]ident.ID{}
	for _, d := range configured.Detections {
		if d.Paused || !configured.RaisesIncidents(d) {
			continue
		}
		ordinals := make([]uint32, len(h.parts))
		for n, part := range h.parts {
			ordinals[n] = part.NameOrdinal(d.Key())
		}
		if !slices.ContainsFunc(ordinals, func(ordinal uint32) bool { return ordinal != math.MaxUint32 }) {
			continue
		}
		_, backfilling, err := detections.BackfillOf(h.reader.View().Snapshot, project, d)
		h.err = cmp.Or(h.err, err)
		values := make([]float64, len(h.rows))
		for n, r := range h.rows {
			part := h.parts[r.part]
			switch {
			case wire.Time(part.Updated[r.doc]) < d.Backfill && (backfilling || wire.Time(r.start) < d.Backfill.Add(-detections.BackfillPeriod)):
				values[n] = math.NaN()
			case part.FindAggregate(r.doc, index.Detections, ordinals[r.part]) != nil:
				values[n] = 1
			}
		}
		if t.add(shift.Series{Kind: shift.DetectionRate, Subject: d.Name, Values: values}) {
			t.detections[d.Name] = d.ID
		}
	}
}
