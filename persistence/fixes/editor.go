package fixes

import (
	"context"
	"sync"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/spans"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

// Editor writes the texts that people give into fixes. It replaces any trace text in them
// with a Quotation, so that deleting the trace removes that text too. Every text that a
// person gives must pass through it.
type Editor struct {
	Fixes *Store
	Spans *spans.Log
	// Cutoff returns the time before which a trace's last arrival makes it expired.
	Cutoff func() wire.Time
}

// SetTexts makes the changes of one edit, to fields of the fix or of its content. It
// stores the quotations that they need, and the caller then stores the fix. dropped
// reports that some text came from a trace that is gone, and was left out.
func (e *Editor) SetTexts(ctx context.Context, r persistence.Reader, fix *Fix, changes ...TextChange) (dropped bool, err error) {
	if len(changes) == 0 {
		return false, nil
	}
	m, err := e.matcherFor(r, fix)
	if err != nil {
		return false, err
	}
	if err := applyWithOthers(m, e.allQuotations(r), changes); err != nil {
		return false, err
	}
	return m.dropped, e.storeAdded(ctx, m, fix)
}

// matcherFor returns a matcher that knows the fix's quotations.
func (e *Editor) matcherFor(r persistence.Reader, fix *Fix) (*matcher, error) {
	var generated Version
	if !fix.Incident.IsZero() {
		var err error
		if generated, err = e.Fixes.Version(r, fix, 1); err != nil {
			return nil, err
		}
	}
	m, cutoff := newMatcher(generated.RootCause+" "+generated.Evidence+" "+generated.ActionMD), e.Cutoff()
	for _, q := range fix.Quotations {
		text, removed, err := e.Fixes.readQuotation(r, q, cutoff)
		if err != nil {
			return nil, err
		}
		m.addSource(q, text, removed)
	}
	return m, nil
}

// quotationIndex returns the traces that a project's fixes quote, by the quoted words.
type quotationIndex func() (map[string]trace.ID, error)

// allQuotations returns an index that reads the store when it is first used.
func (e *Editor) allQuotations(r persistence.Reader) quotationIndex {
	return sync.OnceValues(func() (map[string]trace.ID, error) {
		all, err := e.Fixes.All(r)
		traces, cutoff := map[string]trace.ID{}, e.Cutoff()
		for _, fix := range all {
			for _, q := range fix.Quotations {
				text, removed, err := e.Fixes.readQuotation(r, q, cutoff)
				if err != nil {
					return nil, err
				}
				if words := joinWords(quotedWords(text)); !removed && words != "" {
					traces[words] = q.Trace
				}
			}
		}
		return traces, err
	})
}

// applyWithOthers applies changes through a matcher, after adding to it the quotations that
// were copied from other fixes with their quote marks.
func applyWithOthers(m *matcher, others quotationIndex, changes []TextChange) error {
	for _, change := range changes {
		for _, text := range markedText.FindAllString(change.Text, -1) {
			words := joinWords(quotedWords(text))
			if m.wordings[words] {
				continue
			}
			traces, err := others()
			if err != nil {
				return err
			}
			if id, quoted := traces[words]; quoted {
				m.addSource(Quotation{Trace: id}, text, false)
			}
		}
	}
	m.apply(changes)
	return nil
}

// storeAdded stores a matcher's new quotations with their traces, and lists them in the fix.
func (e *Editor) storeAdded(ctx context.Context, m *matcher, fix *Fix) error {
	fix.Quotations = append(fix.Quotations, m.added.List...)
	return e.Spans.AddQuotations(ctx, m.added.Annotations, e.Cutoff())
}
