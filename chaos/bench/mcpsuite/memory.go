package mcpsuite

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/callboard/callboard/chaos/bench"
	"github.com/callboard/callboard/chaos/client"
)

const (
	// warmUp brings a server's heap and buffers to their working size.
	warmUp = 300 * time.Millisecond
	// persistDelay lets Callboard write its session records, which it does in the background.
	persistDelay = 2 * time.Second

	// projectsPerOrg and sessionsPerProject spread the --crowd sessions as the default caps allow.
	projectsPerOrg     = 2
	sessionsPerProject = 125
)

// A sessionGroup is sessions of one project, opened over one connection.
type sessionGroup struct {
	endpoint client.Endpoint
	size     int
	oldest   client.SessionHeaders
}

// sessionMemory returns a function that measures how much resident memory grows for each session.
func (s *Suite) sessionMemory(count int, streams bool) sampleFunc {
	return func(ctx context.Context, server *subject) (bench.Sample, error) {
		if _, err := s.load(ctx, server, whoami(client.OpenStreamable), warmUp); err != nil {
			return bench.Sample{}, err
		}
		before, err := server.Usage()
		if err != nil {
			return bench.Sample{}, err
		}
		groups := divide(count, slices.Repeat([]client.Project{server.project}, min(count, s.Connections)))
		after, err := s.openSessions(ctx, server, groups, streams)
		return bench.Sample{Value: float64(after-before.RSS) / 1024 / float64(count)}, err
	}
}

// crowdMemory measures all of the resident memory of a server with many tenants.
func (s *Suite) crowdMemory(ctx context.Context, server *subject) (bench.Sample, error) {
	groups, err := s.createCrowdTenants(ctx, server)
	if err != nil {
		return bench.Sample{}, err
	}
	resident, err := s.openSessions(ctx, server, groups, false)
	return bench.Sample{Value: float64(resident) / 1e6}, err
}

// createCrowdTenants creates enough projects for --crowd sessions, and opens no session yet.
func (s *Suite) createCrowdTenants(ctx context.Context, server *subject) ([]sessionGroup, error) {
	var projects []client.Project
	for len(projects)*sessionsPerProject < s.Crowd {
		created, err := server.createOrg(fmt.Sprintf("org-%d", len(projects)/projectsPerOrg), projectsPerOrg)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		projects = append(projects, created...)
	}
	return divide(s.Crowd, projects[:min(s.Crowd, len(projects))]), nil
}

// divide shares sessions evenly between projects.
func divide(sessions int, projects []client.Project) []sessionGroup {
	groups := make([]sessionGroup, len(projects))
	for i, project := range projects {
		groups[i] = sessionGroup{endpoint: project.Endpoint, size: (sessions + i) / len(projects)}
	}
	return groups
}

// openSessions opens the sessions and returns the server's resident bytes. It then
// pings the oldest of each group: a server that drops sessions has not saved memory.
func (s *Suite) openSessions(ctx context.Context, server *subject, groups []sessionGroup, streams bool) (int, error) {
	open := func(opener *client.SessionOpener, group *sessionGroup) error {
		for range group.size {
			headers, err := opener.Open()
			if err = cmp.Or(err, ctx.Err()); err != nil {
				return err
			}
			group.oldest = cmp.Or(group.oldest, headers)
			if streams {
				stream, err := opener.Listen(headers)
				if err != nil {
					return err
				}
				server.closeLater(stream)
			}
		}
		return nil
	}
	if err := s.forEachGroup(ctx, groups, open); err != nil {
		return 0, err
	}
	select {
	case <-time.After(persistDelay):
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	usage, err := server.Usage()
	if err != nil {
		return 0, err
	}
	return usage.RSS, s.forEachGroup(ctx, groups, func(opener *client.SessionOpener, group *sessionGroup) error { return opener.Ping(group.oldest) })
}

// forEachGroup calls work for each group with a connection of its own, --connections at a time.
func (s *Suite) forEachGroup(ctx context.Context, groups []sessionGroup, work func(*client.SessionOpener, *sessionGroup) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(s.Connections)
	for i := range groups {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			opener, err := client.NewSessionOpener(groups[i].endpoint)
			if err != nil {
				return err
			}
			defer opener.Close()
			return work(opener, &groups[i])
		})
	}
	return group.Wait()
}
