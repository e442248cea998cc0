package console

const detectionsPerPage = 12

func (v *pageRequest) trendArguments(id string) object {
	return object{"detection_id": id, "period": v.Period(), "granularity": v.granularity()}
}

func showDetections(v *pageRequest) error {
	v.Section = "detections"
	if err := v.load(toolQuery{"list", "list_detections", object{"limit": detectionsPerPage, "offset": v.Param("offset")}}); err != nil {
		return err
	}
	var trends []toolQuery
	for _, detection := range field[[]any](v.Data, "list", "detections") {
		id := field[string](detection, "id")
		trends = append(trends, v.optionalQuery(id, "get_detection_trend", v.trendArguments(id)))
	}
	if err := v.load(trends...); err != nil {
		return err
	}
	return v.render("detections", "Detections")
}

func showDetection(v *pageRequest) error {
	v.Section = "detections"
	id := v.PathValue("id")
	if err := v.load(toolQuery{"status", "get_detection_status", object{"detection_id": id}}, toolQuery{"trend", "get_detection_trend", v.trendArguments(id)}); err != nil {
		return err
	}
	flagged := object{"detection_name": field[string](v.Data, "trend", "detection_name"), "limit": 10, "preview_chars": 200}
	if err := v.load(v.optionalQuery("search", "search_traces", flagged)); err != nil {
		return err
	}
	return v.render("detection", field[string](v.Data, "status", "display_name"))
}

func showIncidents(v *pageRequest) error {
	v.Section = "incidents"
	if err := v.load(toolQuery{"list", "list_incidents", v.params("offset")}); err != nil {
		return err
	}
	return v.render("incidents", "Incidents")
}

func showIncident(v *pageRequest) error {
	v.Section = "incidents"
	arguments := object{"incident_id": v.PathValue("id")}
	err := v.load(toolQuery{"incident", "get_incident", arguments},
		toolQuery{"list", "list_incident_traces", object{"incident_id": v.PathValue("id"), "offset": v.Param("offset")}})
	if err != nil {
		return err
	}
	return v.render("incident", "Incident")
}
