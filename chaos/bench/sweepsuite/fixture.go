package sweepsuite

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/chaos/bench"
	"github.com/callboard/callboard/chaos/client"
	"github.com/callboard/callboard/chaos/process"
	"github.com/callboard/callboard/chaos/toolscript"
	"github.com/callboard/callboard/protocol/otlp"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

const (
	idleWindow  = 100 * time.Millisecond
	waitTimeout = time.Minute
)

// A fixture is a running server that holds one input at one size.
type fixture struct {
	input
	timingRecorder
	env    *bench.Environment
	server *process.Server
	admin  client.Endpoint
	// adminConn stays open for the requests of the admin API.
	adminConn *client.Conn
	// receiver accepts the deliveries of alerts.
	receiver *httptest.Server
	grpcAddr string
	end      wire.Time
	projects []*project
	rotation int
}

type project struct {
	client.Project
	sent int // Spans.
}

// startFixture starts an empty server, which the caller must close.
func (s *Suite) startFixture(ctx context.Context, in input) (*fixture, error) {
	grpcAddr, err := process.FreeAddr()
	if err != nil {
		return nil, err
	}
	token := rand.Text() + rand.Text()
	server, err := process.Start(ctx, process.CallboardSpec(s.env.Binary, token,
		"--calls-per-minute=10000000", "--tools=all", "--grpc-listen", grpcAddr, "--allow-outbound=127.0.0.1"))
	if err != nil {
		return nil, err
	}
	admin := client.Endpoint{Addr: server.Addr, Key: token}
	adminConn, err := admin.Dial()
	if err != nil {
		return nil, errors.Join(err, server.Close())
	}
	return &fixture{
		input: in, timingRecorder: timingRecorder{times: map[operation]map[string][]time.Duration{}},
		env: s.env, server: server, admin: admin, adminConn: adminConn, grpcAddr: grpcAddr, end: wire.Now(),
		receiver: httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})),
	}, nil
}

// close stops the servers, and removes the exported files.
func (s *fixture) close() error {
	s.receiver.Close()
	err := errors.Join(s.adminConn.Close(), s.server.Close())
	for _, format := range exportFormats {
		err = errors.Join(err, os.RemoveAll(s.exportPath(format)))
	}
	return err
}

// load creates and fills the input's projects, and waits until the server is idle.
func (s *fixture) load(ctx context.Context, scale float64) error {
	scaled := func(count int) int { return int(math.Ceil(scale * float64(count))) }
	tenants, spans := 1, scaled(s.spans)
	if s.tenants > 1 {
		tenants, spans = scaled(s.tenants), s.spans
	}
	for n := range tenants {
		org, err := s.adminConn.CreateOrg(fmt.Sprint("sweep ", n))
		if err != nil {
			return err
		}
		made, err := s.adminConn.CreateProject(org, "sweep")
		if err != nil {
			return err
		}
		s.projects = append(s.projects, &project{Project: made})
		if err := errors.Join(s.fill(ctx, s.projects[n], spans), s.addMembers(s.projects[n], scaled(s.members))); err != nil {
			return err
		}
	}
	return s.server.AwaitIdle(ctx, idleWindow)
}

func (s *fixture) fill(ctx context.Context, p *project, spans int) error {
	conn, err := p.Dial()
	if err != nil {
		return err
	}
	defer conn.Close()
	// With trace 0, these are the three failures that make the server draft a fix.
	err = conn.IngestWithRetry(ctx, otlp.Encode([]trace.Record{s.span(s.end, -failEvery, 0), s.span(s.end, -2*failEvery, 0)}))
	for err == nil && p.sent < spans {
		err = conn.IngestWithRetry(ctx, otlp.Encode(s.batch(p)))
	}
	if err != nil {
		return err
	}
	// The indexer puts off a large trace until it is read, which the first timed read must not pay for.
	session, err := client.OpenStateless(p.Endpoint)
	if err != nil {
		return err
	}
	return errors.Join(awaitIndex(ctx, session), session.Close())
}

// batch makes a project's next request.
func (s *fixture) batch(p *project) []trace.Record {
	spans := make([]trace.Record, s.perRequest)
	for n := range spans {
		spans[n] = s.span(s.end, p.sent/s.perTrace, p.sent%s.perTrace)
		p.sent++
	}
	return spans
}

// nextProject takes the projects in rotation.
func (s *fixture) nextProject() *project {
	s.rotation++
	return s.projects[s.rotation%len(s.projects)]
}

var transports = []struct {
	name string
	open client.Transport
}{{"streamable", client.OpenStreamable}, {"stateless", client.OpenStateless}, {"sse", client.OpenSSE}, {"websocket", client.OpenWebSocket}}

// timeTools times the tool script and the prompts on each transport.
func (s *fixture) timeTools(ctx context.Context) error {
	for _, transport := range transports {
		session, err := transport.open(s.nextProject().Endpoint)
		if err != nil {
			return err
		}
		if err := errors.Join(s.timeScript(ctx, session, transport.name), s.timePrompts(session, transport.name), session.Close()); err != nil {
			return fmt.Errorf("%s: %w", transport.name, err)
		}
	}
	return nil
}

func (s *fixture) timeScript(ctx context.Context, session *client.Session, transport string) error {
	if err := session.Request("tools/list", nil, func(result gjson.Result) error { return toolscript.CheckCoverage(result.Get("tools")) }); err != nil {
		return err
	}
	vars := toolscript.NewVariables(traceID(0).String(), commonWord, rand.Text(), scriptUser)
	if err := errors.Join(awaitIndex(ctx, session), awaitDraft(ctx, session, vars)); err != nil {
		return err
	}
	for _, step := range slices.Concat(toolscript.EveryTool, toolscript.ReadVariants, toolscript.WideQueries(sessionID(0), itemKey)) {
		took, err := vars.Call(session, step)
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		s.record(operation{step.Tool, step.Variant}, transport, took)
	}
	return nil
}

// awaitDraft waits until the server has drafted a fix.
func awaitDraft(ctx context.Context, session *client.Session, vars toolscript.Variables) error {
	for end := time.Now().Add(waitTimeout); ; time.Sleep(idleWindow) {
		if _, err := vars.Call(session, toolscript.ListDrafts); !errors.Is(err, toolscript.ErrMissingValue) || time.Now().After(end) || ctx.Err() != nil {
			return err
		}
	}
}

// awaitIndex searches, for nothing, until the index is complete. Each search waits for it a while.
func awaitIndex(ctx context.Context, session *client.Session) (err error) {
	for complete := false; !complete && err == nil; {
		err = errors.Join(ctx.Err(), session.Call("search_traces", client.Params{"tag": "none"}, func(answer gjson.Result) error {
			complete = answer.Get("index_complete").Bool()
			return nil
		}))
	}
	return err
}
