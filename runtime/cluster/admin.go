package cluster

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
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

// ForwardAdmin serves the admin API. A request about one object or organization goes to its shard's
// owner, and a list or the status is gathered from all of them.
func (n *Node) ForwardAdmin(ctx context.Context, r admin.Request) (admin.Response, error) {
	path, _ := url.PathUnescape(r.Path) // The owner refuses a malformed path or query.
	query, _ := url.ParseQuery(r.Query)
	collection, rest, _ := strings.Cut(strings.TrimPrefix(path, "/admin/"), "/")
	idText, _, _ := strings.Cut(rest, "/")
	// With no id it makes an organization, or is refused: any shard will do.
	slot := cmp.Or(r.IdempotencyKey, ident.New(ident.RandomSlot(ident.AllShards()))).Slot()
	switch {
	case r.Bearer != nil: // A person reaches only their own organization.
		idText, slot = "", r.Bearer.Slot
	case r.Procedure != "":
		slot = r.Slot
	case idText != "":
	case r.Method == http.MethodPost:
		idText = cmp.Or(gjson.GetBytes(r.Body, "project_id").Str, gjson.GetBytes(r.Body, "org_id").Str)
	case r.Method == http.MethodGet && collection == "status":
		return n.gather(ctx, r, mergeStatus)
	case r.Method == http.MethodGet:
		idText = cmp.Or(query.Get("project_id"), query.Get("org_id"))
		if idText == "" {
			return n.list(ctx, r, query)
		}
	}
	if id, ok := ident.Parse(idText); ok {
		slot = id.Slot()
	}
	out, err := n.forward(ctx, &request{Op: opAdmin, Shard: (slot % ident.Slots).Shard(), Admin: &r})
	return out.Admin, err
}

// gather sends a request to every shard, and merges their bodies if all of them succeed.
func (n *Node) gather(ctx context.Context, r admin.Request, merge func(bodies []gjson.Result) any) (admin.Response, error) {
	var replies [ident.Shards]reply
	var group errgroup.Group
	for shard := range ident.Shard(ident.Shards) {
		group.Go(func() (err error) {
			replies[shard], err = n.forward(ctx, &request{Op: opAdmin, Shard: shard, Admin: &r})
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return admin.Response{}, err
	}
	var bodies []gjson.Result
	for _, out := range replies {
		if out.Admin.Status != http.StatusOK {
			return out.Admin, nil
		}
		bodies = append(bodies, gjson.ParseBytes(out.Admin.Body))
	}
	merged, err := wire.Marshal(merge(bodies))
	return admin.Response{Status: http.StatusOK, Body: merged}, err
}

// list returns one page of a collection that spans the shards. Each shard lists its
// records up to the page's end, and the page is cut from their merge.
func (n *Node) list(ctx context.Context, r admin.Request, query url.Values) (admin.Response, error) {
	offset, limit, err := admin.TakePagination(query)
	if err != nil {
		return admin.Response{}, err
	}
	end := offset + min(limit, 1<<62-offset)
	query.Set("limit", strconv.Itoa(end))
	r.Query = query.Encode()
	order := "created_at"
	if r.Path == admin.AuditPath {
		order = "id"
	}
	return n.gather(ctx, r, func(bodies []gjson.Result) any {
		items := mergeLists(bodies, "items", order)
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

// sum adds up one number of each body.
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
