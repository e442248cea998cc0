package wire

import (
	"fmt"
	"math"
	"strings"
	"time"
)

// Time is an instant in Unix nanoseconds, never a duration. In JSON it is ISO 8601 in
// UTC, to the millisecond.
type Time int64

// Now returns the current time.
func Now() Time { return At(time.Now()) }

// At converts a time.Time to a Time, saturating outside the years 1678 to 2262.
func At(t time.Time) Time { return Time(t.Sub(time.Unix(0, 0))) }

// Go converts the instant to a time.Time in UTC.
func (t Time) Go() time.Time { return time.Unix(0, int64(t)).UTC() }

// Add returns t+d, saturating at Earliest and Latest.
func (t Time) Add(d time.Duration) Time {
	switch sum := t + Time(d); {
	case d > 0 && sum < t:
		return Latest
	case d < 0 && sum > t:
		return Earliest
	default:
		return sum
	}
}

// Sub returns the duration from earlier to t. The two must be within 292 years of each other.
func (t Time) Sub(earlier Time) time.Duration { return time.Duration(t - earlier) }

// Earliest and Latest are the extreme instants, for a window that is open on one side.
const (
	Earliest Time = math.MinInt64
	Latest   Time = math.MaxInt64
)

const layout = "2006-01-02T15:04:05.000Z"

// String formats the instant as ISO 8601 in UTC, to the millisecond.
func (t Time) String() string { return t.Go().Format(layout) }

// MarshalText formats the instant as ISO 8601 in UTC, to the millisecond.
func (t Time) MarshalText() ([]byte, error) { return t.Go().AppendFormat(nil, layout), nil }

// UnmarshalText accepts the same forms as ParseTime.
func (t *Time) UnmarshalText(text []byte) (err error) {
	*t, err = ParseTime(string(text))
	return err
}

// ParseTime reads ISO 8601 with any offset, with none (UTC), with a space for
// the T, or a date alone.
func ParseTime(text string) (Time, error) {
	clean := strings.ToUpper(strings.TrimSpace(text))
	clean = strings.ReplaceAll(strings.Replace(clean, " ", "T", 1), " ", "")
	clean = strings.TrimSuffix(clean, "UTC")
	for _, clock := range []string{"T15:04:05", "T15:04", "T15", ""} {
		for _, zone := range []string{"Z07:00", "", "Z0700", "Z07"} {
			if t, err := time.Parse(time.DateOnly+clock+zone, clean); err == nil {
				return At(t), nil
			}
		}
	}
	return 0, fmt.Errorf("%.60q is not an ISO 8601 time such as 2026-10-13T09:14:02Z or 2026-10-13", text)
}
