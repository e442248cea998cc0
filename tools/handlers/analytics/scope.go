package analytics

import (
	"context"
	"math"

	"github.com/callboard/callboard/persistence/detections"
	"github.com/callboard/callboard/persistence/index"

	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/tools/query"
	"github.com/callboard/callboard/tools/query/aggregate"
)

// scope selects the traces that one call is about.
type scope struct {
	reader     *query.Reader
	detections *detections.Snapshot
	Window
	filter index.Filter
}

func (s scope) selection(level column.Level) query.Selection {
	return query.Selection{Level: level, From: s.From, To: s.To, Filter: s.filter}
}

// aggregate returns the first groups of a selection, in descending order of the first measure unless
// they are periods. A limit of zero means all of them.
func (s scope) aggregate(ctx context.Context, selection query.Selection, groupBy, measures []string, limit int) (aggregate.Result, error) {
	q, err := aggregate.Parse(selection, groupBy, measures, "")
	if err != nil {
		return aggregate.Result{}, err
	}
	q.Limit = limit
	result, err := aggregate.Run(ctx, s.reader, q)
	for _, row := range result.Rows { // The views give zero where there is nothing to add up.
		for n, value := range row.Values {
			if math.IsNaN(value) {
				row.Values[n] = 0
			}
		}
	}
	return result, err
}

// roundMillis rounds an average duration to the microsecond.
func roundMillis(millis float64) float64 { return math.Round(millis*1000) / 1000 }
