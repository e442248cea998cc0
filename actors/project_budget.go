package actors

import (
	"maps"
	"slices"

	"github.com/callboard/callboard/actors/budget"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
)

// The messages of a project about its budget.
type (
	// takeBudget asks for what to store of the budget.
	takeBudget struct{ reply[budgetToStore] }
	// reservationStored says that the answer to the last takeBudget is in the store.
	reservationStored struct{ budget.Reservation }
	// returnReservation has the project store its budget without a reservation, for a handover.
	returnReservation struct{ reply[done] }
	// restoreBudget gives the project the debits that were stored.
	restoreBudget struct {
		reply[done]
		window budget.Window
	}
)

// budgetToStore is the debits that still count. The last may stand for a reservation.
type budgetToStore struct {
	runs        []budget.Run
	reservation budget.Reservation
}

// debit refuses a call or takes it out of the budget. A refused call costs nothing.
func (p *project) debit(c *Call, now wire.Time) (budget.Quota, error) {
	err := p.mayServe(c.Principal)
	switch _, open := p.sessions.open[c.Session]; {
	case c.Session != nil && !open:
		return budget.Quota{}, ErrNoSession
	case err != nil:
		return budget.Quota{}, err
	case c.Limits != Unlimited && len(p.inFlight) >= maxInFlight:
		return budget.Quota{}, ErrTooManyInFlight
	case c.Limits == MemberBudgeted && c.Principal.Member != nil:
		return p.debitMember(c.Principal.Member.ID, now)
	case c.Limits < Budgeted:
		return budget.Quota{}, nil
	}
	p.limit = p.tree.callsPerMinute(c.Principal.Project)
	quota, admitted := p.budget.Admit(now, p.limit)
	if !admitted {
		return quota, ErrBudgetSpent
	}
	p.noteBudget()
	if !p.budget.Covers(p.reservation, now) {
		p.shard.writer.requireFlush()
	}
	return quota, nil
}

// debitMember takes a call out of a member's own budget.
func (p *project) debitMember(member ident.ID, now wire.Time) (budget.Quota, error) {
	if p.memberBudgets[member] == nil {
		maps.DeleteFunc(p.memberBudgets, func(_ ident.ID, w *budget.Window) bool { return w.Used(now) == 0 })
		p.memberBudgets[member] = new(budget.Window)
	}
	quota, admitted := p.memberBudgets[member].Admit(now, memberPagesPerMinute)
	if !admitted {
		return quota, ErrBudgetSpent
	}
	return quota, nil
}

// noteBudget tells the journal, once for each time that it is stored, that the budget has changed.
func (p *project) noteBudget() {
	if !p.budgetUnsaved {
		p.tree.tell(p.shard.journal, budgetChanged{p.id})
		p.budgetUnsaved = true
	}
}

// budgetToStore returns the debits, and in a cluster the next reservation.
func (p *project) budgetToStore() budgetToStore {
	now := p.tree.now()
	taken := budgetToStore{runs: slices.Clone(p.budget.Runs(now))}
	if !p.tree.isReplicated() || p.tree.Draining() || p.stopping() {
		p.reservation = budget.Reservation{} // No call is admitted that could draw on it.
		return taken
	}
	var ahead budget.Run
	taken.reservation, ahead = p.budget.Reserve(p.reservation, now, p.limit)
	if ahead.Calls > 0 {
		taken.runs = append(taken.runs, ahead)
	}
	return taken
}
