package checks

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// An Outcome is how a request ended: OK, a tool's errorCode, an HTTP status, or one of the constants
// below.
type Outcome string

// The outcomes that checks and workloads tell apart.
const (
	OK Outcome = "ok"
	// NoReply means that the connection failed, or the session was lost, before a reply came.
	NoReply Outcome = "no reply"
	// Cancelled is the JSON-RPC error of a cancelled request.
	Cancelled Outcome = "cancelled"
	// Malformed means that a reply came, but was not a valid answer to the request.
	Malformed Outcome = "garbled"
	// Timeout and the constants after it are the errorCode values of tools.
	Timeout     Outcome = "timeout"
	Unavailable Outcome = "unavailable"
	Internal    Outcome = "internal"
	NotFound    Outcome = "not_found"
	Invalid     Outcome = "invalid_argument"
	Conflict    Outcome = "conflict"
	RateLimited Outcome = "rate_limited"
)

// HTTP returns the Outcome for an HTTP status other than 2xx.
func HTTP(status int) Outcome { return Outcome("HTTP " + strconv.Itoa(status)) }

// Unknown reports whether the request may or may not have taken effect. If it has
// not, it still may, at any later time: it can be on its way or still running.
// Any other outcome but OK is a refusal, which has no effect.
func (a Outcome) Unknown() bool {
	return a == NoReply || a == Cancelled || a == Timeout || a == Unavailable || a == HTTP(503)
}

// alwaysWrong reports whether the outcome is a server bug for any request with a valid credential.
func (a Outcome) alwaysWrong() bool {
	return a == Malformed || a == Internal || a == HTTP(401) || a == HTTP(403) ||
		strings.HasPrefix(string(a), "HTTP 5") && !a.Unknown()
}

// A Call is one recorded request and its outcome.
type Call struct {
	Interval
	// Name is a tool or a route.
	Name string
	// Tenant is the caller's TenantMarker. It is empty for the administrator, who may see everything.
	Tenant string
	// Tool is set for a tool call, which has a deadline.
	Tool    bool
	Outcome Outcome
	// Want is the expected outcome, if only one definite outcome is right.
	Want Outcome
	// Reply is the body of the reply, or the text of the error.
	Reply string
}

// TenantMarker returns the word that the nth tenant puts in everything that it stores, so that a leak
// can be seen.
func TenantMarker(tenant int) string { return "tenantmark" + strconv.Itoa(tenant) }

var tenantMarkerPattern = regexp.MustCompile(`tenantmark\d+ `)

// Isolation fails if a reply holds another tenant's marker. A marker counts only with a space after
// it, since a preview may truncate one.
func Isolation(calls []Call) error {
	for _, call := range calls {
		for _, marker := range tenantMarkerPattern.FindAllString(call.Reply, -1) {
			if call.Tenant != "" && marker != call.Tenant+" " {
				return TenantsIsolated.Violatedf("%s showed %sto %s, at %v: %.300s", call.Name, marker, call.Tenant, call.Interval, call.Reply)
			}
		}
	}
	return nil
}

// Outcomes fails if a call's definite outcome differs from its Want, or is wrong for any request.
func Outcomes(calls []Call) error {
	for _, call := range calls {
		if call.Outcome.Unknown() || call.Outcome == call.Want {
			continue
		}
		if call.Want != "" || call.Outcome.alwaysWrong() {
			return AnswersCorrect.Violatedf("%s got %q instead of %q, at %v: %.300s", call.Name, call.Outcome, cmp.Or(call.Want, OK), call.Interval, call.Reply)
		}
	}
	return nil
}

// deadlineGrace is added to a tool call's timeout. It covers delays that are too short for the harness
// to record as outages, and those of a server that waits for a processor while the harness has one.
const deadlineGrace = 3 * time.Second

// requestLimit is the time allowed for a request that is not a tool call, and so has no deadline of
// its own.
const requestLimit = 15 * time.Second

// Deadlines fails if a tool call lasted longer than the timeout while the server could
// work, or if any other request hung.
func Deadlines(calls []Call, timeout time.Duration, timeline Timeline) error {
	timeline = timeline.withFreezes()
	for _, call := range calls {
		limit := requestLimit
		if call.Tool {
			limit = timeout + deadlineGrace
		}
		if timeline.Exceeded(call.Interval, limit) {
			return DeadlinesMet.Violatedf("%s ran from %v, past the %v allowed, and got %q: %.300s", call.Name, call.Interval, limit, call.Outcome, call.Reply)
		}
	}
	return nil
}

// stallLimit is how long a slow client may stay connected: the server's 20 seconds, and half as much
// again.
const stallLimit = 30 * time.Second

// Disconnection fails if the server kept a stalled or trickling client connected for longer than
// stallLimit. kept is how long it has been connected, and peer describes it in the evidence.
func Disconnection(peer string, kept Interval, timeline Timeline) error {
	if timeline.withFreezes().Exceeded(kept, stallLimit) {
		return SlowClientsDropped.Violatedf("%s stayed connected from %v", peer, kept)
	}
	return nil
}
