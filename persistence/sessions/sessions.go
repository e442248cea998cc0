// Package sessions stores what lets sessions and budgets outlast a restart. The
// actors decide in memory and write here afterwards. It imports persistence, directory
// and protocol.
package sessions

import (
	"context"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/mcp"
)

// Session is the stored form of an open MCP session. Its times, like a Debit's, are Unix
// nanoseconds, since a time in JSON would be rounded.
type Session struct {
	ID         ident.ID     `json:"id"`
	Project    ident.ID     `json:"project"`
	Credential ident.ID     `json:"credential"`
	Revision   mcp.Revision `json:"revision"`
	// Scopes are those that a service account had when it opened the session.
	Scopes     directory.Scopes `json:"scopes,omitzero"`
	LastActive int64            `json:"last_active"`
	// Listening is set while the session has a stream. DisconnectedAt is when it lost one,
	// unless a request has come since.
	Listening      bool  `json:"listening,omitzero"`
	DisconnectedAt int64 `json:"hung_up,omitzero"`

	// In a cluster a stream outlives its session's owner, so it is stored too, as are
	// the sessions of the other transports. Waiting is set while a call is unanswered.
	Transport uint8  `json:"transport,omitzero"`
	Stream    uint64 `json:"stream,omitzero,string"`
	Waiting   bool   `json:"waiting,omitzero"`
}

// Budget is a project's recent debits, oldest first.
type Budget struct {
	Project ident.ID `json:"project"`
	Debits  []Debit  `json:"debits"`
}

// Debit is a number of calls, and the time of the latest.
type Debit struct {
	At    int64 `json:"at"`
	Calls int   `json:"calls"`
}

// State is the records of one shard, or a change to them.
type State struct {
	Sessions []Session
	// A budget with no debits is removed.
	Budgets []Budget
	// Ended lists sessions to remove.
	Ended []ident.ID
}

// maxSessionsPerCommit keeps a commit small: a batch takes several times its size in memory.
const maxSessionsPerCommit = 2048

// Save applies a change to a shard's records. A large one takes several commits. The
// first has the ended sessions and the budgets, so a crash leaves no limit exceeded.
func Save(ctx context.Context, store *persistence.Store, shard ident.Shard, change State) error {
	for len(change.Sessions) > maxSessionsPerCommit {
		rest := State{Sessions: change.Sessions[maxSessionsPerCommit:]}
		change.Sessions = change.Sessions[:maxSessionsPerCommit]
		if err := commit(ctx, store, shard, change); err != nil {
			return err
		}
		change = rest
	}
	return commit(ctx, store, shard, change)
}

// commit applies a change in one batch.
func commit(ctx context.Context, store *persistence.Store, shard ident.Shard, change State) error {
	return store.Update(ctx, shard, func(batch *persistence.Batch) error {
		for i, session := range change.Sessions {
			batch.Put(persistence.Sessions.RootKey(session.ID), &change.Sessions[i])
		}
		for _, id := range change.Ended {
			batch.Delete(persistence.Sessions.RootKey(id))
		}
		for _, budget := range change.Budgets {
			if len(budget.Debits) == 0 {
				batch.Delete(persistence.Budgets.RootKey(budget.Project))
			} else {
				batch.Put(persistence.Budgets.RootKey(budget.Project), budget)
			}
		}
		return nil
	})
}

// Load reads a shard's records.
func Load(ctx context.Context, store *persistence.Store, shard ident.Shard) (state State, err error) {
	for slot := shard.FirstSlot(); slot < shard.FirstSlot()+ident.SlotsPerShard; slot++ {
		err = store.Read(ctx, slot, func(reader persistence.Reader) error {
			sessions, err := persistence.LoadAll[Session](reader, persistence.Sessions.Key(ident.Root(slot)))
			if err != nil {
				return err
			}
			budgets, err := persistence.LoadAll[Budget](reader, persistence.Budgets.Key(ident.Root(slot)))
			state.Sessions, state.Budgets = append(state.Sessions, sessions...), append(state.Budgets, budgets...)
			return err
		})
		if err != nil {
			return State{}, err
		}
	}
	return state, nil
}
