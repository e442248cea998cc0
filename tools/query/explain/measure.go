package explain

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"

	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/tools/query"
	"github.com/callboard/callboard/tools/query/condition"
	"github.com/callboard/callboard/tools/query/explain/causes"
	"github.com/callboard/callboard/tools/query/measure"
)

// measureSides puts each side's value of the measure in the answer. It returns the figure if the
// question decomposes.
func (c *comparison) measureSides(ctx context.Context, answer *Answer) (figure *causes.Figure, err error) {
	switch {
	case c.Measure == nil && c.isChange():
		return c.rateOf(ctx, c.problem.Change.Event)
	case c.Measure == nil:
		return nil, nil
	case c.Measure.Func == measure.Count:
		answer.Selection.Value, answer.Baseline.Value = orNull(float64(answer.Selection.Count)), orNull(float64(answer.Baseline.Count))
		return nil, nil
	case c.Measure.Func == measure.Distinct:
		return nil, c.countDistinct(ctx, answer)
	}
	numbers := slices.Repeat([]float64{math.NaN()}, len(c.table.Starts))
	err = c.eachMeasured(ctx, func(place uint32, values []column.Value) error {
		if len(values) > 1 {
			return fault.Invalid("%.200s has several values in one row, so a difference in it cannot be divided between rows. Use aggregate.", c.Measure.Field.Name)
		}
		numbers[place] = c.Measure.Number(values[0])
		return nil
	})
	if err != nil {
		return nil, err
	}
	statistic, quantile := causes.Quantile, c.Measure.Quantile
	switch c.Measure.Func {
	case measure.Avg, measure.ErrorRate:
		statistic = causes.Mean
	case measure.Sum:
		statistic = causes.Sum
	case measure.Max:
		quantile = 1
	}
	err = c.workspace.RunFair(ctx, func() error {
		figure = causes.NewFigure(statistic, quantile, numbers)
		answer.Selection, answer.Baseline = sideOf(figure, c.table.Selected), sideOf(figure, c.table.Selected.Complement())
		return nil
	})
	return figure, err
}

// rateOf returns the figure that is the share of rows for which a condition holds.
func (c *comparison) rateOf(ctx context.Context, event *condition.Condition) (*causes.Figure, error) {
	rows, err := c.rowsWhere(ctx, event)
	values := make([]float64, len(c.table.Starts))
	for row := range rows.EachSet() {
		values[row] = 1
	}
	return causes.NewFigure(causes.Mean, 0, values), err
}

func (c *comparison) countDistinct(ctx context.Context, answer *Answer) error {
	var mu sync.Mutex
	seen := map[bool]map[column.Value]struct{}{true: {}, false: {}}
	err := c.eachMeasured(ctx, func(place uint32, values []column.Value) error {
		mu.Lock()
		defer mu.Unlock()
		for _, value := range values {
			seen[c.table.Selected.Test(uint(place))][value] = struct{}{}
		}
		return nil
	})
	answer.Selection.Value, answer.Baseline.Value = orNull(float64(len(seen[true]))), orNull(float64(len(seen[false])))
	return err
}

// eachMeasured calls visit, from several goroutines, with each row of the table that has values of
// the measure's field. It scans the sides themselves, so that no other row's trace is read.
func (c *comparison) eachMeasured(ctx context.Context, visit func(place uint32, values []column.Value) error) error {
	window := c.window
	window.Level = c.Selection.Level
	for _, side := range []*query.Selection{&c.Selection, cmp.Or(c.Baseline, &window)} {
		err := c.scan(ctx, *side, func(b *query.Batch) error {
			at := c.segmentOf(b.Part)
			if at < 0 {
				return nil
			}
			measured, err := b.Column(c.Measure.Field)
			s, n := c.segments[at], 0
			var values []column.Value
			for i := 0; i < len(b.Rows) && err == nil; i++ {
				for n < len(s.rows)-1 && s.rows[n] < b.Rows[i] {
					n++
				}
				if s.rows[n] != b.Rows[i] {
					continue // The row was left out of a sample.
				}
				source, _ := s.sources(c.Measure.Field.Level, n)
				values = measured.AppendValues(values[:0], source)
				if len(values) > 0 {
					err = visit(s.places[n], values)
				}
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
