// Package trace is the span model: records as they were sent, what attribute
// conventions say they mean, and a trace assembled from them. It has no state
// and no I/O, and imports only other protocol packages.
package trace

import (
	"sync"
	"time"

	"github.com/callboard/callboard/protocol/wire"
)

// Kind is what a span does. Its values are the upper-case names that tools show.
type Kind string

// The kinds of span.
const (
	LLM         Kind = "LLM"
	Tool        Kind = "TOOL"
	Agent       Kind = "AGENT"
	Chain       Kind = "CHAIN"
	Retriever   Kind = "RETRIEVER"
	Embedding   Kind = "EMBEDDING"
	Workflow    Kind = "WORKFLOW"
	Task        Kind = "TASK"
	MCPTool     Kind = "MCP_TOOL"
	Reranker    Kind = "RERANKER"
	Guardrail   Kind = "GUARDRAIL"
	Evaluator   Kind = "EVALUATOR"
	VectorStore Kind = "VECTOR_STORE"
	HTTP        Kind = "HTTP"
	Unknown     Kind = "UNKNOWN"
)

// IsTool reports whether spans of the kind record tool calls. See Span.ToolCall.
func (k Kind) IsTool() bool { return k == Tool || k == MCPTool }

// Cost is money in billionths of a US dollar, so that sums do not depend on order.
type Cost int64

// USD returns the cost in dollars.
func (c Cost) USD() float64 { return float64(c) / 1e9 }

// Usage counts a span's tokens. Prompt includes cached tokens, and Completion
// includes reasoning.
type Usage struct {
	Prompt, Completion    int64
	CacheRead, CacheWrite int64
	CacheWriteHour        int64 // The part of CacheWrite that is kept for one hour.
}

// Total returns the prompt and completion tokens together.
func (u Usage) Total() int64 { return u.Prompt + u.Completion }

// Code is the source location of a span's work. Its zero value means unknown.
type Code struct {
	File, Function string
	Line           int
}

// Span is a record in an assembled trace, with the fields that the attribute conventions
// give it and its position in the tree.
type Span struct {
	Record

	Kind          Kind
	Input, Output string
	Failed        bool
	Error         string // The status message, or else the exception's.
	Model         string
	Provider      string // Who served the model, as the sender spelled it.
	ServiceTier   string // Such as flex, batch or priority, as the sender spelled it.
	Tool          string // Set on tool spans only.
	Code          Code
	Logs          []*Log // In time order, each once.

	Usage  Usage
	Cost   Cost
	Priced bool // Cost is known, from the sender or the price table.
	// ReportsCache means that the sender gave Usage.CacheRead, so that 0 is not merely unknown.
	ReportsCache bool
	// Unpriced means that the span is one of the trace's UnpricedCalls.
	Unpriced bool
	// Counted means that Usage and Cost belong in the trace's totals, because no
	// descendant reports usage of its own.
	Counted bool
	// ModelCall means an LLM span that does not merely wrap another. One beneath
	// a tool or an agent is a different call, so it does not make this a wrapper.
	ModelCall bool
	// ToolCall means the outermost span of a tool call. Several nested spans may
	// record one call, so whatever counts or lists calls uses this and not Kind.
	// The span has failed if any of them did, and has their text if it lacks its own.
	ToolCall bool

	// ParentIndex is the parent's index in Trace.Spans, or -1 for a root, an
	// orphan, or the span at which a cycle was cut. Following it always ends.
	ParentIndex int
	Depth       int

	errorType string // As the sender stated it.
	lists     listPrefixes
	raw       rawTexts
	// listedInput caches the messages of lists.input, if they were read to make Input.
	// It is a pointer because most spans have none, and a slice would make every span larger.
	listedInput *[]Message
	logged      []loggedEvent
	// The text was built from parts, because the sender gave no whole.
	inputRendered, outputRendered bool
	paused                        bool // It ended with an exception that pauses the run or hands it off.

	memos *memoSlots // Nil unless an Assembler made the trace.
}

// Duration returns how long the span took. It is never negative.
func (s *Span) Duration() time.Duration { return max(s.End.Sub(s.Start), 0) }

// Trace is the spans of one trace id and their totals. It does not depend on the
// order in which distinct spans arrived, and is not changed once assembled.
type Trace struct {
	ID ID
	// Spans are in start order, a parent before its children on a tie.
	Spans []Span
	// Root is the index of the span that names the trace: the earliest root, or
	// else the earliest orphan. It is -1 only when there are no spans.
	Root      int
	RootCount int
	// Ended means that a root or the completion marker has arrived.
	Ended bool
	// TreeComplete means that there is a root, and that every span descends from one.
	TreeComplete bool

	Name, Workflow, Framework string
	Environment, Version      string
	Session, User             string
	Tags                      []string
	Markers                   []string // Values of neatlogs.verification.marker.
	// Input and Output are the root's, or else borrowed from the model calls.
	Input, Output string

	Start    wire.Time
	Duration time.Duration

	Errors, LLMCalls, ToolCalls, RetrievalCalls int
	UnpricedCalls                               int
	Usage                                       Usage
	Cost                                        Cost
	Priced                                      bool // Some counted span has a cost.

	// ExportedEvaluations holds the JSON of the evaluation entries that an export brought
	// from another project, oldest first.
	ExportedEvaluations []string

	evaluated   sync.Once
	evaluations []Evaluation
}
