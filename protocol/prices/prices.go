// Package prices says what a model's tokens cost. It has no I/O, and imports
// only other protocol packages.
package prices

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/tailscale/hujson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

// builtIn is named for the day of its prices, and has the form of an overrides file.
//
//go:embed 2026-08-21.json
var builtIn []byte

// maxRate keeps every cost far from overflow.
const maxRate = 10_000

// A figure is a number, with or without quotation marks.
type figure float64

func (f *figure) UnmarshalJSON(text []byte) error {
	value, err := strconv.ParseFloat(strings.Trim(string(text), `" `), 64)
	if *f = figure(value); err != nil || math.IsNaN(value) {
		return fmt.Errorf("%.40s is not a plain number, such as 2.5", text)
	}
	return nil
}

// rates are US dollars for a million tokens. Cached tokens without a rate of
// their own cost as much as other input.
type rates struct {
	Input      *figure `json:"input"`
	Output     *figure `json:"output"`
	CacheRead  *figure `json:"cache_read"`
	CacheWrite *figure `json:"cache_write"`
}

// A tier prices the whole of a call whose prompt has more than Above tokens.
type tier struct {
	rates
	Above figure `json:"above"`
}

type model struct {
	rates
	Long *tier `json:"long"`
	// Regional multiplies the cost on Bedrock, outside its global endpoint.
	Regional figure `json:"regional"`
	// Also is the other names. In a table, the model's own comes first.
	Also []string `json:"also"`
}

// A table has the models under their folded names. It is not changed once loaded.
type table map[string]*model

// Load returns the built-in prices, with the models in overrides added or
// replaced. overrides is nil for none. The result may be called concurrently.
func Load(overrides []byte) (trace.Pricer, error) {
	t := table{}
	if err := t.add(builtIn); err != nil {
		return nil, fmt.Errorf("built-in prices: %w", err)
	}
	if overrides != nil {
		plain, err := standardize(overrides)
		if err != nil {
			return nil, fmt.Errorf("it is not valid JSON (%s)", strings.TrimPrefix(err.Error(), "hujson: "))
		}
		if err := t.add(plain); err != nil {
			return nil, err
		}
	}
	return t.price, nil
}

// standardize reads JSON as people save it: with a byte-order mark, comments or trailing commas.
func standardize(file []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), file)
	if err != nil {
		return nil, err
	}
	return hujson.Standardize(append(text, '\n')) // Without it, a comment on the last line has no end.
}

// add enters a file's models. A replaced model keeps its other names.
func (t table) add(file []byte) error {
	var entries map[string]wire.Raw
	if err := json.Unmarshal(file, &entries); err != nil {
		return fmt.Errorf("want a JSON object of model names and their prices: %w", err)
	}
	owners := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		m, err := parse(entries[name])
		if err != nil {
			return fmt.Errorf("model %q: %w", name, err)
		}
		if old := t[keyOf(name)]; old != nil && keyOf(old.Also[0]) == keyOf(name) {
			for _, alias := range old.Also {
				if t[keyOf(alias)] == old {
					t[keyOf(alias)] = m
				}
			}
		}
		m.Also = slices.Insert(m.Also, 0, name)
		for _, alias := range m.Also {
			key := keyOf(alias)
			if key == "" {
				return fmt.Errorf("model %q: a name is empty", name)
			}
			if owner, taken := owners[key]; taken && owner != name {
				return fmt.Errorf("model %q: %q is also a name of %q", name, alias, owner)
			}
			owners[key], t[key] = name, m
		}
	}
	return nil
}

func parse(entry wire.Raw) (*model, error) {
	m := &model{Regional: 1}
	if err := json.Unmarshal(entry, m, json.RejectUnknownMembers(true)); err != nil {
		if flaw, ok := errors.AsType[*json.SemanticError](err); ok && flaw.Err != nil {
			err = fmt.Errorf("%s: %w", strings.ReplaceAll(strings.TrimPrefix(string(flaw.JSONPointer), "/"), "/", "."), flaw.Err)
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
	names := []string{"input", "output", "cache_read", "cache_write"}
	for i, rate := range []*figure{r.Input, r.Output, r.CacheRead, r.CacheWrite} {
		if rate == nil || *rate < 0 || *rate > maxRate {
			return fmt.Errorf("%s must be given, from 0 to %d US dollars for a million tokens", names[i], maxRate)
		}
	}
	return nil
}

func (t table) price(call trace.Call) (trace.Cost, bool) {
	usage := call.Usage
	m, regional := t.match(call.Model)
	if m == nil {
		return 0, false
	}
	r := &m.rates
	if m.Long != nil && figure(usage.Prompt) > m.Long.Above {
		r = &m.Long.rates
	}
	millionths := figure(max(usage.Prompt-usage.CacheRead-usage.CacheWrite, 0))**r.Input +
		figure(usage.CacheRead)**r.CacheRead + figure(usage.CacheWrite)**r.CacheWrite +
		figure(usage.Completion)**r.Output
	if regional {
		millionths *= m.Regional
	}
	return trace.Cost(math.Round(float64(millionths) * 1000)), true
}
