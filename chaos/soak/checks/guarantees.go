// Package checks verifies the history that a soak recorded from outside the server. Each check is a
// pure function of that history, and fails only if no correct server could have produced it. It
// imports nothing of the project.
package checks

import "fmt"

// A Guarantee is a property that the server must always have. Its text appears in reports.
type Guarantee string

// The guarantees that a soak checks.
const (
	WritesDurable      Guarantee = "each acknowledged write reads back whole, in every view"
	CapsEnforced       Guarantee = "no session cap is exceeded"
	SessionsSurvive    Guarantee = "a Streamable HTTP session outlives its connection and a restart"
	BudgetEnforced     Guarantee = "no budget is exceeded"
	TenantsIsolated    Guarantee = "no tenant sees another's data"
	DeadlinesMet       Guarantee = "every call ends by its deadline"
	AnswersCorrect     Guarantee = "bad requests are refused, and good ones never get a false refusal or an internal error"
	EditsLinearizable  Guarantee = "concurrent edits of a fix are linearizable"
	EventsDelivered    Guarantee = "every event of a committed change arrives with a stable id, and no other does"
	BreakersWork       Guarantee = "breakers open and close"
	SlowClientsDropped Guarantee = "a reader that stalls and a sender that trickles are disconnected"
	NoLeaks            Guarantee = "sessions, goroutines, descriptors and memory return to where they began"
	ReplicasIdentical  Guarantee = "the replicas of a shard are identical"
	MajorityAvailable  Guarantee = "a majority serves every shard without the rest"
	MinorityFenced     Guarantee = "a node that is cut off answers for nothing once its lease has ended"
	DeletedKeysRefused Guarantee = "a node that was paused or cut off accepts no deleted key"
	ClusterRebalances  Guarantee = "a cluster heals, and evens out its nodes' shares"
	DeletedTextErased  Guarantee = "deleted text leaves every data directory"
	FullDiskTolerated  Guarantee = "a full disk stops only ingest, and everything recovers once there is room"
	FailureReported    Guarantee = "a node that cannot serve fails /readyz, and never exits as if all were well"
	ServerSurvives     Guarantee = "the server never crashes, exits 0 on SIGTERM, and serves again after every fault"
)

// A Violation is the error of a check: the guarantee that was broken, with the evidence.
type Violation struct {
	Guarantee Guarantee
	Evidence  string
}

func (v *Violation) Error() string {
	return fmt.Sprintf("broken promise %q: %s", v.Guarantee, v.Evidence)
}

// Violatedf returns a Violation of the guarantee, with formatted evidence.
func (p Guarantee) Violatedf(format string, args ...any) error {
	return &Violation{p, fmt.Sprintf(format, args...)}
}
