// Package signature says what failing traces have in common when they fail in the same way. It
// masks what varies in an error's text, and merges similar errors into templates. It does no I/O,
// and imports only protocol.
package signature

import (
	"cmp"
	"strings"

	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

// Signature describes one way in which a trace fails: by an error, or by a detection's hit.
type Signature struct {
	Workflow string
	// Detection is a detection's key. It is empty for an error.
	Detection string
	// Step is that of the span that failed or was flagged, and Tool is the tool at fault, if any.
	Step, Tool string
	// Reason is the kind of a classifier's finding, such as "length".
	Reason string
	// Template is the error's text, with # for each part that varies.
	Template string
	// Cured means that a retry or a fallback made up for the error.
	Cured bool
}

const (
	separator    = "\x00"
	maxNameChars = 256
)

// OfError returns the signature of a span's error.
func OfError(t *trace.Trace, span *trace.Span, cured bool) Signature {
	message := span.Error
	if len(span.Model) > 2 {
		message = strings.ReplaceAll(wire.Clip(message, maxReadChars), span.Model, placeholder)
	}
	return Signature{Workflow: t.Workflow, Step: span.Step(), Tool: toolOf(span), Template: Mask(message), Cured: cured}
}

// OfHit returns the signature of a detection's hit on a span. A classifier may give the tool at
// fault and a reason.
func OfHit(t *trace.Trace, detection string, span *trace.Span, tool, reason string) Signature {
	return Signature{Workflow: t.Workflow, Detection: detection, Step: span.Step(), Tool: cmp.Or(tool, toolOf(span)), Reason: reason}
}

func toolOf(span *trace.Span) string {
	if span.Kind.IsTool() {
		return span.Tool
	}
	return ""
}

// IncidentID returns the id of the signature's incident. An error that the first release masked
// to the same text has the same id as it had there.
func (s Signature) IncidentID(project ident.ID) ident.ID {
	parts := []string{s.Workflow, s.Detection, s.Step, s.Template}
	if !strings.HasSuffix(s.Step, s.Tool) || s.Reason != "" || s.Cured {
		parts = append(parts, s.Tool, s.Reason, s.curedMark())
	}
	return ident.Derive(project, "incident "+strings.Join(parts, separator))
}

func (s Signature) curedMark() string {
	if s.Cured {
		return "cured"
	}
	return ""
}

// FailingSpan returns the deepest errored span, the first of them on a tie, or nil.
func FailingSpan(t *trace.Trace) (deepest *trace.Span) {
	for n := range t.Spans {
		if span := &t.Spans[n]; span.Failed && (deepest == nil || span.Depth > deepest.Depth) {
			deepest = span
		}
	}
	return deepest
}
