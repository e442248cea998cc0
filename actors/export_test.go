package actors

import (
	"log/slog"

	"github.com/asynkron/protoactor-go/actor"
)

// NewInterceptedSystem returns a system in which intercept is given each actor's messages,
// and the function that handles them.
func NewInterceptedSystem(log *slog.Logger, intercept func(receiver actor.Actor, message any, handle func())) *System {
	return newSystem(log, actor.WithReceiverMiddleware(func(next actor.ReceiverFunc) actor.ReceiverFunc {
		return func(ctx actor.ReceiverContext, envelope *actor.MessageEnvelope) {
			intercept(ctx.Actor(), envelope.Message, func() { next(ctx, envelope) })
		}
	}))
}
