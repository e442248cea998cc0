package console

var (
	keyForm = recordForm{collection: "keys", noun: "key", fields: map[string]converter{"name": asText, "access": asOptionalText, "member_id": asOptionalText}}

	projectForm = recordForm{
		collection: "projects", noun: "project", confirmsName: true, afterDelete: toProjects,
		fields: map[string]converter{
			"name": asText, "repo": asText, "is_archived": asFlag, "retention": asOptionalText,
			"limits.sessions": asWholeNumber, "limits.calls_per_minute": asWholeNumber, "limits.storage_bytes": asWholeNumber,
		},
	}
)

// showSettings shows how to connect to a project, and to an admin also its keys and settings.
func showSettings(r *pageRequest) error {
	paths := map[string]string{}
	if r.IsAdmin() {
		paths["project"], paths["keys"] = "projects/"+r.project.String(), listOf("keys", "project_id", r.project.String())
		paths["members"] = listOf("members", "org_id", field[string](r.Project, "org_id"))
	}
	if err := r.loadRecords(paths); err != nil {
		return err
	}
	r.Data["emails"] = namesByID(field[any](r.Data, "members", "items"), "email")
	return r.render("settings", "Settings")
}

// HasOAuth reports whether clients can connect without a key.
func (r *pageRequest) HasOAuth() bool { return r.OAuth != nil }
