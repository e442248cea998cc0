package otlp

import (
	"errors"
	"fmt"

	"github.com/callboard/callboard/protocol/trace"
)

// MaxWeight is the most that one trace may weigh. A weight is the memory that
// records take once unpacked and assembled: their bytes, and a charge for each
// item, since an item of two bytes decodes to over fifty.
const MaxWeight = 256 << 20

// The charges, each at least the size of what holds the item.
const (
	spanOverhead   = 704 // A trace.Record, a trace.Span and its place in the tree.
	logOverhead    = 320
	eventOverhead  = 48
	attrOverhead   = 56
	listOverhead   = 24
	sourceOverhead = 48
)

// maxValueDepth bounds lists and maps within each other.
const maxValueDepth = 256

var (
	errMalformed = errors.New("a field is malformed or cut short")
	errTooDeep   = fmt.Errorf("an attribute nests more than %d levels deep", maxValueDepth)
)

// validate walks a message and all that it holds, so that Unpack will read it, and
// adds up their charges.
func validate(m *message, data []byte, depth int) (charge int, err error) {
	if m == &listType || m == &mapType {
		if depth++; depth > maxValueDepth {
			return 0, errTooDeep
		}
	}
	charge = m.overhead
	r := reader{data: data}
	for r.next() {
		if r.tag >= tag(len(m.nested)) || m.nested[r.tag] == nil {
			continue
		}
		if m.nested[r.tag] == &attrType {
			if _, _, ok := textAttr(r.bytes()); ok {
				charge += attrOverhead
				continue
			}
		}
		inner, err := validate(m.nested[r.tag], r.bytes(), depth)
		if err != nil {
			return 0, err
		}
		charge += inner
	}
	if r.malformed {
		return 0, errMalformed
	}
	return charge, nil
}

// overheadOf is check for what this package has written, which always passes.
func overheadOf(m *message, data []byte) int {
	charge, _ := validate(m, data, 0)
	return charge
}

// Weigh returns what a record adds to the Size of a chunk that Pack makes, without its source.
func Weigh(record *trace.Record) int {
	w := newWriter()
	defer w.release()
	w.record(record)
	return len(w.buf) + overheadOf(&storedScopeType, w.buf) - sourceOverhead
}

// WeighSource returns the most that a source adds to the Size of a chunk that Pack
// makes, for each run of records that share it.
func WeighSource(source *trace.Source) int {
	w := newWriter()
	defer w.release()
	w.group(source, nil)
	return len(w.buf) + 2*reservedLengthBytes + overheadOf(&storedType, w.buf)
}
