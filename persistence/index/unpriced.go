package index

import (
	"cmp"
	"slices"
	"strings"

	"github.com/callboard/callboard/protocol/wire"
)

const (
	// maxUnpricedModels and maxUnpricedName keep the manifest small, since senders choose the names.
	maxUnpricedModels = 50
	maxUnpricedName   = 256
)

// UnpricedModel counts the calls to one model that have no cost.
type UnpricedModel struct {
	Provider string `json:"provider"`
	Model    string `json:"model"`
	Calls    int64  `json:"calls"`
}

// UnpricedName returns the name of the Unpriced aggregate for a provider and a model.
func UnpricedName(provider, model string) string {
	return strings.ReplaceAll(provider, "\x00", "") + "\x00" + model
}

// SplitUnpricedName is the inverse of UnpricedName.
func SplitUnpricedName(name string) (provider, model string) {
	provider, model, _ = strings.Cut(name, "\x00")
	return provider, model
}

// MostCalled adds up the entries of each model, and returns the models with the most calls, in order.
func MostCalled(models []UnpricedModel) (most []UnpricedModel) {
	calls := map[[2]string]int64{}
	for _, m := range models {
		calls[[2]string{m.Provider, m.Model}] += m.Calls
	}
	for key, count := range calls {
		most = append(most, UnpricedModel{key[0], key[1], count})
	}
	slices.SortFunc(most, func(a, b UnpricedModel) int {
		return cmp.Or(cmp.Compare(b.Calls, a.Calls), cmp.Compare(a.Model, b.Model), cmp.Compare(a.Provider, b.Provider))
	})
	return most[:min(len(most), maxUnpricedModels)]
}

// UnpricedCalls returns the number of the trace's calls that its cost leaves out.
func (r *Row) UnpricedCalls() (calls int64) {
	for _, aggregate := range r.Aggregates {
		if aggregate.Dimension == Unpriced {
			calls += int64(aggregate.Count)
		}
	}
	return calls
}

// sumUnpriced fills in the Unpriced column from the aggregates.
func (s *Segment) sumUnpriced() {
	s.Unpriced = make([]uint32, len(s.Trace))
	for doc := range uint32(len(s.Trace)) {
		for at, to := s.AggregateRange(doc); at < to; at++ {
			if Dimension(s.AggregateDimension[at]) == Unpriced {
				s.Unpriced[doc] += s.AggregateMetrics[at].Count
			}
		}
	}
}

// HasUnpriced reports whether the part may have unpriced calls.
func (p *Part) HasUnpriced() bool { return len(p.unpricedByName) > 0 }

// countUnpriced adds a document's unpriced calls to the part's totals, or with a sign of -1 removes them.
func (p *Part) countUnpriced(doc uint32, sign int64) {
	if p.Unpriced[doc] == 0 {
		return
	}
	for at, to := p.AggregateRange(doc); at < to; at++ {
		if Dimension(p.AggregateDimension[at]) == Unpriced {
			p.unpricedByName[p.AggregateName[at]] += sign * int64(p.AggregateMetrics[at].Count)
		}
	}
}

// unpricedModels returns the models with the most unpriced calls in the live documents.
func unpricedModels(parts []Part) []UnpricedModel {
	var all []UnpricedModel
	for _, part := range parts {
		for ordinal, calls := range part.unpricedByName {
			if calls > 0 {
				provider, model := SplitUnpricedName(part.Names[ordinal])
				all = append(all, UnpricedModel{wire.Clip(provider, maxUnpricedName), wire.Clip(model, maxUnpricedName), calls})
			}
		}
	}
	return MostCalled(all)
}
