package scoring

import (
	"github.com/callboard/callboard/persistence/detections"
	"github.com/callboard/callboard/persistence/judgments"
	"github.com/callboard/callboard/tools/detect/rules"
	"github.com/callboard/callboard/tools/workspace"
)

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
func (q Question) Task(t *workspace.Trace) (c judgments.Task, ok bool) {
	for n := range t.Spans {
		if q.Rule.Covers(&t.Spans[n]) {
			return judgments.Task{Detection: q.Detection.ID, Revision: q.Detection.Revision, Trace: t.ID, Updated: t.Head.Last}, true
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
