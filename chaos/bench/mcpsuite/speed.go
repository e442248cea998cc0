package mcpsuite

import (
	"context"
	"fmt"
	"time"

	"github.com/callboard/callboard/chaos/bench"
	"github.com/callboard/callboard/chaos/client"
)

// A workload connects one client to a server, and returns what the client repeats.
type workload func(*subject) (bench.Operation, error)

// speed returns a function that measures the throughput of a workload.
func (s *Suite) speed(connect workload) sampleFunc {
	return func(ctx context.Context, server *subject) (bench.Sample, error) {
		return s.load(ctx, server, connect, s.Duration)
	}
}

// load connects --connections clients and measures their throughput.
func (s *Suite) load(ctx context.Context, server *subject, connect workload, duration time.Duration) (_ bench.Sample, err error) {
	operations := make([]bench.Operation, s.Connections)
	for i := range operations {
		if operations[i], err = connect(server); err != nil {
			return bench.Sample{}, err
		}
	}
	return bench.Throughput(ctx, server.Server, operations, duration)
}

// manyProjects measures the throughput of calls when each client has a project and an organization of
// its own. A peer has no projects, so its clients share one.
func (s *Suite) manyProjects(ctx context.Context, server *subject) (bench.Sample, error) {
	made := 0
	return s.load(ctx, server, func(server *subject) (bench.Operation, error) {
		if server.admin.Key != "" {
			made++
			projects, err := server.createOrg(fmt.Sprintf("org-%d", made), 1)
			if err != nil {
				return nil, err
			}
			server.project = projects[0]
		}
		return whoami(client.OpenStreamable)(server)
	}, s.Duration)
}

func whoami(transport client.Transport) workload {
	return func(server *subject) (bench.Operation, error) {
		params := client.Params{"name": "whoami", "arguments": client.Params{}}
		return repeat(server, transport, "tools/call", params, client.ToolResult(client.Field("project_id", server.project.ID)))
	}
}

func (s *Suite) listTools(server *subject) (bench.Operation, error) {
	return repeat(server, client.OpenStreamable, "tools/list", nil, s.profile.checkList)
}

func openAndClose(server *subject) (bench.Operation, error) {
	opener, err := client.NewSessionOpener(server.project.Endpoint)
	if err != nil {
		return nil, err
	}
	server.closeLater(opener)
	return opener.OpenAndClose, nil
}

// repeat opens a session and returns an operation that sends one request in it. It sends the request
// once itself, so that the full check of the first reply is not timed.
func repeat(server *subject, transport client.Transport, method string, params client.Params, check client.Check) (bench.Operation, error) {
	session, err := transport(server.project.Endpoint)
	if err != nil {
		return nil, err
	}
	server.closeLater(session)
	request, err := session.Prepare(method, params, check)
	if err != nil {
		return nil, err
	}
	return func() error { return session.Do(request) }, session.Do(request)
}
