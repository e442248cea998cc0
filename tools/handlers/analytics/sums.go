package analytics

import (
	"math/bits"

	"github.com/callboard/callboard/persistence/index"
)

// uint128 is an exact sum of numbers that are not negative. It has 128 bits, because one trace
// with a wrong clock lasts for decades.
type uint128 struct{ high, low uint64 }

func (t uint128) plus(n int64) uint128 {
	low, carry := bits.Add64(t.low, uint64(n), 0)
	high, _ := bits.Add64(t.high, 0, carry)
	return uint128{high, low}
}

// in returns the total in units of the given size.
func (t uint128) in(unit float64) float64 { return (float64(t.high)*(1<<64) + float64(t.low)) / unit }

// sums are the totals of a group of traces, or of the calls of one tool or model.
type sums struct {
	traces, failedTraces   int
	calls, errors          int64
	unpriced               int64 // Calls that cost leaves out.
	tokens, cost, duration uint128
}

func (s *sums) addTrace(c *index.Segment, doc uint32) {
	s.traces++
	s.failedTraces += int(min(c.Errors[doc], 1))
	s.errors += c.Errors[doc]
	s.unpriced += int64(c.Unpriced[doc])
	s.addUsage(c.Tokens[doc], c.Cost[doc], c.Duration[doc])
}

func (s *sums) addTally(f *index.Metrics) {
	s.traces++
	s.calls += int64(f.Count)
	s.errors += int64(f.Errors)
	s.addUsage(f.Tokens, int64(f.Cost), int64(f.Duration))
}

func (s *sums) addUsage(tokens, cost, duration int64) {
	s.tokens, s.cost, s.duration = s.tokens.plus(tokens), s.cost.plus(cost), s.duration.plus(duration)
}

func (s *sums) usd() float64    { return s.cost.in(1e9) }
func (s *sums) millis() float64 { return s.duration.in(1e6) }

// groups are sums by name.
type groups map[string]*sums

// lookupIn returns a function that finds a group by its name's ordinal in one part, so
// that a name is hashed once a part and not once a trace.
func (g groups) lookupIn(part *index.Part) func(name uint32) *sums {
	known := make([]*sums, len(part.Names))
	return func(name uint32) *sums {
		if known[name] == nil {
			if g[part.Names[name]] == nil {
				g[part.Names[name]] = new(sums)
			}
			known[name] = g[part.Names[name]]
		}
		return known[name]
	}
}
