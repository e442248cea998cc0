package fixes

import "github.com/callboard/callboard/protocol/wire"

// maxHistory is how many activities a fix keeps. The audit log has those of people for longer.
const maxHistory = 50

// Activity is one change to a fix. It holds no text of the fix.
type Activity struct {
	At wire.Time `json:"at"`
	// By is a person's address, and is empty for the server.
	By string `json:"by,omitzero"`
	// Action is the status that the fix was given, or one of the constants below.
	Action string `json:"action"`
	// Detail names the fields that were edited, the assignee, or the version that was restored.
	Detail string `json:"detail,omitzero"`
}

// The actions that are not a status. Regressed and Verified are actions too.
const (
	Edited   = "edited"
	Assigned = "assigned"
	Restored = "restored"
	Reopened = "reopened"
)

// Record adds an activity to the fix's history.
func (f *Fix) Record(a Activity) {
	f.History = append(f.History[max(0, len(f.History)-maxHistory+1):], a)
}
