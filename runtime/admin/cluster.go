package admin

import (
	"context"
	"log/slog"
	"net/http"

	"github.com/callboard/callboard/protocol/fault"
)

// Cluster is the part of the API that is about nodes, and the handler of all the rest.
type Cluster interface {
	Status(ctx context.Context, digests bool) (any, error)
	Remove(ctx context.Context, node string) error
	http.Handler
}

const clusterPath = "/admin/cluster"

// ForCluster returns the handler of every path under /admin on a node of a cluster.
func ForCluster(cluster Cluster, log *slog.Logger) http.Handler {
	r := router{http.NewServeMux(), log}
	r.route(clusterPath, methods{http.MethodGet: func(request *http.Request) (any, error) {
		return cluster.Status(request.Context(), request.URL.Query().Get("digests") == "true")
	}})
	r.route(clusterPath+"/nodes/{name}", methods{http.MethodDelete: func(request *http.Request) (any, error) {
		err := cluster.Remove(request.Context(), request.PathValue("name"))
		if err == nil {
			log.Info("removing a node", "node", request.PathValue("name"))
		}
		return nil, err
	}})
	r.mux.Handle("/", cluster)
	return r.mux
}

func (r router) refuseCluster(w http.ResponseWriter, _ *http.Request) {
	r.refuse(w, fault.NotFoundf("This server is a single node: it was started without --cluster-listen."))
}
