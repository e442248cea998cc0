package storesuite

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/chaos/bench"
	"github.com/callboard/callboard/chaos/client"
	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/persistence/index/analysis"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

// A searcher times one engine on one query.
type searcher func(context.Context, *dataset, query) (bench.Sample, error)

func (s *Suite) searchMeasures() (measures []bench.Measure) {
	add := func(name string, sh queryShape, ratio float64, own searcher, peer string, theirs searcher) {
		measures = append(measures, s.compareWith(peer, name+sh.name, latencyGoal(ratio), func(ctx context.Context, subject string) (bench.Sample, error) {
			d, err := s.searchDataset(ctx)
			if err != nil {
				return bench.Sample{}, err
			}
			queries, err := d.queries.get(func() (map[string]query, error) { return s.chooseAndPrintQueries(d) })
			if err != nil {
				return bench.Sample{}, err
			}
			q := queries[sh.name]
			if subject == bench.Callboard {
				return own(ctx, d, q)
			}
			q.atLeast = false
			return theirs(ctx, d, q)
		}))
	}
	for _, sh := range shapes {
		add("search-", sh, 3, s.searchIndex, bleve, s.searchBleve)
	}
	for _, sh := range []queryShape{common, veryCommon} {
		add("search-call-", sh, 2, s.searchByCall, sqlite, s.searchSQLite)
	}
	return measures
}

func (s *Suite) chooseAndPrintQueries(d *dataset) (map[string]query, error) {
	queries, err := d.chooseQueries()
	if err != nil {
		return nil, err
	}
	for _, sh := range shapes {
		fmt.Fprintf(s.Progress, "The query for %s is %q, which %d traces match.\n", sh.name, queries[sh.name].Text, queries[sh.name].total)
	}
	return queries, nil
}

// searchIndex times the index in this process, with its segments as the server left them.
func (s *Suite) searchIndex(ctx context.Context, d *dataset, q query) (_ bench.Sample, err error) {
	project, ok := ident.Parse(d.project.ID)
	if !ok {
		return bench.Sample{}, fmt.Errorf("%q is not a project's id", d.project.ID)
	}
	if err := d.stop(); err != nil {
		return bench.Sample{}, err
	}
	store, err := persistence.Open(filepath.Join(d.server.Data(), "store"), persistence.Options{})
	if err != nil {
		return bench.Sample{}, err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	segments := index.Open(store, project)
	return bench.Latency(ctx, func() error {
		view, err := segments.View(ctx, wire.Earliest)
		if err != nil {
			return err
		}
		defer view.Close()
		asked := index.Query{Clauses: analysis.Parse(q.Text, false), All: q.All, Paging: index.Paging{Relevance: true, Limit: pageSize}}
		if q.Workflow != "" {
			asked.Labels = []analysis.Term{analysis.Label(analysis.WorkflowField, q.Workflow)}
		}
		page, err := view.Search(ctx, asked)
		if err != nil {
			return err
		}
		ids := make([]trace.ID, len(page.Hits))
		for n, hit := range page.Hits {
			ids[n] = hit.Row().Trace
		}
		return q.check(page.Total, len(ids))
	}, s.QueryTime)
}

func (s *Suite) searchByCall(ctx context.Context, d *dataset, q query) (bench.Sample, error) {
	return d.timeCalls(ctx, s.QueryTime, "search_traces", call{client.Params{"query": q.Text}, func(answer gjson.Result) error {
		withSnippets := answer.Get("results.#.matched_spans.0").Array()
		return q.check(int(answer.Get("total").Int()), len(withSnippets))
	}})
}
