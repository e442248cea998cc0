package index

import (
	"slices"

	"github.com/callboard/callboard/persistence/index/analysis"
)

// Text is the postings of one growing document, in memory. It is immutable, and Append shares
// nearly all of it with the result. The zero value is empty.
//
// The postings are in runs, each of a later stretch of the document than the one before. Runs
// of like size are merged as segments are, so a position is rewritten a logarithmic number of
// times.
type Text struct {
	runs             []textRun
	position, length uint32
}

// textRun is a run of postings that is no longer written to.
type textRun struct {
	postings *blockWriter
	size     int
}

func newTextRun(postings *blockWriter) textRun {
	postings.flush()
	run := textRun{postings: postings}
	for _, block := range postings.blocks {
		run.size += len(block)
	}
	return run
}

// Append returns the text followed by the passages that each yields.
func (t Text) Append(each func(yield func(passage string))) Text {
	b := Builder{position: t.position, length: t.length}
	each(b.Text)
	if b.length == t.length {
		return t
	}
	runs := append(slices.Clone(t.runs), newTextRun(b.finishPostings()))
	return Text{mergeLastRuns(runs), b.position, b.length}
}

// mergeLastRuns merges as many of the last runs as add up to fanIn times the first of them.
func mergeLastRuns(runs []textRun) []textRun {
	first, total := len(runs), 0
	for n, run := range slices.Backward(runs) {
		total += run.size
		if total >= fanIn*run.size && run.size > 0 {
			first = n
		}
	}
	if first == len(runs) {
		return runs
	}
	var sources []*blockWriter
	for _, run := range runs[first:] {
		sources = append(sources, &blockWriter{blocks: slices.Clone(run.postings.blocks)}) // A merge uses up its list.
	}
	return append(runs[:first:first], newTextRun(mergeRuns(sources)))
}

// Size returns about how many bytes of memory the text takes.
func (t Text) Size() (size int) {
	for _, run := range t.runs {
		size += run.size
	}
	return size
}

// postings returns a term's posting list, which has no documents if the text lacks the term.
func (t Text) postings(term analysis.Term) postingList {
	var joined postingWriter
	joined.begin(term)
	for _, run := range t.runs {
		if block, _ := slices.BinarySearch(run.postings.lastTerms, uint64(term)); block < len(run.postings.blocks) {
			if list, found := findInBlock(run.postings.blocks[block], term); found {
				joined.addList(list)
			}
		}
	}
	return joined.end()
}
