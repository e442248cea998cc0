// Package shift finds where the figures of one workflow's traces changed for the worse. It is
// pure and deterministic, and does no I/O. It imports stats, column and protocol.
//
// docs/internals/changes.md describes the methods.
package shift

import (
	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/protocol/wire"
)

// Table has one row for each finalized trace of a workflow, in order of start. Detect does not
// change it.
type Table struct {
	// Start has each row's start time, ascending.
	Start []wire.Time
	// Factors are in order of preference: of two that fit a change equally well, the first is named.
	Factors []Factor
	Series  []Series
}

// Role says who decides a factor's value.
type Role uint8

const (
	// Caller is for who asks and for what, such as a tenant, a region or a plan. A different mix of
	// its values is no change.
	Caller Role = iota
	// Team is for what the team decides, such as a model, a prompt, a release or a parameter. A
	// different mix of its values is a change.
	Team
	// InputSize is for the size of the user's input, in classes such as powers of two. It is like
	// Caller, but its values never name a segment.
	InputSize
)

// Factor is a field with few values. Each value is a segment.
type Factor struct {
	Field string
	// Codes has each row's index in Values.
	Codes []uint32
	// Values may have the null value, for rows that lack the field. That one names no segment.
	Values []column.Value
	Role   Role
}

// Series is one figure of each trace.
type Series struct {
	// Kind is one of the constants of this package, which say what the values are.
	Kind string
	// Subject is the step, question or detection that the series is about, if any.
	Subject string
	// ModelCall says that the step is a call to a model, whose latency follows its tokens.
	ModelCall bool
	// Values has one value for each row, which is NaN where the trace has none.
	Values []float64
}

// The kinds of series. Higher values are worse unless the comment says otherwise.
const (
	Cost           = "cost"            // US dollars
	Tokens         = "tokens"          // a count
	CachedShare    = "cached_share"    // from 0 to 1, and lower is worse
	LLMCalls       = "llm_calls"       // a count
	ToolCalls      = "tool_calls"      // a count
	Latency        = "latency"         // milliseconds
	StepLatency    = "step_latency"    // milliseconds a call, and NaN if the step did not run
	ErrorRate      = "error_rate"      // 1 if the trace has an error, or else 0
	RetryRate      = "retry_rate"      // 1 if the trace has a retry, or else 0
	RefusalRate    = "refusal_rate"    // 1 if the trace has a refusal, or else 0
	DetectionRate  = "detection_rate"  // 1 if the detection flagged the trace, or else 0
	Score          = "score"           // on any scale, and lower is worse
	RetrievalScore = "retrieval_score" // on any scale, and lower is worse
	EmptyRetrieval = "empty_retrieval" // 1 if a retrieval found nothing, or else 0
	JSONOutput     = "json_output"     // 1 if the output parses as JSON, or else 0, and lower is worse
	MissingStep    = "missing_step"    // 1 if the step did not run, or else 0
)

// Shift is one problem: a change for the worse in one or more series.
type Shift struct {
	// Signals are the symptoms, the most telling first.
	Signals []Signal
	// Segment has the conditions that the affected rows all meet. It is empty for the whole table.
	Segment []Condition
	// Since is the start of the first affected row. Until is the start of the segment's first row
	// after the figure returned, and is zero while the change lasts.
	Since, Until wire.Time
	// Rows are the rows of the segment and the period that clearly show the leading signal, ascending.
	Rows []int
}

// Condition selects the rows whose code in Table.Factors[Factor] is one of Codes.
type Condition struct {
	Factor int
	Codes  []uint32
}

// Signal is the change of one series in a shift's segment.
type Signal struct {
	// Series is an index in Table.Series.
	Series int
	// Before and After are the means before the onset and during the change, and BeforeRows and
	// AfterRows count the values behind them. A segment without a past of its own, such as a model
	// that has just come into use, is compared with the past of the whole table.
	Before, After         float64
	BeforeRows, AfterRows int
	// A value clearly shows the change if it is at least Threshold or, with Falls, at most Threshold.
	Threshold float64
	Falls     bool
	// P is the p-value, corrected for the scan over times, segments and series.
	P float64
}
