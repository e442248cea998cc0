package actors

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/callboard/callboard/actors/budget"
	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/sessions"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
)

// journalWriter takes a journal's changes to the store. It waits for the disk, so it runs
// on its caller's goroutine and not in an actor. It is safe for concurrent use.
type journalWriter struct {
	tree  *Tree
	shard *shardRef

	mu sync.Mutex // Keeps the writes in order.
	// closed keeps the closing of sessions at a shutdown out of the store.
	closed bool
}

func (w *journalWriter) flushInBackground() {
	if err := w.flush(context.Background()); err != nil && !errors.Is(err, persistence.ErrFenced) {
		w.tree.config.Log.Error("sessions and budgets were not stored", "error", err)
	}
}

// close is the last flush.
func (w *journalWriter) close(ctx context.Context) error {
	err := retry(func() error { return w.flush(ctx) })
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closed = true
	return err
}

// flush stores all that the journal has. What it fails to store goes back there.
func (w *journalWriter) flush(ctx context.Context) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return nil
	}
	m := takeChanges{newReply[changes]()}
	taken, err := ask(w.tree, actorRef{w.shard.journal, w.shard.stopped}, m, m.reply)
	if err == nil && !taken.isEmpty() {
		err = w.store(ctx, taken)
	}
	if err != nil {
		w.tree.tell(w.shard.journal, returnChanges{taken})
		return fmt.Errorf("shard %d: %w", w.shard.id, err)
	}
	return nil
}

// store writes times by the wall clock, which parts from the tree's when it is set, or
// when the machine sleeps.
func (w *journalWriter) store(ctx context.Context, taken changes) error {
	drift := int64(time.Duration(wire.Now() - w.tree.now()).Truncate(time.Millisecond))
	state := sessions.State{Sessions: make([]sessions.Session, 0, len(taken.sessions))}
	for session, change := range taken.sessions {
		if change == nil || w.shard.sessions.get(session.ID) == nil {
			state.Ended = append(state.Ended, session.ID)
		} else {
			state.Sessions = append(state.Sessions, w.session(change, drift))
		}
	}
	for id := range taken.budgets {
		record, err := w.budget(id, drift)
		if err != nil {
			return err
		}
		state.Budgets = append(state.Budgets, record)
	}
	return sessions.Save(ctx, w.tree.config.Services.Store, w.shard.id, state)
}

// session returns the record of a session.
func (w *journalWriter) session(change *saveSession, drift int64) sessions.Session {
	s, state := change.session, change.state
	record := sessions.Session{
		ID: s.ID, Project: s.project.id, Credential: s.Credential, Revision: change.revision, Scopes: s.scopes,
		LastActive: int64(state.lastActive) + drift, Listening: state.stream != 0,
	}
	if state.hungUp != 0 {
		record.DisconnectedAt = int64(state.hungUp) + drift
	}
	if w.tree.storesStreams() {
		record.Transport, record.Stream, record.Waiting = uint8(s.Transport), uint64(state.stream), state.waiting
	}
	return record
}

// budget asks a project for its debits. One that has stopped has none that still count.
func (w *journalWriter) budget(project ident.ID, drift int64) (sessions.Budget, error) {
	record := sessions.Budget{Project: project}
	p := w.shard.projects.get(project)
	if p == nil {
		return record, nil
	}
	m := takeBudget{newReply[[]budget.Run]()}
	runs, err := ask(w.tree, p.actorRef, m, m.reply)
	if errors.Is(err, errStopped) {
		return record, nil
	}
	for _, run := range runs {
		record.Debits = append(record.Debits, sessions.Debit{At: int64(run.At) + drift, Calls: run.Calls})
	}
	return record, err
}
