package spans

import (
	"context"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

// AnnotationKind says what an annotation holds. The values are part of the stored format.
type AnnotationKind byte

// The kinds of annotation.
const (
	Evaluation AnnotationKind = 'e'
	Embedding  AnnotationKind = 'v'
	Verdict    AnnotationKind = 'j'
	Quotation  AnnotationKind = 'q'
)

// indexed reports whether the indexer reads annotations of the kind.
func (k AnnotationKind) indexed() bool { return k != Quotation }

// MaxAnnotationBytes is the most that the annotations of one trace hold.
const MaxAnnotationBytes = 16 << 20

// AnnotationKey returns the key of a trace's annotation, or with no name the prefix of a kind.
func AnnotationKey(project ident.ID, id trace.ID, kind AnnotationKind, name ...[]byte) persistence.Key {
	return persistence.Annotations.Key(project, append([][]byte{id[:], {byte(kind)}}, name...)...)
}

// ReadAnnotation returns the value of one annotation of a trace, or nil.
func ReadAnnotation(r persistence.Reader, project ident.ID, id trace.ID, kind AnnotationKind, name []byte) ([]byte, error) {
	return persistence.Get(r, AnnotationKey(project, id, kind, name))
}

// Annotation is a record that belongs to a trace and is deleted with it.
type Annotation struct {
	Trace trace.ID
	Kind  AnnotationKind
	// Name tells apart the annotations of a kind. If it is nil, the annotation is added after the others.
	Name  []byte
	Value []byte
}

// Annotate stores annotations on distinct traces, and queues for the indexer those whose
// annotations it reads. It skips a trace that is gone or was last written before the cutoff,
// and returns how many annotations it stored. An annotation with no kind only queues its trace.
// Only evaluations are held to the project's Limit: the other kinds are derived.
func (l *Log) Annotate(ctx context.Context, annotations []Annotation, cutoff wire.Time) (stored int, err error) {
	ids := make([]trace.ID, len(annotations))
	var reserved int64
	for n, annotation := range annotations {
		ids[n] = annotation.Trace
		if annotation.Kind == Evaluation {
			reserved += int64(len(annotation.Value))
		}
	}
	if err := l.reserveStorage(ctx, reserved, cutoff); err != nil {
		return 0, err
	}
	err = l.updateTraces(ctx, ids, reserved, func(b *countingBatch, n int, header *Header, arrival wire.Time) (bool, error) {
		annotation := annotations[n]
		if !header.liveAt(cutoff) {
			return false, nil
		}
		stored++
		if annotation.Kind == 0 {
			return true, nil
		}
		if !annotation.fits(header) {
			return false, fault.Invalid("Trace %s is at the limit of %d MiB of evaluations.", annotation.Trace, MaxAnnotationBytes>>20)
		}
		if annotation.Kind == Evaluation {
			recordInAuditLog(ctx, b, annotation.Trace, 1)
		}
		return annotation.Kind.indexed(), l.putAnnotation(b, annotation, header, arrival)
	})
	return stored, err
}

// AnnotateRevision stores annotations of one trace, unless the trace has been written since
// the revision last. At most one of them may lack a name. It leaves out an annotation that
// is past the limit. The writes of also are in the same commit, whatever became of the
// annotations.
func (l *Log) AnnotateRevision(ctx context.Context, last wire.Time, annotations []Annotation, also func(*persistence.Batch)) error {
	return l.updateTraces(ctx, []trace.ID{annotations[0].Trace}, 0, func(b *countingBatch, _ int, header *Header, arrival wire.Time) (bool, error) {
		also(b.Batch)
		if !header.Exists() || header.Last != last {
			return false, nil
		}
		for _, annotation := range annotations {
			if !annotation.fits(header) {
				continue
			}
			if err := l.putAnnotation(b, annotation, header, arrival); err != nil {
				return false, err
			}
		}
		return true, nil
	})
}

// fits reports whether the trace has space for the annotation. Named ones are not limited.
func (n Annotation) fits(header *Header) bool {
	return n.Name != nil || header.AnnotationBytes+len(n.Value) <= MaxAnnotationBytes
}

// putAnnotation adds an annotation and the trace's updated header to a batch.
func (l *Log) putAnnotation(b *countingBatch, annotation Annotation, header *Header, arrival wire.Time) error {
	if annotation.Name == nil {
		annotation.Name, header.AnnotationBytes = persistence.Number(uint64(arrival)), header.AnnotationBytes+len(annotation.Value)
	}
	header.AnnotationBytes = max(header.AnnotationBytes, 1)
	b.Set(headerKey(l.project, annotation.Trace), header.encode())
	return b.setRow(AnnotationKey(l.project, annotation.Trace, annotation.Kind, annotation.Name), annotation.Value)
}
