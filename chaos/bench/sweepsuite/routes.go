package sweepsuite

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/callboard/callboard/chaos/client"
	"github.com/callboard/callboard/protocol/trace"
)

const grpcType = "application/grpc"

// A route is one path and encoding of ingest.
type route struct {
	name, path, mediaType string
	encode                func([]trace.Record) ([]byte, error)
	// accepted is how a reply starts that has taken everything, or for metrics, that has counted them. A reply in protobuf is then empty.
	accepted string
}

var routes = []route{
	{"/v1/traces protobuf", "/v1/traces", client.Protobuf, tracesProtobuf, ""},
	{"/v1/traces JSON", "/v1/traces", client.JSON, tracesJSON, "{}"},
	{"gRPC traces", "/opentelemetry.proto.collector.trace.v1.TraceService/Export", grpcType, tracesProtobuf, ""},
	{"/v1/logs protobuf", "/v1/logs", client.Protobuf, logsProtobuf, ""},
	{"/v1/logs JSON", "/v1/logs", client.JSON, logsJSON, "{}"},
	{"gRPC logs", "/opentelemetry.proto.collector.logs.v1.LogsService/Export", grpcType, logsProtobuf, ""},
	{"/v1/metrics", "/v1/metrics", client.JSON, metricsJSON, `{"partialSuccess"`},
	{"/v1/trace", "/v1/trace", client.JSON, nestedTrace, `{"trace_id"`},
	{"/v1/evaluations", "/v1/evaluations", client.JSON, evaluation, `{"evaluation_id"`},
}

// timeIngest sends a request on each route in each compression. The clock stops when it can be searched.
func (s *fixture) timeIngest(ctx context.Context) error {
	var h2c http.Protocols
	h2c.SetUnencryptedHTTP2(true)
	plain, grpc := &http.Transport{}, &http.Transport{Protocols: &h2c}
	defer plain.CloseIdleConnections()
	defer grpc.CloseIdleConnections()
	for _, r := range routes {
		via, addr := plain, s.server.Addr
		if r.mediaType == grpcType {
			via, addr = grpc, s.grpcAddr
		}
		for _, c := range compressions {
			if err := s.timeRequest(ctx, via, addr, r, c); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *fixture) timeRequest(ctx context.Context, via http.RoundTripper, addr string, r route, c compression) error {
	ctx, cancel := context.WithTimeout(ctx, waitTimeout)
	defer cancel()
	p := s.nextProject()
	if strings.Contains(r.path, "logs") { // They join the spans that were sent last.
		p.sent -= s.perRequest
	}
	body, err := r.encode(s.batch(p))
	if err != nil {
		return err
	}
	if body, err = c.apply(body); err != nil {
		return err
	}
	header := http.Header{"X-Api-Key": {p.Key}, "Content-Type": {r.mediaType}, "Content-Encoding": {c.name}}
	if r.mediaType == grpcType {
		header = http.Header{"X-Api-Key": {p.Key}, "Content-Type": {grpcType}, "Grpc-Encoding": {c.name}}
		body = append(binary.BigEndian.AppendUint32([]byte{c.grpcFlag}, uint32(len(body))), body...)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+addr+r.path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = header
	session, err := client.OpenStateless(p.Endpoint)
	if err != nil {
		return err
	}
	defer session.Close()
	return s.time(operation{name: r.name}, c.name, func() error {
		reply, err := via.RoundTrip(request)
		if err != nil {
			return err
		}
		defer reply.Body.Close()
		return errors.Join(r.check(reply), awaitIndex(ctx, session))
	})
}

func (r route) check(reply *http.Response) error {
	body, err := io.ReadAll(reply.Body)
	if err != nil {
		return err
	}
	if r.mediaType == grpcType {
		if reply.Trailer.Get("Grpc-Status") != "0" {
			return fmt.Errorf("the call failed: %s", reply.Header.Get("Grpc-Message"))
		}
		body = bytes.TrimPrefix(body, make([]byte, 5)) // The frame of an empty message.
	}
	if reply.StatusCode/100 != 2 || !bytes.HasPrefix(body, []byte(r.accepted)) || r.accepted == "" && len(body) > 0 {
		return fmt.Errorf("not all was accepted: %s %.300q", reply.Status, body)
	}
	return nil
}
