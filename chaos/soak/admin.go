package soak

import (
	"context"
	"fmt"
	"strconv"

	"github.com/callboard/callboard/chaos/client"
	"github.com/callboard/callboard/chaos/soak/checks"
)

// mustAdminRequest repeats an admin request until its outcome is definite, and fails unless that is
// OK. An earlier attempt with an unknown outcome may take effect as well.
func (r *run) mustAdminRequest(ctx context.Context, route string, body client.Params) (reply, error) {
	return r.expectOK(ctx, func() reply { return r.send(r.admin(), route, body) })
}

// mustDelete deletes the admin object at a path. A 404 counts as success, since an attempt with an
// unknown outcome may have deleted it already.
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

// newTenant creates a project in an organization, and a key for it.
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

// newTemporaryTenant creates a tenant in an organization of its own, which the caller deletes.
func (r *run) newTemporaryTenant(ctx context.Context) (t tenant, org string, err error) {
	if org, err = r.newOrg(ctx, nil); err == nil {
		t, err = r.newTenant(ctx, org, nil)
	}
	return t, org, err
}

// newPermanentTenants creates an organization with projects that last for the whole run.
func (r *run) newPermanentTenants(ctx context.Context, projects int, orgLimits, projectLimits client.Params) ([]tenant, error) {
	org, err := r.newOrg(ctx, orgLimits)
	tenants := make([]tenant, projects)
	for n := 0; n < projects && err == nil; n++ {
		tenants[n], err = r.newTenant(ctx, org, projectLimits)
	}
	r.permanentTenants = append(r.permanentTenants, tenants...)
	return tenants, err
}
