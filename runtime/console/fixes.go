package console

import (
	"cmp"
	"slices"
	"strings"

	"github.com/callboard/callboard/protocol/wire"
)

// boardFilters are the parameters of the board that narrow it.
var boardFilters = []string{"severity", "category", "workflow_name", "assignee"}

// showBoard shows the fixes in a column for each status.
func showBoard(r *pageRequest) error {
	statuses, limit := append(slices.Clone(activeStatuses), "resolved"), 12
	if only := r.Param("status"); only != "" {
		statuses, limit = []string{only}, rowsPerPage
	}
	list := func(name, status string, offset, limit int) toolQuery {
		arguments := r.params(boardFilters...)
		arguments["status"], arguments["sort"], arguments["offset"], arguments["limit"] = status, cmp.Or(r.Param("sort"), "severity"), offset, limit
		return toolQuery{name, "triage_list", arguments}
	}
	queries := []toolQuery{list("dismissed", "archived", 0, 1), {"any", "triage_list", object{"limit": 1}}}
	for _, status := range statuses {
		queries = append(queries, list("column "+status, status, r.Offset(), limit))
	}
	if err := r.load(queries...); err != nil {
		r.showError(err) // The filters stay, to be corrected.
		return r.render("board", "Fixes")
	}
	var columns []object
	for _, status := range statuses {
		column := field[object](r.Data, "column "+status)
		column["status"], columns = status, append(columns, column)
	}
	r.Data["columns"] = columns
	return r.render("board", "Fixes")
}

func showFix(r *pageRequest) error {
	ref := object{"triage_id": r.PathValue("id")}
	err := r.load(toolQuery{"fix", "triage_get", ref}, r.optionalQuery("trail", "triage_list_steps", ref), toolQuery{"figure", "chart_fix", ref})
	if err != nil {
		return err
	}
	const shownVersions = 20
	fix, figure := field[object](r.Data, "fix"), field[object](r.Data, "figure")
	var where []any
	if name := field[string](fix, "workflow_name"); name != "" {
		where = append(where, groupRule("workflow_name", name))
	}
	older := max(0, field[float64](fix, "version_no")-shownVersions)
	queries := []toolQuery{r.optionalQuery("history", "triage_list_versions", object{"triage_id": ref["triage_id"], "offset": older})}
	var w window
	if len(rowsOf(figure)) > 0 {
		w = window{From: timeIn(figure, "from"), To: timeIn(figure, "to")}
		queries = append(queries, r.releaseQueries(w, where)...)
	}
	if err := r.load(queries...); err != nil {
		return err
	}
	if r.ManagesOrg() {
		if err := r.loadRecords(map[string]string{"members": listOf("members", "org_id", field[string](r.Project, "org_id"))}); err != nil {
			return err
		}
	}
	if w.To != 0 {
		r.Data["chart"] = r.fixChart(fix, figure, w, where)
	}
	r.Data["causes"] = r.linkCauses(field[[]any](fix, "causes"), where)
	return r.render("fix", codeSpanPattern.ReplaceAllString(field[string](fix, "title"), "$1$2"))
}

// fixChart charts a result of chart_fix, with marks for the onset, the releases and the resolution.
// where selects the traces of the fix's workflow.
func (r *pageRequest) fixChart(fix, figure object, w window, where []any) *chart {
	measure := field[string](figure, "measure")
	title := cmp.Or(map[string]string{"failure_rate": "Share of traces with the problem", "error_rate": "The workflow's error rate"}[measure], "The mean of "+strings.TrimSuffix(strings.TrimPrefix(measure, "avg("), ")"))
	c, values := newChart(title, unitOf(measure), w, field[string](figure, "period")), map[string]any{}
	for _, row := range rowsOf(figure) {
		values[textOf(row[0])] = row[1]
	}
	c.add(title, values)
	c.Marks, c.TracesURL = r.releaseMarks(w), r.Link("traces", "where", where)
	if incident := fix["incident_id"]; incident != nil && measure == "failure_rate" {
		c.TracesURL = r.Link("traces", "where", rule("incident_id", "=", incident))
	}
	if figure["onset"] != nil {
		c.Marks = append(c.Marks, mark{At: timeIn(figure, "onset"), Label: "Onset", Tone: "bad"})
	}
	if fix["resolved_at"] != nil {
		c.Marks = append(c.Marks, mark{At: timeIn(fix, "resolved_at"), Label: "Resolved", Tone: "good"})
	}
	return c
}

// timeIn returns the time under a key of a result, or zero.
func timeIn(result object, key string) wire.Time {
	at, _ := wire.ParseTime(field[string](result, key))
	return at
}
