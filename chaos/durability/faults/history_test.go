package faults_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/callboard/callboard/chaos/durability"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/trace"
	. "github.com/callboard/callboard/tools/toolstest"
)

const ann = "ann@example.com"

// orderTrace returns a trace of four spans, of which the last two match the detection.
func orderTrace() []trace.Record {
	declined := Span{Output: "card declined"}
	return Trace(Span{Name: "shop", Input: "durable", Children: []Span{{}, declined, declined}})
}

// history records what the server has acknowledged or shown to clients. Once it is closed, at the
// crash, it records nothing more.
type history struct {
	mu         sync.Mutex
	closed     bool
	traces     map[string]*expectedTrace
	latest     string
	detections []string
	fix        string
	edits      int
}

// expectedTrace is the least that the store must hold of one trace after the crash.
type expectedTrace struct {
	spans             int
	deleting, deleted bool
}

// recordIfOpen calls record if err is nil and the history is open, and reports whether it is open.
func (h *history) recordIfOpen(err error, record func()) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.closed && err == nil {
		record()
	}
	return !h.closed
}

// ingest sends each trace in two halves, and deletes some.
func (h *history) ingest(c durability.Client, random *rand.Rand) {
	for {
		records, p := orderTrace(), new(expectedTrace)
		id := ID(records)
		open := h.recordIfOpen(nil, func() { h.traces[id], h.latest = p, id }) &&
			h.recordIfOpen(c.Send(records[:2]), func() { p.spans = max(p.spans, 2) }) &&
			h.recordIfOpen(c.Send(records[2:]), func() { p.spans = 4 })
		if !open {
			return
		}
		if random.IntN(4) == 0 && h.recordIfOpen(nil, func() { p.deleting = true }) {
			_, err := c.Try("delete_traces", Args{"trace_id": []string{id}})
			h.recordIfOpen(err, func() { p.deleted = true })
		}
	}
}

// read keeps reading the newest trace. What a reader is shown must survive the crash too.
func (h *history) read(c durability.Client) {
	for id := ""; h.recordIfOpen(nil, func() { id = h.latest }); runtime.Gosched() {
		shown, err := c.Try("get_trace_context", Args{"trace_id": id})
		h.recordIfOpen(err, func() { h.traces[id].spans = max(h.traces[id].spans, int(shown.Get("span_count").Int())) })
	}
}

// edit writes numbered versions of the fix, and now and then starts a backfill or a compaction.
func (h *history) edit(c durability.Client, detection Args, compact func()) {
	for n := 1; ; n++ {
		_, err := c.Try("triage_update", Args{"triage_id": h.fix, "user_email": ann, "root_cause": strconv.Itoa(n)})
		if !h.recordIfOpen(err, func() { h.edits = n }) || err != nil {
			return
		}
		if n%5 == 1 && n < 40 {
			detection["display_name"] = fmt.Sprint("Declined ", n)
			made, err := c.Try("create_detection", detection)
			h.recordIfOpen(err, func() { h.detections = append(h.detections, made.Get("id").Str) })
			compact()
		}
	}
}

// check compares a reopened store with the closed history.
func (h *history) check(t *testing.T, c durability.Client) {
	stored, hits := map[string]int64{}, 0
	for id, p := range h.traces {
		shown, err := c.Try("get_trace_context", Args{"trace_id": id})
		if err != nil && fault.Public(err).Code != fault.NotFound {
			t.Fatal(err)
		}
		spans := int(shown.Get("span_count").Int())
		lost := spans < p.spans && (spans > 0 || !p.deleting)
		if lost || spans%2 != 0 || p.deleted && spans > 0 {
			t.Errorf("trace %s has %d spans after %+v", id, spans, *p)
		}
		if spans > 0 {
			stored[id], hits = int64(spans), hits+spans-2
		}
	}
	for offset := 0; offset <= len(stored); offset += 100 {
		page := c.Call("search_traces", Args{"query": "durable", "sort": "newest", "limit": 100, "offset": offset})
		Has(t, page, Args{"total": len(stored)})
		for _, found := range page.Get("results").Array() {
			Has(t, found, Args{"span_count": stored[found.Get("trace_id").Str]})
		}
	}
	Has(t, c.Call("get_project_analytics", lastHour()), Args{"data.current.trace_count": len(stored)})
	for _, id := range h.detections {
		for c.Call("get_detection_status", Args{"detection_id": id}).Get("backfillStatus").Str != "completed" {
			runtime.Gosched()
		}
		Has(t, c.Call("get_detection_trend", Args{"detection_id": id}), Args{"total_occurrences": hits})
	}
	h.checkFix(t, c)
}

func (h *history) checkFix(t *testing.T, c durability.Client) {
	last, _ := strconv.Atoi(c.Call("triage_get", Args{"triage_id": h.fix}).Get("root_cause").Str)
	if !slices.Contains([]int{h.edits, h.edits + 1}, last) {
		t.Errorf("the fix is at edit %d, and %d were acknowledged", last, h.edits)
	}
	Has(t, c.Call("triage_list_versions", Args{"triage_id": h.fix}), Args{"count": last + 1})
}

func lastHour() Args { return Args{"from": time.Now().Add(-time.Hour), "to": time.Now()} }
