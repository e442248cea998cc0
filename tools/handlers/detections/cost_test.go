package detections_test

import (
	"context"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools"
	"github.com/callboard/callboard/tools/handlers/detections"
	. "github.com/callboard/callboard/tools/toolstest"
)

// widest takes minutes over slowToScanSpan.
var widest = Args{"output_pattern": "a" + strings.Repeat(".{1000}", 8) + "c"}

func slowToScanSpan() Span {
	random, text := rand.New(rand.NewPCG(1, 2)), make([]byte, 4<<20)
	for n := range text {
		text[n] = "aaaaaaab"[random.IntN(8)]
	}
	return Span{Output: string(text)}
}

func TestARuleNeedsRoomBesideTheOthers(t *testing.T) {
	p := New(t)
	id, other := create(p, "Wide", widest), create(p, "Unpaid", unpaid)
	p.Call("update_detection", Args{"detection_id": id, "threshold": 0.6})
	if message := p.Fails(fault.InvalidArgument, "update_detection", Args{"detection_id": other, "config": widest}); !strings.Contains(message, "8192") {
		t.Errorf("%q does not name the limit", message)
	}
	p.Call("delete_detection", Args{"detection_id": id})
	p.Call("update_detection", Args{"detection_id": other, "config": widest})
}

func TestDeletingASlowDetectionFreesTheIndex(t *testing.T) {
	p := New(t)
	id := create(p, "Wide", widest)
	p.Send(Trace(slowToScanSpan()))
	waiting, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if p.AwaitIndex(waiting) == nil {
		t.Fatal("the detection is not slow")
	}
	p.Call("delete_detection", Args{"detection_id": id})
	waiting, cancel = context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if err := p.AwaitIndex(waiting); err != nil {
		t.Fatal(err)
	}
}

// earlyDeadlineContext has a deadline that is never enforced, so that a slow machine still answers.
type earlyDeadlineContext struct {
	context.Context
	end time.Time
}

func (h earlyDeadlineContext) Deadline() (time.Time, bool) { return h.end, true }

func TestAPreviewThatRunsOutOfTimeWithinATraceAnswers(t *testing.T) {
	p := New(t)
	p.Send(Trace(slowToScanSpan()))
	if err := p.AwaitIndex(t.Context()); err != nil {
		t.Fatal(err)
	}
	arguments, _ := wire.Marshal(Args{"type": "regex", "config": widest})
	preview := detections.Tools[slices.IndexFunc(detections.Tools, func(tool *tools.Tool) bool { return tool.Name == "preview_detection" })]
	reply, err := preview.Run(earlyDeadlineContext{t.Context(), time.Now().Add(200 * time.Millisecond)}, tools.Call{Workspace: p.Workspace, Principal: tools.Principal{Project: p.Record()}}, arguments)
	if err != nil {
		t.Fatal(err)
	}
	Has(t, gjson.ParseBytes(reply), Args{"complete": false, "scanned_traces": 0, "total_traces": 1})
}
