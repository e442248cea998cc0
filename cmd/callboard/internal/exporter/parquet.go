package exporter

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress/zstd"

	"github.com/callboard/callboard/protocol/export"
)

const (
	// A row group stays in memory, compressed, until it has this many rows or bytes of values.
	rowGroupRows  = 1 << 17
	rowGroupBytes = 128 << 20
	// Values are passed to the columns in runs of up to this many rows or bytes.
	runRows  = 256
	runBytes = 256 << 10
)

// parquetWriter writes rows as a Parquet file.
type parquetWriter struct {
	file    *parquet.GenericWriter[any]
	columns []parquetColumn
	// run is what the columns have pending, and group what the open row group holds beside it.
	run, group struct{ rows, bytes int }
}

// parquetColumn converts the cells of one column.
type parquetColumn struct {
	kind    parquet.Kind
	isList  bool
	pending []parquet.Value
}

// leafNodes has the Parquet type of each type of column.
var leafNodes = map[export.ColumnType]parquet.Node{
	export.Text:      parquet.String(),
	export.TextList:  parquet.String(),
	export.JSON:      parquet.JSON(),
	export.Float:     parquet.Leaf(parquet.DoubleType),
	export.Integer:   parquet.Int(64),
	export.Bool:      parquet.Leaf(parquet.BooleanType),
	export.Timestamp: parquet.Timestamp(parquet.Microsecond),
}

// orderedGroup is a group whose fields keep their order. A parquet.Group sorts them by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

func newParquetWriter(to io.Writer, columns []export.Column) (*parquetWriter, error) {
	w, root := &parquetWriter{}, orderedGroup{Group: parquet.Group{}}
	options := []parquet.WriterOption{parquet.Compression(&zstd.Codec{Level: zstd.SpeedFastest}), parquet.DataPageStatistics(false)}
	for _, column := range columns {
		node, known := leafNodes[column.Type]
		if !known {
			return nil, fmt.Errorf("the column %q has the unknown type %q: use the server's version of callboard", column.Name, column.Type)
		}
		converter, path := parquetColumn{kind: node.Type().Kind(), isList: column.Type == export.TextList}, []string{column.Name}
		if converter.isList {
			node, path = parquet.List(node), append(path, "list", "element")
		}
		if converter.kind == parquet.ByteArray { // The least and greatest texts, of any length, would be kept until the end.
			options = append(options, parquet.SkipPageBounds(path...))
		}
		root.Group[column.Name] = parquet.Optional(node)
		root.fields = append(root.fields, parquet.Group{column.Name: root.Group[column.Name]}.Fields()...)
		w.columns = append(w.columns, converter)
	}
	w.file = parquet.NewGenericWriter[any](to, slices.Concat(options, []parquet.WriterOption{parquet.NewSchema("span", root)})...)
	return w, nil
}

func (w *parquetWriter) write(content io.Reader) error {
	rows := export.NewRowReader(content, len(w.columns))
	for {
		cells, err := rows.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for n, cell := range cells {
			w.run.bytes += w.columns[n].add(n, cell)
		}
		w.run.rows++
		if w.run.rows >= runRows || w.run.bytes >= runBytes {
			if err := w.flushRun(); err != nil {
				return err
			}
		}
	}
}

// add converts a cell of the column with that index, and returns the size of its values.
func (c *parquetColumn) add(index int, cell [][]byte) (size int) {
	if len(cell) == 0 {
		c.pending = append(c.pending, parquet.NullValue().Level(0, 0, index))
	}
	definition := 1
	if c.isList {
		definition = 2
	}
	for n, value := range cell {
		c.pending, size = append(c.pending, c.kind.Value(value).Level(min(n, 1), definition, index)), size+len(value)
	}
	return size
}

// flushRun passes the pending values to the file, and ends the row group if it is full.
func (w *parquetWriter) flushRun() error {
	for n, column := range w.file.ColumnWriters() {
		pending := w.columns[n].pending
		if _, err := column.WriteRowValues(pending); err != nil {
			return err
		}
		clear(pending)
		w.columns[n].pending = pending[:0]
	}
	w.group.rows, w.group.bytes = w.group.rows+w.run.rows, w.group.bytes+w.run.bytes
	w.run.rows, w.run.bytes = 0, 0
	if w.group.rows < rowGroupRows && w.group.bytes < rowGroupBytes {
		return nil
	}
	w.group = w.run
	return w.file.Flush()
}

func (w *parquetWriter) finish() error {
	if err := w.flushRun(); err != nil {
		return err
	}
	return w.file.Close()
}
