package nested

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/protocol/wire"
)

// fields holds the members of a span's JSON object by name, except children and null
// members.
type fields map[string]gjson.Result

// has reports whether any of the fields is given.
func (f fields) has(names ...string) bool {
	for _, name := range names {
		if f[name].Exists() {
			return true
		}
	}
	return false
}

func isBlank(value gjson.Result) bool {
	return value.Type == gjson.Null || value.Type == gjson.String && strings.TrimSpace(value.Str) == ""
}

// amountOf reads a number that is not negative, or text that spells one.
func amountOf(name string, value gjson.Result) (float64, error) {
	amount, err := strconv.ParseFloat(strings.TrimSpace(wire.TextOf(value)), 64)
	if err != nil || !(amount >= 0 && amount < math.MaxInt64) {
		return 0, fmt.Errorf("%q must be a number that is not negative, not %.40q", name, wire.TextOf(value))
	}
	return amount, nil
}

// timeOf reads ISO 8601, or Unix time in a unit that is inferred from its magnitude. It
// returns 0 for a blank value.
func timeOf(name string, value gjson.Result) (wire.Time, error) {
	if isBlank(value) {
		return 0, nil
	}
	text := strings.TrimSpace(wire.TextOf(value))
	if number, err := amountOf(name, value); err == nil {
		if exact, err := strconv.ParseInt(text, 10, 64); err == nil && number >= 1e17 {
			return wire.Time(exact), nil
		}
		for micros := 1e6; micros >= 1e-3; micros /= 1e3 {
			if scaled := number * micros; scaled >= 1e14 && scaled < 9e15 { // From 1973 to 2255.
				return wire.Time(math.Round(scaled)) * 1000, nil
			}
		}
	}
	at, err := wire.ParseTime(text)
	if err == nil && at < 0 {
		err = errors.New("it is before 1970")
	}
	if err != nil {
		return 0, fmt.Errorf("%q must be a time: %w", name, err)
	}
	return at, nil
}

const longestSpan = 365 * 24 * time.Hour

// durationOf reads a number of milliseconds. It returns -1 for a blank value.
func durationOf(name string, value gjson.Result) (time.Duration, error) {
	if isBlank(value) {
		return -1, nil
	}
	millis, err := amountOf(name, value)
	if err == nil && millis > wire.Millis(longestSpan) {
		err = fmt.Errorf("%q is %s, which is over a year", name, wire.TextOf(value))
	}
	return time.Duration(math.Round(millis * float64(time.Millisecond))), err
}
