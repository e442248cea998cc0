package otlp

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/wire"
)

const metricsNotStored = "Callboard does not store metrics, only traces and logs. Set OTEL_METRICS_EXPORTER=none to stop sending them."

// metricsSignal serves only to encode a reply.
var metricsSignal = &Signal{rejectedName: "rejectedDataPoints"}

// dataPointPath gives the fields that lead from a metrics request down to its data
// points. Each level maps a field's protobuf number to its JSON name.
var dataPointPath = []map[tag]string{
	{RequestResourcesField: "resourceMetrics"},
	{GroupMembersField: "scopeMetrics"},
	{GroupMembersField: "metrics"},
	{5: "gauge", 7: "sum", 9: "histogram", 10: "exponentialHistogram", 11: "summary"},
	{1: "dataPoints"},
}

// RejectMetrics returns the reply to a metrics export request: a partial success
// that rejects every data point and says why. Exporters do not retry it.
func RejectMetrics(body []byte, enc Encoding) ([]byte, error) {
	rejected := Rejected{Reason: metricsNotStored}
	if enc == JSON {
		if err := wire.CheckObject(body); err != nil {
			return nil, fault.Invalid("The body is not a valid OTLP JSON request: %v.", err)
		}
		rejected.Count = countJSON(gjson.ParseBytes(wire.TrimBOM(body)), dataPointPath)
		return metricsSignal.Reply(rejected, enc), nil
	}
	var valid bool
	rejected.Count, valid = countProtobuf(body, dataPointPath)
	if !valid {
		return nil, fault.Invalid("The body is not a valid OTLP protobuf request. For JSON, set Content-Type to application/json.")
	}
	return metricsSignal.Reply(rejected, enc), nil
}

// countProtobuf counts the messages at the end of path.
func countProtobuf(data []byte, path []map[tag]string) (count int, valid bool) {
	if len(path) == 0 {
		return 1, true
	}
	r := reader{data: data}
	for r.next() {
		if r.tag&7 != delimited || path[0][r.tag>>3] == "" {
			continue
		}
		within, valid := countProtobuf(data[r.from:r.to], path[1:])
		if !valid {
			return 0, false
		}
		count += within
	}
	return count, !r.malformed
}

// countJSON counts the objects at the end of path. A name may also be in snake case.
func countJSON(object gjson.Result, path []map[tag]string) (count int) {
	if !object.IsObject() {
		return 0
	}
	if len(path) == 0 {
		return 1
	}
	for key, value := range object.ForEach {
		for _, name := range path[0] {
			if !strings.EqualFold(strings.ReplaceAll(key.Str, "_", ""), name) {
				continue
			}
			if !value.IsArray() {
				count += countJSON(value, path[1:])
				continue
			}
			for _, element := range value.ForEach {
				count += countJSON(element, path[1:])
			}
		}
	}
	return count
}
