package soak

import (
	"context"
	"math/rand/v2"
	"time"
)

// typicalErasureTime is about how long deleted text takes to leave a cluster's disks.
const typicalErasureTime = 30 * time.Second

// A deletionMethod is one way to delete a marked trace.
type deletionMethod struct {
	name string
	// path returns the admin path to send a DELETE to.
	path func(*markedTrace) string
	// wholeProject is set if the trace needs a project of its own.
	wholeProject bool
}

var (
	byTraceID = deletionMethod{name: "by trace id", path: func(m *markedTrace) string { return m.projectPath() + "/traces?trace_id=" + m.id }}
	byUserID  = deletionMethod{name: "by user id", path: func(m *markedTrace) string { return m.projectPath() + "/traces?user_id=" + m.user.Text }}
	byProject = deletionMethod{name: "with its project", path: (*markedTrace).projectPath, wholeProject: true}
)

func (m *markedTrace) projectPath() string { return "/admin/projects/" + m.owner.id }

// A deleter writes a marked trace and deletes it, over and over. It sends nothing until
// the last one has left the disk, so no later write of its own can cause the purge.
type deleter struct {
	*run
	tenant
	method deletionMethod
	// scenario is appended to the method's name in the report.
	scenario string
	last     *markedTrace
}

// erasureWorkloads returns two deleters for each deletion method: one in a busy organization, and one
// in an organization that nothing else uses.
func (r *run) erasureWorkloads(ctx context.Context) (workloads []workload, err error) {
	for _, method := range []deletionMethod{byTraceID, byUserID, byProject} {
		own, err := r.newPermanentTenants(ctx, 1, nil, nil)
		if err != nil {
			return nil, err
		}
		quiet := &deleter{run: r, tenant: own[0], method: method, scenario: " in a quiet organization"}
		busy := &deleter{run: r, tenant: r.misbehavingTenant(), method: method, scenario: " in a busy organization"}
		workloads = append(workloads, workload{round: quiet.round}, workload{round: busy.round})
	}
	return workloads, nil
}

// round writes and deletes one marked trace, unless the previous one is still on disk.
func (d *deleter) round(ctx context.Context, rng *rand.Rand) (err error) {
	sleep(ctx, randomDuration(rng, 0, time.Second))
	// A cluster's run would have to wait long for a late deletion. A single server needs
	// late ones, since before the final phase it is often a restart that purges.
	tooLate := d.clustered() && d.Duration-d.now() < typicalErasureTime
	if d.last != nil && (!d.last.erased() || tooLate) {
		return nil
	}
	owner := d.tenant
	if d.method.wholeProject {
		if owner, err = d.newTenant(ctx, d.org, nil); err != nil {
			return err
		}
	}
	if d.last, err = d.writeMarked(ctx, owner); err != nil {
		return err
	}
	return d.deleteMarked(ctx, d.last, d.method, d.scenario)
}

// deleteMarked deletes a trace, whose markers must then leave the disk.
func (r *run) deleteMarked(ctx context.Context, m *markedTrace, method deletionMethod, scenario string) error {
	err := r.mustDelete(ctx, method.path(m))
	if err == nil {
		r.expectErasure(m, method.name+scenario)
	}
	return err
}
