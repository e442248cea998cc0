package genaiprices

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"

	"github.com/callboard/callboard/protocol/trace"
)

// rates are prices by unit, such as input_mtok for a million input tokens.
type rates map[string]*rate

// A rate is US dollars for one unit. A prompt of more than a tier's Start tokens
// pays that tier's price for the whole call.
type rate struct {
	Base  float64       `json:"base"`
	Tiers []contextTier `json:"tiers"`
}

type contextTier struct {
	Start float64 `json:"start"`
	Price float64 `json:"price"`
}

func (r *rate) UnmarshalJSON(text []byte) (err error) {
	if text[0] == '{' {
		type members rate // Without this method.
		r.Base = -1       // It must be given.
		err = json.Unmarshal(text, (*members)(r))
		slices.SortFunc(r.Tiers, func(a, b contextTier) int { return cmp.Compare(a.Start, b.Start) })
	} else {
		r.Base, err = strconv.ParseFloat(string(text), 64)
	}
	if err != nil || r.Base < 0 || slices.ContainsFunc(r.Tiers, func(t contextTier) bool { return t.Price < 0 }) {
		return fmt.Errorf("rate %.100s must be a number that is not negative, or a base and tiers of such numbers", text)
	}
	return nil
}

// at returns the price for a prompt of some size. A nil rate is free.
func (r *rate) at(prompt int64) float64 {
	if r == nil {
		return 0
	}
	price := r.Base
	for _, tier := range r.Tiers {
		if float64(prompt) > tier.Start {
			price = tier.Price
		}
	}
	return price
}

// coverTokens reports whether a call's cost follows from its token counts.
func (r rates) coverTokens() bool {
	return len(r) == 0 || r["input_mtok"] != nil || r["output_mtok"] != nil || r["requests_kcount"] != nil
}

// cost returns the US dollars for one request, with any rates in variant replacing
// those in r. Tokens with no rate of their own cost as much as the wider kind that
// they belong to: a one-hour write is a cache write, and a cache write is input.
func (r rates) cost(usage trace.Usage, variant rates) float64 {
	find := func(unit string, wider *rate) *rate { return cmp.Or(variant[unit], r[unit], wider) }
	charge := func(tokens int64, price *rate) float64 { return float64(max(tokens, 0)) * price.at(usage.Prompt) }
	input := find("input_mtok", nil)
	write, hour := find("cache_write_mtok", input), min(usage.CacheWriteHour, usage.CacheWrite)
	millionths := charge(usage.Prompt-usage.CacheRead-usage.CacheWrite, input) +
		charge(usage.CacheRead, find("cache_read_mtok", input)) +
		charge(usage.CacheWrite-hour, find("cache_write_5m_mtok", write)) +
		charge(hour, find("cache_write_1h_mtok", write)) +
		charge(usage.Completion, find("output_mtok", nil))
	return millionths/1e6 + find("requests_kcount", nil).at(usage.Prompt)/1000
}
