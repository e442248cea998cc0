package workload

import (
	"context"
	"errors"

	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	logspb "go.opentelemetry.io/proto/otlp/logs/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"
)

// AsLogs returns a spool in dir with the same requests as OTLP logs, for a server that stores logs. Each span
// becomes a log record with its ids, start time and attributes, and with its name as the body. The
// caller must Close the spool.
func (s *Spool) AsLogs(ctx context.Context, dir string) (*Spool, error) {
	return newSpool(dir, func(logs *Spool) (err error) {
		var body []byte
		for _, request := range s.Requests {
			if body, err = s.Read(request, body); err != nil {
				return err
			}
			converted, err := spansToLogs(body)
			if err := errors.Join(err, ctx.Err()); err != nil {
				return err
			}
			if err := logs.write(converted, request.Spans); err != nil {
				return err
			}
		}
		return nil
	})
}

// spansToLogs converts a protobuf export of spans to one of log records.
func spansToLogs(export []byte) ([]byte, error) {
	var traces tracepb.TracesData
	if err := proto.Unmarshal(export, &traces); err != nil {
		return nil, err
	}
	var logs logspb.LogsData
	for _, resource := range traces.GetResourceSpans() {
		resourceLogs := &logspb.ResourceLogs{Resource: resource.GetResource()}
		logs.ResourceLogs = append(logs.ResourceLogs, resourceLogs)
		for _, scope := range resource.GetScopeSpans() {
			scopeLogs := &logspb.ScopeLogs{Scope: scope.GetScope()}
			resourceLogs.ScopeLogs = append(resourceLogs.ScopeLogs, scopeLogs)
			for _, span := range scope.GetSpans() {
				scopeLogs.LogRecords = append(scopeLogs.LogRecords, &logspb.LogRecord{
					TraceId: span.GetTraceId(), SpanId: span.GetSpanId(), TimeUnixNano: span.GetStartTimeUnixNano(), Attributes: span.GetAttributes(),
					Body: &commonpb.AnyValue{Value: &commonpb.AnyValue_StringValue{StringValue: span.GetName()}},
				})
			}
		}
	}
	return proto.Marshal(&logs)
}
