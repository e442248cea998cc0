package index

import (
	"cmp"
	"container/heap"
)

// run reads the posting lists of some blocks in term order. It releases the blocks that it
// has passed.
type run struct {
	blockReader
	blocks [][]byte
	age    int
}

// advance moves to the next posting list. After the last, the term is zero.
func (r *run) advance() {
	for !r.next() {
		r.blockReader = (blockReader{})
		if len(r.blocks) == 0 {
			return
		}
		r.rest, r.blocks[0] = r.blocks[0], nil
		r.blocks = r.blocks[1:]
	}
}

// runHeap orders runs by their current term, and then oldest first. Finished runs come last.
type runHeap []*run

func (h runHeap) Len() int      { return len(h) }
func (h runHeap) Swap(a, b int) { h[a], h[b] = h[b], h[a] }
func (h runHeap) Less(a, b int) bool {
	return cmp.Or(cmp.Compare(h[a].term-1, h[b].term-1), h[a].age-h[b].age) < 0
}
func (h *runHeap) Push(r any) { *h = append(*h, r.(*run)) }
func (h *runHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

// mergeRuns makes one list of postings from those that a Builder wrote one after
// another. A document may go on from one run into the next.
func mergeRuns(written []*blockWriter) *blockWriter {
	if len(written) == 1 {
		return written[0]
	}
	var runs runHeap
	for age, postings := range written {
		postings.flush()
		r := &run{blocks: postings.blocks, age: age}
		r.advance()
		heap.Push(&runs, r)
	}
	var blocks blockWriter
	var joined postingWriter
	for runs[0].term != 0 {
		for joined.begin(runs[0].term); runs[0].term == joined.term; heap.Fix(&runs, 0) {
			joined.addList(runs[0].postingList)
			runs[0].advance()
		}
		blocks.add(joined.end())
	}
	return &blocks
}

// addList appends the hits of a list, which must come after those that have been added.
func (w *postingWriter) addList(list postingList) {
	for c := (cursor{postingList: list}); c.next(); {
		if len(c.positionData) == 0 {
			w.add(c.doc, 0, 0)
			continue
		}
		// Positions are deltas, so all but the first are copied as they are.
		raw := c.rawPositions()
		position, width, at := readFlagged(raw, 0)
		w.add(c.doc, position, width)
		w.positionData, w.count = append(w.positionData, raw[at:]...), w.count+c.count-1
		for at < len(raw) {
			var delta uint32
			delta, _, at = readFlagged(raw, at)
			w.position += delta
		}
	}
}
