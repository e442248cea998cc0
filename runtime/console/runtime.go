package console

import (
	"cmp"
	"net/http"
	"slices"
)

// maxRuntimeRows bounds the organizations, and the projects of each, on the runtime page,
// which is fetched again every two seconds.
const maxRuntimeRows = 50

func showRuntime(r *pageRequest) error {
	status, err := r.administer(http.MethodGet, "status", nil)
	if err != nil {
		return err
	}
	r.Data["cluster"], err = r.administer(http.MethodGet, "cluster", nil)
	if err != nil && !hasStatus(err, http.StatusNotFound) {
		return err
	}
	busiest := func(items []any) []any {
		slices.SortStableFunc(items, func(a, b any) int { return cmp.Compare(field[float64](b, "sessions"), field[float64](a, "sessions")) })
		return items[:min(len(items), maxRuntimeRows)]
	}
	orgs := field[[]any](status, "organizations")
	r.Data["status"], r.Data["org_count"], status["organizations"] = status, float64(len(orgs)), busiest(orgs)
	for _, item := range field[[]any](status, "organizations") {
		org := field[object](item)
		projects := field[[]any](org, "projects")
		org["projects"], org["more_projects"] = busiest(projects), float64(max(0, len(projects)-maxRuntimeRows))
	}
	return r.render("runtime", "Runtime")
}
