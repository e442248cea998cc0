package fixes

import (
	"crypto/rand"
	"strings"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/spans"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

// Quotation is trace text that a fix shows. The fix's own texts hold only the
// marker, and the text is an annotation of its trace, so it goes when the trace does.
// Markers are random and never shown, so no other text is taken for one.
type Quotation struct {
	Marker string   `json:"marker"`
	Trace  [16]byte `json:"trace"`
}

// RemovedText is shown in place of a quotation whose trace is deleted or expired.
const RemovedText = "(a quotation from a trace that has been removed)"

// Quotations collects the quotations of a fix that is being written. The zero value
// is ready.
type Quotations struct {
	// List goes in the fix, and Annotations to the span log before the fix is created.
	List        []Quotation
	Annotations []spans.Annotation
}

// Quote returns the marker that stands for a text of a trace. The text is shown
// just as it is given.
func (q *Quotations) Quote(id trace.ID, text string) (marker string) {
	for n, annotation := range q.Annotations {
		if annotation.Trace == id && string(annotation.Value) == text {
			return q.List[n].Marker
		}
	}
	return q.add(id, text).Marker
}

// add makes a quotation with a new marker.
func (q *Quotations) add(id trace.ID, text string) Quotation {
	marker := "QUOTE" + rand.Text()[:12]
	q.List = append(q.List, Quotation{marker, id})
	q.Annotations = append(q.Annotations, spans.Annotation{Trace: id, Kind: spans.Quotation, Name: []byte(marker), Value: []byte(text)})
	return Quotation{marker, id}
}

// Expand replaces the markers in every text of the values, which are pointers. A
// trace last written before the cutoff has expired, and is no longer quoted.
func (s *Store) Expand(r persistence.Reader, cutoff wire.Time, quotations []Quotation, values ...any) error {
	if len(quotations) == 0 {
		return nil
	}
	encoded, err := wire.Marshal(values)
	if err != nil {
		return err
	}
	all := string(encoded)
	var pairs []string
	for _, q := range quotations {
		if !strings.Contains(all, q.Marker) {
			continue
		}
		text, removed, err := s.readQuotation(r, q, cutoff)
		if err != nil {
			return err
		}
		if removed {
			text = RemovedText
		}
		escaped := wire.AppendString(nil, text)
		pairs = append(pairs, q.Marker, string(escaped[1:len(escaped)-1]))
	}
	var expanded []wire.Raw
	err = wire.Unmarshal([]byte(strings.NewReplacer(pairs...).Replace(all)), &expanded)
	for n := 0; err == nil && n < len(values); n++ {
		err = wire.Unmarshal(expanded[n], values[n])
	}
	return err
}

// readQuotation reads a quotation's text, and reports whether its trace is deleted or expired.
// An expired trace still has its text until it is swept.
func (s *Store) readQuotation(r persistence.Reader, q Quotation, cutoff wire.Time) (text string, removed bool, err error) {
	header, err := spans.ReadHeader(r, s.project, q.Trace)
	if err != nil {
		return "", true, err
	}
	annotation, err := persistence.Get(r, spans.AnnotationKey(s.project, q.Trace, spans.Quotation, []byte(q.Marker)))
	return string(annotation), annotation == nil || header.Last < cutoff, err
}
