package otlp

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/callboard/callboard/protocol/otlp/redact"
	"github.com/callboard/callboard/protocol/trace"
)

// The resource attributes with which a sender asks for redaction.
const (
	piiEnabled  = "neatlogs.pii.enabled"
	piiEntities = "neatlogs.pii.entities"
	piiKinds    = "neatlogs.pii.span_types"
)

// redactionPolicy is what one resource wants redacted. The zero value is nothing.
type redactionPolicy struct {
	entities redact.Entities
	kinds    []trace.Kind // Empty means all.
}

// policyOf reads the redaction policy from a resource's attributes. A list that names
// nothing known counts as no list, so that a misspelling leaks nothing.
func policyOf(resource []byte) (p redactionPolicy) {
	if !bytes.Contains(resource, []byte(piiEnabled)) {
		return p
	}
	attrs := new(decoder).attrs(resource, resourceAttrs, 0)
	if enabled, _ := attrs.Get(piiEnabled); !enabled.Bool() {
		return p
	}
	for _, name := range namesIn(attrs.Text(piiEntities)) {
		p.entities |= redact.Named(name)
	}
	p.entities = cmp.Or(p.entities, redact.All)
	for _, name := range namesIn(attrs.Text(piiKinds)) {
		kind := trace.KindOf(trace.Record{Attrs: trace.Attrs{{Key: "neatlogs.span.kind", Value: trace.String(name)}}})
		if kind != trace.Unknown && !slices.Contains(p.kinds, kind) {
			p.kinds = append(p.kinds, kind)
		}
	}
	return p
}

// namesIn reads a list, or names separated by commas.
func namesIn(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) })
}

// covers reports whether the policy applies to an encoded span, given the span's kind.
func (p redactionPolicy) covers(span []byte) bool {
	if len(p.kinds) == 0 {
		return true
	}
	var record trace.Record
	new(decoder).span(&record, span)
	return slices.Contains(p.kinds, trace.KindOf(record))
}

// mayAskForRedaction reports whether any resource in a chunk's content mentions
// piiEnabled. This check is the only cost of redaction to a chunk that wants none.
func mayAskForRedaction(stored []byte) bool {
	for r := (reader{data: stored}); r.next(); {
		if bytes.Contains(lastField(r.bytes(), groupHeader), []byte(piiEnabled)) {
			return true
		}
	}
	return false
}

// redactChunk copies a chunk's content, each resource's part under its policy.
func (w *writer) redactChunk(stored []byte) {
	for r := (reader{data: stored}); r.next(); {
		if p := policyOf(lastField(r.bytes(), groupHeader)); p.entities == 0 {
			w.bytes(r.tag, r.bytes())
		} else {
			w.redact(&storedType.fields[0], r.bytes(), p)
		}
	}
}

// redact copies a message with every text redacted. It leaves out the fields that
// the schema lacks, which might hold anything.
func (w *writer) redact(f *field, data []byte, p redactionPolicy) {
	switch m := f.message; {
	case m == &spanType && !p.covers(data):
		w.bytes(f.tag, data)
		return
	case m == &scopeType, m == &attrType && bytes.HasSuffix(lastField(data, attrKey), []byte("version")):
		p.entities &^= redact.IP // A version may have four parts.
	}
	mark := w.open(f.tag)
	for r := (reader{data: data}); r.next(); {
		switch inner := f.message.byTag(r.tag); {
		case inner == nil:
		case inner.message != nil:
			w.redact(inner, r.bytes(), p)
		case inner.form == formText || inner.form == formBase64:
			w.text(r.tag, redact.Redact(unsafeString(r.bytes()), p.entities))
		case inner.form == formID:
			w.bytes(r.tag, r.bytes())
		default:
			w.tag(r.tag)
			w.buf = append(w.buf, r.bytes()...)
		}
	}
	w.close(mark)
}
