package server

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/protocol/otlp"
	"github.com/callboard/callboard/runtime/auth"
	"github.com/callboard/callboard/runtime/demo"
)

// loadDemo ingests the sample traces as an exporter with a key of the first project would.
func (s *Server) loadDemo(ctx context.Context, svc service) error {
	credentials := svc.directory.AllCredentials()
	key := slices.IndexFunc(credentials, func(c *directory.Credential) bool {
		return c.IsKey() && c.Member.IsZero() && c.Project == s.First.Project
	})
	err := demo.Load(ctx, s.config.Data, func(ctx context.Context, body []byte) error {
		if key < 0 {
			return errors.New("the first project, or its last key, has been deleted")
		}
		chunks, _, err := otlp.Traces.Split(body, otlp.Protobuf)
		if err != nil {
			return err
		}
		_, err = svc.Ingest(ctx, auth.Caller{Digest: credentials[key].Digest}, chunks)
		return err
	})
	if err != nil {
		return fmt.Errorf("--demo: %w", err)
	}
	return nil
}
