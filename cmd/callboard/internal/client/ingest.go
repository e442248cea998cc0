package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync/atomic"

	"github.com/tidwall/gjson"
	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/callboard/callboard/protocol/otlp"
)

// These errors classify a failed export by what the sender should do next. Any other
// error, except a BusyError, is final.
var (
	ErrInvalid     = errors.New("the server refused it")
	ErrTooLarge    = errors.New("it is larger than the server, or a proxy before it, takes")
	ErrUnreachable = errors.New("cannot reach")
)

// Ingest is a client of the OTLP endpoints. It may be used concurrently.
type Ingest struct {
	*connection
	project *atomic.Pointer[Project]
}

// Project is the project that a key writes to.
type Project struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

// NewIngest returns a client whose secret is a project key.
func NewIngest(target Target) (Ingest, error) {
	c, err := connect(target, projectKey)
	return Ingest{c, new(atomic.Pointer[Project])}, err
}

// Project returns the key's project, which the server names in its answers to exports.
// If there has been none, it sends an empty export. It returns nil if the server does not say.
func (i Ingest) Project(ctx context.Context) (*Project, error) {
	if project := i.project.Load(); project != nil {
		return project, nil
	}
	_, err := i.Export(ctx, otlp.Traces, otlp.JSON, []byte("{}"))
	return i.project.Load(), err
}

// Export sends one request. Without an error, all but the rejected records are stored.
func (i Ingest) Export(ctx context.Context, signal *otlp.Signal, enc otlp.Encoding, body []byte) (otlp.Rejected, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	path := "/v1/traces"
	if signal == otlp.Logs {
		path = "/v1/logs"
	}
	response, err := i.send(ctx, http.MethodPost, path, body, map[string]string{"Content-Type": enc.ContentType()})
	if err != nil {
		return otlp.Rejected{}, err
	}
	defer response.Body.Close()
	id := response.Header.Get("Callboard-Project-Id")
	if name, err := url.PathUnescape(response.Header.Get("Callboard-Project-Name")); id != "" && err == nil {
		i.project.Store(&Project{id, name})
	}
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		return otlp.Rejected{}, i.unreachable(err)
	}
	if response.StatusCode == http.StatusOK {
		if rejected, ok := partialSuccess(answer, enc); ok && response.Header.Get("Content-Type") == enc.ContentType() {
			return rejected, nil
		}
		return otlp.Rejected{}, i.unexpectedResponse(response)
	}
	return otlp.Rejected{}, i.exportError(response, answer)
}

// partialSuccess reads the rejected records from an export's reply. ok is false if the reply
// is malformed.
func partialSuccess(answer []byte, enc otlp.Encoding) (rejected otlp.Rejected, ok bool) {
	if enc == otlp.JSON {
		partial := gjson.GetBytes(answer, "partialSuccess")
		return otlp.Rejected{Count: int(partial.Get("rejected*").Int()), Reason: partial.Get("errorMessage").Str}, gjson.ValidBytes(answer)
	}
	var reply collector.ExportTraceServiceResponse // The reply for logs has the same fields.
	err := proto.Unmarshal(answer, &reply)
	partial := reply.GetPartialSuccess()
	return otlp.Rejected{Count: int(partial.GetRejectedSpans()), Reason: partial.GetErrorMessage()}, err == nil
}

// exportError converts a failed export's response to an error.
func (i Ingest) exportError(response *http.Response, answer []byte) error {
	message := gjson.GetBytes(answer, "message").Str
	if refused := new(status.Status); response.Header.Get("Content-Type") == otlp.Protobuf.ContentType() && proto.Unmarshal(answer, refused) == nil {
		message = refused.GetMessage()
	}
	if busy := i.busyError(response, message); busy != nil {
		return busy
	}
	switch code := response.StatusCode; {
	case code == http.StatusRequestEntityTooLarge:
		return ErrTooLarge
	case code == http.StatusUnauthorized, message == "":
		return cmp.Or(i.responseError(response, answer), i.unexpectedResponse(response))
	case code == http.StatusBadRequest:
		return fmt.Errorf("%w: %s", ErrInvalid, message)
	}
	return errors.New(message)
}
