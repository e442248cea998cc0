package admin

import (
	"cmp"
	"context"
	"math"
	"net/http"
	"net/url"
	"slices"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/audit"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
)

// AuditPath is the path of the audit log.
const AuditPath = "/admin/audit"

// listAudit serves GET /admin/audit. Without org_id, a member gets their organization's log, and
// the operator gets every log together.
func (c Config) listAudit(ctx context.Context, request *routedRequest) (any, error) {
	if !request.caller.isAdmin() {
		return nil, errAdminOnly
	}
	query, err := queryOf(request)
	if err != nil {
		return nil, err
	}
	offset, limit, err := TakePagination(query)
	if err != nil {
		return nil, err
	}
	filter, err := auditFilter(query)
	if err != nil {
		return nil, err
	}
	if m := request.caller.member; m != nil {
		filter.Org = cmp.Or(filter.Org, m.Org)
		if filter.Org != m.Org {
			return nil, fault.NotFoundf("There is no such organization or project.")
		}
		if m.Projects != nil {
			filter.Projects = slices.DeleteFunc(append([]ident.ID{}, *m.Projects...), func(id ident.ID) bool {
				return filter.Projects != nil && !slices.Contains(filter.Projects, id)
			})
		}
	}
	entries, total, err := audit.List(ctx, c.Store, c.Directory.Shards(), filter, offset+min(limit, math.MaxInt-offset))
	return struct {
		Items []wire.Raw `json:"items"`
		Total int        `json:"total"`
	}{entries[min(offset, len(entries)):], total}, err
}

// auditFilter reads the parameters that narrow the audit log.
func auditFilter(query url.Values) (filter audit.Filter, err error) {
	for name := range query {
		switch value := query.Get(name); name {
		case "org_id":
			filter.Org, err = parseID(name, value)
		case "project_id":
			filter.Projects = make([]ident.ID, 1)
			filter.Projects[0], err = parseID(name, value)
		case "action":
			filter.Action = value
		case "actor":
			filter.Actor = value
		case "target":
			filter.Target = value
		default:
			err = fault.Invalid("%s has no parameter %.60q. It has org_id, project_id, action, actor and target.", AuditPath, name)
		}
		if err != nil {
			return filter, err
		}
	}
	return filter, nil
}

// serverAction is something that the operator does to the whole server.
type serverAction struct {
	Slot           ident.Slot
	Action, Target string
}

var recordServerAction = define("record_server_action", http.MethodPost, func(ctx context.Context, c *Config, by caller, in serverAction) (struct{}, error) {
	return struct{}{}, c.Store.Update(ctx, in.Slot.Shard(), func(b *persistence.Batch) error {
		audit.Record(by.audited(ctx, in.Action, nil), b, audit.Subject{Target: in.Target})
		return nil
	})
})

// RecordServerAction adds to the audit log something that the operator does to the whole server.
func RecordServerAction(ctx context.Context, service Service, action, target string) error {
	slot := ident.RandomSlot(ident.AllShards())
	_, err := recordServerAction.Call(ctx, service, slot, serverAction{slot, action, target})
	return err
}
