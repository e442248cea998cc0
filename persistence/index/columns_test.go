package index

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/index/analysis"
	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

// rowValues holds one row's values, by the name of their column.
type rowValues map[string][]column.Value

var (
	columnNames  = []string{"model", "attributes.a", "attributes.b"}
	anyValue     = rapid.SampledFrom([]column.Value{column.OfNumber(1), column.OfNumber(2.5), column.OfText("x"), column.OfText(""), column.OfBool(true)})
	anyRowValues = rapid.Map(rapid.MapOfN(rapid.SampledFrom(columnNames), rapid.SliceOfN(anyValue, 1, 2), 0, 2), func(m map[string][]column.Value) rowValues { return m })
	unstored     = []column.Value{{Kind: column.Unstored}}
)

func (r rowValues) each(use func(string, column.Value)) {
	for name, values := range r {
		for _, v := range values {
			use(name, v)
		}
	}
}

func addValues(b *Builder, d *document) {
	d.values.each(b.TraceValue)
	for _, span := range d.spans {
		b.BeginSpan()
		span.each(b.SpanValue)
	}
}

// cachedRead reads a column through the cache. One that is absent is all null.
func cachedRead(view *View, part *Part, level column.Level, name string) (*column.Column, error) {
	return part.CachedColumn(fmt.Sprint(level, name), func() (*column.Column, error) {
		c, err := view.ReadColumn(part, level, name)
		return cmp.Or(c, new(column.Writer).Column(part.RowCount(level))), err
	})
}

// checkColumns compares every value of the live documents with the model's.
func (m *model) checkColumns(t *rapid.T, view *View) {
	name := rapid.SampledFrom(columnNames).Draw(t, "column")
	for n := range view.Parts {
		part := &view.Parts[n]
		traces, err := cachedRead(view, part, column.Traces, name)
		must(t, err)
		spans, err := cachedRead(view, part, column.Spans, name)
		must(t, err)
		for _, doc := range part.appendLive(nil) {
			d := m.documents[part.Trace[doc]]
			from, to := column.Range(part.SpanEnds, doc)
			if got := traces.AppendValues(nil, doc); !slices.Equal(got, d.values[name]) || int(to-from) != len(d.spans) {
				t.Fatalf("%s is %v with %d spans, want %v with %d", name, got, to-from, d.values[name], len(d.spans))
			}
			for row := from; row < to; row++ {
				if got, want := spans.AppendValues(nil, row), d.spans[row-from][name]; !slices.Equal(got, want) || part.SpanDocs()[row] != doc {
					t.Fatalf("%s of span row %d is %v, want %v", name, row, got, want)
				}
			}
		}
	}
}

// columnIndex is an index whose traces have only values.
type columnIndex struct {
	*Index
	t testing.TB
}

func newColumnIndex(t testing.TB) columnIndex {
	store, err := persistence.OpenInMemory()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	return columnIndex{Open(store, ident.New(1)), t}
}

func (x columnIndex) must(err error) {
	x.t.Helper()
	if err != nil {
		x.t.Fatal(err)
	}
}

// add commits one segment, whose traces are numbered from first.
func (x columnIndex) add(first byte, traces ...rowValues) {
	var b Builder
	for n, values := range traces {
		values.each(b.TraceValue)
		b.End(&Row{Trace: trace.ID{first + byte(n)}}, nil)
	}
	x.must(x.Replace(x.t.Context(), nil, []*PendingSegment{b.Finish("")}, nil))
}

func (x columnIndex) view() *View {
	view, err := x.View(x.t.Context(), wire.Earliest)
	x.must(err)
	x.t.Cleanup(func() { view.Close() })
	return view
}

func (x columnIndex) mergeAll() {
	view := x.view()
	x.must(x.merge(x.t.Context(), view, view.Parts, persistence.Optional))
}

// has checks each row of a column of the first segment.
func (x columnIndex) has(name string, want ...[]column.Value) {
	x.t.Helper()
	view := x.view()
	c, err := cachedRead(view, &view.Parts[0], column.Traces, name)
	x.must(err)
	for row := range want {
		if got := c.AppendValues(nil, uint32(row)); !slices.Equal(got, want[row]) {
			x.t.Errorf("%s of row %d is %#v, want %#v", name, row, got, want[row])
		}
	}
}

func texts(text string) []column.Value { return []column.Value{column.OfText(text)} }

func TestLongTextIsUnstored(t *testing.T) {
	x, longest := newColumnIndex(t), strings.Repeat("a", MaxStoredText)
	x.add(1, rowValues{"note": texts(longest)}, rowValues{"note": texts(longest + "a")})
	x.has("note", texts(longest), unstored)
}

// manyKeys returns a row with count keyed columns of its own.
func manyKeys(prefix string, count int) rowValues {
	values := rowValues{}
	for n := range count {
		values[fmt.Sprint(prefix, n)] = texts("v")
	}
	return values
}

