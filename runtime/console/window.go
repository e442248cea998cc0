package console

import (
	"cmp"
	"net/url"
	"time"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/wire"
)

const (
	day = 24 * time.Hour
	// allTime is the period that has no bounds.
	allTime = "all"
	// maxHourlySpan is the longest window that charts show by the hour.
	maxHourlySpan = 3 * day
)

var periods = map[string]time.Duration{"24h": day, "7d": 7 * day, "14d": 14 * day, "30d": 30 * day}

// window is the time in which a page's traces start, from From up to but not including To. Every
// link to other traces carries it, so that a figure agrees with the list behind it.
type window struct {
	From, To wire.Time
	// Period is a key of periods, or allTime. It counts back from To, unless date_from is given.
	Period string
}

// chooseWindow sets the page's window from the parameters period, date_from and date_to.
func (r *pageRequest) chooseWindow(defaultPeriod string) (err error) {
	w := window{From: wire.Earliest, To: wire.Latest, Period: defaultPeriod}
	if period := r.Param("period"); periods[period] > 0 || period == allTime {
		w.Period = period
	}
	r.Window = w
	if to := r.Param("date_to"); to != "" {
		if w.To, err = wire.ParseTime(to); err != nil {
			return fault.Invalid("date_to must be a date such as 2026-10-13, not %.60q.", to)
		}
		if isDate(to) { // The chosen day is included.
			w.To = w.To.Add(day)
		}
	} else if w.Period != allTime {
		w.To = wire.At(time.Now().Truncate(time.Millisecond).Add(time.Millisecond))
	}
	if from := r.Param("date_from"); from != "" {
		if w.From, err = wire.ParseTime(from); err != nil {
			return fault.Invalid("date_from must be a date such as 2026-10-13, not %.60q.", from)
		}
	} else if w.Period != allTime {
		w.From = w.To.Add(-periods[w.Period])
	}
	if w.From >= w.To {
		return fault.Invalid("The first date must not be after the last.")
	}
	r.Window = w
	return nil
}

// choosePeriod is chooseWindow for a page that offers only the periods that end now.
func (r *pageRequest) choosePeriod() error {
	if periods[r.Param("period")] == 0 {
		r.Form.Del("period")
	}
	r.Form.Del("date_from")
	r.Form.Del("date_to")
	return r.chooseWindow("7d")
}

func isDate(text string) bool { return len(text) == len(time.DateOnly) }

// bounds adds the window to a tool's arguments, under the tool's names for its two ends.
func (w window) bounds(arguments object, from, to string) object {
	arguments[from] = max(w.From, wire.At(time.Unix(0, 0)))
	if w.To != wire.Latest {
		arguments[to] = w.To
	}
	return arguments
}

// before returns the window of the same length that ends where this one starts.
func (w window) before() window { return window{From: w.From.Add(-w.To.Sub(w.From)), To: w.From} }

// granularity returns the width of a chart's buckets.
func (w window) granularity() string {
	if w.To <= w.From.Add(maxHourlySpan) {
		return "hour"
	}
	return "day"
}

// Link returns the address of one of the project's pages, with this page's window and with some
// parameters, which are given as pairs of a name and a value. An empty value is left out.
func (r *pageRequest) Link(page string, pairs ...any) string {
	query := url.Values{}
	pairs = append([]any{"period", r.Window.Period, "date_from", r.Param("date_from"), "date_to", r.Param("date_to")}, pairs...)
	for n := 0; n+1 < len(pairs); n += 2 {
		name, value := textOf(pairs[n]), textOf(pairs[n+1])
		query.Set(name, value)
		if value == "" || name == "where" && value == "[]" {
			query.Del(name)
		}
	}
	if len(query) == 0 {
		return r.Base + "/" + page
	}
	return r.Base + "/" + page + "?" + query.Encode()
}

// PeriodField returns the field that chooses the period.
func (r *pageRequest) PeriodField() fieldView {
	v := fieldView{Name: "period", Label: "Period", Values: []string{r.Window.Period}}
	return v.Among("24h|Last 24 hours", "7d|Last 7 days", "14d|Last 14 days", "30d|Last 30 days", allTime+"|Any time")
}

// DateField returns the field for one end of the window. It is a date picker unless a link gave an
// exact time, which a date picker would drop.
func (r *pageRequest) DateField(name string) fieldView {
	v := r.Query(name, cmp.Or(fieldLabels[name], name))
	if _, err := time.Parse(time.DateOnly, v.Value()); err == nil || v.Value() == "" {
		v.Type = "date"
	}
	return v
}
