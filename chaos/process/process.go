// Package process builds, starts, watches and ends real servers on loopback.
// It imports nothing of the project.
package process

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	// startStopTimeout bounds a start or a stop. It is long, since the machine may be busy.
	startStopTimeout = 2 * time.Minute
	logTail          = 2000
)

// A Spec says how to run a server, which must answer GET /readyz.
type Spec struct {
	Binary string
	// Args returns the command line, given the address to listen on and a folder that is the server's own.
	Args func(addr, home string) []string
	// Env is added to this process's environment, less its settings for
	// Callboard and for Go's runtime: servers run on their defaults.
	Env []string
	// Cores pins the server to those processors. Nil lets it use all.
	Cores Cores
	// ReadyStatus, if set, is the status of /readyz that counts as ready instead of 200, for a server that
	// has no such route.
	ReadyStatus int
	// TmpfsBytes, if set, makes the server's Data a tmpfs of that size until Close. See CanMount.
	TmpfsBytes int64
	// PipeLog has this process write the server's log, so that FailWrites does not affect it.
	PipeLog bool
}

// A Server is a process that keeps its address and its folder across restarts.
// Its methods are not for concurrent use.
type Server struct {
	Addr string

	spec    Spec
	home    string
	mounted bool
	command *exec.Cmd
	exited  chan struct{}
}

// Start runs a server and waits until it is ready. The caller must Close it.
func Start(ctx context.Context, spec Spec) (*Server, error) {
	server, err := New(spec)
	if err != nil {
		return nil, err
	}
	if err := server.Restart(ctx); err != nil {
		return nil, errors.Join(err, server.Close())
	}
	return server, nil
}

// New gives a server its address and an empty folder, and does not run it. The caller must Close it.
func New(spec Spec) (*Server, error) {
	addr, err := FreeAddr()
	if err != nil {
		return nil, err
	}
	home, err := os.MkdirTemp("", "callboard-chaos-")
	if err != nil {
		return nil, err
	}
	server := &Server{Addr: addr, spec: spec, home: home}
	if spec.TmpfsBytes > 0 {
		if err := server.mountData(); err != nil {
			return nil, errors.Join(err, server.Close())
		}
	}
	return server, nil
}

// Restart kills the server if it runs, starts it, and waits until it is ready.
func (s *Server) Restart(ctx context.Context) error {
	if err := s.Launch(); err != nil {
		return err
	}
	return s.AwaitReady(ctx)
}

// Stop sends SIGTERM, and fails unless the server then exits with status 0.
func (s *Server) Stop() error { return s.StopWithin(startStopTimeout) }

// StopWithin sends SIGTERM, and fails unless the server exits with status 0 within the limit.
func (s *Server) StopWithin(limit time.Duration) error {
	if err := s.Terminate(limit); err != nil {
		return err
	}
	if state := s.command.ProcessState; !state.Success() {
		return s.WithLogTail(fmt.Errorf("after SIGTERM: %s", state))
	}
	return nil
}

// Terminate sends SIGTERM, and fails unless the server exits in time, with any status. One that is late gets Quit.
func (s *Server) Terminate(limit time.Duration) error {
	if s.signalAndWait(syscall.SIGTERM, limit) {
		return nil
	}
	defer s.Quit()
	return s.WithLogTail(fmt.Errorf("still running %v after SIGTERM", limit))
}

// Quit ends the server with SIGQUIT, on which a Go program prints its goroutines to the Log.
func (s *Server) Quit() {
	if s.command != nil && !s.signalAndWait(syscall.SIGQUIT, 5*time.Second) {
		s.Kill()
	}
}

func (s *Server) signalAndWait(signal os.Signal, limit time.Duration) (exited bool) {
	_ = s.command.Process.Signal(signal) // It fails only if the server has gone already.
	select {
	case <-s.exited:
		return true
	case <-time.After(limit):
		return false
	}
}

// ExitCode reports whether the server has exited, and with what status. That is -1 if a signal ended it.
func (s *Server) ExitCode() (code int, exited bool) {
	select {
	case <-s.exited:
		return s.command.ProcessState.ExitCode(), true
	default:
		return 0, false
	}
}

// Kill ends the server without warning, and waits until it has gone.
func (s *Server) Kill() {
	if s.command == nil {
		return
	}
	_ = s.command.Process.Kill() // It fails only if the server has gone already.
	<-s.exited
}

// Pause freezes the server with SIGSTOP.
func (s *Server) Pause() error { return s.command.Process.Signal(syscall.SIGSTOP) }

// Resume undoes Pause.
func (s *Server) Resume() error { return s.command.Process.Signal(syscall.SIGCONT) }

