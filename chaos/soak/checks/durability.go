package checks

import "math/bits"

// A TraceBatch is a few traces of one tenant, written one after another, and every later read of them.
// Trace n has 2^n tokens, so a sum of tokens identifies a set of traces, and analytics can be checked
// as exactly as a search.
type TraceBatch struct {
	Name   string
	Writes []Write
	Reads  []Read
}

// A Write is the text of one trace, and the outcome of sending it.
type Write struct {
	Outcome Outcome
	Text    string
}

// A Read is what one tool returned for a whole batch.
type Read struct {
	Tool string
	// Found has bit n set if trace n was there.
	Found uint64
	// Count is the number of traces that the tool reported.
	Count int
	// Texts holds each trace's text by its number, if the tool returns text.
	Texts map[int]string
	// Deleted has bit n set if the deletion of trace n was acknowledged before the read.
	Deleted uint64
}

// Durability fails unless each read has every acknowledged trace, whole, and none that was refused or
// deleted. A trace whose outcome is unknown may appear at any time, but only whole, and a tool that
// has returned it must go on doing so.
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
