package dispatch

import (
	"time"

	"github.com/callboard/callboard/actors"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/runtime/httperror"
	"github.com/callboard/callboard/tools"
)

// Observer counts what a dispatcher serves, and may outlive it and serve several. Its
// methods are called concurrently.
type Observer interface {
	SessionOpened(actors.Transport)
	// Called reports the answer to a call that was admitted. The tool is nil if the
	// caller has none of that name. The result is Succeeded, Cancelled or a failure's class.
	Called(tool *tools.Tool, result fault.Code, took time.Duration)
	// Refused reports a refusal that became a tool error, or that of a ToolRequest. The others are the edge's to count.
	Refused(*httperror.Error)
}

// The results of a call that are not a class of failure.
const (
	Succeeded fault.Code = "ok"
	Cancelled fault.Code = "cancelled"
)

type unobserved struct{}

func (unobserved) SessionOpened(actors.Transport)                {}
func (unobserved) Called(*tools.Tool, fault.Code, time.Duration) {}
func (unobserved) Refused(*httperror.Error)                      {}
