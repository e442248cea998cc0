package directory

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/callboard/callboard/protocol/fault"
)

// Duration is a time.Duration that is written as text, and may count in days:
// "30d", "1d12h", "90m", "0". It is never negative.
type Duration time.Duration

const day = 24 * time.Hour

// String writes whole days, hours or minutes as "30d", "12h" or "90m", and any other duration as
// time.Duration does.
func (d Duration) String() string {
	whole := time.Duration(d)
	for n, unit := range []time.Duration{day, time.Hour, time.Minute} {
		if whole >= unit && whole%unit == 0 {
			return strconv.FormatInt(int64(whole/unit), 10) + "dhm"[n:n+1]
		}
	}
	return whole.String()
}

// MarshalText writes the form that String does.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText reads what time.ParseDuration does, after an optional count of days.
func (d *Duration) UnmarshalText(text []byte) error {
	count, clock, hasDays := strings.Cut(strings.TrimSpace(string(text)), "d")
	switch {
	case !hasDays:
		count, clock = "0", count
	case clock == "":
		clock = "0"
	}
	days, daysErr := strconv.ParseUint(count, 10, 32)
	rest, restErr := time.ParseDuration(clock)
	if daysErr != nil || restErr != nil || rest < 0 || days > uint64((math.MaxInt64-rest)/day) {
		return fault.Invalid("%.60q is not a duration such as 30d, 12h or 0.", text)
	}
	*d = Duration(time.Duration(days)*day + rest)
	return nil
}
