package changedetector

import (
	"math"
	"slices"
	"time"

	"github.com/callboard/callboard/persistence/changes"
	"github.com/callboard/callboard/persistence/fixes"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/detect/shift"
)

// changesOf describes the table's shifts, which are in order of onset, as concealed changes without
// ids. Shifts of one figure in one segment that follow each other are the episodes of one change.
func (t *table) changesOf(shifts []shift.Shift) []changes.Change {
	var found []changes.Change
	for _, s := range shifts {
		c := t.changeOf(s)
		at := slices.IndexFunc(found, func(earlier changes.Change) bool {
			return sameFigure(earlier.Signals[0], c.Signals[0]) && sameSegment(earlier.Segment, c.Segment) && earlier.End() < c.Since
		})
		if at < 0 {
			found = append(found, c)
			continue
		}
		c.Earlier = found[at].Episodes()
		found[at] = c
	}
	return found
}

func (t *table) changeOf(s shift.Shift) changes.Change {
	c := changes.Change{Workflow: t.workflow, Period: changes.Period{Since: asStored(s.Since), Until: asStored(s.Until)}}
	for _, signal := range s.Signals {
		series := &t.Series[signal.Series]
		if isNegated(series) {
			signal.Before, signal.After, signal.Threshold, signal.Falls = -signal.Before, -signal.After, -signal.Threshold, false
		}
		described := t.signalOf(series)
		described.Before, described.After = finite(signal.Before), finite(signal.After)
		described.BeforeTraces, described.AfterTraces = signal.BeforeRows, signal.AfterRows
		described.Threshold, described.Falls, described.P = finite(signal.Threshold), signal.Falls, finite(signal.P)
		c.Signals = append(c.Signals, described)
	}
	for _, condition := range s.Segment {
		c.Segment = append(c.Segment, conditionOf(&t.Factors[condition.Factor], condition.Codes))
	}
	return c.Concealed()
}

// asStored rounds a time down to the millisecond, which is all that the store keeps.
func asStored(at wire.Time) wire.Time { return at - at%wire.Time(time.Millisecond) }

// finite returns the nearest number that JSON can hold. Sums of a sender's scores may overflow.
func finite(number float64) float64 {
	if math.IsNaN(number) {
		return 0
	}
	return max(-math.MaxFloat64, min(number, math.MaxFloat64))
}

// signalOf returns a signal that names a series, and has no figures.
func (t *table) signalOf(series *shift.Series) changes.Signal {
	signal := changes.Signal{Kind: series.Kind, Subject: fixes.Conceal("", series.Subject)}
	if series.Kind == shift.DetectionRate {
		signal.Detection = t.detections[series.Subject]
	}
	return signal
}

// conditionOf returns the condition that selects some values of a factor.
func conditionOf(factor *shift.Factor, codes []uint32) fixes.Condition {
	if len(codes) == 1 {
		return fixes.Condition{Field: factor.Field, Operator: "=", Value: factor.Values[codes[0]].Any()}
	}
	values := make([]any, len(codes))
	for n, code := range codes {
		values[n] = factor.Values[code].Any()
	}
	return fixes.Condition{Field: factor.Field, Operator: "in", Value: values}
}

// valuesOf returns the values that a segment's condition accepts.
func valuesOf(c fixes.Condition) []any {
	if values, isList := c.Value.([]any); isList {
		return values
	}
	return []any{c.Value}
}

// sameFigure reports whether two signals are of one series. A detection may have been renamed.
func sameFigure(a, b changes.Signal) bool {
	return a.Kind == b.Kind && a.Detection == b.Detection && (a.Subject == b.Subject || !a.Detection.IsZero())
}

// sameSegment reports whether two segments have the same conditions, in any order.
func sameSegment(a, b []fixes.Condition) bool {
	return len(a) == len(b) && !slices.ContainsFunc(a, func(x fixes.Condition) bool {
		return !slices.ContainsFunc(b, func(y fixes.Condition) bool { return x.Field == y.Field && slices.Equal(valuesOf(x), valuesOf(y)) })
	})
}

// disjoint reports whether no trace can be in both segments.
func disjoint(a, b []fixes.Condition) bool {
	return slices.ContainsFunc(a, func(x fixes.Condition) bool {
		return slices.ContainsFunc(b, func(y fixes.Condition) bool {
			return x.Field == y.Field && !slices.ContainsFunc(valuesOf(x), func(value any) bool { return slices.Contains(valuesOf(y), value) })
		})
	})
}
