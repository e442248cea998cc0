package signature

import (
	"strings"

	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
)

// Stored is a signature as a trace's row in the index records it.
type Stored struct {
	Signature
	// FormerID is the incident that the first release put the trace in, or zero if that release
	// never indexed it. It keeps that release's ids and fixes attached to their traces.
	FormerID ident.ID
	// Legacy means that the first release wrote the row. Its Step is then a span's whole name, or
	// empty for a detection, and its Template is less masked.
	Legacy bool
}

// A name is these fields, joined by the separator. A legacy name has only the workflow, the
// detection, the step and the template, so its second field is never formatMark.
const (
	workflowField = iota
	formatField
	detectionField
	stepField
	toolField
	reasonField
	curedField
	formerField
	templateField
	fieldCount

	formatMark       = "2"
	legacyFieldCount = 4
)

// Name returns the name of the index aggregate that records the signature.
func (s Stored) Name() string {
	clean := func(text string) string { return strings.ReplaceAll(wire.Clip(text, maxNameChars), separator, " ") }
	fields := [fieldCount]string{
		workflowField: clean(s.Workflow), formatField: formatMark, detectionField: s.Detection, stepField: clean(s.Step),
		toolField: clean(s.Tool), reasonField: s.Reason, curedField: s.curedMark(), templateField: clean(s.Template),
	}
	if !s.FormerID.IsZero() {
		fields[formerField] = s.FormerID.String()
	}
	return strings.Join(fields[:], separator)
}

// Parse reads the name of an aggregate in one of a project's rows.
func Parse(project ident.ID, name string) (s Stored) {
	if fields := strings.SplitN(name, separator, fieldCount); len(fields) == fieldCount && fields[formatField] == formatMark {
		s.Signature = Signature{
			Workflow: fields[workflowField], Detection: fields[detectionField], Step: fields[stepField], Tool: fields[toolField],
			Reason: fields[reasonField], Template: fields[templateField], Cured: fields[curedField] != "",
		}
		if fields[formerField] != "" {
			s.FormerID, _ = ident.Parse(fields[formerField])
		}
		return s
	}
	var fields [legacyFieldCount]string
	copy(fields[:], strings.SplitN(name, separator, legacyFieldCount))
	s.Signature = Signature{Workflow: fields[0], Detection: fields[1], Step: fields[2], Template: fields[3]}
	s.FormerID, s.Legacy = s.IncidentID(project), true
	return s
}
