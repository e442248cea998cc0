package fixes

import (
	"time"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
)

// WatchWindow is how long a resolved fix is watched before it counts as verified.
const WatchWindow = 7 * 24 * time.Hour

// Verification says whether a resolved fix has held.
type Verification struct {
	Status string    `json:"status"`
	Until  wire.Time `json:"until"`
}

// The outcomes of a watch.
const (
	Watching     = "watching"
	Verified     = "verified"
	Inconclusive = "inconclusive"
	Regressed    = "regressed"
)

// SetStatus applies a user's change of status, and reports whether it changed anything.
func (f *Fix) SetStatus(to Status, user string, now wire.Time) (moved bool, err error) {
	switch {
	case to == f.Status:
		return false, nil
	case to == Open && f.Status != Draft:
		return false, fault.New(fault.Conflict, "Only a draft can be accepted, and this fix is %s. Use triage_update_status to move it.", f.Status)
	case f.Status == Draft && (to == InProgress || to == Resolved):
		return false, fault.New(fault.Conflict, "This fix is a draft. Accept it with triage_accept before setting it to %s.", to)
	}
	if f.Status == Resolved {
		f.Verification = nil
	}
	f.Status, f.Dismissal = to, nil
	switch to {
	case Archived:
		f.Dismissal = &Dismissal{now, f.Basis}
	case Open:
		f.AcceptedBy, f.AcceptedAt = user, now
	case Resolved:
		f.ResolvedBy, f.ResolvedAt, f.Verification = user, now, &Verification{Watching, now.Add(WatchWindow)}
		f.ResolvedAtNanos = int64(now)
	}
	f.Record(Activity{At: now, By: user, Action: string(to)})
	return true, nil
}

// Reopen applies a user's decision that a fix is to be worked on again, and reports whether it
// changed anything.
func (f *Fix) Reopen(user string, now wire.Time) (moved bool, err error) {
	switch f.Status {
	case Open:
		return false, nil
	case Draft:
		return false, fault.New(fault.Conflict, "This fix is a draft, so it cannot be reopened. Accept it with triage_accept.")
	case Resolved, Archived:
		f.Verification = nil
	}
	if f.AcceptedBy == "" {
		f.AcceptedBy, f.AcceptedAt = user, now
	}
	f.Status, f.Dismissal = Open, nil
	f.Record(Activity{At: now, By: user, Action: Reopened})
	return true, nil
}

// HasRegressed reports whether the fix is on the board again because its problem came back.
func (f *Fix) HasRegressed() bool {
	return f.Status != Archived && f.Verification != nil && f.Verification.Status == Regressed
}

// IsUntouched reports whether the fix is a draft of the investigator's on which no person has acted.
func (f *Fix) IsUntouched() bool { return f.Basis != nil && f.ReturnReason == "" }

// DismissedAt returns when an archived fix was archived.
func (f *Fix) DismissedAt() wire.Time {
	if f.Dismissal == nil {
		return f.UpdatedAt
	}
	return f.Dismissal.At
}

// FollowsResolution reports whether a trace both started and arrived after the fix was resolved.
func (f *Fix) FollowsResolution(start, arrival wire.Time) bool {
	if f.ResolvedAtNanos == 0 { // It was resolved at some time within the millisecond.
		return min(start, arrival) >= f.ResolvedAt.Add(time.Millisecond)
	}
	return min(start, arrival) > wire.Time(f.ResolvedAtNanos)
}

// Class is a status and a severity, by which fixes are counted.
type Class struct {
	Status   Status
	Severity string
}

// Count adds a project's fixes to the counts of their classes.
func Count(r persistence.Reader, project ident.ID, counts map[Class]int) error {
	return r.Scan(persistence.Fixes.Key(project), func(_ persistence.Key, fix []byte) error {
		counts[Class{Status(gjson.GetBytes(fix, "status").Str), gjson.GetBytes(fix, "severity").Str}]++
		return nil
	})
}
