package soak

import (
	"context"
	"fmt"
	"strconv"

	"github.com/callboard/callboard/chaos/client"
	"github.com/callboard/callboard/chaos/soak/checks"
)

// mustAdminRequest makes an admin request succeed. An attempt with an unknown answer may succeed as well.
func (r *run) mustAdminRequest(ctx context.Context, route string, body client.Params) (reply, error) {
	return r.expectOK(ctx, func() reply { return r.send(r.admin(), route, body) })
}

// mustDelete deletes something, which an attempt with an unknown answer may have done already.
func (r *run) mustDelete(ctx context.Context, path string) error {
	_, err := r.expectOK(ctx, func() reply {
		got := r.send(r.admin(), "DELETE "+path, nil)
		if got.Outcome == checks.HTTP(404) {
			got.Outcome = checks.OK
		}
		return got
	})
	return err
}

// mustCreate makes an admin object. Each attempt has a new name, since an earlier one may have taken its own.
func (r *run) mustCreate(ctx context.Context, collection, name string, fields client.Params) (reply, error) {
	attempts := 0
	return r.expectOK(ctx, func() reply {
		attempts++
		fields["name"] = fmt.Sprintf("%s %d", name, attempts)
		return r.send(r.admin(), "POST /admin/"+collection, fields)
	})
}

func (r *run) newOrg(ctx context.Context, limits client.Params) (id string, err error) {
	org, err := r.mustCreate(ctx, "orgs", "org "+strconv.FormatInt(r.tenantCount.Add(1), 10), client.Params{"limits": limits})
	return org.get("id").Str, err
}

func (r *run) newTenant(ctx context.Context, org string, limits client.Params) (tenant, error) {
	marker := checks.TenantMarker(int(r.tenantCount.Add(1)))
	project, err := r.mustCreate(ctx, "projects", marker, client.Params{"org_id": org, "limits": limits})
	if err != nil {
		return tenant{}, err
	}
	id := project.get("id").Str
	key, err := r.mustCreate(ctx, "keys", "key", client.Params{"project_id": id})
	return tenant{id, org, key.get("key").Str, marker}, err
}

// newTemporaryTenant makes a tenant with an organization to itself, which the caller deletes.
func (r *run) newTemporaryTenant(ctx context.Context) (t tenant, org string, err error) {
	if org, err = r.newOrg(ctx, nil); err == nil {
		t, err = r.newTenant(ctx, org, nil)
	}
	return t, org, err
}

// newPermanentTenants makes an organization of standing tenants.
func (r *run) newPermanentTenants(ctx context.Context, projects int, orgLimits, projectLimits client.Params) ([]tenant, error) {
	org, err := r.newOrg(ctx, orgLimits)
	tenants := make([]tenant, projects)
	for n := 0; n < projects && err == nil; n++ {
		tenants[n], err = r.newTenant(ctx, org, projectLimits)
	}
	r.permanentTenants = append(r.permanentTenants, tenants...)
	return tenants, err
}
