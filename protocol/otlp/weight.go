package otlp

import (
	"errors"
	"fmt"

	"github.com/callboard/callboard/protocol/trace"
)

// MaxWeight is the limit on the weight of one trace. A weight is the memory that records
// take once unpacked and assembled: their bytes, and a fixed overhead for each item,
// since an item of two bytes decodes to over fifty.
const MaxWeight = 256 << 20

// The overhead of each item in bytes, which is at least the size of the struct that holds it.
const (
	spanOverhead   = 768 // A trace.Record, a trace.Span and its node in the tree.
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

// validate checks that a message and all that it holds are well formed, so that Unpack
// will read it, and returns the sum of their overheads.
func validate(m *message, data []byte, depth int) (overhead int, err error) {
	if m == &listType || m == &mapType {
		depth++
		if depth > maxValueDepth {
			return 0, errTooDeep
		}
	}
	overhead = m.overhead
	r := reader{data: data}
	for r.next() {
		if r.tag >= tag(len(m.nested)) || m.nested[r.tag] == nil {
			continue
		}
		if m.nested[r.tag] == &attrType {
			if _, _, ok := textAttr(r.bytes()); ok {
				overhead += attrOverhead
				continue
			}
		}
		inner, err := validate(m.nested[r.tag], r.bytes(), depth)
		if err != nil {
			return 0, err
		}
		overhead += inner
	}
	if r.malformed {
		return 0, errMalformed
	}
	return overhead, nil
}

// overheadOf returns the overhead of a message that this package wrote, which is always
// valid.
func overheadOf(m *message, data []byte) int {
	overhead, _ := validate(m, data, 0)
	return overhead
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
