package console

import (
	"cmp"
	"slices"
	"time"

	"github.com/callboard/callboard/protocol/wire"
)

const (
	// releaseLookback is how long a version or a prompt must have been unseen to count as new.
	releaseLookback = 14 * day
	// minPromptTraces keeps a prompt that is filled in for each user from counting as a change.
	minPromptTraces = 5
	// maxReleaseMarks is how many a chart has. They are the latest.
	maxReleaseMarks = 30
)

// releaseFields has the word for each field whose new values are marked on charts.
var releaseFields = map[string]string{"version": "Release", "system_prompt": "Prompt"}

// releaseQueries returns the queries that releaseMarks needs, for the traces that meet some conditions.
func (r *pageRequest) releaseQueries(w window, where []any) (queries []toolQuery) {
	for name := range releaseFields {
		queries = append(queries, r.aggregateQuery(name, window{From: w.From.Add(-releaseLookback), To: w.To}, object{
			"where": append(slices.Clip(where), rule(name, "is_not_empty", nil)), "group_by": []string{"workflow_name", name},
			"measures": []string{"count", "min(trace_start_ms)"}, "limit": 1000,
		}))
	}
	return queries
}

// releaseMarks returns a mark for the first trace of each version and each system prompt that
// followed another of its workflow within a window.
func (r *pageRequest) releaseMarks(w window) (marks []mark) {
	const workflow, value, count, first = 0, 1, 2, 3
	for name, word := range releaseFields {
		rows, seen := rowsOf(r.Data[name]), map[string]bool{}
		slices.SortStableFunc(rows, func(a, b []any) int { return cmp.Compare(field[float64](a[first]), field[float64](b[first])) })
		for _, row := range rows {
			if name == "system_prompt" && field[float64](row[count]) < minPromptTraces {
				continue
			}
			at, of := wire.At(time.UnixMilli(int64(field[float64](row[first])))), textOf(row[workflow])
			if seen[of] && at >= w.From {
				marks = append(marks, mark{At: at, Label: word + " " + wire.Clip(textOf(row[value]), 40) + " of " + wire.Clip(of, 60)})
			}
			seen[of] = true
		}
	}
	slices.SortFunc(marks, func(a, b mark) int { return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.Label, b.Label)) })
	return marks[max(0, len(marks)-maxReleaseMarks):]
}
