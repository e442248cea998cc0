package console

import (
	"cmp"
	"net/http"

	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/protocol/fault"
)

var alertForm = recordForm{
	collection: "alerts", noun: "alert", afterDelete: func(r *pageRequest) string { return r.Base + "/alerts" },
	fields: map[string]converter{
		"name": asText, "url": asText, "format": asText, "events": asList, "min_severity": asText,
		"monitor.measure": asOptionalText, "monitor.rows": asOptionalText, "monitor.where": asJSON, "monitor.window": asOptionalText,
		"monitor.above": asNumber, "monitor.below": asNumber,
	},
}

// showAlerts lists a project's alerts. Its form makes a monitor if the query has a measure.
func showAlerts(r *pageRequest) error {
	if err := r.loadRecords(map[string]string{"list": listOf("alerts", "project_id", r.project.String())}); err != nil {
		return err
	}
	draft := object{"format": directory.Webhook, "min_severity": "medium", "events": []any{string(directory.FixDrafted), string(directory.FixRegressed), string(directory.FixEscalated)}}
	if r.Param("measure") != "" {
		draft["events"] = []any{}
		draft["monitor"] = object{"measure": r.Param("measure"), "rows": r.Param("rows"), "where": r.Param("where"), "window": cmp.Or(r.Param("window"), "1h")}
	}
	r.Data["draft"] = draft
	return r.render("alerts", "Alerts")
}

func showAlert(r *pageRequest) error {
	path := recordPath("alerts", r.PathValue("id"))
	if err := r.loadRecords(map[string]string{"alert": path, "deliveries": path + "/deliveries"}); err != nil {
		return err
	}
	if field[string](r.Data, "alert", "project_id") != r.project.String() {
		return fault.NotFoundf("This project has no such alert.")
	}
	return r.render("alert", cmp.Or(field[string](r.Data, "alert", "name"), field[string](r.Data, "alert", "host")))
}

func testAlert(r *pageRequest) error {
	delivery, err := r.administer(http.MethodPost, recordPath("alerts", r.PathValue("id"))+"/test", nil)
	if err != nil {
		return err
	}
	if failure := field[string](delivery, "error"); failure != "" {
		return r.done(notice{Text: "The test was not delivered: " + failure, Failed: true})
	}
	return r.done(notice{Text: "The test was delivered."})
}
