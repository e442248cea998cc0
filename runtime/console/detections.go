package console

import "github.com/callboard/callboard/protocol/fault"

const detectionsPerPage = 12

// trendQuery returns the call of get_detection_trend for the page's period.
func (r *pageRequest) trendQuery(name, id string) toolQuery {
	return r.optionalQuery(name, "get_detection_trend", object{"detection_id": id, "period": r.Window.Period, "granularity": r.Window.granularity()})
}

// TrendChart charts the traces that a result of get_detection_trend counts.
func (r *pageRequest) TrendChart(trend any) *chart {
	title := counted(field[any](trend, "total_traces"), "trace") + " flagged"
	c := newChart(title, "count", r.Window, r.Window.granularity()).addPoints("Traces", field[[]any](trend, "data_points"), "trace_count")
	c.Bars, c.TracesURL = true, r.Link("traces", "detection_name", field[any](trend, "detection_name"))
	return c
}

func showDetections(r *pageRequest) error {
	if err := r.choosePeriod(); err != nil {
		return err
	}
	if err := r.load(toolQuery{"list", "list_detections", object{"limit": detectionsPerPage, "offset": r.Offset()}}); err != nil {
		return err
	}
	var trends []toolQuery
	for _, detection := range field[[]any](r.Data, "list", "detections") {
		id := field[string](detection, "id")
		trends = append(trends, r.trendQuery(id, id))
	}
	if err := r.load(trends...); err != nil {
		return err
	}
	return r.render("detections", "Detections")
}

// loadDetection returns the detection that the path names, as list_detections has it, with its config.
func (r *pageRequest) loadDetection() (object, error) {
	err := r.load(toolQuery{"status", "get_detection_status", object{"detection_id": r.PathValue("id")}}, toolQuery{"all", "list_detections", object{"limit": 500}})
	if err != nil {
		return nil, err
	}
	for _, item := range field[[]any](r.Data, "all", "detections") {
		if d, status := field[object](item), field[object](r.Data, "status"); d["id"] == status["id"] {
			// If they differ, the lower revision makes an edit fail instead of undoing the change between.
			d["config"], d["revision"] = status["config"], min(field[float64](d, "revision"), field[float64](status, "revision"))
			return d, nil
		}
	}
	return nil, fault.NotFoundf("The detection has just been deleted.")
}

func showDetection(r *pageRequest) error {
	if err := r.choosePeriod(); err != nil {
		return err
	}
	d, err := r.loadDetection()
	if err != nil {
		return err
	}
	flagged := r.Window.bounds(object{"detection_name": d["slug"], "limit": 10, "preview_chars": 200}, "date_from", "date_to")
	if err := r.load(r.trendQuery("trend", r.PathValue("id")), r.optionalQuery("search", "search_traces", flagged)); err != nil {
		return err
	}
	r.Data["detection"] = d
	if err := r.loadDetectionForm(d); err != nil {
		return err
	}
	return r.render("detection", field[string](d, "display_name"))
}

func showNewDetection(r *pageRequest) error {
	if err := r.loadDetectionForm(nil); err != nil {
		return err
	}
	return r.render("newdetection", "A new detection")
}

// changeDetectionState pauses, resumes or deletes a detection.
func changeDetectionState(r *pageRequest) error {
	arguments, action := object{"detection_id": r.PathValue("id")}, r.Param("action")
	if action == "delete" {
		arguments["expected_revision"] = r.Param("revision")
		if _, err := r.callTool("delete_detection", arguments); err != nil {
			return err
		}
		return r.doneAt(r.Base+"/detections", notice{Text: "The detection is deleted."})
	}
	arguments["is_active"] = action == "resume"
	if _, err := r.callTool("update_detection", arguments); err != nil {
		return err
	}
	if action == "resume" {
		return r.done(notice{Text: "The detection is active again."})
	}
	return r.done(notice{Text: "The detection is paused."})
}