func TestPastTheLimitOfKeysAMissingValueIsUnstoredAndNeverNull(t *testing.T) {
	x := newColumnIndex(t)
	x.add(1, manyKeys("a.", maxKeyedColumns), rowValues{"late.key": texts("lost"), "fixed": texts("kept")}, rowValues{})
	x.has("late.key", nil, unstored, nil)
	x.has("fixed", nil, texts("kept"), nil)
	x.has("a.0", texts("v"), nil, nil)

	x.add(4, rowValues{"late.key": texts("one"), "z.rare": texts("lost")}, rowValues{"late.key": texts("two")})
	x.mergeAll()
	x.has("late.key", unstored, unstored, nil, texts("one"), texts("two"))
	x.has("z.rare", unstored, unstored, nil, unstored, nil)
	x.has("fixed", nil, texts("kept"), nil, nil, nil)
	view, keyed := x.view(), 0
	x.must(view.EachColumn(&view.Parts[0], func(_ column.Level, name string, _ int) { keyed += boolToInt(isKeyed(name)) }))
	if keyed != maxKeyedColumns {
		t.Errorf("the merged segment has %d keyed columns, want %d", keyed, maxKeyedColumns)
	}
}

func TestAMergeDropsTheValuesAndKeysOfDeadDocuments(t *testing.T) {
	x := newColumnIndex(t)
	x.add(1, rowValues{"user": texts("private value"), "attributes.private key": texts("v")}, rowValues{"user": texts("public value")})
	x.must(x.Replace(t.Context(), []trace.ID{{1}}, nil, nil))
	x.mergeAll()
	view := x.view()
	r, stored := columnReader{view: view, part: &view.Parts[0]}, []byte{}
	for block := range r.part.columnBlocks {
		data, err := r.readBlock(block)
		x.must(err)
		stored = append(stored, data...)
	}
	if bytes.Contains(stored, []byte("private")) || !bytes.Contains(stored, []byte("public value")) {
		t.Errorf("the columns hold %q", stored)
	}
}

func TestIdenticalLargeColumnsAreStoredOnce(t *testing.T) {
	x := newColumnIndex(t)
	var rows []rowValues
	for n := range 100 {
		id := texts(fmt.Sprintf("%0100d", n))
		rows = append(rows, rowValues{"user": id, "attributes.user": id})
	}
	x.add(1, rows...)
	x.has("attributes.user", rows[0]["user"], rows[1]["user"])
	if blocks := x.view().Parts[0].columnBlocks; blocks != 2 {
		t.Errorf("there are %d blocks, want one and the directory", blocks)
	}
}

func TestAnIndexThatReusesASegmentNumberSeesItsOwnColumns(t *testing.T) {
	before, after := newColumnIndex(t), newColumnIndex(t)
	after.project = before.project
	before.add(1, rowValues{"user": texts("before")})
	before.has("user", texts("before"))
	after.add(1, rowValues{"user": texts("after")})
	after.has("user", texts("after"))
}

func TestTheCacheEvictsTheLeastRecentlyUsedToStayWithinItsCapacity(t *testing.T) {
	const rows, capacity = 1000, 20_000 // Two columns fit.
	cache := newColumnCache(func() int { return capacity })
	segment, loaded := cache.forSegment(), ""
	for _, name := range strings.Split("abacab", "") {
		_, _ = cached(segment, cacheName{name: name}, func() (*column.Column, error) {
			loaded += name
			return &column.Column{Numbers: make([]float64, rows)}, nil
		})
		if cache.bytes > capacity {
			t.Fatalf("the cache holds %d bytes", cache.bytes)
		}
	}
	cache.removeAll(segment.owner)
	if loaded != "abcb" || cache.bytes != 0 {
		t.Errorf("loaded %q, and %d bytes are left without a segment", loaded, cache.bytes)
	}
}

func TestASegmentOfFormatVersionOneLoadsAndIsPurgedWithoutColumns(t *testing.T) {
	x := newColumnIndex(t)
	var b Builder
	for n := range byte(2) {
		b.Text("refund")
		b.End(&Row{Trace: trace.ID{n}}, nil)
	}
	b.spill()
	b.rows.SpanEnds = nil
	old := newPendingSegment(&b.rows, mergeRuns(b.runs), &b.vectors, nil)
	old.segment.Version, old.header = 0, bytes.TrimSuffix(old.header, []byte{0, 0, 0}) // The three counts of columns.
	x.must(x.Replace(t.Context(), nil, []*PendingSegment{old}, nil))

	x.Index = Open(x.store, x.project)
	x.must(x.Replace(t.Context(), []trace.ID{{0}}, nil, nil))
	_, err := x.Purge(t.Context(), func(trace.ID, wire.Time) bool { return true })
	x.must(err)

	x.Index = Open(x.store, x.project)
	view := x.view()
	page, err := view.Search(t.Context(), Query{Clauses: analysis.Parse("refund", false), Paging: Paging{Limit: 5}})
	x.must(err)
	if part := view.Parts[0]; page.Total != 1 || len(part.Trace) != 1 || part.HasColumns() || !part.Outdated() {
		t.Errorf("found %d traces in %+v", page.Total, part.Segment)
	}
	x.has("user", nil)
}
