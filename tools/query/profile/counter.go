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

// counter adds the columns of segments to profiles. It holds the scratch space of one goroutine,
// and counts a whole column there before it takes the profile's lock.
type counter struct {
	// byCode has a count for each entry of a column's dictionary, or for each of numbers.
	byCode []codeCount
	// numbers has the first distinct values of a numeric column, and codeOf their indexes by their bits.
	numbers []column.Value
	codeOf  map[uint64]int
}

// codeCount counts the rows that have one entry of a dictionary.
type codeCount struct {
	rows int
	// afterRow is one more than the last row counted, so that a list which repeats a value counts once.
	afterRow uint32
}

// coverage is what a counter finds out about a column, apart from its values. Profile documents the fields.
type coverage struct {
	rows, covered, coveredTraces, unstored int
	varies, startsLate                     bool
}

// add counts a column's values in the traces of a batch.
func (c *counter) add(p *Profile, b *query.Batch, values *column.Column) {
	dictionary, unstored := values.Dictionary, values.UnstoredCode()
	c.byCode = slices.Grow(c.byCode[:0], len(dictionary))[:len(dictionary)]
	clear(c.byCode)
	c.numbers = c.numbers[:0]
	clear(c.codeOf)
	spanEnds, ofSpans := b.SpanEnds(), p.Field.Level == column.Spans
	var found coverage
	for _, doc := range b.Rows {
		from, to := doc, doc+1
		if ofSpans {
			from, to = column.Range(spanEnds, doc)
		}
		covered := found.covered
		switch {
		case values.Numbers != nil:
			c.addNumbers(&found, values.Numbers[from:to])
		case values.Ends == nil:
			c.addCodes(&found, values.Codes[from:to], to)
		default:
			c.addLists(&found, values, from, to)
		}
		if unstored > 0 && c.byCode[unstored].afterRow > from {
			found.unstored++
		}
		if found.covered > covered {
			found.coveredTraces++
		}
		found.rows += int(to - from)
	}
	if values.Numbers != nil {
		dictionary = c.numbers
	}
	p.merge(len(b.Rows), found, dictionary, c.byCode)
}

// addCodes counts the rows of one trace, which end at row end, in a column with one code a row.
func (c *counter) addCodes(found *coverage, codes []uint32, end uint32) {
	var first uint32
	for n, code := range codes {
		if code == 0 {
			continue
		}
		found.covered++
		if first == 0 {
			first, found.startsLate = code, found.startsLate || n > 0
		}
		found.varies = found.varies || code != first
		c.byCode[code] = codeCount{c.byCode[code].rows + 1, end}
	}
}

// addLists counts the rows of one trace in a list column.
func (c *counter) addLists(found *coverage, values *column.Column, from, to uint32) {
	var first []uint32
	for row := from; row < to; row++ {
		codes := values.RowCodes(row)
		if len(codes) == 0 || codes[0] == 0 {
			continue
		}
		found.covered++
		if first == nil {
			first, found.startsLate = codes, found.startsLate || row > from
		}
		found.varies = found.varies || !slices.Equal(codes, first)
		for _, code := range codes {
			if count := &c.byCode[code]; count.afterRow <= row {
				count.rows, count.afterRow = count.rows+1, row+1
			}
		}
	}
}

// addNumbers counts the rows of one trace in a numeric column. It stops counting values once it has
// one more than a profile has room for.
func (c *counter) addNumbers(found *coverage, numbers []float64) {
	first := math.NaN()
	for n, number := range numbers {
		if math.IsNaN(number) {
			continue
		}
		found.covered++
		if math.IsNaN(first) {
			first, found.startsLate = number, found.startsLate || n > 0
		}
		found.varies = found.varies || number != first
		if len(c.numbers) > maxCounted {
			continue
		}
		code, known := c.codeOf[math.Float64bits(number)]
		if !known {
			code = len(c.numbers)
			c.codeOf[math.Float64bits(number)] = code
			c.numbers, c.byCode = append(c.numbers, column.OfNumber(number)), append(c.byCode, codeCount{})
		}
		c.byCode[code].rows++
	}
}

// merge adds what a counter found in so many traces. byCode has the count of each of values.
func (p *Profile) merge(traces int, found coverage, values []column.Value, byCode []codeCount) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.traces += traces
	p.coveredTraces += found.coveredTraces
	p.Rows += found.rows
	p.Covered += found.covered
	p.Unstored += found.unstored
	p.varies, p.startsLate = p.varies || found.varies, p.startsLate || found.startsLate
	for code, count := range byCode {
		if count.rows > 0 && values[code].Kind != column.Unstored {
			p.count(values[code], count.rows)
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
