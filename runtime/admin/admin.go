// Package admin implements the admin API as a [Service] of plain values, which HTTP, the console
// and the cluster all call. A request with a Bearer is held to that person's role. One without acts
// as the operator, so whoever sends it must have checked the admin token. It imports auth, dispatch,
// tools, persistence and protocol.
package admin

import (
	"context"
	"log/slog"
	"net/http"
	"strings"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/runtime/dispatch"
	"github.com/callboard/callboard/tools/outbound"
)

// Config holds the dependencies of the admin API.
type Config struct {
	Directory *directory.Directory
	// Store holds the audit log.
	Store *persistence.Store
	// Outbound decides which URLs an alert may have.
	Outbound *outbound.Client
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
	grants(config.Directory).mount(r)
	config.mountAlerts(r)
	r.route("/admin/projects/{id}/traces", methods{http.MethodDelete: config.deleteTraces})
	r.route(AuditPath, methods{http.MethodGet: config.listAudit})
	r.route("/admin/status", methods{http.MethodGet: func(_ context.Context, request *routedRequest) (any, error) {
		if !request.caller.isOperator() {
			return nil, errOperatorOnly
		}
		return config.Status(), nil
	}})
	return &shardService{config, r}
}

// shardService is the Service that has the data: it authenticates a request, and serves it.
type shardService struct {
	Config
	router *router
}

// Do implements Service.
func (s *shardService) Do(ctx context.Context, request Request) Response {
	by, err := authenticate(s.Directory, request.Bearer)
	if err != nil {
		return errorResponse(err, s.Log)
	}
	if request.Procedure != "" {
		return s.callProcedure(ctx, by, request)
	}
	if !request.IdempotencyKey.IsZero() {
		ctx = directory.WithIdempotencyKey(ctx, request.IdempotencyKey)
	}
	return s.router.do(ctx, by, request)
}

// notFound answers a path that has no route.
func notFound(_ context.Context, request Request) (Response, error) {
	if isCluster := strings.HasPrefix(request.Path+"/", clusterPath+"/"); isCluster && request.Bearer != nil {
		return Response{}, errOperatorOnly
	} else if isCluster {
		return Response{}, fault.NotFoundf("This server is a single node: it was started without --cluster-listen.")
	}
	return Response{}, fault.NotFoundf("The admin API has no such path. It has /admin/status, backup, orgs, projects, keys, members, service-accounts, grants, alerts and audit.")
}

// callTool runs one of the tools that are not offered over MCP, as the operator.
func (c Config) callTool(ctx context.Context, project ident.ID, name string, arguments any) (wire.Raw, error) {
	encoded, err := wire.Marshal(arguments)
	if err != nil {
		return nil, err
	}
	tool := &dispatch.ToolRequest{Tool: name, Arguments: encoded}
	response, err := c.Core.Do(ctx, dispatch.Request{Op: dispatch.OpCallToolAsProject, ID: project, Tool: tool})
	return response.Body, err
}
