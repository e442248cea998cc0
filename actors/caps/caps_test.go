package caps

import (
	"slices"
	"testing"

	"github.com/callboard/callboard/protocol/ident"
)

func TestWhoYieldsToANewcomer(t *testing.T) {
	const now = 100
	mine, theirs := ident.New(0), ident.New(0)
	for name, c := range map[string]struct {
		overProject, limit int
		verdict            Verdict
		yielding           []string
	}{
		"under both caps":                 {0, 6, Granted, nil},
		"at the project's cap":            {1, 6, AfterYielding, []string{"mine, older"}},
		"at the organization's cap":       {0, 5, AfterYielding, []string{"theirs"}},
		"at both":                         {1, 5, AfterYielding, []string{"mine, older"}},
		"after both were lowered":         {1, 4, AfterYielding, []string{"mine, older", "theirs"}},
		"too far over the project's":      {3, 6, ProjectFull, nil},
		"too far over the organization's": {0, 2, OrganizationFull, nil},
	} {
		var slots Slots[string]
		for session, offer := range map[string]Offer{
			"theirs": {theirs, now, 1}, "mine, older": {mine, now, 2}, "mine, newer": {mine, now, 3},
			"mine, too soon": {mine, now + 1, 0}, "mine, back": {mine, now, 0}, "mine, gone": {mine, now, 0},
		} {
			slots.Take(session)
			slots.Take(session)
			slots.Offer(session, offer)
		}
		slots.Withdraw("mine, back")
		slots.Release("mine, gone")
		slots.Release("mine, gone")
		slots.Offer("mine, gone", Offer{mine, now, 0})
		verdict, yielding := slots.Request("new", Newcomer{mine, c.overProject}, c.limit, now)
		if verdict != c.verdict || !slices.Equal(yielding, c.yielding) {
			t.Errorf("%s: got %v and %q, want %v and %q", name, verdict, yielding, c.verdict, c.yielding)
		}
	}
}
