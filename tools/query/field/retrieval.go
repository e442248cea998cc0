package field

import (
	"math"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/protocol/trace"
)

const (
	// maxEnvelopeDepth is how deep in a result its list of documents is looked for.
	maxEnvelopeDepth = 5
	// maxScoredDocuments is how many documents of a list are read for its best score.
	maxScoredDocuments = 20
	// maxNothingFoundBytes is the longest text that can be a plain "no results".
	maxNothingFoundBytes = 120
)

// The words by which a retrieval is recognized in a tool's name and its result, in lower case.
var (
	retrievalToolWords = []string{"search", "retriev", "knowledge", "vector", "docs", "kb"}
	documentListKeys   = strings.Fields("documents docs results matches hits chunks passages sources nodes source_nodes points items articles snippets context contexts")
	scoreKeys          = strings.Fields("score _score document.score similarity similarity_score similarityscore relevance relevance_score relevancescore rerank_score certainty @search.score")
	documentTextKeys   = strings.Fields("text content page_content pagecontent chunk passage snippet document")
	nothingFound       = []string{"no results", "no documents", "no relevant", "no match", "nothing found"}
)

// retrieval is what one search for documents returned.
type retrieval struct {
	empty bool
	// best is the highest score of a document, if scored is set.
	best   float64
	scored bool
}

// retrievalsOf returns the trace's retrievals, which it reads once.
func (s *Subject) retrievalsOf() []retrieval {
	if s.retrievals == nil {
		s.retrievals = []retrieval{}
		for n := range s.Trace.Spans {
			if r, ok := retrievalOf(&s.Trace.Spans[n]); ok {
				s.retrievals = append(s.retrievals, r)
			}
		}
	}
	return s.retrievals
}

// IsEmptyRetrieval reports whether a span found no documents, and whether it searched for any.
func IsEmptyRetrieval(span *trace.Span) (empty, retrieves bool) {
	r, retrieves := retrievalOf(span)
	return r.empty, retrieves
}

// retrievalOf reads the result of a retriever, or of a tool that searches for documents.
func retrievalOf(span *trace.Span) (retrieval, bool) {
	isRetriever := span.Kind == trace.Retriever || span.Kind == trace.VectorStore
	if span.Failed || !isRetriever && !span.ToolCall {
		return retrieval{}, false
	}
	if isRetriever {
		if r, ok := documentAttributes(span); ok {
			return r, true
		}
	}
	output := strings.TrimSpace(span.Output)
	searches := isRetriever || containsAny(strings.ToLower(span.Tool), retrievalToolWords)
	switch {
	case output == "":
		// OpenInference writes no attribute for an empty list. A recorded query shows that content is recorded.
		return retrieval{empty: true}, span.Kind == trace.Retriever && span.Input != ""
	case !searches && !containsAny(output, []string{"core", "similarity", "relevance"}):
		return retrieval{}, false
	}
	if r, ok := findDocuments(gjson.Parse(output), searches, true, 0); ok {
		return r, true
	}
	isShort := len(output) <= maxNothingFoundBytes
	return retrieval{empty: isShort && containsAny(strings.ToLower(output), nothingFound)}, searches
}

// documentAttributes reads documents that are flattened into attributes, as OpenInference sends them.
func documentAttributes(span *trace.Span) (r retrieval, found bool) {
	for n := range span.Attrs {
		attr := &span.Attrs[n]
		if !strings.HasPrefix(attr.Key, "retrieval.documents.") {
			continue
		}
		found = true
		if strings.HasSuffix(attr.Key, ".score") {
			r.addScore(attr.Value.Float())
		}
	}
	return r, found
}

// findDocuments looks for a list of documents at or below a node. searches says that the span is
// known to be a search, and named that the node stands where such a list would.
func findDocuments(node gjson.Result, searches, named bool, depth int) (retrieval, bool) {
	if depth > maxEnvelopeDepth {
		return retrieval{}, false
	}
	if node.Type == gjson.String && isJSON(node.Str) {
		return findDocuments(gjson.Parse(node.Str), searches, true, depth+1)
	}
	if node.IsArray() {
		if block := node.Get("0"); block.Get("type").Str == "text" { // MCP's content.
			return findDocuments(block.Get("text"), searches, true, depth+1)
		}
		r, hasText := readDocuments(node)
		return r, r.scored && (searches || hasText) || searches && named
	}
	if !node.IsObject() {
		return retrieval{}, false
	}
	var empty bool
	for key, member := range node.ForEach {
		name := strings.ToLower(key.Str)
		isList := slices.Contains(documentListKeys, name) || name == "value" || name == "data" || name == "result"
		r, ok := findDocuments(member, searches, isList, depth+1)
		if ok && !r.empty {
			return r, true
		}
		empty = empty || ok
	}
	return retrieval{empty: empty}, empty
}

// readDocuments returns the best score in a list, and whether its items have a document's text.
func readDocuments(list gjson.Result) (r retrieval, hasText bool) {
	count := 0
	for _, document := range list.ForEach {
		count++
		if count > maxScoredDocuments || !document.IsObject() {
			break
		}
		for key, member := range document.ForEach {
			name := strings.ToLower(key.Str)
			hasText = hasText || slices.Contains(documentTextKeys, name)
			if name == "metadata" || name == "document" {
				name, member = "score", member.Get("score")
			}
			if member.Type == gjson.Number && slices.Contains(scoreKeys, name) {
				r.addScore(member.Num)
			}
		}
	}
	r.empty = count == 0
	return r, hasText
}

func (r *retrieval) addScore(score float64) {
	if !math.IsNaN(score) && !math.IsInf(score, 0) && (!r.scored || score > r.best) {
		r.best, r.scored = score, true
	}
}

func containsAny(text string, parts []string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

// appendRetrievalScore appends the mean of the best score of each retrieval that has one.
func appendRetrievalScore(dst []column.Value, s *Subject, _ *trace.Span) []column.Value {
	var mean, count float64
	for _, r := range s.retrievalsOf() {
		if r.scored {
			count++
			mean += r.best/count - mean/count
		}
	}
	if count == 0 {
		return dst
	}
	return append(dst, column.OfNumber(mean))
}

func hasEmptyRetrieval(s *Subject) (empty, retrieves bool) {
	all := s.retrievalsOf()
	return slices.ContainsFunc(all, func(r retrieval) bool { return r.empty }), len(all) > 0
}
