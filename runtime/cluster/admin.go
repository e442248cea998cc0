package cluster

import (
	"cmp"
	"context"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/callboard/callboard/actors"
	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/runtime/admin"
)

// ServeHTTP serves the admin API. A request about one object goes to its shard's owner,
// and a list or the status is gathered from all of them.
func (n *Node) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	out, err := n.administer(r)
	if err != nil {
		admin.Refuse(w, err, n.config.Log)
		return
	}
	maps.Copy(w.Header(), out.Header)
	w.WriteHeader(out.Status)
	_, _ = w.Write(out.Body) // A client that has gone needs no answer.
}

func (n *Node) administer(r *http.Request) (reply, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return reply{}, err
	}
	ask := request{Op: opAdmin, Method: r.Method, Target: r.URL.RequestURI(), Body: body}
	collection, rest, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/admin/"), "/")
	idText, _, _ := strings.Cut(rest, "/")
	switch query := r.URL.Query(); {
	case idText != "":
	case r.Method == http.MethodPost && collection == "keys":
		idText = gjson.GetBytes(body, "project_id").Str
	case r.Method == http.MethodPost:
		idText = gjson.GetBytes(body, "org_id").Str
	case r.Method == http.MethodGet && collection == "status":
		return n.gather(r.Context(), ask, mergeStatus)
	case r.Method == http.MethodGet:
		if idText = cmp.Or(query.Get("project_id"), query.Get("org_id")); idText == "" {
			return n.list(r, ask)
		}
	}
	// With no id it makes an organization, or is refused: any shard will do.
	ask.Shard = ident.Shard(rand.N(ident.Shards))
	if id, ok := ident.Parse(idText); ok {
		ask.Shard = id.Slot().Shard()
	}
	return n.forward(r.Context(), &ask)
}

// gather asks every shard, and merges their bodies if all of them succeed.
func (n *Node) gather(ctx context.Context, ask request, merge func(bodies []gjson.Result) any) (reply, error) {
	var replies [ident.Shards]reply
	var group errgroup.Group
	for shard := range ident.Shard(ident.Shards) {
		group.Go(func() (err error) {
			own := ask
			own.Shard = shard
			replies[shard], err = n.forward(ctx, &own)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return reply{}, err
	}
	var bodies []gjson.Result
	for _, out := range replies {
		if out.Status != http.StatusOK {
			return out, nil
		}
		bodies = append(bodies, gjson.ParseBytes(out.Body))
	}
	merged, err := wire.Marshal(merge(bodies))
	return reply{Status: http.StatusOK, Header: replies[0].Header, Body: merged}, err
}

func (n *Node) list(r *http.Request, ask request) (reply, error) {
	query := r.URL.Query()
	offset, limit, err := admin.TakePagination(query)
	if err != nil {
		return reply{}, err
	}
	end := offset + min(limit, 1<<62-offset)
	query.Set("limit", strconv.Itoa(end))
	ask.Target = r.URL.EscapedPath() + "?" + query.Encode()
	return n.gather(r.Context(), ask, func(bodies []gjson.Result) any {
		items := mergeLists(bodies, "items", "created_at")
		return map[string]any{"items": items[min(offset, len(items)):min(end, len(items))], "total": sum(bodies, "total")}
	})
}

// mergeStatus combines the status of every shard. The count of goroutines is the answering node's own.
func mergeStatus(bodies []gjson.Result) any {
	var unpriced []index.UnpricedModel
	for _, body := range bodies {
		for _, m := range body.Get("unpriced_models").Array() {
			unpriced = append(unpriced, index.UnpricedModel{Provider: m.Get("provider").Str, Model: m.Get("model").Str, Calls: m.Get("calls").Int()})
		}
	}
	pricing := actors.PricingOf(unpriced)
	status := map[string]any{
		"version": bodies[0].Get("version").Str, "sessions": sum(bodies, "sessions"), "calls_in_flight": sum(bodies, "calls_in_flight"),
		"goroutines": runtime.NumGoroutine(), "organizations": mergeLists(bodies, "organizations", "name"), "unpriced_models": pricing.UnpricedModels,
	}
	if pricing.HowToPrice != "" {
		status["how_to_price"] = pricing.HowToPrice
	}
	return status
}

func sum(bodies []gjson.Result, key string) (total int64) {
	for _, body := range bodies {
		total += body.Get(key).Int()
	}
	return total
}

// mergeLists returns the items of each body's list, in order of one of their fields.
func mergeLists(bodies []gjson.Result, list, by string) (items []wire.Raw) {
	type keyed struct{ key, raw string }
	var all []keyed
	for _, body := range bodies {
		for _, item := range body.Get(list).Array() {
			all = append(all, keyed{item.Get(by).Str + "\x00" + item.Get("id").Str, item.Raw})
		}
	}
	slices.SortFunc(all, func(a, b keyed) int { return cmp.Compare(a.key, b.key) })
	for _, item := range all {
		items = append(items, wire.Raw(item.raw))
	}
	return items
}
