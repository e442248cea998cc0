package convert

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/protocol/wire"
)

var errNoStart = errors.New("it has no start time")

// timeLayouts are the forms of ISO 8601 that exports use. Each also accepts a fraction of a second.
var timeLayouts = []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07", "2006-01-02T15:04:05"}

// timestamp reads an ISO 8601 time, in UTC unless it names a zone, or a Unix time.
// It returns nanoseconds since the epoch, and 0 for a blank value.
func timestamp(value gjson.Result) (int64, error) {
	text := strings.TrimSpace(wire.TextOf(value))
	if text == "" || text == "NaT" {
		return 0, nil
	}
	for _, layout := range timeLayouts {
		t, err := time.Parse(layout, strings.Replace(text, " ", "T", 1))
		if err == nil && t.Unix() >= 0 && t.Before(time.Unix(0, math.MaxInt64)) {
			return t.UnixNano(), nil
		}
	}
	// From 2001 to 2262, the number of digits tells the unit of a Unix time.
	whole, _, _ := strings.Cut(text, ".")
	if unit := map[int]string{10: "s", 13: "ms", 16: "us", 19: "ns"}[len(whole)]; unit != "" {
		if nanos, err := nanoseconds(text, unit); err == nil {
			return nanos, nil
		}
	}
	return 0, fmt.Errorf("the time %.50q is not ISO 8601, such as 2026-01-31T09:30:00Z, or a Unix time", text)
}

// interval reads the start and end of a span. A span with no end ends when it starts.
func interval(startTime, endTime gjson.Result) (start, end int64, err error) {
	start, startErr := timestamp(startTime)
	end, endErr := timestamp(endTime)
	if start == 0 && startErr == nil {
		startErr = errNoStart
	}
	return start, cmp.Or(end, start), cmp.Or(startErr, endErr)
}

// nanoseconds converts a decimal number of a unit, such as "us", without rounding it to a float.
func nanoseconds(number, unit string) (int64, error) {
	d, err := time.ParseDuration(number + unit)
	if err != nil || strings.Trim(number, "0123456789.") != "" {
		return 0, fmt.Errorf("the time or duration %.50q is not a positive decimal number", number)
	}
	return int64(d), nil
}
