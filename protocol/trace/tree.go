package trace

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/callboard/callboard/protocol/wire"
)

// node is a span while its position in the tree is worked out.
type node struct {
	*Record
	start, end wire.Time
	parent     int
	depth      int
	origin     int32 // The node's index before sorting.
	position   int32 // The record's index.
}

// earliestClock is in 1979, before any real clock reading.
const earliestClock = 1 << 58

func newNode(record *Record) node {
	n := node{Record: record, start: max(record.Start, 0), end: max(record.End, 0)}
	if n.start == 0 && n.end > earliestClock {
		n.start = n.end // The start was left out: the span did not run for decades.
	}
	return n
}

func compareNodes(a, b node) int {
	if a.start != b.start {
		return cmp.Compare(a.start, b.start)
	}
	return cmp.Or(cmp.Compare(a.depth, b.depth), bytes.Compare(a.ID[:], b.ID[:]))
}

// latestNodes returns a node for the last copy of each span that keep accepts, and the
// index of each id among them. keep sees every record, superseded or not.
func latestNodes(records []Record, keep func(*Record) bool) ([]node, map[SpanID]int) {
	nodes, indexByID := make([]node, 0, len(records)), make(map[SpanID]int, len(records))
	for i := len(records) - 1; i >= 0; i-- {
		record := &records[i]
		if _, seen := indexByID[record.ID]; keep(record) && !seen {
			indexByID[record.ID] = len(nodes)
			nodes = append(nodes, newNode(record))
			nodes[len(nodes)-1].position = int32(i)
		}
	}
	return nodes, indexByID
}

// buildTree links the nodes to their parents and returns them as spans, in the
// order of Trace.Spans. It leaves the nodes in that order too.
func buildTree(nodes []node, indexByID map[SpanID]int) []Span {
	for i := range nodes {
		n := &nodes[i]
		n.origin, n.parent, n.depth = int32(i), -1, unvisited
		if index, ok := indexByID[n.Parent]; ok && !n.Parent.IsZero() {
			n.parent = index
		}
	}
	assignDepths(nodes)
	slices.SortFunc(nodes, compareNodes)

	moved := make([]int, len(nodes))
	for i := range nodes {
		moved[nodes[i].origin] = i
	}
	spans := make([]Span, len(nodes))
	for i, n := range nodes {
		span := &spans[i]
		span.Record, span.Depth, span.ParentIndex = *n.Record, n.depth, -1
		span.Start, span.End = n.start, n.end
		if n.parent >= 0 {
			span.ParentIndex = moved[n.parent]
		}
	}
	return spans
}

// The depth of a node that has none yet.
const (
	unvisited = -1
	onPath    = -2
)

// assignDepths gives each node its depth. It climbs to a node whose depth is known,
// and numbers the path on the way back.
func assignDepths(nodes []node) {
	var path []int
	for i := 0; i < len(nodes); {
		path = path[:0]
		at := i
		for ; at >= 0 && nodes[at].depth == unvisited; at = nodes[at].parent {
			nodes[at].depth = onPath
			path = append(path, at)
		}
		if at >= 0 && nodes[at].depth == onPath {
			// Cutting at the earliest span makes the tree the same in any order.
			cycle := path[slices.Index(path, at):]
			nodes[slices.MinFunc(cycle, func(a, b int) int { return compareNodes(nodes[a], nodes[b]) })].parent = -1
			for _, step := range path {
				nodes[step].depth = unvisited
			}
			continue
		}
		depth := 0
		if at >= 0 {
			depth = nodes[at].depth + 1
		}
		for _, step := range slices.Backward(path) {
			nodes[step].depth = depth
			depth++
		}
		i++
	}
}

// parentsFirst returns the spans' indexes, sorted by depth. Start order will not do for
// a walk from the roots, because a child's clock may be behind its parent's.
func parentsFirst(spans []Span) []int {
	buffer := make([]int, 2*len(spans)+1)
	order, next := buffer[:len(spans)], buffer[len(spans):]
	for i := range spans {
		next[spans[i].Depth+1]++
	}
	for depth := 1; depth < len(next); depth++ {
		next[depth] += next[depth-1]
	}
	for i := range spans {
		depth := spans[i].Depth
		order[next[depth]] = i
		next[depth]++
	}
	return order
}
