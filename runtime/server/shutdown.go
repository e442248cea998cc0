package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"
)

const (
	// replyFlushTimeout is how long clients get to read their last replies.
	replyFlushTimeout = 2 * time.Second
	// shutdownGrace is how much longer than a call a whole shutdown may take.
	shutdownGrace = 14 * time.Second
	// failedNodeGrace is how long a node that has failed tries to shut down cleanly. Its
	// shards may have no owner until its process has ended.
	failedNodeGrace = 2 * time.Second
)

// Shutdown refuses new requests with 503, lets running calls finish, closes the
// connections and saves the sessions and budgets. The end of ctx cuts the waiting
// short, but not the saving. Later calls return the first one's result.
//
// It returns by a deadline even if some part does not stop. After an error the process
// should exit, which loses nothing that was acknowledged.
func (s *Server) Shutdown(ctx context.Context) error {
	s.shutdown.Do(func() {
		s.shutdownErr = stopWithin(s.failed, s.config.CallTimeout+shutdownGrace, func() error {
			return errors.Join(s.stopServing(ctx), s.closeData(context.WithoutCancel(ctx)))
		})
	})
	return s.shutdownErr
}

// stopWithin runs stop and waits for it until the limit, or only for failedNodeGrace once
// failed is cancelled.
func stopWithin(failed context.Context, limit time.Duration, stop func() error) error {
	stopped := make(chan error, 1)
	go func() { stopped <- stop() }()
	select {
	case err := <-stopped:
		return errors.Join(context.Cause(failed), err)
	case <-time.After(limit):
		return fmt.Errorf("the shutdown did not finish within %s: what was acknowledged is safe", limit)
	case <-failed.Done():
	}
	select {
	case <-stopped:
	case <-time.After(failedNodeGrace):
	}
	return context.Cause(failed)
}

// stopServing lets the running requests finish, and closes the connections and listeners.
func (s *Server) stopServing(ctx context.Context) error {
	if s.edge != nil {
		s.edge.Drain()
		running, cancel := context.WithTimeout(ctx, s.config.CallTimeout+time.Second)
		defer cancel()
		s.backend.drain(running)

		flushing, cancel := context.WithTimeout(ctx, replyFlushTimeout)
		defer cancel()
		if err := s.edge.Shutdown(flushing); err != nil {
			s.log.Info("not waiting for the remaining connections", "cause", err)
		}
	}
	for _, listener := range [...]net.Listener{s.listener, s.grpcListener} {
		if listener != nil {
			_ = listener.Close() // The edge has closed it, if it got as far as serving.
		}
	}
	return s.serving.Wait()
}

// closeData stops the background work and the backend, and then closes the store.
func (s *Server) closeData(ctx context.Context) error {
	s.cancelServing()
	s.background.Wait()
	if s.backend != nil {
		if err := s.backend.close(ctx); err != nil {
			return err // The store stays open under work that may still use it. What was acknowledged is on disk.
		}
	}
	if s.store != nil {
		return s.store.Close()
	}
	return nil
}
