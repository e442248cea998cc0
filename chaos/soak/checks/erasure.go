package checks

import (
	"slices"
	"time"
)

const (
	// erasureLimit is how long deleted text may stay on disk. It is twice the sum of the ten seconds that
	// the store waits to purge and the twenty that the logs take to follow.
	erasureLimit = time.Minute
	// erasureLimitUnderFaults is the overall limit, however often faults interrupt the purge.
	erasureLimitUnderFaults = 5 * time.Minute
)

// A Deletion is the acknowledged deletion of a trace that held unique text.
type Deletion struct {
	// Method says how the trace was deleted.
	Method string
	At     time.Duration
	// SeenIn is a file that held the text before the deletion.
	SeenIn string
}

// A Scan is one search of every data directory for the text of a Deletion.
type Scan struct {
	// At is when the search began.
	At time.Duration
	// Files are those that held the text.
	Files []string
}

// Erasure fails if deleted text is still on disk when it should have gone. A fault of a
// node may interrupt a purge, so the time starts again after each, up to a longer limit.
// It also fails for text that was never seen on disk, whose absence would prove nothing.
func Erasure(deletion Deletion, scan Scan, timeline Timeline) error {
	if deletion.SeenIn == "" {
		return DeletedTextErased.Violatedf("the text of a trace that was deleted %s was never seen on disk", deletion.Method)
	}
	whole := Interval{deletion.At, scan.At}
	undisturbed := whole
	for _, fault := range timeline.NodeFaults {
		if fault.From < scan.At {
			undisturbed.From = max(undisturbed.From, min(fault.To, scan.At))
		}
	}
	timeline.Outages = slices.Concat(timeline.Outages, timeline.NodeFaults)
	if len(scan.Files) > 0 && (timeline.Exceeded(undisturbed, erasureLimit) || timeline.Exceeded(whole, erasureLimitUnderFaults)) {
		return DeletedTextErased.Violatedf("the text of a trace that was deleted %s stayed on disk from %v, in %q", deletion.Method, whole, scan.Files)
	}
	return nil
}
