package otlpfile

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/callboard/callboard/cmd/callboard/internal/convert"
	"github.com/callboard/callboard/protocol/otlp"
	"github.com/callboard/callboard/protocol/wire"
)

// isCSV reports whether the text starts with the header of an export.
func isCSV(in *bufio.Reader) bool {
	head, _ := in.Peek(bufferSize) // The error recurs once the rest is read.
	columns, err := csv.NewReader(bytes.NewReader(head)).Read()
	return err == nil && convert.Object(rowObject(columns, make([]string, len(columns)))).Format != convert.Unknown
}

// readCSV converts each row as a JSON object of strings.
func (r *reader) readCSV(in io.Reader) error {
	limited := &io.LimitedReader{R: in, N: maxValue}
	rows := csv.NewReader(limited)
	columns, err := rows.Read()
	for err == nil {
		limited.N = maxValue
		var cells []string
		cells, err = rows.Read()
		invalid, isInvalid := errors.AsType[*csv.ParseError](err)
		switch {
		case limited.N == 0:
			err = errTooLarge
		case len(cells) > 0 && strings.TrimSpace(strings.Join(cells, "")) == "", slices.Equal(cells, columns):
			err = nil // An empty row, or the header of a second file that was joined to the first.
		case isInvalid:
			r.onError(otlp.JSON, invalid.StartLine, fmt.Errorf("this row is not valid CSV (%w)", invalid.Err))
			err = nil
		case err == nil:
			line, _ := rows.FieldPos(0)
			err = r.convertObject(rowObject(columns, cells), line)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func rowObject(columns, cells []string) []byte {
	var row objectBuilder
	for i, column := range columns {
		row.add(strings.TrimSpace(column), wire.AppendString(nil, cells[i]))
	}
	return row.bytes()
}
