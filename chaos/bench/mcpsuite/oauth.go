package mcpsuite

import (
	"context"

	"github.com/callboard/callboard/chaos/bench"
	"github.com/callboard/callboard/chaos/client"
)

// withKey is the subject of call-oauth that Callboard with an OAuth token is compared with.
const withKey = "callboard with a key"

// oauthMeasure compares calls that bear a member's OAuth token with calls that bear a project key.
func (s *Suite) oauthMeasure() bench.Measure {
	call := s.speed(whoami(client.OpenStreamable))
	goal := bench.Goal{Unit: "a second", Ratio: 0.9}
	byKey := s.measure("call-oauth", goal, nil, call)
	byToken := s.measure("call-oauth", goal, nil, func(ctx context.Context, server *subject) (bench.Sample, error) {
		if err := server.useOAuthToken(); err != nil {
			return bench.Sample{}, err
		}
		return call(ctx, server)
	})
	take := func(ctx context.Context, subject string) (bench.Sample, error) {
		if subject == withKey {
			return byKey.Take(ctx, bench.Callboard)
		}
		return byToken.Take(ctx, bench.Callboard)
	}
	return bench.Measure{Name: byToken.Name, Goal: goal, Subjects: []string{bench.Callboard, withKey}, Take: take}
}

// useOAuthToken replaces the project's key with an access token that a new member has granted.
func (s *subject) useOAuthToken() error {
	admin, err := s.admin.Dial()
	if err != nil {
		return err
	}
	defer admin.Close()
	member, err := admin.CreateMember(s.project.OrgID, s.project.ID, "bench@example.com", "editor")
	if err != nil {
		return err
	}
	_, tokens, err := member.Authorize(s.project.ID, client.FullAccess)
	s.project.Key = tokens.Access
	return err
}
