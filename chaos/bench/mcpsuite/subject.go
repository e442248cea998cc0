package mcpsuite

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/callboard/callboard/chaos/bench"
	"github.com/callboard/callboard/chaos/client"
	"github.com/callboard/callboard/chaos/process"
)

// raisedLimits puts the limits out of reach. Every request is still counted against them.
var raisedLimits = []string{"--calls-per-minute=10000000", "--project-sessions=10000000", "--org-sessions=10000000"}

// A subject is a running server with one project to load.
type subject struct {
	*process.Server
	admin   client.Endpoint // Only Callboard has one.
	project client.Project

	mutex   sync.Mutex
	clients []io.Closer
}

func (s *Suite) start(ctx context.Context, name string, cores process.Cores, flags []string) (*subject, error) {
	if name == bench.Callboard {
		return s.startCallboard(ctx, cores, flags...)
	}
	args := func(addr, _ string) []string {
		return []string{"-sdk", name, "-listen", addr, "-profile", s.profile.path}
	}
	server, err := process.Start(ctx, process.Spec{Binary: s.peers, Args: args, Cores: cores})
	if err != nil {
		return nil, err
	}
	// A peer ignores the key, which is sent so that all requests are the same size.
	project := s.profile.project
	project.Addr = server.Addr
	return &subject{Server: server, project: project}, nil
}

func (s *Suite) startCallboard(ctx context.Context, cores process.Cores, flags ...string) (*subject, error) {
	token := rand.Text() + rand.Text()
	spec := process.CallboardSpec(s.callboard, token, slices.Concat(raisedLimits, flags)...)
	spec.Cores = cores
	server, err := process.Start(ctx, spec)
	if err != nil {
		return nil, err
	}
	started := &subject{Server: server, admin: client.Endpoint{Addr: server.Addr, Key: token}}
	projects, err := started.createOrg("bench", 1)
	if err != nil {
		return nil, errors.Join(server.WithLogTail(err), server.Close())
	}
	started.project = projects[0]
	return started, nil
}

func (s *subject) createOrg(name string, projectCount int) ([]client.Project, error) {
	admin, err := s.admin.Dial()
	if err != nil {
		return nil, err
	}
	defer admin.Close()
	orgID, err := admin.CreateOrg(name)
	projects := make([]client.Project, projectCount)
	for i := 0; i < projectCount && err == nil; i++ {
		projects[i], err = admin.CreateProject(orgID, fmt.Sprintf("project-%d", i))
	}
	return projects, err
}

// closeLater keeps a client open until the subject is closed. It is safe for concurrent use.
func (s *subject) closeLater(open io.Closer) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.clients = append(s.clients, open)
}

// Close kills the server and then closes its clients. In that order the connections spend TIME_WAIT on
// the server's port, and do not use up the ephemeral ports.
func (s *subject) Close() error {
	err := s.Server.Close()
	for _, open := range s.clients {
		_ = open.Close() // There is no server left to take its leave.
	}
	return err
}
