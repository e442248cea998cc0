package checks

import "time"

// budgetWindow is a minute, less the rounding of debits that a restart has stored and read.
const budgetWindow = time.Minute - 100*time.Millisecond

// Budget fails if more than limit of a project's admitted calls must lie within one
// minute, leaving out the debits that a kill may have made the server forget.
func Budget(admitted []Interval, limit int, timeline Timeline) error {
	for _, last := range admitted {
		debits := 0
		for _, call := range admitted {
			if call.To <= last.To && last.To-call.From < budgetWindow && !timeline.mayForget(call, last.To) {
				debits++
			}
		}
		if debits > limit {
			return BudgetEnforced.Violatedf("%d calls were admitted in the minute up to %.3f s, with a limit of %d", debits, last.To.Seconds(), limit)
		}
	}
	return nil
}

// A Session records the opening of an MCP session and a later ping of it. Outcome is the ping's.
type Session struct {
	Project string
	Opening Interval
	Ping    Interval
	Outcome Outcome
	// Resumable is set for Streamable HTTP, where the session does not end with its connection.
	Resumable bool
}

// certainlyOpenAt reports whether the session must have counted against the caps at that moment.
func (s Session) certainlyOpenAt(at time.Duration) bool {
	return s.Outcome == OK && s.Opening.To <= at && at <= s.Ping.From
}

// Caps fails if more of an organization's sessions were certainly open at once than a cap allows.
func Caps(sessions []Session, projectCap, orgCap int) error {
	for _, newest := range sessions {
		at, inProject, inOrg := newest.Opening.To, 0, 0
		for _, session := range sessions {
			if session.certainlyOpenAt(at) {
				inOrg++
				if session.Project == newest.Project {
					inProject++
				}
			}
		}
		if inProject > projectCap || inOrg > orgCap {
			return CapsEnforced.Violatedf("at %.3f s a project had %d sessions of %d, and its organization %d of %d", at.Seconds(), inProject, projectCap, inOrg, orgCap)
		}
	}
	return nil
}

// Continuity fails if a resumable session was not found, although it was too young to have been idle
// for the timeout, and no kill can have made the server forget it.
func Continuity(sessions []Session, idleTimeout time.Duration, timeline Timeline) error {
	for _, s := range sessions {
		if s.Resumable && s.Outcome == HTTP(404) && s.Ping.To-s.Opening.From < idleTimeout && !timeline.mayForget(s.Opening, s.Ping.To) {
			return SessionsSurvive.Violatedf("a session opened at %v was not found at %v", s.Opening, s.Ping)
		}
	}
	return nil
}
