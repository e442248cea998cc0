package console

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strconv"

	"github.com/callboard/callboard/runtime/httperror"
)

// redirectHome redirects to the user's project, or to the list of projects if there is a
// choice.
func redirectHome(r *pageRequest) error {
	if !r.IsAdmin {
		return r.redirect(projectPath(r.keyProject) + "/")
	}
	projects, err := r.administer(http.MethodGet, "projects?limit=1", nil)
	if err != nil {
		return err
	}
	if field[float64](projects, "total") == 1 {
		return r.redirect("/console/p/" + field[string](field[[]any](projects, "items")[0], "id") + "/")
	}
	return r.redirect("/console/projects")
}

const projectsPerPage = 100

func showProjects(r *pageRequest) error {
	r.Section = "projects"
	offset, _ := strconv.Atoi(r.Param("offset")) // What is not a number is the first page.
	projects, err := r.administer(http.MethodGet, "projects?limit="+strconv.Itoa(projectsPerPage)+"&offset="+strconv.Itoa(offset), nil)
	if err != nil {
		return err
	}
	if next := float64(offset + projectsPerPage); next < field[float64](projects, "total") {
		projects["next_offset"] = next
	}
	orgs, err := r.administer(http.MethodGet, "orgs?limit=100000", nil)
	if err != nil {
		return err
	}
	names := map[string]string{}
	for _, org := range field[[]any](orgs, "items") {
		names[field[string](org, "id")] = field[string](org, "name")
	}
	r.Data["list"], r.Data["orgs"], r.Data["names"] = projects, orgs["items"], names
	return r.render("projects", "Projects")
}

// createProject creates a project in the chosen organization, or in a new one of the same
// name.
func createProject(r *pageRequest) (err error) {
	made := object{"id": r.Param("org_id")}
	if made["id"] == "" {
		made, err = r.administer(http.MethodPost, "orgs", r.params("name"))
	}
	if err == nil {
		made, err = r.administer(http.MethodPost, "projects", object{"org_id": made["id"], "name": r.Param("name")})
	}
	if err != nil {
		r.showError(err)
		return showProjects(r)
	}
	return r.redirect("/console/p/" + field[string](made, "id") + "/settings")
}

// maxRuntimeRows bounds the organizations, and the projects of each, on the runtime page,
// which is fetched again every two seconds.
const maxRuntimeRows = 50

func showRuntime(r *pageRequest) error {
	r.Section = "runtime"
	status, err := r.administer(http.MethodGet, "status", nil)
	if err != nil {
		return err
	}
	r.Data["cluster"], err = r.administer(http.MethodGet, "cluster", nil)
	if httpErr, ok := errors.AsType[*httperror.Error](err); err != nil && (!ok || httpErr.Status != http.StatusNotFound) {
		return err
	}
	busiest := func(items []any) []any {
		slices.SortStableFunc(items, func(a, b any) int { return cmp.Compare(field[float64](b, "sessions"), field[float64](a, "sessions")) })
		return items[:min(len(items), maxRuntimeRows)]
	}
	orgs := field[[]any](status, "organizations")
	r.Data["status"], r.Data["org_count"], status["organizations"] = status, float64(len(orgs)), busiest(orgs)
	for _, org := range field[[]any](status, "organizations") {
		field[object](org)["projects"] = busiest(field[[]any](org, "projects"))
	}
	return r.render("runtime", "Runtime")
}
