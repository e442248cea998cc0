package queries

import (
	"context"
	"slices"
	"time"

	"github.com/callboard/callboard/persistence/detections"
	"github.com/callboard/callboard/persistence/directory"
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

var conversationTool = tools.Define(tools.Tool{
	Name: "get_conversation", Title: "Read a conversation", Set: tools.Queries, Scopes: directory.ReadTraces,
	Description: "Read a session as a chat, oldest turn first: what the user said and the agent answered in plain text, " +
		"with each turn's tools, cost (USD), detections and scores. " +
		`Example: {"session_id":"s-42"}, from search_traces. While next_offset is not null, call again with it as offset. ` +
		"For one turn's spans, pass its trace_id to get_trace_context.",
}, getConversation)

const (
	// turnsAtOnce is how many traces are read before checking whether the page is full.
	turnsAtOnce = 16
	// maxToolName bounds a tool's name in a reply, which senders may make any length.
	maxToolName = 512
)

type conversationInput struct {
	Session  string `json:"session_id" required:"true"`
	Offset   int    `json:"offset" default:"0" min:"0" doc:"Turns to skip."`
	Limit    int    `json:"limit" default:"50" min:"1" max:"200"`
	MaxBytes int    `json:"max_bytes" default:"60000" min:"1" max:"900000" doc:"A page ends at about this size. A longer turn is cut and marked truncated."`
}

type conversationOutput struct {
	Session       string `json:"session_id"`
	TotalTurns    int    `json:"total_turns"`
	NextOffset    *int   `json:"next_offset"`
	IndexComplete bool   `json:"index_complete"`
	// Turns are each an encoded turn.
	Turns []wire.Raw `json:"turns"`
}

// turn is one trace of a session, as a reply shows it.
type turn struct {
	TraceID       trace.ID           `json:"trace_id"`
	Start         wire.Time          `json:"start"`
	User          string             `json:"user"`
	Assistant     string             `json:"assistant"`
	Tools         []toolCall         `json:"tools"`
	Status        string             `json:"status"`
	CostUSD       float64            `json:"cost_usd"`
	UnpricedCalls int                `json:"unpriced_llm_calls,omitzero"`
	Detections    []string           `json:"detections"`
	Scores        map[string]float64 `json:"scores"`
	Truncated     bool               `json:"truncated,omitzero"`
}

type toolCall struct {
	Name   string `json:"name"`
	Status string `json:"status"`
}

// getConversation implements the get_conversation tool.
func getConversation(ctx context.Context, call tools.Call, in conversationInput) (out conversationOutput, err error) {
	r := conversationReader{w: call.Workspace}
	r.configured, err = r.w.Detections.Current(ctx)
	if err != nil {
		return out, err
	}
	r.view, err = r.w.View(ctx)
	if err != nil {
		return out, err
	}
	defer r.view.Close()
	var page index.Page
	err = r.w.RunGuarded(ctx, guard.Search, func() (err error) {
		page, err = r.view.Search(ctx, index.Query{
			Filter: index.Filter{Labels: []analysis.Term{analysis.Label(analysis.SessionField, in.Session)}},
			Paging: index.Paging{By: index.Start, Ascending: true, Offset: in.Offset, Limit: in.Limit},
		})
		return err
	})
	if err != nil {
		return out, err
	}
	if page.Total == 0 && r.view.Complete {
		return out, fault.NotFoundf("Session not found: %.200q. search_traces gives the session_id of each trace that has one.", in.Session)
	}
	out = conversationOutput{Session: in.Session, TotalTurns: page.Total, NextOffset: &page.Total, IndexComplete: r.view.Complete}
	var read int
	out.Turns, read, err = r.readPage(ctx, page.Hits, in.MaxBytes-tools.ReplySize(out))
	out.NextOffset = tools.NextOffset(in.Offset+read, page.Total)
	return out, err
}

// conversationReader reads the turns of a session from one view.
type conversationReader struct {
	w          *workspace.Workspace
	view       workspace.View
	configured *detections.Snapshot
}

// readPage encodes the turns of hits until they fill maxBytes, and at least one. It also returns how
// many hits it has used, which includes those whose traces could not be read.
func (r *conversationReader) readPage(ctx context.Context, hits []index.Hit, maxBytes int) (turns []wire.Raw, used int, err error) {
	room := maxBytes
	for batch := range slices.Chunk(hits, turnsAtOnce) {
		encoded, err := r.readTurns(ctx, batch, maxBytes)
		if err != nil {
			return nil, 0, err
		}
		for _, next := range encoded {
			room -= wire.QuotedSize(next) + len(",")
			if room < 0 && len(turns) > 0 {
				return turns, used, nil
			}
			used++
			if next != nil {
				turns = append(turns, next)
			}
		}
	}
	return turns, used, nil
}

// readTurns returns the encoded turn of each hit, cut to about maxBytes.
func (r *conversationReader) readTurns(ctx context.Context, hits []index.Hit, maxBytes int) ([]wire.Raw, error) {
	ids, encoded := make([]trace.ID, len(hits)), make([]wire.Raw, len(hits))
	for n, hit := range hits {
		ids[n] = hit.Row().Trace
	}
	visit := func(n int, t *workspace.Trace) (err error) {
		described := describeTurn(t.Trace)
		described.Detections = scoring.FindingsIn(r.configured, hits[n].Row().Aggregates).Detections
		described.Scores, err = r.w.Scores(r.view.Snapshot, t)
		if err != nil {
			return err
		}
		described.fit(maxBytes)
		encoded[n], err = wire.Marshal(described)
		return err
	}
	_, err := r.w.ScanTraces(ctx, r.view.Snapshot, ids, (len(ids)+3)/4, time.Time{}, func() workspace.Visitor { return visit })
	return encoded, err
}

// describeTurn returns the parts of a turn that the trace itself holds.
func describeTurn(t *trace.Trace) *turn {
	text := t.Turn()
	described := &turn{
		TraceID: t.ID, Start: t.Start, User: text.User, Assistant: text.Assistant,
		Status: statusOf(t.Errors > 0), CostUSD: t.Cost.USD(), UnpricedCalls: t.UnpricedCalls,
	}
	for _, span := range text.ToolCalls {
		described.Tools = append(described.Tools, toolCall{wire.Clip(span.Tool, maxToolName), statusOf(span.Failed)})
	}
	return described
}

func statusOf(failed bool) string {
	if failed {
		return "error"
	}
	return "success"
}

// fit shortens the longest of the turn's two texts and its tool calls until it takes at most maxBytes.
// It leaves enough of each to tell what the turn is about, even if that is more than maxBytes.
func (t *turn) fit(maxBytes int) {
	const minChars, charsPerToolCall = 200, 40
	for chars := maxBytes; ; chars = chars * 7 / 8 {
		chars = max(chars, minChars)
		user, assistant := wire.Clip(t.User, chars), wire.Clip(t.Assistant, chars)
		calls := t.Tools[:min(len(t.Tools), chars/charsPerToolCall)]
		if len(user) < len(t.User) || len(assistant) < len(t.Assistant) || len(calls) < len(t.Tools) {
			t.User, t.Assistant, t.Tools, t.Truncated = user, assistant, calls, true
		}
		if chars == minChars || tools.ReplySize(t) <= maxBytes {
			return
		}
	}
}
