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

// Questions returns the active detections that a model decides, in order of creation.
func (c *CompiledDetections) Questions() (all []Question) {
	for _, entry := range c.entries {
		if entry.judged && !entry.Paused {
			all = append(all, Question{entry.Detection, entry.rule})
		}
	}
	return all
}

// Task returns the judge's task for this question and a trace. There is none if the
// question's rule covers no span of it.
func (q Question) Task(t *workspace.Trace) (task judgments.Task, ok bool) {
	for n := range t.Spans {
		if q.Rule.Covers(&t.Spans[n]) {
			return judgments.Task{Detection: q.Detection.ID, Revision: q.Detection.Revision, Trace: t.ID, Updated: t.Head.Last}, true
		}
	}
	return task, false
}

// verdict returns 1 if the model has flagged the trace. If the model has yet to decide, it
// notes a task for Queue.
func (s *Scorer) verdict(t *workspace.Trace, entry compiledDetection) (hits uint32, err error) {
	task, ok := Question{entry.Detection, entry.rule}.Task(t)
	if !ok {
		return 0, nil
	}
	verdict, err := task.Verdict(s.view.Snapshot, s.w.ID)
	if !verdict.Closed {
		s.tasks = append(s.tasks, task)
	}
	if verdict.Flagged {
		hits = 1
	}
	return hits, err
}
