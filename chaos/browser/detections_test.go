//go:build browser

package browser_test

import (
	"strings"
	"testing"
	"time"

	"github.com/callboard/callboard/chaos/client"
)

func TestADetectionIsPreviewedCreatedFollowedEditedPausedAndDeleted(t *testing.T) {
	p := newProject(t, "detections")
	answer := "Sorry. The payment declined again, so nothing was sent."
	logRuns(t, p, 2, run{workflow: "pay", output: answer, attributes: client.Params{"input": "Pay", "output": answer}})
	b := signedIn(t, p.Key, base(p)+"/detections")
	b.load(200, click("[href$='/new']"))
	const pattern = `[name="config.output_pattern"]`
	b.fill("[name=display_name]", "Declined")
	b.fill(pattern, "payment (failed|declined")
	b.load(400, click("[value=preview]"))
	b.shows("[role=alert]", "The output pattern cannot be used")
	b.fill(pattern, "payment (failed|declined)")
	b.load(200, click("[value=preview]"))
	b.shows("#preview", "4 spans in 2 traces")
	b.load(200, click("[value=save]"))
	path := b.eval("location.pathname")
	id := client.Params{"detection_id": path[strings.LastIndex(path, "/")+1:]}
	for deadline := time.Now().Add(waitTimeout); !strings.Contains(b.text("main"), "2 traces flagged") && time.Now().Before(deadline); {
		b.load(200, visit(path))
	}
	b.shows("main", "2 traces flagged", "All 2")
	b.load(200, click(".results a"))
	equal(t, "the flagged spans", b.eval("$$('.waterfall .flag').length"), "2")
	b.shows(".waterfall [aria-current]", "⚑", "chat")
	equal(t, "the mark", b.text("#span mark"), "payment declined")

	b.load(200, visit(path))
	id["config"], id["description"] = client.Params{"output_pattern": "theirs"}, "Kept"
	call(t, p.Key, "update_detection", id)
	b.fill(pattern, "mine")
	b.load(409, click("[value=save]"))
	b.holds(pattern, "mine")
	b.fill("[name=type]", "conditional")
	b.fill("[name=field]", "latency_ms")
	b.fill("[name=operator]", ">")
	b.fill("[name=value]", "500")
	b.load(200, click("[value=save]"))
	b.shows(".two", "Kept", "conditional", "latency_ms")
	b.fill("[name=description]", "")
	b.fill("[name=value]", "600")
	b.load(200, click("[value=save]"))
	b.shows(".two", "600")
	b.lacks(".two", "Kept")

	b.load(200, click("[value=pause]"))
	b.shows("#state", "paused")
	b.eval("window.confirm = () => true")
	b.load(200, click("[value=delete]"))
	b.lacks("main", "Declined")
}
