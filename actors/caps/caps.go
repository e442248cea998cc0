// Package caps counts an organization's sessions against its cap, and chooses the
// abandoned sessions that give way to a newcomer. It is given the time, does no I/O, and
// imports only protocol packages.
package caps

import (
	"cmp"
	"slices"

	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
)

// Slots is the sessions that hold a slot in one organization, each known by a key of
// type S. Repeating a call changes nothing more. The zero value is empty. It is not safe
// for concurrent use.
type Slots[S comparable] struct {
	taken  map[S]struct{}
	offers map[S]Offer
}

// Offer says that a session has been abandoned by its client, and would give up its slot.
type Offer struct {
	Project ident.ID
	// From is the earliest time at which it may be asked to.
	From       wire.Time
	LastActive wire.Time
}

// Newcomer is a session that wants a slot.
type Newcomer struct {
	Project ident.ID
	// OverProject is how many of the project's sessions must go for it to fit the project's cap.
	OverProject int
}

// Verdict is the outcome of asking for a slot.
type Verdict uint8

// The verdicts.
const (
	Granted Verdict = iota
	// AfterYielding means that the newcomer fits once some sessions have yielded.
	AfterYielding
	ProjectFull
	OrganizationFull
)

// Request gives the session a slot if both caps allow it. Otherwise it chooses the
// sessions that should yield, longest idle first, but only if that lets the newcomer in.
// More than one must go only after a cap has been lowered. Their offers are used up.
func (s *Slots[S]) Request(session S, newcomer Newcomer, limit int, now wire.Time) (verdict Verdict, yielding []S) {
	overProject, overOrg := newcomer.OverProject, len(s.taken)+1-limit
	if overProject == 0 && overOrg <= 0 {
		s.Take(session)
		return Granted, nil
	}
	var own, others []S
	for candidate, offer := range s.offers {
		if offer.From <= now && offer.Project == newcomer.Project {
			own = append(own, candidate)
		} else if offer.From <= now {
			others = append(others, candidate)
		}
	}
	switch {
	case len(own) < overProject:
		return ProjectFull, nil
	case len(own)+len(others) < overOrg:
		return OrganizationFull, nil
	}
	byLongestIdle := func(a, b S) int { return cmp.Compare(s.offers[a].LastActive, s.offers[b].LastActive) }
	slices.SortFunc(own, byLongestIdle)
	candidates := append(own, others...)
	slices.SortFunc(candidates[overProject:], byLongestIdle)
	yielding = candidates[:max(overProject, overOrg)]
	for _, chosen := range yielding {
		s.Withdraw(chosen)
	}
	return AfterYielding, yielding
}

// Take gives the session a slot whatever the cap, as when it is restored.
func (s *Slots[S]) Take(session S) {
	if s.taken == nil {
		s.taken, s.offers = map[S]struct{}{}, map[S]Offer{}
	}
	s.taken[session] = struct{}{}
}

// Release frees the session's slot, if it has one.
func (s *Slots[S]) Release(session S) {
	delete(s.taken, session)
	s.Withdraw(session)
}

// Offer records that the session would yield its slot, if it has one.
func (s *Slots[S]) Offer(session S, offer Offer) {
	if _, holds := s.taken[session]; holds {
		s.offers[session] = offer
	}
}

// Withdraw takes back the session's offer.
func (s *Slots[S]) Withdraw(session S) { delete(s.offers, session) }
