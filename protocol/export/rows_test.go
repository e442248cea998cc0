package export

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"runtime"
	"strings"
	"testing"
)

func TestALargeValueIsReadWhole(t *testing.T) {
	text := strings.Repeat("0123456", 500_000)
	cells, err := NewRowReader(bytes.NewReader(AppendText(AppendCell(nil, 1), text)), 1).Next()
	if err != nil || string(cells[0][0]) != text {
		t.Errorf("the value came back changed, with error %v", err)
	}
}

func TestAFalseLengthTakesLittleMemory(t *testing.T) {
	row := binary.AppendUvarint(AppendCell(nil, 1), maxValueBytes)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := NewRowReader(bytes.NewReader(row), 1).Next()
	runtime.ReadMemStats(&after)
	if took := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, io.ErrUnexpectedEOF) || took > 8<<20 {
		t.Errorf("it took %d bytes, and gave %v", took, err)
	}
}
