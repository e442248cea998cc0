package soak

import (
	"context"
	"fmt"
	"strconv"

	"github.com/callboard/callboard/chaos/client"
	"github.com/callboard/callboard/chaos/soak/checks"
)

// administer makes an admin request succeed. An attempt with an unknown answer may succeed as well.
func (r *run) administer(ctx context.Context, route string, body client.Params) (reply, error) {
	return r.demand(ctx, func() reply { return r.send(r.operator(), route, body) })
}

// remove deletes something, which an attempt with an unknown answer may have done already.
func (r *run) remove(ctx context.Context, path string) error {
	_, err := r.demand(ctx, func() reply {
		got := r.send(r.operator(), "DELETE "+path, nil)
		if got.Answer == checks.HTTP(404) {
			got.Answer = checks.OK
		}
		return got
	})
	return err
}

// create makes an admin object. Each attempt has a new name, since an earlier one may have taken its own.
func (r *run) create(ctx context.Context, collection, name string, fields client.Params) (reply, error) {
	attempts := 0
	return r.demand(ctx, func() reply {
		attempts++
		fields["name"] = fmt.Sprintf("%s %d", name, attempts)
		return r.send(r.operator(), "POST /admin/"+collection, fields)
	})
}

func (r *run) newOrg(ctx context.Context, limits client.Params) (id string, err error) {
	org, err := r.create(ctx, "orgs", "org "+strconv.FormatInt(r.tenants.Add(1), 10), client.Params{"limits": limits})
	return org.get("id").Str, err
}

func (r *run) newTenant(ctx context.Context, org string, limits client.Params) (tenant, error) {
	mark := checks.Mark(int(r.tenants.Add(1)))
	project, err := r.create(ctx, "projects", mark, client.Params{"org_id": org, "limits": limits})
	if err != nil {
		return tenant{}, err
	}
	id := project.get("id").Str
	key, err := r.create(ctx, "keys", "key", client.Params{"project_id": id})
	return tenant{id, org, key.get("key").Str, mark}, err
}

// newVisitor makes a tenant with an organization to itself, which the caller deletes.
func (r *run) newVisitor(ctx context.Context) (t tenant, org string, err error) {
	if org, err = r.newOrg(ctx, nil); err == nil {
		t, err = r.newTenant(ctx, org, nil)
	}
	return t, org, err
}

// settle makes an organization of standing tenants.
func (r *run) settle(ctx context.Context, projects int, orgLimits, projectLimits client.Params) ([]tenant, error) {
	org, err := r.newOrg(ctx, orgLimits)
	tenants := make([]tenant, projects)
	for n := 0; n < projects && err == nil; n++ {
		tenants[n], err = r.newTenant(ctx, org, projectLimits)
	}
	r.standing = append(r.standing, tenants...)
	return tenants, err
}
