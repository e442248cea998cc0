package console

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	"github.com/callboard/callboard/protocol/fault"
)

const (
	rowsPerPage = 50
	// maxListed is how many records a list has when it is not paged.
	maxListed = 10_000
)

// listOf returns the admin API's path for all of a collection's records that have an owner.
func listOf(collection, ownerField, owner string) string {
	return collection + "?" + url.Values{ownerField: {owner}, "limit": {strconv.Itoa(maxListed)}}.Encode()
}

func toProjects(*pageRequest) string { return "/console/projects" }

// listProjects returns some of the projects that the user may open, and counts all of them. Each has
// an id, a name, and a label that also names its organization for the operator.
func (r *pageRequest) listProjects(offset, limit int) (projects []any, total int, err error) {
	if !r.IsOperator {
		for _, p := range r.Projects[min(offset, len(r.Projects)):min(offset+limit, len(r.Projects))] {
			projects = append(projects, object{"id": p.ID.String(), "name": p.Name, "label": p.Name, "org_id": r.Org.ID.String(), "org_name": r.Org.Name})
		}
		return projects, len(r.Projects), nil
	}
	err = r.loadRecords(map[string]string{"orgs": fmt.Sprint("orgs?limit=", maxListed), "page": fmt.Sprint("projects?limit=", limit, "&offset=", offset)})
	orgs := namesByID(field[any](r.Data, "orgs", "items"), "name")
	projects = field[[]any](r.Data, "page", "items")
	for _, item := range projects {
		project := field[object](item)
		project["org_name"] = orgs[field[string](project, "org_id")]
		project["label"] = fmt.Sprintf("%s (%s)", project["name"], project["org_name"])
	}
	return projects, int(field[float64](r.Data, "page", "total")), err
}

// loadProjectNames puts the user's projects in Data, as a list and as names by id.
func (r *pageRequest) loadProjectNames() error {
	projects, _, err := r.listProjects(0, maxListed)
	r.Data["projects"], r.Data["names"] = projects, namesByID(projects, "name")
	return err
}

// namesByID returns one field of each of some records.
func namesByID(records any, key string) map[string]string {
	names := map[string]string{}
	for _, record := range field[[]any](records) {
		names[field[string](record, "id")] = field[string](record, key)
	}
	return names
}

// redirectHome redirects to the user's project, or to the list of projects if there is a choice.
func redirectHome(r *pageRequest) error {
	projects, total, err := r.listProjects(0, 1)
	switch {
	case err != nil:
		return err
	case total == 1:
		return r.redirect("/console/p/" + field[string](projects[0], "id") + "/")
	}
	return r.redirect(toProjects(r))
}

func showProjects(r *pageRequest) error {
	projects, total, err := r.listProjects(r.Offset(), rowsPerPage)
	if err != nil {
		return err
	}
	r.Data["list"] = object{"items": projects, "total": float64(total)}
	return r.render("projects", "Projects")
}

// createProject creates a project in the chosen organization, or in a new one.
func createProject(r *pageRequest) error {
	name, org := r.Param("name"), r.Param("org_id")
	if name == "" {
		return fault.Invalid("Give the project a name.")
	}
	if org == "" && !r.IsOperator {
		org = r.Org.ID.String()
	} else if org == "" {
		made, err := r.administer(http.MethodPost, "orgs", object{"name": cmp.Or(r.Param("org_name"), name)})
		if err != nil {
			return err
		}
		org = field[string](made, "id")
	}
	made, err := r.administer(http.MethodPost, "projects", object{"org_id": org, "name": name})
	if err != nil {
		return err
	}
	return r.doneAt("/console/p/"+field[string](made, "id")+"/settings", notice{Text: "The project is created. Create a key for it next."})
}
