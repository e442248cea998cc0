package actors

import (
	"time"

	"github.com/callboard/callboard/actors/budget"
	"github.com/callboard/callboard/persistence/sessions"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools"
)

// restore starts a shard's stored sessions and budgets that still hold, and removes the
// rest from the store.
func (t *Tree) restore(s *shardRef) error {
	store := t.config.Services.Store
	state, err := sessions.Load(t.life, store, s.id)
	if err != nil {
		return err
	}
	var stale sessions.State
	for _, record := range state.Budgets {
		if restored, err := t.restoreBudget(record); err != nil {
			return err
		} else if !restored {
			stale.Budgets = append(stale.Budgets, sessions.Budget{Project: record.Project})
		}
	}
	for n, record := range state.Sessions {
		if restored, err := t.restoreSession(&state.Sessions[n]); err != nil {
			return err
		} else if !restored {
			stale.Ended = append(stale.Ended, record.ID)
		}
	}
	return sessions.Save(t.life, store, s.id, stale)
}

func (t *Tree) restoreSession(record *sessions.Session) (restored bool, err error) {
	handle := Session{ID: record.ID, Transport: Transport(record.Transport)}
	var stream StreamID
	if t.isReplicated() {
		stream = StreamID(record.Stream)
	}
	// A client that awaits a reply on its stream learns of its loss only if that closes.
	cutOff := handle.Transport != StreamableHTTP && (stream == 0 || record.Waiting)
	if t.isReplicated() { // Requests are not logged, so a new owner starts the idle time afresh.
		record.LastActive = int64(t.now())
	}
	expired := time.Duration(t.now()-wire.Time(record.LastActive)) >= t.config.IdleTimeout
	if cutOff || expired || !t.allows(record.Credential, record.Project) {
		if stream != 0 {
			t.config.CloseStream(stream)
		}
		return false, nil
	}
	if handle.Transport != StreamableHTTP {
		handle.Stream = stream
	}
	credential, _ := t.directory.Credential(record.Credential)
	project, _ := t.directory.Project(record.Project)
	asOpened := *credential
	asOpened.Scopes = record.Scopes
	member, _ := t.directory.Member(credential.Member)
	request := openSession{principal: tools.Principal{Credential: &asOpened, Member: member, Project: project}, revision: record.Revision, restored: record}
	return true, retry(func() error {
		_, err := t.open(handle, request)
		return err
	})
}

func (t *Tree) restoreBudget(record sessions.Budget) (restored bool, err error) {
	var window budget.Window
	now := t.now()
	for _, debit := range record.Debits {
		window.Debit(budget.Run{At: min(wire.Time(debit.At), now), Calls: debit.Calls})
	}
	project, exists := t.directory.Project(record.Project)
	if !exists || window.Used(now) == 0 {
		return false, nil
	}
	return true, retry(func() error {
		return t.inProject(project, func(p *projectRef) error {
			m := restoreBudget{newReply[done](), window}
			_, err := ask(t, p.actorRef, m, m.reply)
			return err
		})
	})
}
