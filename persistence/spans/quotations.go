package spans

import (
	"context"

	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

// AddQuotations stores annotations of kind Quotation in one commit, any number to a trace.
// It skips a trace that is gone or was last written before the cutoff.
func (l *Log) AddQuotations(ctx context.Context, annotations []Annotation, cutoff wire.Time) error {
	if len(annotations) == 0 {
		return nil
	}
	var ids []trace.ID
	byTrace := map[trace.ID][]Annotation{}
	for _, annotation := range annotations {
		if byTrace[annotation.Trace] == nil {
			ids = append(ids, annotation.Trace)
		}
		byTrace[annotation.Trace] = append(byTrace[annotation.Trace], annotation)
	}
	return l.updateTraces(ctx, ids, 0, func(b *countingBatch, n int, header *Header, arrival wire.Time) (bool, error) {
		if !header.liveAt(cutoff) {
			return false, nil
		}
		for _, annotation := range byTrace[ids[n]] {
			if err := l.putAnnotation(b, annotation, header, arrival); err != nil {
				return false, err
			}
		}
		return false, nil // The indexer does not read quotations.
	})
}
