package console

const detectionsPerPage = 12

// trendArguments returns the arguments of get_detection_trend for the chosen period.
func (r *pageRequest) trendArguments(id string) object {
	return object{"detection_id": id, "period": r.Period(), "granularity": r.granularity()}
}

func showDetections(r *pageRequest) error {
	if err := r.load(toolQuery{"list", "list_detections", object{"limit": detectionsPerPage, "offset": r.Param("offset")}}); err != nil {
		return err
	}
	var trends []toolQuery
	for _, detection := range field[[]any](r.Data, "list", "detections") {
		id := field[string](detection, "id")
		trends = append(trends, r.optionalQuery(id, "get_detection_trend", r.trendArguments(id)))
	}
	if err := r.load(trends...); err != nil {
		return err
	}
	return r.render("detections", "Detections")
}

func showDetection(r *pageRequest) error {
	id := r.PathValue("id")
	if err := r.load(toolQuery{"status", "get_detection_status", object{"detection_id": id}}, toolQuery{"trend", "get_detection_trend", r.trendArguments(id)}); err != nil {
		return err
	}
	flagged := object{"detection_name": field[string](r.Data, "trend", "detection_name"), "limit": 10, "preview_chars": 200}
	if err := r.load(r.optionalQuery("search", "search_traces", flagged)); err != nil {
		return err
	}
	return r.render("detection", field[string](r.Data, "status", "display_name"))
}

func showIncidents(r *pageRequest) error {
	if err := r.load(toolQuery{"list", "list_incidents", r.params("offset")}); err != nil {
		return err
	}
	return r.render("incidents", "Incidents")
}

func showIncident(r *pageRequest) error {
	arguments := object{"incident_id": r.PathValue("id")}
	err := r.load(toolQuery{"incident", "get_incident", arguments},
		toolQuery{"list", "list_incident_traces", object{"incident_id": r.PathValue("id"), "offset": r.Param("offset")}})
	if err != nil {
		return err
	}
	return r.render("incident", "Incident")
}
