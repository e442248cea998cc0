// Package detections keeps a project's detections, their groups and the progress of
// their backfills. It imports persistence and protocol.
package detections

import (
	"strconv"
	"strings"
	"unicode"

	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
)

// Group is a named category of detections.
type Group struct {
	ID   ident.ID `json:"id"`
	Name string   `json:"name"`
	// Harmless groups say nothing is wrong, so their hits make no incidents.
	Harmless  bool      `json:"harmless,omitzero"`
	CreatedAt wire.Time `json:"created_at"`
}

// RunOn says which spans a rule looks at.
type RunOn struct {
	Frequency string   `json:"frequency" enum:"trace,span_type,span_name" doc:"trace is every span, and the default."`
	SpanTypes []string `json:"span_types,omitzero" enum:"LLM,TOOL,AGENT,CHAIN,RETRIEVER,EMBEDDING,WORKFLOW,TASK,MCP_TOOL,RERANKER,GUARDRAIL,EVALUATOR,VECTOR_STORE,HTTP,UNKNOWN"`
	SpanNames []string `json:"span_names,omitzero"`
}

// Rule is what decides whether a span is flagged.
type Rule struct {
	Type      string   `json:"type"`
	Config    wire.Raw `json:"config"`
	RunOn     RunOn    `json:"run_on"`
	Threshold float64  `json:"threshold"`
}

// Detection is a named rule. One that the Store hands out is never changed.
type Detection struct {
	ID          ident.ID `json:"id"`
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Group       ident.ID `json:"group_id"`
	Rule        Rule     `json:"rule"`
	Paused      bool     `json:"paused,omitzero"`
	// Revision rises when earlier hits no longer hold.
	Revision int `json:"revision"`
	// Edits counts its changes of any kind. The tools show it as its revision.
	Edits int `json:"edits,omitzero"`
	// Backfill is when the latest backfill was asked for, and so names it.
	Backfill  wire.Time `json:"backfill,omitzero"`
	CreatedAt wire.Time `json:"created_at"`
	UpdatedAt wire.Time `json:"updated_at"`
	// Deleted is stored only in place of a default detection.
	Deleted bool `json:"deleted,omitzero"`
}

// Key names the detection's hits in the index. Hits under a key that no detection
// has any more are not shown, so a changed rule drops its hits at once.
func (d *Detection) Key() string { return d.ID.String() + "/" + strconv.Itoa(d.Revision) }

// Slug returns the detection's name in snake case.
func (d *Detection) Slug() string { return Slug(d.Name) }

// Slug returns a name in snake case. Two names with one slug are the same name.
func Slug(name string) string {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.In(r, unicode.L, unicode.N, unicode.M) })
	if len(words) == 0 {
		return strings.TrimSpace(name)
	}
	return strings.Join(words, "_")
}
