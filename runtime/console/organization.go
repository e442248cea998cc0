package console

import "net/http"

var (
	orgForm = recordForm{
		collection: "orgs", noun: "organization", confirmsName: true, afterDelete: toProjects,
		fields: map[string]converter{"name": asText, "limits.sessions": asWholeNumber},
	}
	memberForm  = recordForm{collection: "members", noun: "member", fields: map[string]converter{"email": asText, "role": asText, "project_ids": asProjects}}
	accountForm = recordForm{collection: "service-accounts", noun: "service account", fields: map[string]converter{"name": asText, "scopes": asList, "project_ids": asProjects}}
)

// showOrganization shows an organization's members, service accounts and settings.
func showOrganization(r *pageRequest) error {
	if err := r.loadRecords(map[string]string{"org": recordPath("orgs", r.PathValue("org"))}); err != nil {
		return err
	}
	org := field[string](r.Data, "org", "id")
	err := r.loadRecords(map[string]string{
		"projects": listOf("projects", "org_id", org), "members": listOf("members", "org_id", org), "accounts": listOf("service-accounts", "org_id", org),
	})
	if err != nil {
		return err
	}
	r.Data["names"] = namesByID(field[any](r.Data, "projects", "items"), "name")
	return r.render("organization", field[string](r.Data, "org", "name"))
}

// showAudit shows a page of the audit log.
func showAudit(r *pageRequest) (err error) {
	query := r.pageQuery(rowsPerPage)
	for _, name := range []string{"org_id", "project_id", "action", "actor", "target"} {
		if value := r.Param(name); value != "" {
			query.Set(name, value)
		}
	}
	if err := r.loadProjectNames(); err != nil {
		return err
	}
	r.Data["list"], err = r.administer(http.MethodGet, "audit?"+query.Encode(), nil)
	if err != nil {
		return err
	}
	return r.render("audit", "Audit log")
}
