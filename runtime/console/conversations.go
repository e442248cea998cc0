package console

import (
	"cmp"
	"time"

	"github.com/callboard/callboard/protocol/wire"
)

const conversationsPerPage = 25

// loadGroups loads a page of the values of a field as Data's "list", the latest first. Each row is
// an object with the value as its id, and the figures of its traces.
func (r *pageRequest) loadGroups(name, countedField string) error {
	if err := r.chooseWindow("30d"); err != nil {
		return err
	}
	where := []any{rule(name, "is_not_empty", nil)}
	if part := r.Param("id"); part != "" {
		where = append(where, rule(name, "contains", part))
	}
	if user := r.Param("user_id"); user != "" {
		where = append(where, rule("user_id", "=", user))
	}
	measures := []string{"max(trace_start_ms)", "count", "sum(has_error)", "sum(trace_cost_usd)", "sum(unpriced_call_count)", "avg(score." + ratingQuestion + ")"}
	if countedField != "" {
		measures = append(measures, "distinct("+countedField+")")
	}
	err := r.load(toolQuery{"groups", "aggregate", r.Window.bounds(object{
		"where": where, "group_by": []string{name}, "measures": measures, "offset": r.Offset(), "limit": conversationsPerPage,
	}, "from", "to")})
	var rows []any
	for _, cells := range rowsOf(r.Data["groups"]) {
		row := object{}
		for n, key := range []string{"id", "last_ms", "traces", "errors", "cost", "unpriced", "rating", "counted"}[:len(cells)] {
			row[key] = cells[n]
		}
		row["last"] = wire.At(time.UnixMilli(int64(field[float64](row, "last_ms")))).String()
		rows = append(rows, row)
	}
	r.Data["list"] = rows
	return err
}

func showUsers(r *pageRequest) error {
	if err := r.loadGroups("user_id", "session_id"); err != nil {
		r.showError(err)
	}
	return r.render("users", "Users")
}

// showConversations lists the sessions, each with its latest turn.
func showConversations(r *pageRequest) error {
	if err := r.loadGroups("session_id", ""); err != nil {
		r.showError(err)
	}
	rows := field[[]any](r.Data, "list")
	var latest []toolQuery
	for _, row := range rows {
		id := textOf(field[any](row, "id"))
		latest = append(latest, r.optionalQuery("latest "+id, "search_traces", r.Window.bounds(object{
			"session_id": id, "sort": "newest", "limit": 1, "preview_chars": 200, "fields": []string{"trace_input", "user_id", "workflow_name"},
		}, "date_from", "date_to")))
	}
	if err := r.load(latest...); err != nil {
		return err
	}
	for _, row := range rows {
		for _, turn := range field[[]any](r.Data, "latest "+textOf(field[any](row, "id")), "results") {
			field[object](row)["latest"] = turn
		}
	}
	return r.render("conversations", "Conversations")
}

// showTranscript shows a page of one session's turns. The session's id is a parameter, because it
// may be any text, and a path cannot.
func showTranscript(r *pageRequest) error {
	id := r.URL.Query().Get("session_id")
	err := r.load(toolQuery{"conversation", "get_conversation", object{"session_id": id, "offset": r.Offset(), "limit": rowsPerPage, "max_bytes": 600_000}})
	if err != nil {
		return err
	}
	return r.render("transcript", cmp.Or(id, "Conversation"))
}
