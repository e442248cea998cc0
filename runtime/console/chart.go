package console

import (
	"net/url"
	"time"

	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/query/aggregate"
)

// chart is a figure over time. The template "chart" shows it as a table, and gives it to charts.js
// as JSON to draw.
type chart struct {
	Title string `json:"title"`
	// Unit is a key of units. Tone is "bad" for a count of failures.
	Unit    string   `json:"unit"`
	Tone    string   `json:"tone"`
	Bars    bool     `json:"bars"`
	Buckets []bucket `json:"buckets"`
	Series  []series `json:"series"`
	Marks   []mark   `json:"marks"`
	// TracesURL and ExplainURL lead to a stretch of the chart once its dates are set in them. Either
	// may be empty.
	TracesURL  string `json:"tracesURL"`
	ExplainURL string `json:"explainURL"`
}

// bucket is one hour, day or week of a chart.
type bucket struct {
	// Start is in Unix seconds. From and To are the part of the bucket that is in the page's window.
	Start int64     `json:"start"`
	From  wire.Time `json:"from"`
	To    wire.Time `json:"to"`
	Label string    `json:"label"`
	// key is its name in the results of tools.
	key string
}

// series is one line or set of bars, with a value and its text for each bucket.
type series struct {
	Label  string   `json:"label"`
	Values []any    `json:"values"`
	Texts  []string `json:"texts"`
}

// mark is an event on a chart's time axis.
type mark struct {
	At    wire.Time `json:"at"`
	Label string    `json:"label"`
	// Tone is "good" or "bad" for a mark that is named on the chart itself, and else empty.
	Tone string `json:"tone"`
}

// maxBuckets is the most that a chart shows. It has the latest ones.
const maxBuckets = 2000

var bucketWidths = map[string]time.Duration{"hour": time.Hour, "day": day, "week": 7 * day}

// newChart returns a chart with the buckets of a window, and no series yet.
func newChart(title, unit string, w window, granularity string) *chart {
	c, width, layout := &chart{Title: title, Unit: unit}, bucketWidths[granularity], "Mon 2 Jan"
	if granularity == "hour" {
		layout = "2 Jan, 15:04"
	}
	for _, key := range aggregate.Periods[granularity].Labels(max(w.From, w.To.Add(-maxBuckets*width)), w.To) {
		start, _ := wire.ParseTime(key) // A label is a time.
		c.Buckets = append(c.Buckets, bucket{start.Go().Unix(), max(start, w.From), min(start.Add(width), w.To), start.Go().Format(layout), key})
	}
	return c
}

// add adds a series, given its values by the keys of their buckets.
func (c *chart) add(label string, values map[string]any) {
	s := series{Label: label}
	for _, b := range c.Buckets {
		s.Values, s.Texts = append(s.Values, values[b.key]), append(s.Texts, formatIn(c.Unit, values[b.key]))
	}
	c.Series = append(c.Series, s)
}

// addPoints adds a series from one key of a list of points that each have a date.
func (c *chart) addPoints(label string, points []any, key string) *chart {
	values := map[string]any{}
	for _, point := range points {
		values[field[string](point, "date")] = field[any](point, key)
	}
	c.add(label, values)
	return c
}

// During returns one of the chart's addresses, narrowed to a bucket.
func (b bucket) During(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return address
	}
	query := parsed.Query()
	query.Set("date_from", b.From.String())
	query.Set("date_to", b.To.String())
	parsed.RawQuery = query.Encode()
	return parsed.String()
}
