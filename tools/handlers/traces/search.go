package traces

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/callboard/callboard/persistence/detections"
	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/persistence/index/analysis"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools"
	"github.com/callboard/callboard/tools/detect/scoring"
	"github.com/callboard/callboard/tools/guard"
	"github.com/callboard/callboard/tools/workspace"
)

const maxQueryBytes = 8 << 10

// SearchInput is the arguments of search_traces.
type SearchInput struct {
	Query string `json:"query" doc:"Plain text, with no operators. Words match whatever their case, accents or English ending."`
	Mode  string `json:"mode" enum:"keyword,semantic" default:"keyword" doc:"keyword ranks by BM25, and is best for names, ids and error text. semantic finds the same meaning in other words."`
	Match string `json:"match" enum:"any,all,phrase" default:"any" doc:"In keyword mode: any of the words, all of them, or the exact phrase."`
	Filters
	Sort         string   `json:"sort" enum:"relevance,newest,oldest,duration,cost,tokens" default:"relevance" doc:"The last three put the greatest first."`
	Limit        int      `json:"limit" default:"20" min:"1" max:"100"`
	Offset       int      `json:"offset" default:"0" min:"0"`
	PreviewChars int      `json:"preview_chars" default:"300" min:"0" max:"10000" doc:"Where the input and output of each result are cut."`
	Fields       []string `json:"fields" enum:"trace_id,score,workflow_name,root_span_name,start_ts,created_at,total_duration,duration_ms,span_count,errored_span_count,status,cost_usd,unpriced_llm_calls,total_tokens,environment,session_id,user_id,version,trace_input,trace_output,input_preview,output_preview,span_names,matched_spans,detections,incidents,url" doc:"Return only these keys, and trace_id, for each result. cost_usd comes with unpriced_llm_calls."`
}

// SearchOutput is the result of search_traces.
type SearchOutput struct {
	Total         int    `json:"total"`
	TotalRelation string `json:"totalRelation"`
	Mode          string `json:"mode"`
	IndexComplete bool   `json:"index_complete"`
	NextOffset    *int   `json:"next_offset"`
	// Results are each a Summary, with only the fields that were asked for.
	Results []wire.Raw `json:"results"`
}

var sortFields = map[string]index.Field{"duration": index.Duration, "cost": index.Cost, "tokens": index.Tokens}

// Search implements the search_traces tool.
func Search(ctx context.Context, call tools.Call, in SearchInput) (SearchOutput, error) {
	out := SearchOutput{TotalRelation: "eq", Mode: in.Mode, IndexComplete: true}
	if len(in.Query) > maxQueryBytes {
		return out, fault.Invalid("query is %d bytes, over the limit of %d KiB. Search for its most distinctive words.", len(in.Query), maxQueryBytes>>10)
	}
	w := call.Workspace
	configured, err := w.Detections.Current(ctx)
	if err != nil {
		return out, err
	}
	filter, err := in.compile(configured)
	if err != nil {
		return out, err
	}
	query := index.Query{
		Filter: filter, Clauses: analysis.Parse(in.Query, in.Match == "phrase"), All: in.Match == "all",
		Paging: index.Paging{By: sortFields[in.Sort], Relevance: in.Sort == "relevance", Ascending: in.Sort == "oldest", Offset: in.Offset, Limit: in.Limit},
	}
	// A query of signs alone matches nothing, but people type * for everything.
	if len(query.Clauses) == 0 && strings.Trim(in.Query, "* \t\r\n") != "" {
		return out, nil
	}
	vectorQuery := index.VectorQuery{Filter: filter, Paging: query.Paging, Clauses: query.Clauses}
	semantic := in.Mode == "semantic" && len(query.Clauses) > 0
	if semantic && in.Match != "any" {
		call.Warn(fmt.Sprintf("match %q is ignored in semantic mode, which compares meanings. To require the words, use mode \"keyword\".", in.Match))
	}
	if semantic {
		if vectorQuery.Vector, err = embed(ctx, w, in.Query); err != nil {
			return out, err
		}
		vectorQuery.Embedder, vectorQuery.Threshold = w.Embedder.Space().Embedder, w.Embedder.Threshold(in.Query)
	}
	view, err := w.View(ctx)
	if err != nil {
		return out, err
	}
	defer view.Close()
	out.IndexComplete = view.Complete
	if semantic && len(view.Unembedded(w.Embedder.Space(), 1)) > 0 {
		out.IndexComplete = false
		w.Wake(workspace.Embedder)
	}
	err = w.Breakers.Guard(ctx, guard.Search, func() error {
		var page index.Page
		err := w.RunFair(ctx, func() (err error) {
			if semantic {
				page, err = view.Similar(ctx, vectorQuery)
			} else {
				page, err = view.Search(ctx, query)
			}
			return err
		})
		if err != nil {
			return err
		}
		return out.fill(ctx, w, view, configured, page, &in, query.Clauses)
	})
	return out, err
}

func embed(ctx context.Context, w *workspace.Workspace, query string) (vector index.Vector, err error) {
	err = w.Breakers.Guard(ctx, guard.Embeddings, func() error {
		vectors, err := w.Embedder.Embed(ctx, []string{query})
		if err == nil {
			vector = vectors[0]
		}
		return err
	})
	return vector, err
}

// fill reads the traces of a page, and only those, to describe them.
func (out *SearchOutput) fill(ctx context.Context, w *workspace.Workspace, view workspace.View, configured *detections.Snapshot, page index.Page, in *SearchInput, clauses []analysis.Clause) error {
	ids, results := make([]trace.ID, len(page.Hits)), make([]wire.Raw, len(page.Hits))
	for n, hit := range page.Hits {
		ids[n] = hit.Row().Trace
	}
	_, err := w.ScanTraces(ctx, view.Snapshot, ids, (len(ids)+3)/4, time.Time{}, func() workspace.Visitor {
		finder := newSnippetFinder(clauses, analysis.NewPrefilter(in.Query))
		return func(n int, t *workspace.Trace) (err error) {
			result := summarize(t, page.Hits[n].Score, in.PreviewChars)
			result.URL = w.ConsoleURL("traces", t.ID)
			if result.Findings, err = scoring.FindingsIn(view.Snapshot, w.ID, configured, page.Hits[n].Row().Aggregates); err != nil {
				return err
			}
			if wanted(in.Fields, "matched_spans") {
				result.MatchedSpans = finder.matchedSpans(t.Trace)
			}
			results[n], err = result.encode(in.Fields)
			return err
		}
	})
	room, end := tools.MaxReplyBytes, in.Offset
	for _, result := range results {
		room -= wire.QuotedSize(result)
		if room < 0 && len(out.Results) > 0 {
			break
		}
		end++
		if result != nil { // Or else it was deleted a moment ago.
			out.Results = append(out.Results, result)
		}
	}
	out.Total, out.NextOffset = page.Total, tools.NextOffset(end, page.Total)
	return err
}
