// Package judge has the worker that puts detections' questions to the operator's
// model. It imports scoring, evaluations, the workspace, the model's client,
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
	// maxRequests is how many a project has with the model at once.
	maxRequests = 4
	// pollInterval is how often a step that waits for answers looks for new cases.
	pollInterval = 250 * time.Millisecond
)

// requestTimeout allows for a model that reasons first, or runs on a processor.
var requestTimeout = time.Minute

// Worker returns the project's judge. Without a model it leaves the cases queued.
func Worker(w *workspace.Workspace) workspace.Worker {
	j := &judge{w: w, queue: retryQueue{w: w, delays: map[judgments.Task]backoff.Backoff{}}}
	return workspace.Worker{Name: workspace.Judge, Step: j.step}
}

// judge is used by its step alone: the other goroutines only make requests.
type judge struct {
	w     *workspace.Workspace
	queue retryQueue
	// resume is when the endpoint may be asked again after a failure.
	resume time.Time
	// answering means that the last request to end was answered.
	answering bool
}

// request is one request about a case.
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

// step keeps the requests topped up, so that a slow one holds up no other, and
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
			var h *request
			if h, next, err = j.nextRequest(ctx); err != nil {
				return next, err
			}
			if h == nil {
				break
			}
			requests.Go(func() {
				j.send(ctx, h)
				ended <- h
			})
		}
		if len(j.queue.inFlight) == 0 {
			return next, nil
		}
		select {
		case h := <-ended:
			if ctx.Err() == nil {
				err = j.handleOutcome(ctx, h)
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

// nextRequest returns the next hearing, or else when there will be one. It drops the cases
// that need none.
func (j *judge) nextRequest(ctx context.Context) (*request, time.Time, error) {
	for {
		c, ok, next, err := j.queue.take(ctx)
		if !ok {
			return nil, next, err
		}
		h, err := j.prepare(ctx, c)
		if h != nil || err != nil {
			return h, next, err
		}
	}
}

func (j *judge) prepare(ctx context.Context, c judgments.Task) (h *request, err error) {
	w := j.w
	panel, err := scoring.CompileAll(ctx, w)
	if err != nil {
		return nil, err
	}
	questions := panel.Questions()
	at := slices.IndexFunc(questions, func(q scoring.Question) bool { return isCurrent(c, q.Detection) })
	if at < 0 {
		delete(j.queue.inFlight, c) // The docket's next round drops it.
		return nil, nil
	}
	err = w.RunFair(ctx, func() error {
		return w.Read(ctx, func(r persistence.Reader) (err error) {
			h, err = j.buildRequest(ctx, r, c, questions[at])
			return err
		})
	})
	if h != nil || err != nil {
		return h, err
	}
	j.queue.forget(c)
	return nil, w.Update(ctx, func(b *persistence.Batch) error {
		c.Dequeue(b, w.ID)
		return nil
	})
}

// buildRequest returns nil if the case is closed, or its trace has gone or changed.
func (j *judge) buildRequest(ctx context.Context, r persistence.Reader, c judgments.Task, q scoring.Question) (*request, error) {
	verdict, err := c.Verdict(r, j.w.ID)
	if err != nil || verdict.Closed || c.Updated < j.w.Cutoff() {
		return nil, err
	}
	t, err := j.w.LoadSkippingCorrupt(ctx, r, c.Trace)
	defer t.Release()
	if t == nil || t.Head.Last != c.Updated {
		return nil, err
	}
	// A shorter transcript may fit a model that refused or lost its way in a longer one.
	prompt, err := promptFor(t.Trace, q.Rule, transcriptBytes>>verdict.Attempts)
	return &request{Task: c, question: q.Rule.Question(), threshold: q.Detection.Rule.Threshold, verdict: verdict, prompt: prompt}, err
}

func (j *judge) send(ctx context.Context, h *request) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var refusal error
	h.err = j.w.Breakers.Guard(ctx, guard.Model, func() (err error) {
		h.sent = true
		if h.reply, err = j.w.Model.Ask(ctx, instructions, h.prompt); openai.IsInputRejected(err) {
			refusal, err = err, nil // The endpoint itself is well.
		}
		return err
	})
	if h.err != nil && ctx.Err() != nil {
		h.err = j.w.Model.Failure("did not answer in time")
	}
	h.err = cmp.Or(h.err, refusal)
}
