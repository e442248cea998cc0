// Package checks judges what a soak saw from outside. Each check is a pure function
// of a recorded history, and fails only if no correct server could have produced it.
// It imports nothing of the project.
package checks

import "fmt"

// A Promise is something that the server guarantees.
type Promise string

// The promises.
const (
	Durable      Promise = "each acknowledged write reads back whole, in every view"
	Capped       Promise = "no session cap is exceeded"
	Continuous   Promise = "a Streamable HTTP session outlives its connection and a restart"
	Budgeted     Promise = "no budget is exceeded"
	Isolated     Promise = "no tenant sees another's data"
	Punctual     Promise = "every call ends by its deadline"
	Answered     Promise = "bad requests are refused, and good ones never get a false refusal or an internal error"
	Linearizable Promise = "concurrent edits of a fix are linearizable"
	Guarded      Promise = "breakers open and close"
	Unclogged    Promise = "a reader that stalls and a sender that trickles are disconnected"
	Tidy         Promise = "sessions, goroutines, descriptors and memory return to where they began"
	Identical    Promise = "the replicas of a shard are identical"
	Available    Promise = "a majority serves every shard without the rest"
	Fenced       Promise = "a node that is cut off answers for nothing"
	Balanced     Promise = "a cluster heals, and evens out its nodes' shares"
	Erased       Promise = "deleted text leaves every data directory"
	DiskTolerant Promise = "a full disk stops only ingest, and everything recovers once there is room"
	Unready      Promise = "a node that cannot serve fails /readyz, and never exits as if all were well"
	Alive        Promise = "the server never crashes, exits 0 on SIGTERM, and serves again after every fault"
)

// A Violation is a broken promise, with the evidence.
type Violation struct {
	Promise  Promise
	Evidence string
}

func (v *Violation) Error() string {
	return fmt.Sprintf("broken promise %q: %s", v.Promise, v.Evidence)
}

// Broken returns a Violation of the promise.
func (p Promise) Broken(format string, args ...any) error {
	return &Violation{p, fmt.Sprintf(format, args...)}
}
