// Package actors is the supervision tree that runs sessions and tool calls:
//
//	shard ─ organization ─ project ─ session ─ call
//	      └ journal                ├ call (one with no session)
//	                               └ worker
//
// Each kind of actor is a type in the file of its name, together with the messages that
// it receives. Only an actor touches its own state. [Tree] is the way in: its methods
// send a message and wait for the reply.
//
// To follow a tool call, read the Receive methods of project, session and call, in that
// order. supervision.go says what happens when one of them panics.
//
// The package knows nothing of JSON-RPC or HTTP. It imports tools, persistence and protocol.
package actors
