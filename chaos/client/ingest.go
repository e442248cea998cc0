package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"
)

// The media types of OTLP over HTTP.
const (
	Protobuf = "application/x-protobuf"
	JSON     = "application/json"
)

const (
	maxRetries = 60 // Of one request.
	// An ExportTraceServiceResponse that rejects nothing is empty, or holds an empty partial_success.
	emptyPartialSuccess = "\n\x00"
)

// Ingest posts an OTLP trace export. The reply, which tells of any spans that
// were refused, is valid until the connection's next request.
func (c *Conn) Ingest(mediaType string, export []byte) ([]byte, error) {
	return c.do("POST /v1/traces", export, "Content-Type: ", mediaType, "\r\n")
}

// IngestWithRetry sends a protobuf export until it is accepted, waiting for the Retry-After of each
// 503. It fails if any span is rejected.
func (c *Conn) IngestWithRetry(ctx context.Context, body []byte) error {
	for retries := 0; ctx.Err() == nil; retries++ {
		reply, err := c.Ingest(Protobuf, body)
		statusErr, refused := errors.AsType[*StatusError](err)
		switch {
		case refused && statusErr.Status == http.StatusServiceUnavailable && statusErr.RetryAfter > 0 && retries < maxRetries:
			select {
			case <-ctx.Done():
			case <-time.After(statusErr.RetryAfter):
			}
		case err == nil && !slices.Contains([]string{"", emptyPartialSuccess}, string(reply)):
			return fmt.Errorf("spans were rejected: %.300q", reply)
		default:
			return err
		}
	}
	return ctx.Err()
}
