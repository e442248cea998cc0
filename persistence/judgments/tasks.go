// Package judgments stores the work queues of the judge and the investigator, and the
// verdicts and evaluations that are attached to traces. It imports persistence, spans
// and protocol.
package judgments

import (
	"encoding/binary"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/spans"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

// Task is one question for the model: one revision of a detection, about one revision
// of a trace. A queued task is a key with no value. The queue is sorted by Detection,
// Revision, Updated and then Trace.
type Task struct {
	Detection ident.ID
	Revision  int
	Trace     trace.ID
	// Updated is when the trace's last span arrived, which identifies its revision.
	Updated wire.Time
}

func (t Task) key(project ident.ID) persistence.Key {
	return persistence.JudgeTasks.Key(project, t.verdictName(), t.Trace[:])
}

// verdictName returns the name of the annotation that holds the task's verdict.
func (t Task) verdictName() []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(t.Detection[:], uint32(t.Revision)), uint64(t.Updated))
}

// Enqueue adds the task to the project's queue, unless it is there already.
func (t Task) Enqueue(b *persistence.Batch, project ident.ID) { b.Set(t.key(project), nil) }

// Dequeue removes the task from the project's queue.
func (t Task) Dequeue(b *persistence.Batch, project ident.ID) { b.Delete(t.key(project)) }

// Queued reports whether the task is in the project's queue.
func (t Task) Queued(r persistence.Reader, project ident.ID) (bool, error) {
	return persistence.Any(r, t.key(project))
}

// ScanTasks calls use for each queued task, in order, starting at first. The zero Task
// starts at the beginning, and persistence.Stop ends the scan.
func ScanTasks(r persistence.Reader, project ident.ID, first Task, use func(Task) error) error {
	return r.ScanFrom(persistence.JudgeTasks.Key(project), first.key(project), func(key persistence.Key, _ []byte) error {
		suffix := key.Suffix()
		return use(Task{
			Detection: ident.ID(suffix),
			Revision:  int(binary.BigEndian.Uint32(suffix[16:])),
			Updated:   wire.Time(binary.BigEndian.Uint64(suffix[20:])),
			Trace:     trace.ID(suffix[28:]),
		})
	})
}

// Verdict is the outcome of a task so far.
type Verdict struct {
	Flagged bool `json:"flagged"`
	// Closed means answered or given up.
	Closed bool `json:"closed"`
	// Attempts counts the failures that the task itself caused.
	Attempts int `json:"attempts,omitzero"`
	// At is when the last recorded run ended.
	At wire.Time `json:"at"`
}

// Verdict reads the task's verdict. It is the zero Verdict if the task has had no run.
func (t Task) Verdict(r persistence.Reader, project ident.ID) (Verdict, error) {
	verdict, _, err := persistence.Load[Verdict](r, spans.AnnotationKey(project, t.Trace, spans.Verdict, t.verdictName()))
	return verdict, err
}

// VerdictAnnotation encodes the task's verdict as an annotation of its trace. Storing
// that has the trace scored again.
func (t Task) VerdictAnnotation(verdict Verdict) (spans.Annotation, error) {
	value, err := wire.Marshal(verdict)
	return spans.Annotation{Trace: t.Trace, Kind: spans.Verdict, Name: t.verdictName(), Value: value}, err
}
