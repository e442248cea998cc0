package soak

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/callboard/callboard/chaos/client"
	"github.com/callboard/callboard/chaos/soak/checks"
	"github.com/callboard/callboard/chaos/toolscript"
)

// tenantLifecycleWorkloads returns a workload that repeats runTenantLifecycle. It first checks that
// the tool script covers every tool.
func (r *run) tenantLifecycleWorkloads(ctx context.Context) ([]workload, error) {
	c := r.newClient(r.misbehavingTenant(), client.OpenStateless)
	defer c.closeSession()
	listed, err := r.expectOK(ctx, func() reply { return c.request("tools/list", nil) })
	if err == nil {
		err = toolscript.CheckCoverage(listed.get("tools"))
	}
	return []workload{{round: r.runTenantLifecycle}}, err
}

// runTenantLifecycle creates an organization, calls every tool in it, archives its project and deletes
// it. It checks that ingest and then the key are refused.
func (r *run) runTenantLifecycle(ctx context.Context, rng *rand.Rand) error {
	t, org, err := r.newTemporaryTenant(ctx)
	if err != nil {
		return err
	}
	c := r.newClient(t, pick(rng, transports))
	defer c.closeSession()
	failures := make([]testTrace, 3)
	for n := range failures {
		failures[n] = t.randomTrace(rng, traceID(0, n), "tour", 10)
		failures[n].failed = true
	}
	ingest := func() reply { return r.send(t, ingestRoute, otlpExport(failures...)) }
	if _, err := r.expectOK(ctx, ingest); err != nil {
		return err
	}
	if err := c.callEveryTool(ctx, failures[0].id); err != nil {
		return err
	}

	if _, err := r.mustAdminRequest(ctx, "PATCH /admin/projects/"+t.id, client.Params{"is_archived": true}); err != nil {
		return err
	}
	if _, err := r.expectOutcome(ctx, checks.HTTP(409), ingest); err != nil {
		return err
	}
	c.closeSession()
	if err := r.mustDelete(ctx, "/admin/orgs/"+org); err != nil {
		return err
	}
	_, err = r.expectOutcome(ctx, checks.HTTP(401), func() reply {
		return r.observe(checks.Call{Name: "a deleted key", Want: checks.HTTP(401)}, func() (string, error) {
			return fetch(r.endpoint(t), "GET /mcp/health", nil)
		})
	})
	return err
}

// callEveryTool follows toolscript.EveryTool, starting from a stored trace.
func (c *mcpClient) callEveryTool(ctx context.Context, traceID string) error {
	vars := toolscript.NewVariables(traceID, commonWord, c.marker+" wrote this", email)
	for _, s := range toolscript.EveryTool {
		attempts, attempt := 0, c.callAttempt(s.Tool, vars.Arguments(s))
		got, err := c.expectOK(ctx, func() reply { attempts++; return attempt() })
		if attempts > 1 && (got.Outcome == checks.Conflict || got.Outcome == checks.NotFound) {
			return nil // An attempt with an unknown outcome took effect, and what it gave is lost.
		}
		if err != nil {
			return err
		}
		if err := vars.Capture(s, got.get("@this")); err != nil {
			return checks.WritesDurable.Violatedf("%v: %.300s", err, got.Reply)
		}
		sleep(ctx, 80*time.Millisecond)
	}
	return nil
}
