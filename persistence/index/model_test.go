package index

import (
	"bytes"
	"cmp"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/index/analysis"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

// The values come from small sets, so that replacements, ties and matches are common.
var (
	anyTrace     = rapid.Map(rapid.ByteRange(1, 40), func(b byte) trace.ID { return trace.ID{b} })
	anyWord      = rapid.SampledFrom([]string{"red", "green", "blue", "card", "refund", "timeout"})
	anyTag       = rapid.SampledFrom([]string{"a", "b", "c"})
	anyNumber    = rapid.Int64Range(0, 9)
	anyVector    = rapid.SliceOfN(rapid.Byte(), 10, 10)
	anyAggregate = rapid.Custom(func(t *rapid.T) Aggregate {
		dimension := rapid.SampledFrom([]Dimension{Incidents, Detections}).Draw(t, "dimension")
		return Aggregate{dimension, anyTag.Draw(t, "name"), Metrics{Count: uint32(anyNumber.Draw(t, "count"))}}
	})
	anyAggregates = rapid.SliceOfNDistinct(anyAggregate, 0, 2, keyOf)
)

func keyOf(a Aggregate) AggregateKey { return AggregateKey{a.Dimension, a.Name} }

// model drives an Index, and keeps what it should hold in a plain map.
type model struct {
	t         *testing.T
	index     *Index
	documents map[trace.ID]*document
	clock     wire.Time
}

// TestTheIndexAgreesWithAPlainScan makes random changes, and after each compares queries
// with a scan of the documents. A failure prints the -rapid.seed that repeats it.
func TestTheIndexAgreesWithAPlainScan(t *testing.T) {
	store, err := persistence.OpenInMemory()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	rapid.Check(t, func(r *rapid.T) {
		m := &model{t: t, index: Open(store, ident.New(1)), documents: map[trace.ID]*document{}}
		r.Repeat(map[string]func(*rapid.T){
			"add": m.add, "delete": m.delete, "aggregate": m.addAggregates,
			"merge": m.merge, "merge during changes": m.mergeDuringChanges, "purge": m.purge,
			"reopen": func(*rapid.T) { m.index = Open(store, m.index.project) },
			"":       m.check,
		})
	})
}

func must(t *rapid.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (m *model) view(t *rapid.T, cutoff wire.Time) *View {
	view, err := m.index.View(m.t.Context(), cutoff)
	must(t, err)
	return view
}

// add indexes some traces in one segment, replacing any that are there.
func (m *model) add(t *rapid.T) {
	var b Builder
	ids := rapid.SliceOfNDistinct(anyTrace, 1, 20, rapid.ID).Draw(t, "traces")
	for _, id := range ids {
		m.clock++
		d := &document{
			Row: Row{
				Trace: id, Workflow: anyTag.Draw(t, "workflow"), Start: wire.Time(anyNumber.Draw(t, "start")), Updated: m.clock,
				Duration: time.Duration(anyNumber.Draw(t, "duration")), Aggregates: append([]Aggregate(nil), anyAggregates.Draw(t, "aggregates")...),
			},
			passages: rapid.SliceOfN(rapid.SliceOfN(anyWord, 1, 6), 0, 2).Draw(t, "passages"),
			tags:     rapid.SliceOfN(anyTag, 0, 2).Draw(t, "tags"),
		}
		if rapid.Bool().Draw(t, "embedded") {
			d.vector = anyVector.Draw(t, "vector")
		}
		for _, passage := range d.passages {
			b.Text(strings.Join(passage, " "))
		}
		for _, tag := range d.tags {
			b.Label(analysis.Label("tag", tag))
		}
		d.values, d.spans = anyRowValues.Draw(t, "values"), rapid.SliceOfN(anyRowValues, 0, 2).Draw(t, "spans")
		addValues(&b, d)
		b.End(&d.Row, d.vector)
		m.documents[id] = d
	}
	must(t, m.index.Replace(m.t.Context(), ids, []*PendingSegment{b.Finish("test")}, nil))
}

func (m *model) delete(t *rapid.T) {
	ids := rapid.SliceOfN(anyTrace, 1, 10).Draw(t, "traces")
	for _, id := range ids {
		delete(m.documents, id)
	}
	must(t, m.index.Replace(m.t.Context(), ids, nil, nil))
}

// addAggregates sends an update for one trace, which may be missing or have changed since.
func (m *model) addAggregates(t *rapid.T) {
	update := AggregateUpdate{Trace: anyTrace.Draw(t, "trace"), Aggregates: anyAggregates.Draw(t, "aggregates")}
	if d := m.documents[update.Trace]; d != nil && rapid.Bool().Draw(t, "current") {
		update.Updated = d.Updated
		for _, a := range update.Aggregates {
			if !d.hasAggregate(keyOf(a)) {
				d.Aggregates = append(d.Aggregates, a)
			}
		}
	}
	must(t, m.index.AddAggregates(m.t.Context(), []AggregateUpdate{update}, nil))
}

// merge merges until nothing is due, which leaves only a few of these small segments.
func (m *model) merge(t *rapid.T) {
	for worked := true; worked; {
		var err error
		worked, err = m.index.MergeOnce(m.t.Context(), MergeEagerly)
		must(t, err)
	}
	if parts, garbage := len(m.index.parts), len(m.index.manifest.Garbage); parts >= fanIn || garbage > 0 {
		t.Fatalf("merging left %d segments and %d to delete", parts, garbage)
	}
}

// mergeDuringChanges merges the segments of a view that later commits have made out of date.
func (m *model) mergeDuringChanges(t *rapid.T) {
	view := m.view(t, wire.Earliest)
	defer view.Close()
	if len(view.Parts) == 0 {
		t.Skip("nothing to merge")
	}
	m.add(t)
	m.delete(t)
	must(t, m.index.merge(m.t.Context(), view, view.Parts, persistence.Optional))
}

// purge rewrites segments until none holds a dead document.
func (m *model) purge(t *rapid.T) {
	for more := true; more; {
		deleted, err := m.index.Purge(m.t.Context(), func(trace.ID, wire.Time) bool { return true })
		must(t, err)
		more = len(deleted) > 0
	}
	stored := 0
	for _, part := range m.index.parts {
		stored += len(part.Trace)
	}
	if stored != len(m.documents) {
		t.Fatalf("after a purge the segments hold %d documents, want %d", stored, len(m.documents))
	}
}

// check compares each kind of query with a scan, in a view that may hide older traces.
func (m *model) check(t *rapid.T) {
	cutoff := wire.Time(rapid.Int64Range(0, int64(m.clock)).Draw(t, "cutoff"))
	view := m.view(t, cutoff)
	defer view.Close()
	live := slices.DeleteFunc(slices.Collect(maps.Values(m.documents)), func(d *document) bool { return d.Updated < cutoff })
	filter, passes := drawFilter(t)
	passing := slices.DeleteFunc(slices.Clone(live), func(d *document) bool { return !passes(d) })

	m.checkColumns(t, view)
	m.checkListing(t, view, Filter{}, live)
	m.checkListing(t, view, filter, passing)
	m.checkSearch(t, view, filter, passing, live)
	m.checkSimilar(t, view, filter, passing)
}

// drawFilter returns a filter, and the same condition as a function.
func drawFilter(t *rapid.T) (filter Filter, passes func(*document) bool) {
	tags := rapid.SliceOfN(anyTag, 0, 2).Draw(t, "tags")
	for _, tag := range tags {
		filter.Labels = append(filter.Labels, analysis.Label("tag", tag))
	}
	from, to := wire.Earliest, wire.Latest
	if rapid.Bool().Draw(t, "bounded") {
		from, to = wire.Time(anyNumber.Draw(t, "from")), wire.Time(anyNumber.Draw(t, "to"))
		filter.Bounds = []Bound{StartsIn(from, to)}
	}
	filter.Aggregates = rapid.SliceOfN(rapid.Map(anyAggregate, keyOf), 0, 1).Draw(t, "aggregates")
	return filter, func(d *document) bool {
		return from <= d.Start && d.Start < to &&
			!slices.ContainsFunc(tags, func(tag string) bool { return !slices.Contains(d.tags, tag) }) &&
			!slices.ContainsFunc(filter.Aggregates, func(key AggregateKey) bool { return !d.hasAggregate(key) })
	}
}

// checkListing compares one page of rows, sorted by duration.
func (m *model) checkListing(t *rapid.T, view *View, filter Filter, want []*document) {
	paging := Paging{By: Duration, Offset: rapid.IntRange(0, 3).Draw(t, "offset"), Limit: rapid.IntRange(1, 40).Draw(t, "limit")}
	page, err := view.Search(m.t.Context(), Query{Filter: filter, Paging: paging})
	must(t, err)
	slices.SortFunc(want, func(a, b *document) int {
		return cmp.Or(cmp.Compare(b.Duration, a.Duration), cmp.Compare(b.Start, a.Start), bytes.Compare(a.Trace[:], b.Trace[:]))
	})
	wantPage := want[min(paging.Offset, len(want)):min(paging.Offset+paging.Limit, len(want))]
	if page.Total != len(want) || len(page.Hits) != len(wantPage) {
		t.Fatalf("got %d of %d rows, want %d of %d", len(page.Hits), page.Total, len(wantPage), len(want))
	}
	for n, hit := range page.Hits {
		if !reflect.DeepEqual(hit.Row(), wantPage[n].Row) {
			t.Fatalf("row %d is %+v, want %+v", n, hit.Row(), wantPage[n].Row)
		}
	}
}

// checkSearch compares the matches and scores of a query of words, or of one phrase.
func (m *model) checkSearch(t *rapid.T, view *View, filter Filter, passing, live []*document) {
	words := rapid.SliceOfNDistinct(anyWord, 1, 3, rapid.ID).Draw(t, "words")
	isPhrase, all := rapid.Bool().Draw(t, "phrase"), rapid.Bool().Draw(t, "all")
	clauses := [][]string{words}
	if !isPhrase {
		clauses = slices.Collect(slices.Chunk(words, 1))
	}
	want := map[trace.ID]float64{}
	for _, d := range passing {
		score, matched := d.bm25(clauses, live)
		if matched == len(clauses) || matched > 0 && !all {
			want[d.Trace] = score
		}
	}
	query := Query{Filter: filter, Clauses: analysis.Parse(strings.Join(words, " "), isPhrase), All: all, Paging: Paging{Relevance: true, Limit: 100}}
	page, err := view.Search(m.t.Context(), query)
	must(t, err)
	checkScores(t, page, want)
}

// checkSimilar compares the matches and scores of a vector query.
func (m *model) checkSimilar(t *rapid.T, view *View, filter Filter, passing []*document) {
	const minSimilarity = 0.3
	vector, want := anyVector.Draw(t, "vector"), map[trace.ID]float64{}
	for _, d := range passing {
		similarity := cosine(d.vector, vector)
		if math.Abs(similarity-minSimilarity) < scoreTolerance {
			return // Rounding decides this one.
		}
		if similarity > minSimilarity {
			want[d.Trace] = similarity
		}
	}
	page, err := view.Similar(m.t.Context(), VectorQuery{filter, "test", vector, nil, Threshold{Least: minSimilarity}, Paging{Relevance: true, Limit: 100}})
	must(t, err)
	checkScores(t, page, want)
}

// scoreTolerance allows for the index computing in float32.
const scoreTolerance = 1e-4

// checkScores expects a page to have exactly the wanted traces and scores, best first.
func checkScores(t *rapid.T, page Page, want map[trace.ID]float64) {
	if page.Total != len(want) || len(page.Hits) != len(want) {
		t.Fatalf("got %d of %d hits, want %d", len(page.Hits), page.Total, len(want))
	}
	for n, hit := range page.Hits {
		id := hit.Row().Trace
		score, matches := want[id]
		if !matches || math.Abs(score-float64(hit.Score)) > scoreTolerance {
			t.Fatalf("trace %s scores %v, want %v (expected: %v)", id, hit.Score, score, matches)
		}
		if n > 0 && hit.Score > page.Hits[n-1].Score {
			t.Fatalf("hit %d scores more than the one before it", n)
		}
		delete(want, id)
	}
}
