package actors

import (
	"context"
	"errors"
	"time"

	"github.com/callboard/callboard/actors/budget"
	"github.com/callboard/callboard/protocol/mcp"
	"github.com/callboard/callboard/tools"
)

// Call is a request to run a tool. It is used once, and not changed after that.
type Call struct {
	Tool      Tool
	Arguments string // As JSON.
	// Principal is the authenticated caller, and the project that the call runs in.
	Principal tools.Principal
	Limits    LimitMode
	// Session is nil for a call outside any session. RequestID is how its client cancels it.
	Session   *Session
	RequestID mcp.ID

	ctx     context.Context
	started reply[budget.Quota] // Nil unless the caller waits for it.
	result  reply[Result]
	// early is an answer that came before Start returned. Only the caller uses it.
	early *answer[Result]
}

// Tool is the work of a call. A *tools.Tool is one.
type Tool interface {
	Run(ctx context.Context, call tools.Call, arguments []byte) ([]byte, error)
	// String names the tool in the log.
	String() string
}

// LimitMode is how far a call is held to its project's limits.
type LimitMode uint8

// The limit modes.
const (
	// Unlimited is for the operator and for ingest. Such a call has no deadline. Its tool
	// runs under the caller's context, and the caller waits until the tool has returned.
	Unlimited LimitMode = iota
	// ConcurrencyLimited gives the call a deadline, and counts it among the project's running calls.
	ConcurrencyLimited
	// Budgeted also draws on the project's budget.
	Budgeted
	// MemberBudgeted draws on the calling member's own budget for console pages instead.
	MemberBudgeted
)

// Result is the outcome of a call. Its quota is set after an error too.
type Result struct {
	// Text is the tool's result, as JSON.
	Text []byte
	// Quota is what remains of the project's budget, if the call drew on it.
	Quota budget.Quota
	// Took is the time from admission to answer.
	Took time.Duration
}

// The errors of a call that was cancelled. Its tool may still have had its effect.
var (
	ErrCancelled   = errors.New("the client cancelled the call")
	ErrInterrupted = errors.New("the call's session, credential or server ended")
)

func (c *Call) fail(err error) { c.result.fail(err) }

// watchAfter spares a quick call the cost of watching its caller's context.
const watchAfter = 50 * time.Millisecond

// Call runs a tool in an actor of its own, and waits for the answer. Its error is a
// Refusal, ErrCancelled, ErrInterrupted, context.DeadlineExceeded, ErrFailed or the tool's.
//
// The end of ctx cancels only a call that has no session. Unless the call is
// Unlimited, ctx.Done is not called until it has run for 50 ms.
func (t *Tree) Call(ctx context.Context, c *Call) (result Result, err error) {
	c.ctx, c.result = ctx, newReply[Result]()
	if c.Session != nil {
		t.tell(c.Session.project.pid, admitCall{c})
		return c.Wait()
	}
	err = t.inProject(c.Principal.Project, func(p *projectRef) error {
		t.tell(p.pid, admitCall{c})
		result, err = t.awaitOrAbandon(ctx, p, c)
		return err
	})
	return result, err
}

// awaitOrAbandon waits for a call that has no session, and abandons it if ctx ends first.
func (t *Tree) awaitOrAbandon(ctx context.Context, p *projectRef, c *Call) (Result, error) {
	if c.Limits == Unlimited {
		return c.result.await(p.stopped)
	}
	slow := time.NewTimer(watchAfter)
	defer slow.Stop()
	var gone <-chan struct{}
	for {
		select {
		case a := <-c.result:
			return a.value, a.err
		case <-slow.C:
			gone = ctx.Done()
			continue
		case <-gone:
			t.tell(p.pid, abandonCall{c})
		case <-p.stopped:
		}
		return c.result.await(p.stopped)
	}
}

// Start begins a call, which must have a Session, and returns what remains of the budget
// as soon as the call is running. Unless it returns an error, Wait gives the answer.
func (t *Tree) Start(c *Call) (budget.Quota, error) {
	c.started, c.result = newReply[budget.Quota](), newReply[Result]()
	project := c.Session.project
	t.tell(project.pid, admitCall{c})
	select {
	case a := <-c.started:
		return a.value, nil
	case a := <-c.result:
		if _, refused := errors.AsType[Refusal](a.err); refused {
			return a.value.Quota, a.err
		}
		c.early = &a
		return a.value.Quota, nil
	case <-project.stopped:
		return budget.Quota{}, ErrNoSession
	}
}

// Wait returns the answer to a call that Start has started.
func (c *Call) Wait() (Result, error) {
	if c.early != nil {
		return c.early.value, c.early.err
	}
	result, err := c.result.await(c.Session.project.stopped)
	if errors.Is(err, errStopped) {
		err = ErrNoSession
	}
	return result, err
}
