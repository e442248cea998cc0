package condition

import (
	"context"
	"slices"

	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/tools/detect/regexset"
	"github.com/callboard/callboard/tools/query/field"
)

// Evaluator evaluates a set's conditions on one span after another. It is not safe for
// concurrent use.
type Evaluator struct {
	set     *Set
	slots   []slot                  // By input.
	shared  map[sharedCellKey]*cell // Of the current trace.
	scratch []regexset.Match

	ctx     context.Context
	subject *field.Subject
	final   bool
	span    *trace.Span
	// visit counts traces and spans, so that slots need no clearing. traceVisit is its value at
	// the start of the current trace.
	visit, traceVisit uint64
}

// slot holds an input's cell. It is stale unless it was filled at the current visit, or, for a
// field of the trace, since the trace's.
type slot struct {
	visit uint64
	*cell
	own cell
}

// sharedCellKey identifies a cell that is the same for all the spans of one source.
type sharedCellKey struct {
	input  int
	source *trace.Source
}

const maxSharedCells = 1 << 16

// cell is a field's values in one span, with the lazily computed results of reading them as
// numbers and as text, and of searching them.
type cell struct {
	values                                        []column.Value
	hasPresent, hasNumbers, hasTexts, hasSearched bool
	present                                       bool
	numbers                                       []float64
	texts                                         []string
	matched                                       []uint64 // A bit for each of the input's patterns.
}

// Evaluator returns a new Evaluator of the set. It is cheap to make one for each goroutine.
func (s *Set) Evaluator() *Evaluator { return &Evaluator{set: s, slots: make([]slot, len(s.inputs))} }

// SetTrace moves to a trace. Unless final is set, no comparison of a field that NeedsWholeTrace
// holds. Once ctx has ended, Holds may answer anything.
func (e *Evaluator) SetTrace(ctx context.Context, subject *field.Subject, final bool) {
	e.visit++
	e.ctx, e.subject, e.final, e.span, e.shared, e.traceVisit = ctx, subject, final, nil, nil, e.visit
}

// SetSpan moves to a span of the current trace.
func (e *Evaluator) SetSpan(span *trace.Span) { e.span, e.visit = span, e.visit+1 }

// Holds reports whether the set's nth condition holds for the current span. One that has only
// fields of the trace needs no span.
func (e *Evaluator) Holds(n int) bool { return e.set.predicates[n](e) }

// cell returns the cell of an input for the current span, and reads the field on first use.
func (e *Evaluator) cell(at int) *cell {
	slot := &e.slots[at]
	if slot.visit == e.visit {
		return slot.cell
	}
	f := e.set.inputs[at].field
	if f.Level == column.Traces && slot.visit >= e.traceVisit {
		return slot.cell
	}
	slot.visit, slot.cell = e.visit, &slot.own
	if f.SharedBy(e.span) {
		key := sharedCellKey{at, e.span.Source}
		slot.cell = e.shared[key]
		if slot.cell != nil {
			return slot.cell
		}
		if e.shared == nil || len(e.shared) == maxSharedCells {
			e.shared = map[sharedCellKey]*cell{}
		}
		slot.cell = new(cell)
		e.shared[key] = slot.cell
	}
	slot.values = f.AppendValues(slot.values[:0], e.subject, e.span)
	slot.hasPresent, slot.hasNumbers, slot.hasTexts, slot.hasSearched = false, false, false, false
	return slot.cell
}

// passes reports whether any value passes the test of a comparison that has no pattern.
func (c *cell) passes(test *comparison) bool {
	if test.presence {
		return c.isPresent()
	}
	return test.number != nil && slices.ContainsFunc(c.asNumbers(), test.number) ||
		test.text != nil && slices.ContainsFunc(c.asTexts(), test.text)
}

func (c *cell) isPresent() bool {
	if !c.hasPresent {
		c.hasPresent, c.present = true, slices.ContainsFunc(c.values, isNotBlank)
	}
	return c.present
}

func (c *cell) asNumbers() []float64 {
	if !c.hasNumbers {
		c.hasNumbers, c.numbers = true, c.numbers[:0]
		for _, value := range c.values {
			if number, ok := field.NumberOf(value); ok {
				c.numbers = append(c.numbers, number)
			}
		}
	}
	return c.numbers
}

func (c *cell) asTexts() []string {
	if !c.hasTexts {
		c.hasTexts, c.texts = true, c.texts[:0]
		for _, value := range c.values {
			c.texts = append(c.texts, value.String())
		}
	}
	return c.texts
}

// matches reports whether an input matches one of its patterns in the current span. The first
// call searches for all of them.
func (e *Evaluator) matches(at, pattern int) bool {
	c := e.cell(at)
	if !c.hasSearched {
		e.search(at, c)
	}
	return c.matched[pattern/64]>>(pattern%64)&1 != 0
}

// search runs all of an input's patterns over its cell, and records which matched.
func (e *Evaluator) search(at int, c *cell) {
	in := e.set.inputs[at]
	c.hasSearched, c.matched = true, append(c.matched[:0], make([]uint64, len(in.patterns)/64+1)...)
	texts := c.asTexts()
	if len(texts) == 0 {
		texts = noText
	}
	earlier := e.searchesOf(texts)
	if earlier != nil && earlier.recall(e.set.id, at, texts[0], c.matched) {
		return
	}
	for _, text := range texts {
		e.scratch, _ = in.set.Append(e.ctx, e.scratch[:0], text) // The caller asks the context itself.
		for _, match := range e.scratch {
			c.matched[match.Pattern/64] |= 1 << (match.Pattern % 64)
		}
	}
	if earlier != nil && e.ctx.Err() == nil {
		earlier.remember(e.set.id, at, texts[0], c.matched)
	}
}

// noText is what is searched in place of null, so that a pattern such as ^$ finds a missing output.
var noText = []string{""}
