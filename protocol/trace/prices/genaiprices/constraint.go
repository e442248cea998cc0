package genaiprices

import (
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
)

// A constraint limits a price to the days from a date on, or to some hours of each day.
type constraint struct {
	start       time.Time // Zero for hours of the day.
	from, until time.Duration
}

func (c *constraint) UnmarshalJSON(text []byte) error {
	var given struct {
		StartDate string `json:"start_date"`
		StartTime string `json:"start_time"`
		EndTime   string `json:"end_time"`
	}
	err := json.Unmarshal(text, &given)
	if err == nil && given.StartDate != "" {
		c.start, err = time.Parse(time.DateOnly, given.StartDate)
	} else if err == nil {
		from, errFrom := time.Parse(timeOfDayLayout, given.StartTime)
		until, errUntil := time.Parse(timeOfDayLayout, given.EndTime)
		c.from, c.until, err = timeOfDay(from), timeOfDay(until), errors.Join(errFrom, errUntil)
	}
	if err != nil {
		return fmt.Errorf("constraint %.100s must have a start_date such as 2026-01-31, or a start_time and an end_time such as 16:30:00Z", text)
	}
	return nil
}

const timeOfDayLayout = "15:04:05Z07:00"

// timeOfDay returns the time since midnight UTC.
func timeOfDay(t time.Time) time.Duration { return t.Sub(t.Truncate(24 * time.Hour)) }

// holds reports whether a time meets the constraint. Every time meets a nil one.
func (c *constraint) holds(at time.Time) bool {
	if c == nil {
		return true
	}
	if !c.start.IsZero() {
		return !at.Before(c.start)
	}
	now := timeOfDay(at)
	if c.until < c.from { // The hours cross midnight.
		return now >= c.from || now < c.until
	}
	return now >= c.from && now < c.until
}
