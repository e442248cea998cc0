// Package column holds the values of one field for all the rows of an index segment: their
// form in memory, and their stored encoding. It does no I/O, and imports nothing else of the
// project.
package column

import (
	"math"
	"strconv"
)

// Level says what a row is.
type Level uint8

// The levels. The values are part of the stored format.
const (
	Traces Level = iota
	Spans
)

// Kind is the type of a Value.
type Kind uint8

// The kinds. The values are part of the stored format.
const (
	Null Kind = iota
	Bool
	Number
	Text
	// Unstored stands for a value that the row has, or may have, and that the index left out.
	// The trace itself must be read to learn it.
	Unstored
)

// Value is one scalar. It is comparable, and its zero value is null. A Bool has the Number 0
// or 1, and a Number is finite.
type Value struct {
	Kind   Kind
	Number float64
	Text   string
}

// OfText returns a text value.
func OfText(text string) Value { return Value{Kind: Text, Text: text} }

// OfNumber returns a number. It returns null for NaN and the infinities, which JSON cannot
// express.
func OfNumber(number float64) Value {
	switch {
	case math.IsNaN(number) || math.IsInf(number, 0):
		return Value{}
	case number == 0: // Negative zero becomes zero, so that both print alike.
		return Value{Kind: Number}
	}
	return Value{Kind: Number, Number: number}
}

// maxExactInteger is the end of the range in which a float64 holds every integer.
const maxExactInteger = 1 << 53

// OfInteger returns a number, or the integer's digits as text if a float64 may not hold it
// exactly.
func OfInteger(integer int64) Value {
	if integer > maxExactInteger || integer < -maxExactInteger {
		return OfText(strconv.FormatInt(integer, 10))
	}
	return OfNumber(float64(integer))
}

// OfBool returns a boolean value.
func OfBool(truth bool) Value {
	if truth {
		return Value{Kind: Bool, Number: 1}
	}
	return Value{Kind: Bool}
}

// Any returns the value as nil, a bool, a float64 or a string, for encoding as JSON.
func (v Value) Any() any {
	switch v.Kind {
	case Bool:
		return v.Number != 0
	case Number:
		return v.Number
	case Text:
		return v.Text
	}
	return nil
}

// String returns text as it is, and any other value as JSON writes it.
func (v Value) String() string {
	switch v.Kind {
	case Bool:
		return strconv.FormatBool(v.Number != 0)
	case Number:
		if size := math.Abs(v.Number); size >= 1e21 || size != 0 && size < 1e-6 {
			return strconv.FormatFloat(v.Number, 'g', -1, 64)
		}
		return strconv.FormatFloat(v.Number, 'f', -1, 64)
	case Text:
		return v.Text
	}
	return "null"
}
