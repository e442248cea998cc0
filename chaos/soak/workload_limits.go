package soak

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/callboard/callboard/chaos/client"
	"github.com/callboard/callboard/chaos/soak/checks"
)

const (
	projectCap = 5
	orgCap     = 8
	callBudget = 40
)

// sessionCapWorkloads returns a workload that checks the session caps and that sessions survive. It
// runs twice as many clients as their organization may have sessions.
func (r *run) sessionCapWorkloads(ctx context.Context) ([]workload, error) {
	tenants, err := r.newPermanentTenants(ctx, 2, client.Params{"sessions": orgCap}, client.Params{"sessions": projectCap})
	return []workload{{round: func(ctx context.Context, rng *rand.Rand) error {
		perClient := make([][]checks.Session, 2*orgCap)
		runConcurrently(rng, len(perClient), func(n int, rng *rand.Rand) {
			for range 3 {
				perClient[n] = append(perClient[n], r.newClient(pick(rng, tenants), pick(rng, sessionTransports)).openAndPing(ctx, rng)...)
			}
		})
		sessions := slices.Concat(perClient...)
		return errors.Join(
			r.countCheck(checks.CapsEnforced, len(sessions), checks.Caps(sessions, projectCap, orgCap)),
			r.countCheck(checks.SessionsSurvive, len(sessions), checks.Continuity(sessions, idleTimeout, r.timeline())),
		)
	}}}, err
}

// openAndPing opens a session, waits, and pings it over a new connection. It returns the record of
// that session, or nothing if the session was refused.
func (c *mcpClient) openAndPing(ctx context.Context, rng *rand.Rand) []checks.Session {
	defer c.closeSession()
	stay := randomDuration(rng, 0, 3*time.Second)
	opened := c.open()
	if opened.Outcome != checks.OK {
		sleep(ctx, stay/4)
		return nil
	}
	sleep(ctx, stay)
	session := checks.Session{Project: c.id, Opening: opened.Interval}
	_, err := c.retryUntilDefinite(ctx, func() reply {
		// If no new connection can be made, the ping fails on the old one.
		session.Resumable, _ = c.session.Reconnect(c.endpoint(c.tenant))
		pinged := c.requestInSession("ping", nil)
		session.Ping, session.Outcome = pinged.Interval, pinged.Outcome
		if !session.Resumable {
			return reply{} // A second try could tell no more.
		}
		return pinged
	})
	c.failOnError(err)
	return []checks.Session{session}
}

// budgetWorkloads returns a workload that keeps one project's call budget exhausted, in bursts over
// every transport, and checks that no extra call is admitted.
func (r *run) budgetWorkloads(ctx context.Context) ([]workload, error) {
	tenants, err := r.newPermanentTenants(ctx, 1, nil, client.Params{"calls_per_minute": callBudget})
	var admitted []checks.Interval
	return []workload{{round: func(ctx context.Context, rng *rand.Rand) error {
		replies := make([]reply, 2*len(transports))
		runConcurrently(rng, len(replies), func(n int, _ *rand.Rand) {
			c := r.newClient(tenants[0], transports[n%len(transports)])
			defer c.closeSession()
			replies[n] = c.call("whoami", nil)
		})
		admitted = slices.DeleteFunc(admitted, func(call checks.Interval) bool { return r.now()-call.To > 2*time.Minute })
		for _, got := range replies {
			if got.Outcome == checks.OK {
				admitted = append(admitted, got.Interval)
			}
		}
		result := r.countCheck(checks.BudgetEnforced, len(replies), checks.Budget(admitted, callBudget, r.timeline()))
		sleep(ctx, randomDuration(rng, 0, time.Second))
		return result
	}}}, err
}

// heavyLoadWorkloads returns a workload in which one tenant sends large exports and heavy queries all
// at once. It writes the same traces over and over, so that the store stays the same size.
func (r *run) heavyLoadWorkloads(ctx context.Context) ([]workload, error) {
	const traces, tracesInExport, clients = 400, 25, 12
	tenants, err := r.newPermanentTenants(ctx, 1, nil, nil)
	return []workload{{round: func(ctx context.Context, rng *rand.Rand) error {
		runConcurrently(rng, clients, func(n int, rng *rand.Rand) {
			c := r.newClient(tenants[0], transports[n%len(transports)])
			defer c.closeSession()
			switch n % 6 {
			case 0:
				batch := make([]testTrace, tracesInExport)
				for n := range batch {
					batch[n] = c.randomTrace(rng, traceID(0, rng.IntN(traces)), "flood", 100)
				}
				r.send(c.tenant, ingestRoute, otlpExport(batch...))
			case 1:
				c.call("preview_detection", client.Params{"type": "regex", "config": client.Params{"input_pattern": `(\w+ ){5}` + pick(rng, vocabulary[:3])}})
			default:
				c.call("search_traces", client.Params{"query": commonWord + " " + pick(rng, vocabulary), "limit": 25, "preview_chars": 1000})
			}
		})
		sleep(ctx, randomDuration(rng, time.Second, 3*time.Second))
		return nil
	}}}, err
}
