// Package admin implements the admin API as a [Service] of plain values, which HTTP, the
// console and the cluster all call. Whoever calls it checks the admin token. It imports
// dispatch, persistence and protocol.
package admin

import (
	"context"
	"log/slog"
	"net/http"
	"strings"

	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/runtime/dispatch"
)

// Config holds the dependencies of the admin API.
type Config struct {
	Directory *directory.Directory
	// Status returns the body of GET /admin/status.
	Status func() any
	// Core runs the tools that are not offered over MCP.
	Core dispatch.Handler
	Log  *slog.Logger
}

// New returns the service of every path under /admin on a single node, or for one shard.
func New(config Config) Service {
	r := &router{log: config.Log, fallback: notFound}
	orgs(config.Directory).mount(r)
	projects(config.Directory).mount(r)
	keys(config.Directory).mount(r)
	members(config.Directory).mount(r)
	accounts(config.Directory).mount(r)
	r.route("/admin/projects/{id}/traces", methods{http.MethodDelete: config.deleteTraces})
	r.route("/admin/status", methods{http.MethodGet: func(context.Context, *routedRequest) (any, error) { return config.Status(), nil }})
	return r
}

// notFound answers a path that has no route.
func notFound(_ context.Context, request Request) (Response, error) {
	if strings.HasPrefix(request.Path+"/", clusterPath+"/") {
		return Response{}, fault.NotFoundf("This server is a single node: it was started without --cluster-listen.")
	}
	return Response{}, fault.NotFoundf("The admin API has no such path. It has /admin/status, backup, orgs, projects, keys, members and service-accounts.")
}
