package detections

import (
	"context"
	"time"

	stored "github.com/callboard/callboard/persistence/detections"
	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools"
	"github.com/callboard/callboard/tools/guard"
	"github.com/callboard/callboard/tools/query/aggregate"
)

const day = 24 * time.Hour

var periods = map[string]time.Duration{"24h": day, "7d": 7 * day, "14d": 14 * day, "30d": 30 * day, "90d": 90 * day}

// TrendInput is the arguments of get_detection_trend.
type TrendInput struct {
	Name        string   `json:"detection_name" doc:"Its slug or display name."`
	ID          ident.ID `json:"detection_id"`
	Period      string   `json:"period" enum:"24h,7d,14d,30d,90d" default:"7d"`
	Granularity string   `json:"granularity" enum:"hour,day,week" default:"day" doc:"Buckets are UTC, and a week starts on Monday."`
}

// TrendOutput is the result of get_detection_trend.
type TrendOutput struct {
	ID            ident.ID     `json:"detection_id"`
	Slug          string       `json:"detection_name"`
	Period        string       `json:"period"`
	Granularity   string       `json:"granularity"`
	Start         wire.Time    `json:"start_date"`
	End           wire.Time    `json:"end_date"`
	Total         int          `json:"total_occurrences"`
	TotalTraces   int          `json:"total_traces"`
	IndexComplete bool         `json:"index_complete"`
	Points        []TrendPoint `json:"data_points"`
}

// TrendPoint is the count of flagged spans in one time bucket, and of the traces that have them.
type TrendPoint struct {
	Date   string `json:"date"`
	Count  int    `json:"count"`
	Traces int    `json:"trace_count"`
}

func (in *TrendInput) detection(configured *stored.Snapshot) (*stored.Detection, error) {
	switch {
	case !in.ID.IsZero():
		d, err := configured.Detection(in.ID)
		if err == nil && in.Name != "" && stored.Slug(in.Name) != d.Slug() {
			err = fault.Invalid("detection_id is that of %s, not of %.80q. Give just one of them.", d.Slug(), in.Name)
		}
		return d, err
	case in.Name != "":
		return configured.ByName(in.Name)
	}
	return nil, fault.Invalid("Give detection_name or detection_id. list_detections has both.")
}

// Trend implements the get_detection_trend tool.
func Trend(ctx context.Context, call tools.Call, in TrendInput) (out TrendOutput, err error) {
	w := call.Workspace
	configured, err := w.Detections.Current(ctx)
	if err != nil {
		return out, err
	}
	d, err := in.detection(configured)
	if err != nil {
		return out, err
	}
	view, err := w.View(ctx)
	if err != nil {
		return out, err
	}
	defer view.Close()
	// The end is a whole millisecond, so that a search between the dates shown agrees.
	end := wire.At(time.Now().Truncate(time.Millisecond).Add(time.Millisecond))
	start, granularity := end.Add(-periods[in.Period]), aggregate.Periods[in.Granularity]
	out = TrendOutput{d.ID, d.Slug(), in.Period, in.Granularity, start, end, 0, 0, view.Complete, nil}
	for _, date := range granularity.Labels(start, end) {
		out.Points = append(out.Points, TrendPoint{Date: date})
	}
	firstBucket := granularity.Bucket(int64(start))
	hits := index.AggregateKey{Dimension: index.Detections, Name: d.Key()}
	filter := index.Filter{Bounds: []index.Bound{index.StartsIn(start, end)}, Aggregates: []index.AggregateKey{hits}}
	err = w.RunGuarded(ctx, guard.Analytics, func() error {
		return view.Select(ctx, filter, func(part *index.Part, docs []uint32) {
			name := part.NameOrdinal(hits.Name)
			for _, doc := range docs {
				count := int(part.FindAggregate(doc, hits.Dimension, name).Count)
				point := &out.Points[granularity.Bucket(part.Start[doc])-firstBucket]
				point.Count += count
				point.Traces++
				out.Total += count
				out.TotalTraces++
			}
		})
	})
	return out, err
}
