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

// maxAttempts is how many failures of its own a case has before it is given up.
const maxAttempts = 3

// handleOutcome decides what a hearing's outcome means for its case, and stores that.
func (j *judge) handleOutcome(ctx context.Context, h *request) error {
	delete(j.queue.inFlight, h.Task)
	if h.err != nil {
		return j.handleFailure(ctx, h)
	}
	j.answering = true
	a, ok := parseAnswer(h.reply)
	if !ok {
		return j.recordFailedAttempt(ctx, h, "The model's answer was neither yes nor no.")
	}
	h.verdict.Closed, h.verdict.Flagged = true, a.flags(h.threshold)
	response := &judgments.Response{Source: "ai", Value: "no", Score: a.score, Explanation: a.explanation, Author: j.w.Model.Name, CreatedAt: wire.Now()}
	if a.yes {
		response.Value = "yes"
	}
	return j.record(ctx, h, judgments.Run{Status: "completed"}, response)
}

// handleFailure tells a case's own failure from the endpoint's. An outage costs a case no
// attempt and shows as one failed run, however long it lasts.
func (j *judge) handleFailure(ctx context.Context, h *request) error {
	failure, status := fault.Public(h.err), openai.Status(h.err)
	if openai.IsInputRejected(h.err) {
		return j.recordFailedAttempt(ctx, h, failure.Message)
	}
	if resume := time.Now().Add(failure.RetryAfter); resume.After(j.resume) {
		j.resume = resume
	}
	if !h.sent {
		return nil
	}
	othersAnswered, busy := j.answering, status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable
	j.answering = false
	switch {
	case h.verdict.At == 0:
		return j.record(ctx, h, judgments.Run{Status: "failed", Error: failure.Message}, nil)
	case othersAnswered && !busy:
		return j.recordFailedAttempt(ctx, h, failure.Message)
	}
	j.queue.postpone(h.Task)
	return nil
}

// recordFailedAttempt holds a failure against the case.
func (j *judge) recordFailedAttempt(ctx context.Context, h *request, message string) error {
	if h.verdict.Attempts++; h.verdict.Attempts >= maxAttempts {
		h.verdict.Closed = true
		message += fmt.Sprintf(" Given up after %d attempts.", maxAttempts)
	}
	return j.record(ctx, h, judgments.Run{Status: "failed", Error: message}, nil)
}

// record commits a run with the verdict, and takes a closed case off the queue.
func (j *judge) record(ctx context.Context, h *request, run judgments.Run, response *judgments.Response) error {
	run.Judge, run.CreatedAt = j.w.Model.Name, wire.Now()
	h.verdict.At = run.CreatedAt
	verdict, verdictErr := h.VerdictAnnotation(h.verdict)
	entry, entryErr := wire.Marshal(judgments.Entry{Question: h.question, Response: response, Run: &run})
	if err := errors.Join(verdictErr, entryErr); err != nil {
		return err
	}
	if h.verdict.Closed {
		j.queue.forget(h.Task)
	} else {
		j.queue.postpone(h.Task)
	}
	notes := []spans.Annotation{verdict, {Trace: h.Trace, Kind: spans.Evaluation, Value: entry}}
	return j.w.Spans.AnnotateRevision(ctx, h.Updated, notes, func(b *persistence.Batch) {
		if h.verdict.Closed {
			h.Dequeue(b, j.w.ID)
		}
	})
}
