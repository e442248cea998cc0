// Package admin serves the admin API under /admin. Whoever mounts it checks the
// admin token. It imports actors, persistence and protocol.
package admin

import (
	"context"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/runtime/dispatch"
)

// Config is what the API works on.
type Config struct {
	Directory *directory.Directory
	// Status returns the body of GET /admin/status.
	Status func() any
	// Operate runs one of the tools that are not offered over MCP.
	Operate func(ctx context.Context, project ident.ID, operation dispatch.ToolRequest) ([]byte, error)
	Log     *slog.Logger
}

// New returns the handler of every path under /admin.
func New(config Config) http.Handler {
	r := router{http.NewServeMux(), config.Log}
	orgs(config.Directory).mount(r)
	projects(config.Directory).mount(r)
	keys(config.Directory).mount(r)
	members(config.Directory).mount(r)
	accounts(config.Directory).mount(r)
	r.route("/admin/projects/{id}/traces", methods{http.MethodDelete: config.deleteTraces})
	r.route("/admin/status", methods{http.MethodGet: func(*http.Request) (any, error) { return config.Status(), nil }})
	r.mux.HandleFunc(clusterPath, r.refuseCluster)
	r.mux.HandleFunc(clusterPath+"/", r.refuseCluster)
	r.mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		r.refuse(w, fault.NotFoundf("The admin API has no such path. It has /admin/status, backup, orgs, projects, keys, members and service-accounts."))
	})
	return r.mux
}

// methods are the handlers of one path. Each returns the body of its answer.
type methods map[string]func(*http.Request) (any, error)

const maxBodyBytes = 1 << 20

var successStatus = map[string]int{
	http.MethodGet: http.StatusOK, http.MethodPatch: http.StatusOK,
	http.MethodPost: http.StatusCreated, http.MethodDelete: http.StatusNoContent,
}

type router struct {
	mux *http.ServeMux
	log *slog.Logger
}

type errorBody struct {
	Error      string `json:"error"`
	RetryAfter int    `json:"retryAfterSeconds,omitzero"`
}

func (r router) route(path string, handlers methods) {
	allowed := strings.Join(slices.Sorted(maps.Keys(handlers)), ", ")
	r.mux.HandleFunc(path, func(w http.ResponseWriter, request *http.Request) {
		handle, ok := handlers[request.Method]
		if !ok {
			w.Header().Set("Allow", allowed)
			r.answer(w, http.StatusMethodNotAllowed, errorBody{Error: "This path takes " + allowed + "."})
			return
		}
		request.Body = http.MaxBytesReader(w, request.Body, maxBodyBytes)
		body, err := handle(request)
		if err != nil {
			r.refuse(w, err)
			return
		}
		r.answer(w, successStatus[request.Method], body)
	})
}

// Refuse answers with an error as the API does.
func Refuse(w http.ResponseWriter, err error, log *slog.Logger) { router{log: log}.refuse(w, err) }

func (r router) refuse(w http.ResponseWriter, err error) {
	public := fault.Public(err)
	if public.Code == fault.Internal {
		r.log.Error("admin request failed", "error", err)
	}
	status, retryAfter := public.HTTPStatus()
	if retryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(retryAfter))
	}
	r.answer(w, status, errorBody{public.Message, retryAfter})
}

func (r router) answer(w http.ResponseWriter, status int, body any) {
	if status == http.StatusNoContent {
		w.WriteHeader(status)
		return
	}
	text, err := wire.Marshal(body)
	if err != nil {
		r.refuse(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, _ = w.Write(text) // A client that has gone needs no answer.
}
