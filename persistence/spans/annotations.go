package spans

import (
	"context"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

// AnnotationKind says what a note is. A note is a record that belongs to a trace and is
// deleted with it. The values are part of the stored format.
type AnnotationKind byte

// The kinds of note.
const (
	Evaluation AnnotationKind = 'e'
	Embedding  AnnotationKind = 'v'
	Verdict    AnnotationKind = 'j'
	Quotation  AnnotationKind = 'q'
)

// indexed reports whether the indexer reads notes of the kind.
func (k AnnotationKind) indexed() bool { return k != Evaluation && k != Quotation }

// MaxAnnotationBytes is the most that the notes of one trace hold.
const MaxAnnotationBytes = 16 << 20

// AnnotationKey returns the key of a trace's note, or with no name the prefix of a kind.
func AnnotationKey(project ident.ID, id trace.ID, kind AnnotationKind, name ...[]byte) persistence.Key {
	return persistence.Annotations.Key(project, append([][]byte{id[:], {byte(kind)}}, name...)...)
}

// ReadAnnotation returns the value of one annotation of a trace, or nil.
func ReadAnnotation(r persistence.Reader, project ident.ID, id trace.ID, kind AnnotationKind, name []byte) ([]byte, error) {
	return persistence.Get(r, AnnotationKey(project, id, kind, name))
}

// Annotation is a note to store.
type Annotation struct {
	Trace trace.ID
	Kind  AnnotationKind
	// Name tells apart the notes of a kind. If it is nil, the note is added after the others.
	Name  []byte
	Value []byte
}

// Annotate stores notes on distinct traces, and queues for the indexer those whose
// notes it reads. It skips a trace that is gone or was last written before the cutoff,
// and returns how many notes it stored. A note with no kind only queues its trace.
// Only evaluations are held to the project's Limit: the other kinds are derived.
func (l *Log) Annotate(ctx context.Context, notes []Annotation, cutoff wire.Time) (stored int, err error) {
	ids := make([]trace.ID, len(notes))
	var claimed int64
	for n, note := range notes {
		if ids[n] = note.Trace; note.Kind == Evaluation {
			claimed += int64(len(note.Value))
		}
	}
	if err := l.reserveStorage(ctx, claimed, cutoff); err != nil {
		return 0, err
	}
	err = l.updateTraces(ctx, ids, claimed, func(b *countingBatch, n int, head *Header, arrival wire.Time) (bool, error) {
		note := notes[n]
		if !head.Exists() || head.Last < cutoff {
			return false, nil
		}
		if stored++; note.Kind == 0 {
			return true, nil
		}
		if !note.fits(head) {
			return false, fault.Invalid("Trace %s is at the limit of %d MiB of evaluations.", note.Trace, MaxAnnotationBytes>>20)
		}
		return note.Kind.indexed(), l.putAnnotation(b, note, head, arrival)
	})
	return stored, err
}

// AnnotateRevision stores notes of one trace, at most one of them without a name,
// unless the trace's last arrival is no longer last. It leaves out a note that is
// past the limit. What also writes is in the same commit, whatever became of the notes.
func (l *Log) AnnotateRevision(ctx context.Context, last wire.Time, notes []Annotation, also func(*persistence.Batch)) error {
	return l.updateTraces(ctx, []trace.ID{notes[0].Trace}, 0, func(b *countingBatch, _ int, head *Header, arrival wire.Time) (bool, error) {
		also(b.Batch)
		if !head.Exists() || head.Last != last {
			return false, nil
		}
		for _, note := range notes {
			if !note.fits(head) {
				continue
			}
			if err := l.putAnnotation(b, note, head, arrival); err != nil {
				return false, err
			}
		}
		return true, nil
	})
}

func (n Annotation) fits(head *Header) bool {
	return n.Name != nil || head.AnnotationBytes+len(n.Value) <= MaxAnnotationBytes
}

func (l *Log) putAnnotation(b *countingBatch, note Annotation, head *Header, arrival wire.Time) error {
	if note.Name == nil {
		note.Name, head.AnnotationBytes = persistence.Number(uint64(arrival)), head.AnnotationBytes+len(note.Value)
	}
	head.AnnotationBytes = max(head.AnnotationBytes, 1)
	b.Set(headerKey(l.project, note.Trace), head.encode())
	return b.setRow(AnnotationKey(l.project, note.Trace, note.Kind, note.Name), note.Value)
}
