package checks

import (
	"fmt"

	"github.com/anishathalye/porcupine"
)

// A FixOpKind is what a request does with a fix.
type FixOpKind string

// The kinds of operation on a fix.
const (
	Edit    FixOpKind = "edit"
	Restore FixOpKind = "restore"
	Get     FixOpKind = "get"
)

// A FixOp is one recorded read or write of a fix's root cause.
type FixOp struct {
	Interval
	Kind    FixOpKind
	Outcome Outcome
	// Cause is what Edit sent or Get received.
	Cause string
	// Restored is the version that Restore asked for.
	Restored int
	// Version is the latest one, according to the reply.
	Version int
}

// step is the model's transition function. It applies the operation to a fix that has the first count
// of its final versions, and reports whether the recorded reply fits. Versions are only ever added, so
// a count is the whole state, and the search stays small however many outcomes are unknown.
func (op FixOp) step(count int, final []string) (fits bool, next int) {
	switch {
	case op.Kind == Get:
		return op.Version == count && op.Cause == final[count-1], count
	case op.Kind == Restore && op.Restored > count:
		return op.Outcome != OK, count
	case op.Kind == Restore:
		op.Cause = final[op.Restored-1]
	}
	if count == len(final) || final[count] != op.Cause {
		return op.Outcome.Unknown(), count
	}
	return op.Outcome.Unknown() || op.Outcome == OK && op.Version == count+1, count + 1
}

// Linearizability fails unless some order of the operations, consistent with their times, explains
// every reply and the final list of versions. A write with an unknown outcome never returns, so it may
// also come after the listing, as if it had not happened.
func Linearizability(firstCause string, ops []FixOp, final []string) error {
	history := []porcupine.Operation{{Call: int64(Forever - 2), Return: int64(Forever - 1)}} // The listing.
	for _, op := range ops {
		switch {
		case op.Outcome == OK || op.Outcome == NotFound:
			history = append(history, porcupine.Operation{Input: op, Call: int64(op.From), Return: int64(op.To)})
		case op.Outcome.Unknown() && op.Kind != Get:
			history = append(history, porcupine.Operation{Input: op, Call: int64(op.From), Return: int64(Forever)})
		}
	}
	model := porcupine.Model{
		Init: func() any { return 1 },
		Step: func(count, op, _ any) (bool, any) {
			if op == nil {
				return count == len(final), count
			}
			return op.(FixOp).step(count.(int), final)
		},
	}
	if len(final) > 0 && final[0] == firstCause && porcupine.CheckOperations(model, history) {
		return nil
	}
	evidence := fmt.Sprintf("no order of these leads from %q to the versions %q:", firstCause, final)
	for _, op := range ops {
		evidence += fmt.Sprintf("\n%v: %s %q (restoring %d) got %q, version %d", op.Interval, op.Kind, op.Cause, op.Restored, op.Outcome, op.Version)
	}
	return EditsLinearizable.Violatedf("%s", evidence)
}
