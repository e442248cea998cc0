package actors

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/callboard/callboard/actors/budget"
	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/sessions"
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
	// required counts the changes that an answer must wait for in a cluster, and flushed those of
	// them that are stored.
	required, flushed atomic.Uint64
}

// requireFlush marks the change that an actor has just sent to the journal as one that must be
// stored before the actor's answer leaves a cluster.
func (w *journalWriter) requireFlush() {
	if w.tree.isReplicated() {
		w.required.Add(1)
	}
}

func (w *journalWriter) flushInBackground() {
	if err := w.flush(context.Background()); err != nil && !errors.Is(err, persistence.ErrFenced) {
		w.tree.config.Log.Error("sessions and budgets were not stored", "error", err)
	}
}

// close is the last flush.
func (w *journalWriter) close(ctx context.Context) error {
	if w.tree.isReplicated() {
		w.returnReservations()
	}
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
	required := w.required.Load()
	m := takeChanges{newReply[changes]()}
	taken, err := ask(w.tree, actorRef{w.shard.journal, w.shard.stopped}, m, m.reply)
	if err == nil && !taken.isEmpty() {
		err = w.store(ctx, taken)
	}
	if err != nil {
		w.tree.tell(w.shard.journal, returnChanges{taken})
		return fmt.Errorf("shard %d: %w", w.shard.id, err)
	}
	w.flushed.Store(required)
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
	reservations := map[*projectRef]budget.Reservation{}
	for id := range taken.budgets {
		p := w.shard.projects.get(id)
		toStore, err := w.budget(p)
		if err != nil {
			return err
		}
		record := sessions.Budget{Project: id}
		for _, run := range toStore.runs {
			record.Debits = append(record.Debits, sessions.Debit{At: int64(run.At) + drift, Calls: run.Calls})
		}
		state.Budgets = append(state.Budgets, record)
		if toStore.reservation.Through > 0 {
			reservations[p] = toStore.reservation
		}
	}
	if err := sessions.Save(ctx, w.tree.config.Services.Store, w.shard.id, state); err != nil {
		return err
	}
	for p, reservation := range reservations {
		w.tree.tell(p.pid, reservationStored{reservation})
	}
	return nil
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
	if w.tree.isReplicated() {
		record.Transport, record.Stream, record.Waiting = uint8(s.Transport), uint64(state.stream), state.waiting
	}
	return record
}

// budget asks a project, which may be nil, for its debits. One that has stopped has none that still count.
func (w *journalWriter) budget(p *projectRef) (budgetToStore, error) {
	if p == nil {
		return budgetToStore{}, nil
	}
	m := takeBudget{newReply[budgetToStore]()}
	taken, err := ask(w.tree, p.actorRef, m, m.reply)
	if errors.Is(err, errStopped) {
		return budgetToStore{}, nil
	}
	return taken, err
}

// returnReservations has the projects give back what they have reserved and not used. The tree
// must be draining.
func (w *journalWriter) returnReservations() {
	for _, p := range w.shard.projects.values() {
		m := returnReservation{newReply[done]()}
		_, _ = ask(w.tree, p.actorRef, m, m.reply) // Or else the reservation is forfeited, as in a crash.
	}
}
