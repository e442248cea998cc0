package spans

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"sort"
	"time"

	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

const (
	// maxPromptLead is how long before its trace's first span a prompt may be logged.
	maxPromptLead = 2 * time.Second
	// maxOverlap is how many traces of a session are checked for one that covers a time.
	maxOverlap = 16
)

// A candidate is a trace that log records with no trace id can join.
type candidate struct {
	trace.Correlation
	id trace.ID
	// hasSenderID means that the sender made the trace's id. Otherwise it holds only attached logs.
	hasSenderID bool
	// hasOwnPrompt means that the trace's own records have a prompt id.
	hasOwnPrompt bool
}

// A router chooses the trace for each log record that has no trace id. It does no I/O.
// In order of preference, a record goes to:
//
//  1. a trace whose own records have its prompt id;
//  2. a trace of its session that was running at its time;
//  3. the trace that holds other records with its prompt id;
//  4. a new trace, if it is a prompt or has a prompt id;
//  5. the last trace of its session to start before it, or else the first one;
//  6. a trace for the session's records, until the session has another.
//
// The id of a new trace is a hash, so a record that is sent again goes to the same one.
type router struct {
	bySession map[trace.CorrelationKey][]*candidate // In start order.
	byPrompt  map[trace.CorrelationKey][]*candidate
}

func newRouter(headers map[trace.ID]Header) *router {
	r := &router{map[trace.CorrelationKey][]*candidate{}, map[trace.CorrelationKey][]*candidate{}}
	var candidates []*candidate
	for id, header := range headers {
		c := &candidate{Correlation: header.Attached, id: id}
		if header.Own.HasKey() {
			c.Correlation, c.hasSenderID, c.hasOwnPrompt = header.Own, true, !header.Own.Prompt.IsZero()
			c.Merge(trace.Correlation{Session: header.Attached.Session, Prompt: header.Attached.Prompt})
		}
		if c.hasSenderID || c.Start != 0 {
			candidates = append(candidates, c)
		}
	}
	slices.SortFunc(candidates, func(a, b *candidate) int {
		return cmp.Or(cmp.Compare(a.Start, b.Start), bytes.Compare(a.id[:], b.id[:]))
	})
	for _, c := range candidates {
		r.add(c)
	}
	return r
}

func (r *router) add(c *candidate) {
	if list := r.bySession[c.Session]; !c.Session.IsZero() {
		r.bySession[c.Session] = slices.Insert(list, startedBy(list, c.Start), c)
	}
	r.addPrompt(c, c.Prompt)
}

// addPrompt lists a candidate under a prompt id. The list is bounded, since every session may use the same id.
func (r *router) addPrompt(c *candidate, prompt trace.CorrelationKey) {
	if list := r.byPrompt[prompt]; !prompt.IsZero() && len(list) < maxSessionTraces && !slices.Contains(list, c) {
		r.byPrompt[prompt] = append(list, c)
	}
}

// startedBy returns how many of the candidates, which are in start order, had started at a time.
func startedBy(list []*candidate, at wire.Time) int {
	return sort.Search(len(list), func(n int) bool { return list[n].Start > at })
}

// route sets the TraceID of each record, and sorts the records by time.
func (r *router) route(records []trace.Record) {
	slices.SortStableFunc(records, func(a, b trace.Record) int { return cmp.Compare(a.Log.Time, b.Log.Time) })
	logs := make([]trace.Correlation, len(records))
	// Each pass is over all records, since a later one may show where an earlier one belongs.
	for n := range records {
		logs[n] = records[n].LogCorrelation()
		records[n].TraceID = r.senderTraceFor(logs[n], records[n].IsPrompt())
	}
	for n, log := range logs {
		if records[n].TraceID.IsZero() && log.Start != 0 {
			records[n].TraceID = r.promptTraceFor(log)
		}
	}
	for n, log := range logs {
		if records[n].TraceID.IsZero() {
			records[n].TraceID = r.sessionTraceFor(log)
		}
	}
}

// senderTraceFor returns the trace that rule 1 or 2 chooses, or zero if neither applies.
func (r *router) senderTraceFor(log trace.Correlation, isPrompt bool) trace.ID {
	if c := r.withPrompt(log); c != nil && c.hasOwnPrompt {
		return c.id
	}
	list := r.bySession[log.Session]
	started := startedBy(list, log.End)
	fits := func(c *candidate) bool { return c.hasSenderID && (log.Prompt.IsZero() || !c.hasOwnPrompt) }
	for _, c := range slices.Backward(list[max(started-maxOverlap, 0):started]) {
		if fits(c) && log.End <= c.End {
			r.addPrompt(c, log.Prompt)
			return c.id
		}
	}
	for _, c := range list[started:min(started+maxOverlap, len(list))] {
		if isPrompt && fits(c) && c.Start.Sub(log.End) <= maxPromptLead {
			r.addPrompt(c, log.Prompt)
			return c.id
		}
	}
	return trace.ID{}
}

// withPrompt returns the best trace that is known by the record's prompt id, or nil.
// Gemini CLI makes several traces for one prompt, and then the time decides.
func (r *router) withPrompt(log trace.Correlation) (best *candidate) {
	rank := func(c *candidate) int {
		switch {
		case c.hasOwnPrompt:
			return 3
		case c.hasSenderID:
			return 2
		case !c.Session.IsZero():
			return 1
		}
		return 0
	}
	for _, c := range r.byPrompt[log.Prompt] {
		switch {
		case !log.Session.IsZero() && c.Session != log.Session && (!c.Session.IsZero() || !c.hasSenderID):
		case best == nil || rank(c) > rank(best), rank(c) == rank(best) && c.Start <= log.End:
			best = c
		}
	}
	return best
}

// promptTraceFor returns the trace that rule 3 or 4 chooses.
func (r *router) promptTraceFor(log trace.Correlation) trace.ID {
	if c := r.withPrompt(log); c != nil {
		return c.id
	}
	c := &candidate{Correlation: log, id: derivedTraceID(log)}
	r.add(c)
	return c.id
}

// sessionTraceFor returns the trace that rule 5 or 6 chooses.
func (r *router) sessionTraceFor(log trace.Correlation) trace.ID {
	if list := r.bySession[log.Session]; len(list) > 0 {
		return list[max(startedBy(list, log.End)-1, 0)].id
	}
	return derivedTraceID(log)
}

// derivedTraceID hashes the session with the prompt id, or else with the time of the prompt.
func derivedTraceID(log trace.Correlation) trace.ID {
	identity := append(log.Session[:], log.Prompt[:]...)
	if log.Prompt.IsZero() {
		identity = binary.BigEndian.AppendUint64(identity, uint64(log.Start))
	}
	sum := sha256.Sum256(identity)
	return trace.ID(sum[:])
}