// ExitError returns an error that says how the server exited, or nil while it runs.
func (s *Server) ExitError() error {
	select {
	case <-s.exited:
		return s.WithLogTail(errors.New(s.command.ProcessState.String()))
	default:
		return nil
	}
}

// Close kills the server, unmounts its tmpfs and removes its folder. It may be called again.
func (s *Server) Close() error {
	s.Kill()
	if s.mounted {
		if err := unmount(s.Data()); err != nil {
			return err
		}
		s.mounted = false
	}
	return os.RemoveAll(s.home)
}

// Usage reads what the server has used since it last started.
func (s *Server) Usage() (Usage, error) { return usageOf(s.command.Process.Pid) }

// Data is the folder in which a server keeps what it stores.
func (s *Server) Data() string { return DataIn(s.home) }

// DataIn returns the data folder of a server, given the home folder that Spec.Args receives.
func DataIn(home string) string { return filepath.Join(home, "data") }

var crashLine = regexp.MustCompile(`(?m)^(panic|fatal error): `)

// WithLogTail adds the end of the server's log to an error. Nil stays nil.
func (s *Server) WithLogTail(err error) error {
	log := s.Log()
	if err == nil || len(log) == 0 || errors.Is(err, context.Canceled) {
		return err
	}
	// The stacks that follow a crash would push its cause out of the end.
	if crash := crashLine.FindStringIndex(log); crash != nil {
		log = log[:min(len(log), crash[0]+logTail*3/4)]
	}
	return fmt.Errorf("%w\nthe server's log ends:\n%s", err, log[max(0, len(log)-logTail):])
}

// Log is all that the server has printed, in every run.
func (s *Server) Log() string {
	log, _ := os.ReadFile(s.logPath()) // One that never ran has printed nothing.
	return string(log)
}

func (s *Server) logPath() string { return filepath.Join(s.home, "log") }

// Launch kills the server if it runs, and starts it without waiting.
func (s *Server) Launch() error {
	s.Kill()
	log, err := os.OpenFile(s.logPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	var output io.Writer = log
	if s.spec.PipeLog {
		output = struct{ io.Writer }{log} // Package exec makes a pipe for anything but a file.
	}

	command := s.spec.Cores.command(s.spec.Binary, s.spec.Args(s.Addr, s.home))
	command.Env = slices.Concat(slices.DeleteFunc(os.Environ(), isSetting), s.spec.Env, command.Env)
	command.Stdout, command.Stderr, command.SysProcAttr = output, output, dieWithParent()
	if err := command.Start(); err != nil {
		return errors.Join(err, log.Close())
	}
	exited := make(chan struct{})
	s.command, s.exited = command, exited
	go func() {
		_ = command.Wait() // The outcome is kept in ProcessState.
		log.Close()
		close(exited)
	}()
	return nil
}

// AwaitReady polls /readyz until it succeeds. It kills a server that does not become ready in time.
func (s *Server) AwaitReady(ctx context.Context) error {
	if err := s.pollReady(ctx); err != nil {
		s.Kill()
		return s.WithLogTail(fmt.Errorf("%s did not become ready: %w", filepath.Base(s.spec.Binary), err))
	}
	return nil
}

func (s *Server) pollReady(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startStopTimeout)
	defer cancel()
	for !s.Ready() {
		select {
		case <-s.exited:
			return errors.New(s.command.ProcessState.String())
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(10 * time.Millisecond):
		}
	}
	return nil
}

var readinessClient = http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 10 * time.Second}

// Ready asks /readyz once. It may be called concurrently with the other methods.
func (s *Server) Ready() bool {
	reply, err := readinessClient.Get("http://" + s.Addr + "/readyz")
	if err != nil {
		return false
	}
	reply.Body.Close()
	return reply.StatusCode == cmp.Or(s.spec.ReadyStatus, http.StatusOK)
}

// isSetting reports whether an environment variable configures Callboard or Go's runtime.
func isSetting(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	return strings.HasPrefix(name, "CALLBOARD_") || slices.Contains([]string{"GOGC", "GOMEMLIMIT", "GOMAXPROCS", "GODEBUG"}, name)
}

// FreeAddr picks a port below the ephemeral range, where no outgoing
// connection takes it during a restart.
func FreeAddr() (string, error) {
	const first, last = 15000, 32000
	for range 100 {
		if listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", first+rand.IntN(last-first))); err == nil {
			return listener.Addr().String(), listener.Close()
		}
	}
	return "", fmt.Errorf("no free loopback port between %d and %d", first, last)
}
