package profile

import (
	"math"
	"slices"
	"strings"

	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/tools/query"
)

// maxCounted is the most distinct values that a profile counts, which bounds its memory.
const maxCounted = 500

// counter adds the columns of segments to profiles. It holds the scratch space of one goroutine.
type counter struct {
	byCode []codeCount
}

// codeCount counts the rows that have one entry of a dictionary.
type codeCount struct {
	rows int
	// afterRow is one more than the last row counted, so that a list which repeats a value counts once.
	afterRow uint32
}

// add counts a column's values in the traces of a batch.
func (c *counter) add(p *Profile, b *query.Batch, values *column.Column) {
	c.byCode = slices.Grow(c.byCode[:0], len(values.Dictionary))[:len(values.Dictionary)]
	clear(c.byCode)
	unstored := slices.IndexFunc(values.Dictionary, func(v column.Value) bool { return v.Kind == column.Unstored })
	spanEnds := b.SpanEnds()

	p.mu.Lock()
	defer p.mu.Unlock()
	for _, doc := range b.Rows {
		from, to := doc, doc+1
		if p.Field.Level == column.Spans {
			from, to = column.Range(spanEnds, doc)
		}
		covered := p.Covered
		if values.Numbers != nil {
			p.addNumbers(values.Numbers[from:to])
		} else {
			c.addCodes(p, values, from, to)
		}
		if unstored >= 0 && c.byCode[unstored].afterRow > from {
			p.Unstored++
		}
		if p.Covered > covered {
			p.coveredTraces++
		}
		p.Rows += int(to - from)
	}
	p.traces += len(b.Rows)
	for code, count := range c.byCode {
		if count.rows > 0 && code != unstored {
			p.count(values.Dictionary[code], count.rows)
		}
	}
}

// addCodes counts the rows of one trace in a column that has a dictionary.
func (c *counter) addCodes(p *Profile, values *column.Column, from, to uint32) {
	var first []uint32
	for row := from; row < to; row++ {
		codes := values.RowCodes(row)
		if len(codes) == 0 || codes[0] == 0 {
			continue
		}
		p.Covered++
		if first == nil {
			first, p.startsLate = codes, p.startsLate || row > from
		}
		p.varies = p.varies || !slices.Equal(codes, first)
		for _, code := range codes {
			if count := &c.byCode[code]; count.afterRow <= row {
				count.rows, count.afterRow = count.rows+1, row+1
			}
		}
	}
}

// addNumbers counts the rows of one trace in a numeric column.
func (p *Profile) addNumbers(numbers []float64) {
	first := math.NaN()
	for n, number := range numbers {
		if math.IsNaN(number) {
			continue
		}
		p.Covered++
		if math.IsNaN(first) {
			first, p.startsLate = number, p.startsLate || n > 0
		}
		p.varies = p.varies || number != first
		if !p.overflowed {
			p.count(column.OfNumber(number), 1)
		}
	}
}

// count adds rows to a value's count, if the value is already counted or there is room for it.
func (p *Profile) count(value column.Value, rows int) {
	p.kinds[value.Kind] = true
	known := p.counts[value]
	if known == 0 && (len(p.counts) == maxCounted || len(value.Text) > index.MaxStoredText) {
		p.overflowed = true
		return
	}
	value.Text = strings.Clone(value.Text) // The map's key would otherwise keep the column in memory.
	p.counts[value] = known + rows
}
