package cli

import (
	"cmp"
	"context"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/cmd/callboard/internal/render"
)

type statusCommand struct{ adminFlags }

func (statusCommand) Run(ctx context.Context, admin *adminClient) error {
	status, err := admin.Status(ctx)
	if err != nil {
		return err
	}
	if admin.JSON {
		return admin.print(render.JSON(status))
	}
	var rows [][]string
	for _, org := range status.Get("organizations").Array() {
		for _, project := range org.Get("projects").Array() {
			rows = append(rows, []string{
				render.Cell(org.Get("name")), formatUsage(org, "sessions", "session_limit"),
				render.Cell(project.Get("name")), formatUsage(project, "sessions", "session_limit"),
				render.Cell(project.Get("calls_in_flight")), formatUsage(project, "budget.used", "budget.limit"),
				formatUsage(project, "stored_bytes", "storage_limit"), render.Cell(project.Get("index_lag_ms")), render.Cell(project.Get("breakers")),
			})
		}
	}
	headings := []string{"organization", "sessions", "project", "sessions", "in flight", "calls/min", "bytes stored", "index lag ms", "breakers"}
	return admin.print(render.Outline(status.Get("{sessions,calls_in_flight,goroutines}")) + "\n" + render.Table(headings, rows) + unpricedModels(status))
}

// unpricedModels lists the models that have no price, if there are any, and how to price them.
func unpricedModels(status gjson.Result) string {
	var rows [][]string
	for _, model := range status.Get("unpriced_models").Array() {
		rows = append(rows, []string{render.Safe(cmp.Or(model.Get("model").Str, "unknown")), render.Cell(model.Get("provider")), render.Cell(model.Get("calls"))})
	}
	if rows == nil {
		return ""
	}
	return "\nCosts leave out the calls to these models, which have no price:\n\n" +
		render.Table([]string{"model", "provider", "unpriced calls"}, rows) + "\n" + render.Safe(status.Get("how_to_price").Str) + "\n"
}

// formatUsage shows how much of a limit is used, or only the use if there is no limit.
func formatUsage(record gjson.Result, used, limit string) string {
	if record.Get(limit).Type == gjson.Null {
		return render.Cell(record.Get(used))
	}
	return render.Cell(record.Get(used)) + "/" + render.Cell(record.Get(limit))
}
