package export

import (
	"bytes"
	"io"
	"testing"
)

const fuzzColumns = 2

func sampleRows() []byte {
	first := AppendFloat(AppendCell(AppendText(AppendText(AppendCell(nil, 2), "red"), "blue"), 1), 0.5)
	return AppendCell(AppendSameCell(first), 0)
}

// FuzzRowReader checks that rows are read to their end or to an error, and hold no more than was sent.
func FuzzRowReader(f *testing.F) {
	f.Add(sampleRows())
	f.Fuzz(func(t *testing.T, content []byte) {
		reader := NewRowReader(bytes.NewReader(content), fuzzColumns)
		for cells, err := reader.Next(); err == nil; cells, err = reader.Next() {
			for _, cell := range cells {
				if size := len(bytes.Join(cell, nil)); size > len(content) {
					t.Fatalf("a cell has %d bytes, from %d", size, len(content))
				}
			}
		}
	})
}

// FuzzPage checks that no page spoils the pooled decompressor for the next.
func FuzzPage(f *testing.F) {
	w := NewPageWriter()
	_, _ = w.Write(sampleRows()) // Finish reports any error.
	whole, err := w.Finish(1, 1)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(whole)
	read := func(data []byte) (content []byte, err error) {
		page, err := ParsePage(data)
		if err != nil {
			return nil, err
		}
		err = page.Read(func(r io.Reader) (err error) {
			content, err = io.ReadAll(io.LimitReader(r, 1<<20))
			return err
		})
		return content, err
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = read(data) // It may be refused.
		if content, err := read(whole); err != nil || !bytes.Equal(content, sampleRows()) {
			t.Fatalf("the next page came back as %q, with error %v", content, err)
		}
	})
}
