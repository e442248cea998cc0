package dispatch_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/callboard/callboard/actors"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/runtime/auth"
	"github.com/callboard/callboard/runtime/dispatch"
)

func TestADrainingServerTellsTheAdministratorToRetry(t *testing.T) {
	withFixture(t, actors.Config{}, func(w *fixture) {
		w.Drain(w.Context())
		_, err := w.CallToolAsProject(w.Context(), ident.ID{}, dispatch.ToolRequest{})
		status, retryAfter := fault.Public(err).HTTPStatus()
		w.want("the status", status, http.StatusServiceUnavailable)
		w.want("Retry-After", retryAfter, 1)
	})
}

func TestAnOperationWithLimitsIsOneOfTheRunningCalls(t *testing.T) {
	withFixture(t, unlimited, func(w *fixture) {
		key := w.newClient()
		project := must(w.Authenticate(key.caller, auth.ForMCP)).Project
		operate := func(tool string, limits actors.LimitMode) error {
			_, err := w.CallToolAsProject(w.Context(), project, dispatch.ToolRequest{Tool: tool, Limits: limits})
			return err
		}
		for range 256 {
			go func() { _ = operate("stuck", actors.ConcurrencyLimited) }()
		}
		w.pass(0)
		w.want("the refusal of one more", fmt.Sprint(operate("whoami", actors.Budgeted)), "Too many calls in flight")
		w.ok(operate("whoami", actors.Unlimited))
		close(w.unstick)
		w.pass(0)
		status := w.Tree.Status()
		w.want("calls in flight", status.CallsInFlight, 0)
		w.want("calls debited", status.Organizations[0].Projects[0].Budget.Used, 0)
	})
}
