package index

import (
	"encoding/binary"
	"fmt"

	"github.com/callboard/callboard/persistence"
)

// codec encodes or decodes a segment's header, so that one function describes the layout for
// both. Each column is its length and then its elements, all uvarints, which load far faster
// than compressed integers of full width.
type codec struct {
	data      []byte
	at        int // While reading.
	reading   bool
	truncated bool
}

type integer interface {
	~uint8 | ~uint32 | ~int64 | ~uint64
}

// number encodes or decodes one integer.
func number[T integer](c *codec, value *T) {
	if !c.reading {
		c.data = binary.AppendUvarint(c.data, uint64(*value))
		return
	}
	if c.at < len(c.data) && c.data[c.at] < 0x80 {
		*value, c.at = T(c.data[c.at]), c.at+1
		return
	}
	read, size := binary.Uvarint(c.data[c.at:])
	*value, c.at, c.truncated = T(read), c.at+max(size, 0), c.truncated || size <= 0
}

// length encodes or decodes a column's length. When decoding, it allocates the column.
func length[T any](c *codec, values *[]T) {
	count := uint64(len(*values))
	number(c, &count)
	if c.reading {
		if count > uint64(len(c.data)-c.at) {
			count, c.truncated = 0, true
		}
		*values = make([]T, count)
	}
}

// integers encodes or decodes a column of integers.
func integers[T integer](c *codec, values *[]T) {
	length(c, values)
	for n := range *values {
		number(c, &(*values)[n])
	}
}

// deltaColumn encodes or decodes a column whose values are near their neighbours, as
// zigzag-encoded differences.
func deltaColumn[T integer](c *codec, values *[]T) {
	length(c, values)
	var last T
	for n, value := range *values {
		step := int64(value) - int64(last)
		folded := uint64(step<<1 ^ step>>63)
		number(c, &folded)
		if c.reading {
			value = last + T(folded>>1^-(folded&1))
			(*values)[n] = value
		}
		last = value
	}
}

// raw encodes or decodes bytes whose number is known.
func raw(c *codec, bytes []byte) {
	if !c.reading {
		c.data = append(c.data, bytes...)
		return
	}
	copied := copy(bytes, c.data[c.at:])
	c.at, c.truncated = c.at+copied, c.truncated || copied < len(bytes)
}

// text encodes or decodes a string.
func text(c *codec, value *string) {
	bytes := []byte(*value)
	length(c, &bytes)
	raw(c, bytes)
	if c.reading {
		*value = string(bytes)
	}
}

// codeHeader encodes or decodes every column, in the stored order.
func (s *Segment) codeHeader(c *codec) {
	length(c, &s.Trace)
	for n := range s.Trace {
		raw(c, s.Trace[n][:])
	}
	for _, times := range []*[]int64{&s.Start, &s.Stored, &s.Updated} {
		deltaColumn(c, times)
	}
	for _, values := range []*[]int64{&s.Duration, &s.Tokens, &s.Cost, &s.Errors} {
		integers(c, values)
	}
	integers(c, &s.Workflow)
	integers(c, &s.length)
	integers(c, &s.missingVector)
	deltaColumn(c, &s.aggregateEnd)
	integers(c, &s.AggregateDimension)
	integers(c, &s.AggregateName)
	length(c, &s.AggregateMetrics)
	for n := range s.AggregateMetrics {
		number(c, &s.AggregateMetrics[n].Count)
		for range 4 { // The first release kept errors, tokens, cost and duration here.
			var unused uint64
			number(c, &unused)
		}
	}
	length(c, &s.Names)
	for n := range s.Names {
		text(c, &s.Names[n])
	}
	deltaColumn(c, &s.lastTerms)
	if c.reading && s.Version == 0 && c.at == len(c.data) {
		return // A header of format version 1 ends here.
	}
	deltaColumn(c, &s.SpanEnds)
	number(c, &s.columnBlocks)
	number(c, &s.largestColumn)
}

// encodeHeader returns the stored form of a segment's columns, and of the last term of each
// block.
func encodeHeader(s *Segment) []byte {
	var c codec
	s.codeHeader(&c)
	return c.data
}

func decodeHeader(s *Segment, stored []byte) error {
	c := codec{data: stored, reading: true}
	s.codeHeader(&c)
	if c.truncated || c.at < len(stored) {
		return persistence.Damaged(fmt.Errorf("the header of index segment %d has the wrong length", s.id))
	}
	return nil
}
