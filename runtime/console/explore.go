package console

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/callboard/callboard/protocol/wire"
)

const (
	// maxChartedGroups is how many groups a page of aggregate has for the charts over time.
	maxChartedGroups = 1000
	maxCharts        = 4
	maxSeries        = 6
	maxBars          = 12
)

// exploration is the question on the Explore page.
type exploration struct {
	rows             string
	where            []any
	groups, measures []string
}

// exploration reads the page's question. Without one, it asks for the traces of each day.
func (r *pageRequest) exploration() (q exploration, err error) {
	q = exploration{rows: cmp.Or(r.Param("rows"), "traces"), groups: r.filled("group_by"), measures: r.filled("measure")}
	if q.measures == nil {
		q.measures = []string{"count"}
	}
	if !r.Form.Has("group_by") {
		q.groups = []string{"day"}
	}
	r.Data["groups"], r.Data["measures"] = append(slices.Clip(q.groups), ""), append(slices.Clip(q.measures), "")
	if err = r.chooseWindow("7d"); err == nil {
		q.where, err = r.conditions()
	}
	return q, err
}

// filled returns the values of a repeated parameter that are not blank, in order.
func (r *pageRequest) filled(name string) (values []string) {
	for _, value := range r.URL.Query()[name] {
		if value = strings.TrimSpace(value); value != "" {
			values = append(values, value)
		}
	}
	return values
}

// query returns the call of aggregate for one page of the answer.
func (q exploration) query(r *pageRequest, name, orderBy string, offset, limit int) toolQuery {
	return toolQuery{name, "aggregate", r.Window.bounds(object{
		"rows": q.rows, "where": q.where, "group_by": q.groups, "measures": q.measures, "order_by": orderBy, "offset": offset, "limit": limit,
	}, "from", "to")}
}

// timeColumn returns the index of the group that is an hour, a day or a week, or -1.
func (q exploration) timeColumn() int {
	return slices.IndexFunc(q.groups, func(name string) bool { return bucketWidths[name] > 0 })
}

func showExplore(r *pageRequest) error {
	q, err := r.exploration()
	if err == nil {
		queries := []toolQuery{q.query(r, "table", r.Param("order_by"), r.Offset(), rowsPerPage)}
		if at := q.timeColumn(); at >= 0 {
			queries = append(queries, q.query(r, "charted", "-"+q.groups[at], 0, maxChartedGroups))
			queries = append(queries, r.releaseQueries(r.Window, q.where)...)
		}
		err = r.load(queries...)
	}
	if err != nil {
		r.showError(err) // The form stays, to be corrected.
		return r.render("explore", "Explore")
	}
	rows := q.tableRows(r)
	r.Data["rows"], r.Data["bars"], r.Data["charts"] = rows, q.bars(rows), q.charts(r)
	r.Data["question"] = object{"rows": q.rows, "where": q.where, "measures": q.measures, "group_count": len(q.groups)}
	return r.render("explore", "Explore")
}

// resultRow is one group of the answer, with a link to its traces.
type resultRow struct {
	Keys, Figures []string
	URL           string
	// First is its first measure.
	First any
}

func (q exploration) tableRows(r *pageRequest) (rows []resultRow) {
	for _, cells := range rowsOf(r.Data["table"]) {
		row, where, during := resultRow{First: cells[len(q.groups)]}, slices.Clone(q.where), bucket{From: r.Window.From, To: r.Window.To}
		for n, name := range q.groups {
			row.Keys = append(row.Keys, cmp.Or(readable(textOf(cells[n])), "(none)"))
			if start, err := wire.ParseTime(textOf(cells[n])); bucketWidths[name] > 0 && err == nil {
				during.From, during.To = max(during.From, start), min(during.To, start.Add(bucketWidths[name]))
			} else {
				where = append(where, groupRule(name, cells[n]))
			}
		}
		for n, measure := range q.measures {
			row.Figures = append(row.Figures, formatIn(unitOf(measure), cells[len(q.groups)+n]))
		}
		row.URL = r.Link("traces", "where", where)
		if q.timeColumn() >= 0 {
			row.URL = during.During(row.URL)
		}
		rows = append(rows, row)
	}
	return rows
}

// bars returns the first rows with the greatest of their first measures, if the groups are not times.
func (q exploration) bars(rows []resultRow) object {
	if len(q.groups) == 0 || len(rows) == 0 || q.timeColumn() >= 0 {
		return nil
	}
	rows, top := rows[:min(len(rows), maxBars)], 0.0
	for _, row := range rows {
		top = max(top, field[float64](row.First))
	}
	return object{"rows": rows, "top": top}
}

// charts returns a chart over time for each of the first measures, if one of the groups is a time.
func (q exploration) charts(r *pageRequest) (charts []*chart) {
	at, rows := q.timeColumn(), rowsOf(r.Data["charted"])
	if at < 0 || len(rows) == 0 {
		return nil
	}
	width, w := bucketWidths[q.groups[at]], r.Window
	oldest, _ := wire.ParseTime(textOf(rows[len(rows)-1][at]))
	newest, _ := wire.ParseTime(textOf(rows[0][at]))
	if w.From == wire.Earliest {
		w.From = oldest
	}
	if w.To == wire.Latest {
		w.To = newest.Add(width)
	}
	if field[any](r.Data, "charted", "next_offset") != nil { // The oldest bucket may lack some groups.
		w.From = min(oldest.Add(width), newest)
	}
	for n, measure := range q.measures[:min(len(q.measures), maxCharts)] {
		c := newChart(measure, unitOf(measure), w, q.groups[at])
		c.Marks, c.TracesURL = r.releaseMarks(w), r.Link("traces", "where", q.where)
		c.ExplainURL = r.explainURL("measure", measure, "rows", q.rows, "where", q.where)
		q.addSeries(c, rows, len(q.groups)+n, isAdditive(measure))
		charts = append(charts, c)
	}
	return charts
}

// isAdditive reports whether a measure grows with the number of rows.
func isAdditive(measure string) bool { return measure == "count" || strings.HasPrefix(measure, "sum(") }

// addSeries adds one column's series, for the groups that have the greatest totals of the first
// measure. If the column is additive, a bucket with no row is zero and not unknown.
func (q exploration) addSeries(c *chart, rows [][]any, column int, additive bool) {
	at, values, totals := q.timeColumn(), map[string]map[string]any{}, map[string]float64{}
	for _, cells := range rows {
		var keys []string
		for _, key := range slices.Concat(cells[:at], cells[at+1:len(q.groups)]) {
			keys = append(keys, cmp.Or(wire.Clip(textOf(key), 60), "(none)"))
		}
		label := cmp.Or(strings.Join(keys, ", "), c.Title)
		if values[label] == nil {
			values[label] = map[string]any{}
			for n := 0; additive && n < len(c.Buckets); n++ {
				values[label][c.Buckets[n].key] = 0.0
			}
		}
		values[label][textOf(cells[at])] = cells[column]
		totals[label] += field[float64](cells[len(q.groups)])
	}
	labels := slices.SortedFunc(maps.Keys(totals), func(a, b string) int { return cmp.Or(cmp.Compare(totals[b], totals[a]), cmp.Compare(a, b)) })
	for _, label := range labels[:min(len(labels), maxSeries)] {
		c.add(label, values[label])
	}
	c.Bars = additive && len(labels) == 1
	if len(labels) > maxSeries {
		c.Title += ", for the largest " + formatCount(maxSeries) + " of " + formatCount(float64(len(labels))) + " groups"
	}
}
