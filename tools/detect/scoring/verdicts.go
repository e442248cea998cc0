package scoring

import (
	"encoding/binary"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/detections"
	"github.com/callboard/callboard/persistence/spans"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/detect/rules"
	"github.com/callboard/callboard/tools/workspace"
)

// Case is one question for the model: one revision of a detection, about one
// revision of a trace. It waits as a key of the table Cases. Its answer is a note
// of kind spans.Verdict, and storing that has the trace scored again.
type Case struct {
	Detection ident.ID
	Revision  int
	Trace     trace.ID
	Updated   wire.Time
}

// Key returns the case's key in the queue.
func (c Case) Key(project ident.ID) persistence.Key {
	return persistence.JudgeTasks.Key(project, c.Name(), c.Trace[:])
}

// Name returns the name of the note that answers the case.
func (c Case) Name() []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(c.Detection[:], uint32(c.Revision)), uint64(c.Updated))
}

// ParseCase undoes Key.
func ParseCase(key persistence.Key) Case {
	rest := key.Suffix()
	return Case{ident.ID(rest), int(binary.BigEndian.Uint32(rest[16:])), trace.ID(rest[28:]), wire.Time(binary.BigEndian.Uint64(rest[20:]))}
}

// Verdict is what has come of a case.
type Verdict struct {
	Flagged bool `json:"flagged"`
	// Closed means answered or given up.
	Closed bool `json:"closed"`
	// Attempts counts the failures that are held against the case.
	Attempts int `json:"attempts,omitzero"`
	// At is when the last recorded run ended.
	At wire.Time `json:"at"`
}

// Verdict returns the zero Verdict for a case that has had no run.
func (c Case) Verdict(r persistence.Reader, project ident.ID) (Verdict, error) {
	verdict, _, err := persistence.Load[Verdict](r, spans.AnnotationKey(project, c.Trace, spans.Verdict, c.Name()))
	return verdict, err
}

// Question is an active detection that a model decides.
type Question struct {
	Detection *detections.Detection
	Rule      *rules.Rule
}

// Questions returns the panel's, in order of creation.
func (p *CompiledDetections) Questions() (all []Question) {
	for _, m := range p.entries {
		if m.judged && !m.Paused {
			all = append(all, Question{m.Detection, m.rule})
		}
	}
	return all
}

// Task returns the question's case about a trace. It has none if it covers no span.
func (q Question) Task(t *workspace.Trace) (c Case, ok bool) {
	for n := range t.Spans {
		if q.Rule.Covers(&t.Spans[n]) {
			return Case{q.Detection.ID, q.Detection.Revision, t.ID, t.Head.Last}, true
		}
	}
	return c, false
}

func (s *Scorer) verdict(t *workspace.Trace, m compiledDetection) (hits uint32, err error) {
	c, ok := Question{m.Detection, m.rule}.Task(t)
	if !ok {
		return 0, nil
	}
	verdict, err := c.Verdict(s.view.Snapshot, s.w.ID)
	if !verdict.Closed {
		s.tasks = append(s.tasks, c)
	}
	if verdict.Flagged {
		hits = 1
	}
	return hits, err
}
