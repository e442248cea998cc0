package admin

import (
	"context"
	"log/slog"
	"net/http"
	"net/url"
)

// Cluster is what the admin API needs of a node of a cluster.
type Cluster interface {
	// Status returns the body of GET /admin/cluster. With digests it hashes every replica.
	Status(ctx context.Context, digests bool) (any, error)
	// Remove starts to take the named node out of the cluster.
	Remove(ctx context.Context, node string) error
	// ForwardAdmin serves any other request, on the nodes that own its data.
	ForwardAdmin(context.Context, Request) (Response, error)
}

const clusterPath = "/admin/cluster"

// ForCluster returns the service of every path under /admin on a node of a cluster.
func ForCluster(cluster Cluster, log *slog.Logger) Service {
	r := &router{log: log, fallback: cluster.ForwardAdmin}
	r.route(clusterPath, methods{http.MethodGet: func(ctx context.Context, request *routedRequest) (any, error) {
		query, _ := url.ParseQuery(request.Query) // A malformed parameter is left out.
		return cluster.Status(ctx, query.Get("digests") == "true")
	}})
	r.route(clusterPath+"/nodes/{id}", methods{http.MethodDelete: func(ctx context.Context, request *routedRequest) (any, error) {
		err := cluster.Remove(ctx, request.id)
		if err == nil {
			log.Info("removing a node", "node", request.id)
			err = RecordServerAction(ctx, nodeService{r}, "node.remove", request.id)
		}
		return nil, err
	}})
	return nodeService{r}
}

// nodeService is the Service of a node, which has no data of its own.
type nodeService struct{ *router }

// Do implements Service. Only the owner of a bearer's shard can authenticate it.
func (s nodeService) Do(ctx context.Context, request Request) Response {
	if request.Bearer == nil {
		return s.do(ctx, caller{}, request)
	}
	response, err := s.fallback(ctx, request)
	if err != nil {
		return errorResponse(err, s.log)
	}
	return response
}
