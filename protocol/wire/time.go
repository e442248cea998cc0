package wire

import (
	"fmt"
	"math"
	"strings"
	"time"
)

// Time is an instant in Unix nanoseconds. In JSON it is ISO 8601 in UTC, to the
// millisecond.
type Time int64

// Now reads the clock.
func Now() Time { return At(time.Now()) }

// At converts t, saturating outside the years 1678 to 2262.
func At(t time.Time) Time { return Time(t.Sub(time.Unix(0, 0))) }

// Go returns the instant in UTC.
func (t Time) Go() time.Time { return time.Unix(0, int64(t)).UTC() }

// Add moves the instant, saturating as At does.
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

// The ends of time, for a window that is open on one side.
const (
	Earliest Time = math.MinInt64
	Latest   Time = math.MaxInt64
)

const layout = "2006-01-02T15:04:05.000Z"

func (t Time) String() string { return t.Go().Format(layout) }

// MarshalText writes the form that String does.
func (t Time) MarshalText() ([]byte, error) { return t.Go().AppendFormat(nil, layout), nil }

// UnmarshalText reads what ParseTime does.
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
