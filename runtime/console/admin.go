package console

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strconv"

	"github.com/callboard/callboard/runtime/httperror"
)

// redirectHome goes to the visitor's project, or to the list if there is a choice.
func redirectHome(v *pageRequest) error {
	if !v.IsAdmin {
		return v.redirect(projectPath(v.keyProject) + "/")
	}
	projects, err := v.administer(http.MethodGet, "projects?limit=1", nil)
	if err != nil {
		return err
	}
	if field[float64](projects, "total") == 1 {
		return v.redirect("/console/p/" + field[string](asList(projects["items"])[0], "id") + "/")
	}
	return v.redirect("/console/projects")
}

const projectsPerPage = 100

func showProjects(v *pageRequest) error {
	v.Section = "projects"
	offset, _ := strconv.Atoi(v.Param("offset")) // What is not a number is the first page.
	projects, err := v.administer(http.MethodGet, "projects?limit="+strconv.Itoa(projectsPerPage)+"&offset="+strconv.Itoa(offset), nil)
	if err != nil {
		return err
	}
	if next := float64(offset + projectsPerPage); next < field[float64](projects, "total") {
		projects["next_offset"] = next
	}
	orgs, err := v.administer(http.MethodGet, "orgs?limit=100000", nil)
	if err != nil {
		return err
	}
	names := map[string]string{}
	for _, org := range asList(orgs["items"]) {
		names[field[string](org, "id")] = field[string](org, "name")
	}
	v.Data["list"], v.Data["orgs"], v.Data["names"] = projects, orgs["items"], names
	return v.render("projects", "Projects")
}

// createProject makes an organization of the same name unless one is chosen.
func createProject(v *pageRequest) (err error) {
	made := object{"id": v.Param("org_id")}
	if made["id"] == "" {
		made, err = v.administer(http.MethodPost, "orgs", v.params("name"))
	}
	if err == nil {
		made, err = v.administer(http.MethodPost, "projects", object{"org_id": made["id"], "name": v.Param("name")})
	}
	if err != nil {
		v.showError(err)
		return showProjects(v)
	}
	return v.redirect("/console/p/" + field[string](made, "id") + "/settings")
}

// maxRuntimeRows bounds the runtime page, which is fetched again every two seconds.
const maxRuntimeRows = 50

func showRuntime(v *pageRequest) error {
	v.Section = "runtime"
	status, err := v.administer(http.MethodGet, "status", nil)
	if err != nil {
		return err
	}
	v.Data["cluster"], err = v.administer(http.MethodGet, "cluster", nil)
	if refusal, ok := errors.AsType[*httperror.Error](err); err != nil && (!ok || refusal.Status != http.StatusNotFound) {
		return err
	}
	busiest := func(items []any) []any {
		slices.SortStableFunc(items, func(a, b any) int { return cmp.Compare(field[float64](b, "sessions"), field[float64](a, "sessions")) })
		return items[:min(len(items), maxRuntimeRows)]
	}
	orgs := asList(status["organizations"])
	v.Data["status"], v.Data["org_count"], status["organizations"] = status, float64(len(orgs)), busiest(orgs)
	for _, org := range asList(status["organizations"]) {
		field[object](org)["projects"] = busiest(field[[]any](org, "projects"))
	}
	return v.render("runtime", "Runtime")
}
