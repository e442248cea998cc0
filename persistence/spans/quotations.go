package spans

import (
	"context"

	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

// AddQuotations stores notes of kind Quotation in one commit, any number to a trace.
// It skips a trace that is gone or was last written before the cutoff.
func (l *Log) AddQuotations(ctx context.Context, notes []Annotation, cutoff wire.Time) error {
	if len(notes) == 0 {
		return nil
	}
	var ids []trace.ID
	byTrace := map[trace.ID][]Annotation{}
	for _, note := range notes {
		if byTrace[note.Trace] == nil {
			ids = append(ids, note.Trace)
		}
		byTrace[note.Trace] = append(byTrace[note.Trace], note)
	}
	return l.updateTraces(ctx, ids, 0, func(b *countingBatch, n int, head *Header, arrival wire.Time) (bool, error) {
		if !head.Exists() || head.Last < cutoff {
			return false, nil
		}
		for _, note := range byTrace[ids[n]] {
			if err := l.putAnnotation(b, note, head, arrival); err != nil {
				return false, err
			}
		}
		return false, nil // The indexer does not read quotations.
	})
}
