package indexer

import (
	"github.com/zeebo/xxh3"

	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/persistence/index/analysis"
	"github.com/callboard/callboard/protocol/trace"
)

// growingText is the indexed text of a growing trace, and what is needed to add only what is
// new in the next revision. A document holds each distinct passage once and their order does
// not matter, so the result is that of indexing the trace whole. The zero value is empty.
type growingText struct {
	postings index.Text
	passages analysis.Passages
	// sources has each source of text in the trace, with the last update that found it.
	sources map[*textSource]int
	// uses counts how often the sources have each text, by its hash.
	uses    map[uint64]int
	updates int
}

// textSource has the hashes of the texts of one span, or of those of the trace itself. A span
// has the same one for as long as it is unchanged.
type textSource struct{ hashes []uint64 }

var spanSources = trace.NewMemo[*textSource]()

func newTextSource(texts func(yield func(string))) *textSource {
	source := new(textSource)
	texts(func(text string) { source.hashes = append(source.hashes, xxh3.HashString(text)) })
	return source
}

// update brings the postings up to date with a revision of the trace. Postings cannot be taken
// out, so it starts again if the trace has lost a text, as when a span is sent again changed.
func (g *growingText) update(t *trace.Trace) {
	g.addSources(t)
	if lost := g.dropSources(); lost {
		*g = growingText{}
		g.addSources(t)
	}
}

// addSources marks the trace's sources as found, and indexes the text of those that are new.
func (g *growingText) addSources(t *trace.Trace) {
	if g.sources == nil {
		g.sources, g.uses = map[*textSource]int{}, map[uint64]int{}
	}
	g.updates++
	g.postings = g.postings.Append(func(passage func(string)) {
		add := func(source *textSource, texts func(func(string))) {
			known := g.sources[source] != 0
			g.sources[source] = g.updates
			if known {
				return
			}
			for _, hash := range source.hashes {
				g.uses[hash]++
			}
			texts(func(text string) { g.passages.Add(text, passage) })
		}
		own := func(yield func(string)) { traceTexts(t, yield) }
		add(newTextSource(own), own)
		for n := range t.Spans {
			span := &t.Spans[n]
			texts := func(yield func(string)) { spanTexts(span, yield) }
			add(spanSources.Of(span, func() *textSource { return newTextSource(texts) }), texts)
		}
	})
}

// dropSources forgets the sources that the last addSources did not find, and reports whether
// some text was only in those.
func (g *growingText) dropSources() (lost bool) {
	for source, update := range g.sources {
		if update == g.updates {
			continue
		}
		delete(g.sources, source)
		for _, hash := range source.hashes {
			g.uses[hash]--
			lost = lost || g.uses[hash] == 0
		}
	}
	return lost
}

// size returns about how many bytes of memory the text takes.
func (g *growingText) size() int {
	const entryBytes = 64
	return g.postings.Size() + entryBytes*(len(g.sources)+len(g.uses)+g.passages.Len())
}
