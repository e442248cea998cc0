package soak

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/callboard/callboard/chaos/client"
	"github.com/callboard/callboard/chaos/soak/checks"
	"github.com/callboard/callboard/chaos/soak/mock"
)

// A breakerTest makes both mock backends fail for one new project, and samples its circuit breakers.
type breakerTest struct {
	*mcpClient
	samples map[string][]checks.BreakerSample
}

// testBreakers checks that a new project's circuit breakers open when the backends fail, and close
// when they recover. It runs only in the final phase, since a restart would reset them.
func (r *run) testBreakers(ctx context.Context, rng *rand.Rand) error {
	t, org, err := r.newTemporaryTenant(ctx)
	if err != nil {
		return err
	}
	d := breakerTest{r.newClient(t, pick(rng, transports)), map[string][]checks.BreakerSample{}}
	defer d.closeSession()
	if err := d.createJudgeDetection(ctx); err != nil {
		return err
	}
	d.setModeAndAwaitBreakers(ctx, rng, mock.Failing)
	if _, err := d.mustCall(ctx, "search_traces", client.Params{"query": commonWord}); err != nil {
		return err // Tools that need neither backend must carry on.
	}
	d.setModeAndAwaitBreakers(ctx, rng, mock.Healthy)
	for name := range r.backends() {
		if err := r.countCheck(checks.BreakersWork, 1, checks.Breaker(name, d.samples[name])); err != nil {
			return err
		}
	}
	d.closeSession()
	return r.mustDelete(ctx, "/admin/orgs/"+org)
}

var errBreakerUnchanged = errors.New("a breaker has not changed yet")

// setModeAndAwaitBreakers sets the backends' mode for the project, and keeps using them until each
// breaker has opened (for a failing mode) or closed (for the healthy one).
func (d breakerTest) setModeAndAwaitBreakers(ctx context.Context, rng *rand.Rand, mode mock.Mode) {
	waiting := d.backends()
	for _, backend := range waiting {
		backend.SetModeFor(d.marker+" ", mode)
	}
	// If the retries time out, the samples show which breaker is to blame.
	_ = d.retry(ctx, func() error {
		sleep(ctx, 100*time.Millisecond)
		d.call("log_trace", d.randomTrace(rng, "", "drill", 5).logTraceArguments())
		d.call("search_traces", client.Params{"query": d.marker + " " + commonWord, "mode": "semantic", "limit": 1})
		status := d.send(d.admin(), "GET /admin/status", nil)
		breakers := status.get(`organizations.#.projects|@flatten|#(id=="` + d.id + `").breakers`)
		for name, backend := range waiting {
			if state := breakers.Get(name); state.Exists() {
				sample := checks.BreakerSample{Closed: state.Str == "closed", Failures: backend.Failures()}
				d.samples[name] = append(d.samples[name], sample)
				if sample.Closed == (mode == mock.Healthy) {
					delete(waiting, name)
				}
			}
		}
		if len(waiting) > 0 {
			return errBreakerUnchanged
		}
		return nil
	})
}
