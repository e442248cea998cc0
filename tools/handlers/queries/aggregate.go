package queries

import (
	"context"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/tools"
	"github.com/callboard/callboard/tools/guard"
	"github.com/callboard/callboard/tools/query"
	"github.com/callboard/callboard/tools/query/aggregate"
	"github.com/callboard/callboard/tools/query/condition"
)

var aggregateTool = tools.Define(tools.Tool{
	Name: "aggregate", Title: "Group and measure traces", Set: tools.Queries, Scopes: directory.ReadTraces | directory.ReadAnalytics,
	Description: "Exact counts, rates, sums and percentiles of traces or spans, grouped by any fields. " +
		"Use it for how many, how slow, how costly, who is affected and which is better, instead of paging through search_traces. " +
		`A tool's p95 by day: {"rows":"spans","where":[{"field":"tool_name","operator":"=","value":"lookup"}],"group_by":["day"],"measures":["count","p95(latency_ms)"]}. ` +
		"A missing value is null. list_fields has the field names. Next, give search_traces the same where, or ask explain_difference why.",
}, Aggregate)

// AggregateInput is the arguments of aggregate.
type AggregateInput struct {
	Rows string `json:"rows" enum:"traces,spans" default:"traces" doc:"Use spans to group or measure by model, tool_name, latency_ms or cost_usd."`
	Window
	Where    condition.Where `json:"where"`
	Query    string          `json:"query" doc:"Keywords, as in search_traces."`
	GroupBy  []string        `json:"group_by" doc:"Up to 4 of: hour, day, week or fields such as user_id or trace_attributes.<key>."`
	Measures []string        `json:"measures" doc:"count (the default), error_rate, or sum, avg, min, max, distinct or pNN of a field: sum(trace_cost_usd)."`
	OrderBy  string          `json:"order_by" doc:"A column, with - in front for descending. Default: time, or the first measure descending."`
	Limit    int             `json:"limit" default:"50" min:"1" max:"1000"`
	Offset   int             `json:"offset" min:"0"`
}

// AggregateOutput is the result of aggregate.
type AggregateOutput struct {
	Columns       []string `json:"columns"`
	Rows          [][]any  `json:"rows"`
	TotalGroups   int      `json:"total_groups"`
	NextOffset    *int     `json:"next_offset"`
	Unpriced      int64    `json:"unpriced_llm_calls"`
	IndexComplete bool     `json:"index_complete"`
}

// query returns the query that the arguments describe.
func (in *AggregateInput) query() (q aggregate.Query, err error) {
	selection := query.Selection{Level: levelOf(in.Rows), Keywords: in.Query}
	if selection.From, selection.To, err = in.bounds(); err != nil {
		return q, err
	}
	if selection.Where, err = in.Where.Parse("where"); err != nil {
		return q, err
	}
	q, err = aggregate.Parse(selection, in.GroupBy, in.Measures, in.OrderBy)
	q.Offset, q.Limit = in.Offset, in.Limit
	return q, err
}

// Aggregate implements the aggregate tool.
func Aggregate(ctx context.Context, call tools.Call, in AggregateInput) (out AggregateOutput, err error) {
	q, err := in.query()
	if err != nil {
		return out, err
	}
	reader, err := query.Open(ctx, call.Workspace)
	if err != nil {
		return out, err
	}
	defer reader.Close()
	var result aggregate.Result
	err = call.Workspace.Breakers.Guard(ctx, guard.Analytics, func() (err error) {
		result, err = aggregate.Run(ctx, reader, q)
		return err
	})
	if err != nil {
		return out, err
	}
	call.Warn(reader.Warnings()...)
	if slices.ContainsFunc(result.Rows, hasCutKey) {
		call.Warn(fmt.Sprintf("Long values are shown only up to %d characters. Rows are grouped by the whole value.", aggregate.MaxKeyChars))
	}
	out = AggregateOutput{Columns: slices.Clone(in.GroupBy), TotalGroups: result.TotalGroups, Unpriced: result.Unpriced, IndexComplete: reader.Complete()}
	for _, m := range q.Measures {
		out.Columns = append(out.Columns, m.Name)
	}
	out.Rows = fitReply(result.Rows)
	out.NextOffset = tools.NextOffset(in.Offset+len(out.Rows), result.TotalGroups)
	return out, nil
}

func hasCutKey(row aggregate.Row) bool {
	return slices.ContainsFunc(row.Keys, func(key column.Value) bool { return utf8.RuneCountInString(key.Text) == aggregate.MaxKeyChars })
}

// fitReply returns the cells of as many rows as fit in a reply.
func fitReply(rows []aggregate.Row) (page [][]any) {
	// A byte of text takes up to seven once it has been escaped twice.
	const bytesPerByte, bytesPerCell = 7, 32
	bound := 0
	for _, row := range rows {
		bound += bytesPerCell * (len(row.Keys) + len(row.Values))
		for _, key := range row.Keys {
			bound += bytesPerByte * len(key.Text)
		}
		page = append(page, row.Cells())
	}
	if bound <= tools.MaxReplyBytes {
		return page
	}
	size := 0
	for n, cells := range page {
		size += tools.ReplySize(cells) + len(",")
		if size > tools.MaxReplyBytes {
			return page[:n]
		}
	}
	return page
}
