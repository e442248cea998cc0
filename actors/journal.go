package actors

import (
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/mcp"
)

// writeBehind is how long a change waits for the store. With saveActivityEvery and the
// write itself, it stays within the two seconds that a crash may forget.
const writeBehind = time.Second

// journal owns the list of a shard's sessions and budgets that have changed since they
// were stored. So no request waits for the disk, and a short session never reaches it.
type journal struct {
	writer  *journalWriter
	changes changes
	timer   *time.Timer // Set while a flush is due.
}

// changes is what the store has yet to be told.
type changes struct {
	// sessions has nil for a session to remove.
	sessions map[*Session]*saveSession
	budgets  map[ident.ID]struct{}
}

// The messages of a journal.
type (
	// saveSession has a session's latest state. It is new if the store has no earlier one.
	saveSession struct {
		session  *Session
		revision mcp.Revision
		state    savedState
		isNew    bool
	}
	// deleteSession comes from a project, when one of its sessions has ended.
	deleteSession struct{ session *Session }
	// budgetChanged comes from a project, which the writer will ask for its debits.
	budgetChanged struct{ project ident.ID }
	// takeChanges comes from the writer, and empties the journal.
	takeChanges struct{ reply[changes] }
	// returnChanges gives back what the writer could not store.
	returnChanges struct{ changes }
)

func newJournal(writer *journalWriter) *journal {
	return &journal{writer: writer, changes: newChanges()}
}

func newChanges() changes {
	return changes{sessions: map[*Session]*saveSession{}, budgets: map[ident.ID]struct{}{}}
}

func (c changes) isEmpty() bool { return len(c.sessions)+len(c.budgets) == 0 }

// Receive handles one message.
func (j *journal) Receive(ctx actor.Context) {
	defer addStack()
	switch m := ctx.Message().(type) {
	case *saveSession:
		if earlier := j.changes.sessions[m.session]; earlier != nil {
			m.isNew = earlier.isNew
		}
		j.changes.sessions[m.session] = m
	case deleteSession:
		if earlier := j.changes.sessions[m.session]; earlier != nil && earlier.isNew {
			delete(j.changes.sessions, m.session)
		} else {
			j.changes.sessions[m.session] = nil
		}
	case budgetChanged:
		j.changes.budgets[m.project] = struct{}{}
	case takeChanges:
		j.stopTimer()
		taken := j.changes
		j.changes = newChanges()
		m.send(taken, nil)
	case returnChanges:
		j.stopTimer()
		j.merge(m.changes)
	case stop:
		j.stopTimer()
		j.changes = newChanges()
		ctx.Stop(ctx.Self())
	}
	if j.timer == nil && !j.changes.isEmpty() {
		j.timer = time.AfterFunc(writeBehind, j.writer.flushInBackground)
	}
}

// merge adds earlier changes that may or may not have been stored.
func (j *journal) merge(earlier changes) {
	for session, change := range earlier.sessions {
		if _, later := j.changes.sessions[session]; later {
			continue
		}
		if change != nil {
			change.isNew = false
		}
		j.changes.sessions[session] = change
	}
	for id := range earlier.budgets {
		j.changes.budgets[id] = struct{}{}
	}
}

func (j *journal) stopTimer() {
	if j.timer != nil {
		j.timer.Stop()
		j.timer = nil
	}
}
