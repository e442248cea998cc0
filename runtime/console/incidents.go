package console

func showIncidents(r *pageRequest) error {
	if err := r.load(toolQuery{"list", "list_incidents", object{"offset": r.Offset(), "limit": rowsPerPage}}); err != nil {
		return err
	}
	return r.render("incidents", "Incidents")
}

func showIncident(r *pageRequest) error {
	id := r.PathValue("id")
	err := r.load(toolQuery{"incident", "get_incident", object{"incident_id": id}},
		toolQuery{"list", "list_incident_traces", object{"incident_id": id, "offset": r.Offset(), "limit": rowsPerPage}})
	if err != nil {
		return err
	}
	return r.render("incident", "Incident")
}
