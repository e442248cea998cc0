package prices

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

// maxRate keeps every cost far from overflow.
const maxRate = 10_000

// lenientFloat is a JSON number that may also be written in quotation marks.
type lenientFloat float64

func (f *lenientFloat) UnmarshalJSON(text []byte) error {
	value, err := strconv.ParseFloat(strings.Trim(string(text), `" `), 64)
	*f = lenientFloat(value)
	if err != nil || math.IsNaN(value) {
		return fmt.Errorf("%.40s is not a plain number, such as 2.5", text)
	}
	return nil
}

// rates are US dollars for a million tokens. Cached tokens without a rate of
// their own cost as much as other input.
type rates struct {
	Input      *lenientFloat `json:"input"`
	Output     *lenientFloat `json:"output"`
	CacheRead  *lenientFloat `json:"cache_read"`
	CacheWrite *lenientFloat `json:"cache_write"`
	// CacheWriteHour is CacheWrite unless it is given.
	CacheWriteHour *lenientFloat `json:"cache_write_1h"`
}

// A longContext prices the whole of a call whose prompt has more than Above tokens.
type longContext struct {
	rates
	Above lenientFloat `json:"above"`
}

// An override is the operator's own price for a model, at every provider, date and service tier.
type override struct {
	rates
	Long *longContext `json:"long"`
	// Regional multiplies the cost on Bedrock, outside its global endpoint.
	Regional lenientFloat `json:"regional"`
	// Also is the model's other names.
	Also []string `json:"also"`
}

// overrides has the operator's prices under their dashed, lower-case names.
type overrides map[string]*override

// add enters a JSON object of model names and their prices.
func (o overrides) add(file []byte) error {
	var entries map[string]wire.Raw
	if err := json.Unmarshal(file, &entries); err != nil {
		return fmt.Errorf("want a JSON object of model names and their prices, or the data of genai-prices: %w", err)
	}
	owners := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		m, err := parseOverride(entries[name])
		if err != nil {
			return fmt.Errorf("model %q: %w", name, err)
		}
		for _, alias := range append(m.Also, name) {
			key := dashed(normalize(alias))
			if key == "" {
				return fmt.Errorf("model %q: a name is empty", name)
			}
			if owner, taken := owners[key]; taken && owner != name {
				return fmt.Errorf("model %q: %q is also a name of %q", name, alias, owner)
			}
			owners[key], o[key] = name, m
		}
	}
	return nil
}

func parseOverride(entry wire.Raw) (*override, error) {
	m := &override{Regional: 1}
	if err := json.Unmarshal(entry, m, json.RejectUnknownMembers(true)); err != nil {
		if semantic, ok := errors.AsType[*json.SemanticError](err); ok && semantic.Err != nil {
			err = fmt.Errorf("%s: %w", strings.ReplaceAll(strings.TrimPrefix(string(semantic.JSONPointer), "/"), "/", "."), semantic.Err)
		}
		return nil, err
	}
	if m.Regional <= 0 || m.Regional > 10 {
		return nil, errors.New("regional must be a factor above 0 and at most 10")
	}
	if m.Long != nil {
		if m.Long.Above <= 0 {
			return nil, errors.New("long.above must be a positive number of tokens")
		}
		if err := m.Long.complete(); err != nil {
			return nil, fmt.Errorf("long.%w", err)
		}
	}
	return m, m.complete()
}

// complete checks the rates, and fills in those that may be left out.
func (r *rates) complete() error {
	r.CacheRead, r.CacheWrite = cmp.Or(r.CacheRead, r.Input), cmp.Or(r.CacheWrite, r.Input)
	r.CacheWriteHour = cmp.Or(r.CacheWriteHour, r.CacheWrite)
	names := []string{"input", "output", "cache_read", "cache_write", "cache_write_1h"}
	for i, rate := range []*lenientFloat{r.Input, r.Output, r.CacheRead, r.CacheWrite, r.CacheWriteHour} {
		if rate == nil || *rate < 0 || *rate > maxRate {
			return fmt.Errorf("%s must be given, from 0 to %d US dollars for a million tokens", names[i], maxRate)
		}
	}
	return nil
}

// cost returns the US dollars that a usage costs.
func (m *override) cost(usage trace.Usage, regional bool) float64 {
	r := &m.rates
	if m.Long != nil && lenientFloat(usage.Prompt) > m.Long.Above {
		r = &m.Long.rates
	}
	hour := min(usage.CacheWriteHour, usage.CacheWrite)
	millionths := lenientFloat(max(usage.Prompt-usage.CacheRead-usage.CacheWrite, 0))**r.Input +
		lenientFloat(usage.CacheRead)**r.CacheRead + lenientFloat(usage.CacheWrite-hour)**r.CacheWrite +
		lenientFloat(hour)**r.CacheWriteHour + lenientFloat(usage.Completion)**r.Output
	if regional {
		millionths *= m.Regional
	}
	return float64(millionths) / 1e6
}
