package judge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/judgments"
	"github.com/callboard/callboard/persistence/spans"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/llm/openai"
)

// maxAttempts is how many failures of its own a task has before it is given up.
const maxAttempts = 3

// handleOutcome decides what a request's outcome means for its task, and stores that.
func (j *judge) handleOutcome(ctx context.Context, req *request) error {
	delete(j.queue.inFlight, req.Task)
	if req.err != nil {
		return j.handleFailure(ctx, req)
	}
	j.answering = true
	a, ok := parseAnswer(req.reply)
	if !ok {
		return j.recordFailedAttempt(ctx, req, "The model's answer was neither yes nor no.")
	}
	req.verdict.Closed, req.verdict.Flagged = true, a.flags(req.threshold)
	response := &judgments.Response{Source: "ai", Value: "no", Score: a.score, Explanation: a.explanation, Author: j.w.Model.Name, CreatedAt: wire.Now()}
	if a.yes {
		response.Value = "yes"
	}
	return j.record(ctx, req, judgments.Run{Status: "completed"}, response)
}

// handleFailure handles a failed request, and decides whether the task or the endpoint is
// at fault. An outage costs a task no attempt and shows as one failed run, however long it
// lasts.
func (j *judge) handleFailure(ctx context.Context, req *request) error {
	failure, status := fault.Public(req.err), openai.Status(req.err)
	if openai.IsInputRejected(req.err) {
		return j.recordFailedAttempt(ctx, req, failure.Message)
	}
	if resume := time.Now().Add(failure.RetryAfter); resume.After(j.resume) {
		j.resume = resume
	}
	if !req.sent {
		return nil
	}
	othersAnswered, busy := j.answering, status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable
	j.answering = false
	switch {
	case req.verdict.At == 0:
		return j.record(ctx, req, judgments.Run{Status: "failed", Error: failure.Message}, nil)
	case othersAnswered && !busy:
		return j.recordFailedAttempt(ctx, req, failure.Message)
	}
	j.queue.postpone(req.Task)
	return nil
}

// recordFailedAttempt counts a failure against the task, and gives it up after
// maxAttempts.
func (j *judge) recordFailedAttempt(ctx context.Context, req *request, message string) error {
	req.verdict.Attempts++
	if req.verdict.Attempts >= maxAttempts {
		req.verdict.Closed = true
		message += fmt.Sprintf(" Given up after %d attempts.", maxAttempts)
	}
	return j.record(ctx, req, judgments.Run{Status: "failed", Error: message}, nil)
}

// record commits a run with the verdict, and takes a closed task off the queue.
func (j *judge) record(ctx context.Context, req *request, run judgments.Run, response *judgments.Response) error {
	run.Judge, run.CreatedAt = j.w.Model.Name, wire.Now()
	req.verdict.At = run.CreatedAt
	verdict, verdictErr := req.VerdictAnnotation(req.verdict)
	entry, entryErr := wire.Marshal(judgments.Entry{Question: req.question, Response: response, Run: &run})
	if err := errors.Join(verdictErr, entryErr); err != nil {
		return err
	}
	if req.verdict.Closed {
		j.queue.forget(req.Task)
	} else {
		j.queue.postpone(req.Task)
	}
	annotations := []spans.Annotation{verdict, {Trace: req.Trace, Kind: spans.Evaluation, Value: entry}}
	return j.w.Spans.AnnotateRevision(ctx, req.Updated, annotations, func(b *persistence.Batch) {
		if req.verdict.Closed {
			req.Dequeue(b, j.w.ID)
		}
	})
}
