package soak

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/callboard/callboard/chaos/client"
	"github.com/callboard/callboard/chaos/soak/checks"
)

const (
	email          = "soak@example.com"
	editsPerClient = 5
	editInterval   = 600 * time.Millisecond
)

// fixEditWorkloads returns a workload in which one client on each transport edits the same fix
// concurrently.
func (r *run) fixEditWorkloads(ctx context.Context) ([]workload, error) {
	tenants, err := r.newPermanentTenants(ctx, 1, nil, nil)
	return []workload{{round: func(ctx context.Context, rng *rand.Rand) error { return r.editFix(ctx, rng, tenants[0]) }}}, err
}

// editFix creates a fix, edits it concurrently, and checks that the history is linearizable.
func (r *run) editFix(ctx context.Context, rng *rand.Rand, t tenant) error {
	editors := make([]*mcpClient, len(transports))
	for n, transport := range transports {
		editors[n] = r.newClient(t, transport)
		defer editors[n].closeSession()
	}
	first := t.marker + " began"
	created, err := editors[0].mustCall(ctx, "triage_create", client.Params{"title": t.marker + " fix", "root_cause": first, "user_email": email})
	if err != nil {
		return err
	}
	fix := created.get("triage_id").Str

	var history []checks.FixOp
	for range editsPerClient {
		ops := make([]checks.FixOp, len(editors))
		runConcurrently(rng, len(editors), func(n int, rng *rand.Rand) {
			ops[n] = editors[n].randomFixOp(rng, fix, fmt.Sprintf("%s edit %d", t.marker, len(history)+n))
		})
		// Each write with an unknown outcome doubles the orders that the check must try.
		history = append(history, ops...)
		if countUnknownOutcomes(history) > len(editors) || !sleep(ctx, editInterval) {
			break
		}
	}
	// Another tenant knows the fix's id, and must not be shown it.
	otherTenant := r.newClient(r.misbehavingTenant(), pick(rng, transports))
	defer otherTenant.closeSession()
	otherTenant.call("triage_get", client.Params{"triage_id": fix})

	listed, err := editors[0].callUntilDefinite(ctx, "triage_list_versions", client.Params{"triage_id": fix})
	if err != nil {
		return err
	}
	var final []string
	for _, cause := range listed.get("versions.#.root_cause").Array() {
		final = append(final, cause.Str)
	}
	return r.countCheck(checks.EditsLinearizable, len(history), checks.Linearizability(first, history, final))
}

func countUnknownOutcomes(history []checks.FixOp) int {
	return len(slices.DeleteFunc(slices.Clone(history), func(op checks.FixOp) bool { return !op.Outcome.Unknown() }))
}

// randomFixOp edits, restores or reads a fix, at random, and returns the record of it.
func (c *mcpClient) randomFixOp(rng *rand.Rand, fix, cause string) checks.FixOp {
	op := checks.FixOp{Kind: pick(rng, []checks.FixOpKind{checks.Edit, checks.Edit, checks.Restore, checks.Get})}
	var got reply
	switch op.Kind {
	case checks.Edit:
		op.Cause = cause
		got = c.call("triage_update", client.Params{"triage_id": fix, "user_email": email, "root_cause": cause})
	case checks.Restore:
		op.Restored = 1 + rng.IntN(4)
		got = c.call("triage_restore_version", client.Params{"triage_id": fix, "user_email": email, "version_no": op.Restored})
	default:
		got = c.call("triage_get", client.Params{"triage_id": fix})
		op.Cause = got.get("root_cause").Str
	}
	op.Interval, op.Outcome, op.Version = got.Interval, got.Outcome, int(got.get("version_no").Int())
	return op
}
