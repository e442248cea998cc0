package aggregate

import (
	"time"

	"github.com/callboard/callboard/protocol/wire"
)

// Period is the width of a bucket of time. Buckets are in UTC, and a week starts on Monday.
type Period uint8

// The periods.
const (
	Hour Period = iota
	Day
	Week
)

// Periods are the periods by name.
var Periods = map[string]Period{"hour": Hour, "day": Day, "week": Week}

// epochWeekday is how many days after a Monday the Unix epoch is.
const epochWeekday = 3

// Bucket returns the number of the bucket that holds a time in Unix nanoseconds. Consecutive
// buckets have consecutive numbers.
func (p Period) Bucket(nanos int64) int64 {
	if p == Hour {
		return divideDown(nanos, int64(time.Hour))
	}
	day := divideDown(nanos, int64(24*time.Hour))
	if p == Day {
		return day
	}
	return divideDown(day+epochWeekday, 7)
}

// divideDown divides, and rounds a negative quotient down as it does a positive one.
func divideDown(n, by int64) int64 { return n/by + (n%by)>>63 }

// Label returns the name of a bucket: its first day, or for an hour its full time.
func (p Period) Label(bucket int64) string {
	switch p {
	case Hour:
		return wire.Time(bucket * int64(time.Hour)).String()
	case Week:
		bucket = bucket*7 - epochWeekday
	}
	return time.Unix(0, 0).UTC().AddDate(0, 0, int(bucket)).Format(time.DateOnly)
}

// Labels returns the labels of the buckets that overlap [from, to), in order.
func (p Period) Labels(from, to wire.Time) (labels []string) {
	for bucket := p.Bucket(int64(from)); bucket <= p.Bucket(int64(to-1)); bucket++ {
		labels = append(labels, p.Label(bucket))
	}
	return labels
}
