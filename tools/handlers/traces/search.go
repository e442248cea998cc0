package traces

import (
	"context"
	"fmt"
	"time"

	"github.com/callboard/callboard/persistence/detections"
	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/persistence/index/analysis"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools"
	"github.com/callboard/callboard/tools/detect/incidents"
	"github.com/callboard/callboard/tools/guard"
	"github.com/callboard/callboard/tools/query"
	"github.com/callboard/callboard/tools/query/condition"
	"github.com/callboard/callboard/tools/workspace"
)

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
	Fields       []string `json:"fields" enum:"trace_id,score,workflow_name,root_span_name,start_ts,created_at,total_duration,duration_ms,span_count,errored_span_count,status,cost_usd,unpriced_llm_calls,total_tokens,environment,session_id,user_id,version,trace_input,trace_output,input_preview,output_preview,span_names,matched_spans,detections,flags,incidents,url" doc:"Return only these keys, and trace_id, for each result. cost_usd comes with unpriced_llm_calls."`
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
	out, w := SearchOutput{TotalRelation: "eq", Mode: in.Mode, IndexComplete: true}, call.Workspace
	configured, err := w.Detections.Current(ctx)
	if err != nil {
		return out, err
	}
	s, possible, err := in.compile(configured)
	if err != nil || !possible {
		return out, err
	}
	if s.semantic {
		if in.Match != "any" {
			call.Warn(fmt.Sprintf(`match %q is ignored in semantic mode, which compares meanings. To require the words, use mode "keyword".`, in.Match))
		}
		s.vector, err = embed(ctx, w, in.Query)
		if err != nil {
			return out, err
		}
	}
	openView := w.View
	if len(in.Where) > 0 {
		openView = w.ColumnView
	}
	view, err := openView(ctx)
	if err != nil {
		return out, err
	}
	defer view.Close()
	reader, err := query.On(ctx, w, view)
	if err != nil {
		return out, err
	}
	err = w.Breakers.Guard(ctx, guard.Search, func() error {
		page, err := s.run(ctx, w, reader)
		if err != nil {
			return err
		}
		return out.fill(ctx, w, view, page, &in, s.Clauses)
	})
	call.Warn(reader.Warnings()...)
	out.IndexComplete = reader.Complete()
	if s.semantic && len(view.Unembedded(w.Embedder.Space(), 1)) > 0 {
		out.IndexComplete = false
		w.Wake(workspace.Embedder)
	}
	return out, err
}

// search is the arguments of search_traces in the form that the index and the query engine take.
type search struct {
	index.Query
	text  string
	where *condition.Condition
	// semantic means that traces are compared with vector, which is the embedding of text.
	semantic bool
	vector   index.Vector
}

// compile checks the arguments and converts them. possible is false if the query can match nothing.
func (in *SearchInput) compile(configured *detections.Snapshot) (s search, possible bool, err error) {
	s.Clauses, possible, err = query.ParseKeywords(in.Query, in.Match == "phrase")
	if err != nil {
		return s, false, err
	}
	s.text, s.All, s.semantic = in.Query, in.Match == "all", in.Mode == "semantic" && len(s.Clauses) > 0
	s.Paging = index.Paging{By: sortFields[in.Sort], Relevance: in.Sort == "relevance", Ascending: in.Sort == "oldest", Offset: in.Offset, Limit: in.Limit}
	s.Filter, err = in.indexFilter(configured)
	if err != nil {
		return s, false, err
	}
	s.where, err = in.condition()
	return s, possible, err
}

// run returns the requested page of the traces that match.
func (s *search) run(ctx context.Context, w *workspace.Workspace, reader *query.Reader) (page index.Page, err error) {
	conditions, err := reader.Filter(ctx, s.where)
	if err != nil {
		return page, err
	}
	q, view := s.Query, reader.View()
	q.Keep = conditions.Keep
	err = w.RunFair(ctx, func() (err error) {
		if !s.semantic {
			page, err = view.Search(ctx, q)
			return err
		}
		page, err = view.Similar(ctx, index.VectorQuery{
			Filter: q.Filter, Paging: q.Paging, Clauses: q.Clauses,
			Vector: s.vector, Embedder: w.Embedder.Space().Embedder, Threshold: w.Embedder.Threshold(s.text),
		})
		return err
	})
	return page, err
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
func (out *SearchOutput) fill(ctx context.Context, w *workspace.Workspace, view workspace.View, page index.Page, in *SearchInput, clauses []analysis.Clause) error {
	ids, results := make([]trace.ID, len(page.Hits)), make([]wire.Raw, len(page.Hits))
	for n, hit := range page.Hits {
		ids[n] = hit.Row().Trace
	}
	linker, err := incidents.NewLinker(ctx, w, view.View)
	if err != nil {
		return err
	}
	_, err = w.ScanTraces(ctx, view.Snapshot, ids, (len(ids)+3)/4, time.Time{}, func() workspace.Visitor {
		finder := newSnippetFinder(clauses, analysis.NewPrefilter(in.Query))
		return func(n int, t *workspace.Trace) (err error) {
			result := summarize(t, page.Hits[n].Score, in.PreviewChars)
			result.URL = w.ConsoleURL("traces", t.ID)
			if result.Findings, err = linker.Findings(ctx, t.ID, page.Hits[n].Row().Aggregates); err != nil {
				return err
			}
			if wanted(in.Fields, "flags") {
				if result.Flags, err = findFlags(ctx, w, view.Snapshot, t, result.Hits, searchFlags); err != nil {
					return err
				}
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
