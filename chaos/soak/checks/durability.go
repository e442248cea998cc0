package checks

import "math/bits"

// A TraceBatch of the ledger is a few traces of one tenant, written one after another, and
// every later reading of them. Trace n has 2^n tokens, so that a sum of tokens is a
// set of traces, and analytics can be checked as exactly as a search.
type TraceBatch struct {
	Name   string
	Writes []Write
	Reads  []Read
}

// A Write is one trace.
type Write struct {
	Outcome Outcome
	Text    string
}

// A Read is what one view showed of a whole page.
type Read struct {
	Tool string
	// Found has bit n set if trace n was there.
	Found uint64
	// Count is how many traces the view said that there were.
	Count int
	// Texts is by trace, for a view that shows them.
	Texts map[int]string
	// Deleted has the traces whose deletion was acknowledged before the reading.
	Deleted uint64
}

// Durability fails unless each reading has every acknowledged trace, whole, and none that
// was refused or deleted. A trace whose answer is unknown may appear at any time, but
// whole, and a view that has shown it must go on doing so.
func Durability(batch TraceBatch) error {
	var acknowledged, unknown uint64
	for n, write := range batch.Writes {
		if write.Outcome == OK {
			acknowledged |= 1 << n
		} else if write.Outcome.Unknown() {
			unknown |= 1 << n
		}
	}
	shown := map[string]uint64{}
	for _, read := range batch.Reads {
		must := (acknowledged | shown[read.Tool]) &^ read.Deleted
		may := (acknowledged | unknown) &^ read.Deleted
		if lost := must &^ read.Found; lost != 0 {
			return WritesDurable.Violatedf("%s lacks trace %d of %s", read.Tool, bits.TrailingZeros64(lost), batch.Name)
		}
		if extra := read.Found &^ may; extra != 0 {
			return WritesDurable.Violatedf("%s has trace %d of %s, which was refused, deleted or never sent", read.Tool, bits.TrailingZeros64(extra), batch.Name)
		}
		if found := bits.OnesCount64(read.Found); read.Count != found {
			return WritesDurable.Violatedf("%s counts %d traces of %s, and has the tokens of %d", read.Tool, read.Count, batch.Name, found)
		}
		for n, text := range read.Texts {
			if text != batch.Writes[n].Text {
				return WritesDurable.Violatedf("%s gives trace %d of %s as %q, not %q", read.Tool, n, batch.Name, text, batch.Writes[n].Text)
			}
		}
		shown[read.Tool] |= read.Found
	}
	return nil
}
