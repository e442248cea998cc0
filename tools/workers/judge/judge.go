// Package judge has the worker that asks the operator's language model the questions of
// detections. It imports scoring, the rules, the workspace, guard, the model's client,
// persistence and protocol.
package judge

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/backoff"
	"github.com/callboard/callboard/persistence/judgments"
	"github.com/callboard/callboard/tools/detect/scoring"
	"github.com/callboard/callboard/tools/guard"
	"github.com/callboard/callboard/tools/llm/openai"
	"github.com/callboard/callboard/tools/workspace"
)

const (
	// maxRequests is how many requests a project may have in flight.
	maxRequests = 4
	// pollInterval is how often a step that waits for answers looks for new tasks.
	pollInterval = 250 * time.Millisecond
)

// requestTimeout allows for a model that reasons first, or runs on a processor.
var requestTimeout = time.Minute

// Worker returns the project's judge. Without a model it leaves the tasks queued.
func Worker(w *workspace.Workspace) workspace.Worker {
	j := &judge{w: w, queue: retryQueue{w: w, delays: map[judgments.Task]backoff.Backoff{}}}
	return workspace.Worker{Name: workspace.Judge, Step: j.step}
}

// judge is the worker's state. Only step's goroutine changes it: the others just send
// requests.
type judge struct {
	w     *workspace.Workspace
	queue retryQueue
	// resume is when the endpoint may be asked again after a failure.
	resume time.Time
	// answering means that the last request to end was answered.
	answering bool
}

// request is one call to the model about a task, with its outcome.
type request struct {
	judgments.Task
	question  string
	threshold float64
	verdict   judgments.Verdict // As it stood before.
	prompt    string

	// The outcome. A request that the breaker refused was not sent.
	sent  bool
	reply string
	err   error
}

// step keeps up to maxRequests in flight, so that a slow one holds up no other, and
// returns when none is left. Each outcome is committed as it comes.
func (j *judge) step(ctx context.Context) (next time.Time, err error) {
	if j.w.Model == nil {
		return next, nil
	}
	var requests sync.WaitGroup
	defer requests.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ended := make(chan *request, maxRequests)
	j.queue.inFlight = map[judgments.Task]bool{}
	for ctx.Err() == nil {
		for next = j.resume; len(j.queue.inFlight) < maxRequests && !time.Now().Before(j.resume); {
			var req *request
			if req, next, err = j.nextRequest(ctx); err != nil {
				return next, err
			}
			if req == nil {
				break
			}
			requests.Go(func() {
				j.send(ctx, req)
				ended <- req
			})
		}
		if len(j.queue.inFlight) == 0 {
			return next, nil
		}
		select {
		case req := <-ended:
			if ctx.Err() == nil {
				err = j.handleOutcome(ctx, req)
			}
			if err != nil {
				return next, err
			}
		case <-time.After(pollInterval):
		case <-ctx.Done():
		}
	}
	return next, ctx.Err()
}

// nextRequest returns the next request to send, or else when there will be one. It drops
// the tasks that need none.
func (j *judge) nextRequest(ctx context.Context) (*request, time.Time, error) {
	for {
		task, ok, next, err := j.queue.take(ctx)
		if !ok {
			return nil, next, err
		}
		req, err := j.prepare(ctx, task)
		if req != nil || err != nil {
			return req, next, err
		}
	}
}

// prepare returns the request for a task. If the task needs none, it drops the task and
// returns nil.
func (j *judge) prepare(ctx context.Context, task judgments.Task) (req *request, err error) {
	w := j.w
	compiled, err := scoring.CompileAll(ctx, w)
	if err != nil {
		return nil, err
	}
	questions := compiled.Questions()
	at := slices.IndexFunc(questions, func(q scoring.Question) bool { return isCurrent(task, q.Detection) })
	if at < 0 {
		delete(j.queue.inFlight, task) // The queue's next round drops it.
		return nil, nil
	}
	err = w.RunFair(ctx, func() error {
		return w.Read(ctx, func(r persistence.Reader) (err error) {
			req, err = j.buildRequest(ctx, r, task, questions[at])
			return err
		})
	})
	if req != nil || err != nil {
		return req, err
	}
	j.queue.forget(task)
	return nil, w.Update(ctx, func(b *persistence.Batch) error {
		task.Dequeue(b, w.ID)
		return nil
	})
}

// buildRequest reads a task's trace and writes its prompt. It returns nil if the task is
// closed, or its trace has gone or changed.
func (j *judge) buildRequest(ctx context.Context, r persistence.Reader, task judgments.Task, q scoring.Question) (*request, error) {
	verdict, err := task.Verdict(r, j.w.ID)
	if err != nil || verdict.Closed || task.Updated < j.w.Cutoff() {
		return nil, err
	}
	t, err := j.w.LoadSkippingCorrupt(ctx, r, task.Trace)
	defer t.Release()
	if t == nil || t.Head.Last != task.Updated {
		return nil, err
	}
	// A shorter transcript may fit a model that refused or lost its way in a longer one.
	prompt, err := promptFor(t.Trace, q.Rule, transcriptBytes>>verdict.Attempts)
	return &request{Task: task, question: q.Rule.Question(), threshold: q.Detection.Rule.Threshold, verdict: verdict, prompt: prompt}, err
}

// send asks the model, behind the project's circuit breaker, and puts the outcome in req.
func (j *judge) send(ctx context.Context, req *request) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var rejection error
	req.err = j.w.Breakers.Guard(ctx, guard.Model, func() (err error) {
		req.sent = true
		if req.reply, err = j.w.Model.Ask(ctx, instructions, req.prompt); openai.IsInputRejected(err) {
			rejection, err = err, nil // The endpoint itself is healthy.
		}
		return err
	})
	if req.err != nil && ctx.Err() != nil {
		req.err = j.w.Model.Failure("did not answer in time")
	}
	req.err = cmp.Or(req.err, rejection)
}
