package genaiprices

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

// Model is one model's names and prices at one provider.
type Model struct {
	ID    string `json:"id"`
	Match *Match `json:"match"`
	// Prices are the standard rates. The last one whose constraint holds applies, or else the first.
	Prices priceList `json:"prices"`
	// Variants replace some of the rates for a service tier. The first one that holds applies.
	Variants []conditionalPrice `json:"price_variants"`
}

// A conditionalPrice is rates that apply at some times, and for a variant under some conditions.
type conditionalPrice struct {
	Constraint *constraint       `json:"constraint"`
	When       map[string]string `json:"when"`
	Rates      rates             `json:"prices"`
}

// A priceList is written as a list, or as bare rates if they have never changed.
type priceList []conditionalPrice

func (l *priceList) UnmarshalJSON(text []byte) error {
	if text[0] == '[' {
		return json.Unmarshal(text, (*[]conditionalPrice)(l))
	}
	*l = make(priceList, 1)
	return json.Unmarshal(text, &(*l)[0].Rates)
}

func parseModel(text wire.Raw) (*Model, error) {
	m := new(Model)
	err := json.Unmarshal(text, m)
	if err == nil {
		err = m.Match.compile()
	}
	lacksRates := func(p conditionalPrice) bool { return p.Rates == nil }
	if err == nil && (m.Match == nil || len(m.Prices) == 0 || slices.ContainsFunc(m.Prices, lacksRates)) {
		err = errors.New("match and prices must be given")
	}
	if err != nil {
		return nil, fmt.Errorf("model %q: %w", gjson.GetBytes(text, "id").Str, err)
	}
	return m, nil
}

// Free reports whether the provider lists the model at no charge.
func (m *Model) Free() bool { return len(m.Prices) == 1 && len(m.Prices[0].Rates) == 0 }

// Cost returns the US dollars that a usage costs at the standard rates of a time.
// It returns false for a model that is not sold by the token, such as by the hour.
func (m *Model) Cost(usage trace.Usage, at time.Time) (float64, bool) {
	standard := m.ratesAt(at)
	return standard.cost(usage, nil), standard.coverTokens()
}

// TierCost returns the US dollars that a usage costs in a service tier, such as batch.
// It returns false if the model has no rates for the tier.
//
// The data dates a tier's rates from the day when they were verified, not from when the
// tier was introduced. An earlier call therefore gets the discount or premium of that
// day, on the standard rates of its own day.
func (m *Model) TierCost(tier string, usage trace.Usage, at time.Time) (float64, bool) {
	var earliest *conditionalPrice
	for n := range m.Variants {
		switch variant := &m.Variants[n]; {
		case len(variant.When) != 1 || variant.When["service_tier"] != tier && variant.When["processing"] != tier:
		case variant.Constraint.holds(at):
			return m.ratesAt(at).cost(usage, variant.Rates), true
		case at.Before(variant.Constraint.start) && (earliest == nil || variant.Constraint.start.Before(earliest.Constraint.start)):
			earliest = variant
		}
	}
	if earliest == nil {
		return 0, false
	}
	then := m.ratesAt(earliest.Constraint.start)
	standard := then.cost(usage, nil)
	if standard == 0 {
		return 0, false
	}
	return m.ratesAt(at).cost(usage, nil) * then.cost(usage, earliest.Rates) / standard, true
}

// ratesAt returns the standard rates that apply at a time.
func (m *Model) ratesAt(at time.Time) rates {
	for _, price := range slices.Backward(m.Prices) {
		if price.Constraint.holds(at) {
			return price.Rates
		}
	}
	return m.Prices[0].Rates
}
