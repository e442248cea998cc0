// Package prices says what a model call costs. It has no I/O, and imports only
// other protocol packages.
package prices

//go:generate go run ./generate

import (
	"bytes"
	_ "embed"
	"fmt"
	"math"
	"strings"
	"sync"

	"github.com/tailscale/hujson"
	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/trace/prices/genaiprices"
)

//go:embed builtin.json
var builtInJSON string

// builtIn returns the built-in catalog. It is parsed on first use, so that it does not delay the start.
var builtIn = sync.OnceValue(func() genaiprices.Catalog {
	catalog, err := genaiprices.Parse([]byte(gjson.Get(builtInJSON, "providers").Raw))
	if err != nil {
		panic("the built-in prices are invalid: " + err.Error())
	}
	return catalog
})

// maxCached bounds the cache of look-ups, since senders choose the names.
const maxCached = 4096

// Table is the built-in prices, with those of the operator's files over them. Its
// zero value has the built-in ones alone. Price may be called concurrently, once
// every call to Add has returned.
type Table struct {
	overrides overrides
	merged    genaiprices.Catalog // Nil until genai-prices data is added.

	mu    sync.RWMutex
	cache map[modelKey]resolvedPrice
}

// A modelKey is a provider and a model as a sender spelled them.
type modelKey struct{ provider, model string }

// Add enters the prices in a file, over those that the table has. The file is a JSON
// object of model names and their rates, or the data of genai-prices: one of its JSON
// files, its npm package, or a JavaScript bundle from that package.
func (t *Table) Add(file []byte) error {
	t.cache = nil
	text, err := toJSON(file)
	if err != nil {
		return err
	}
	data := gjson.ParseBytes(text)
	if providers := data.Get("providers"); providers.IsArray() {
		data = providers
	}
	if !data.IsArray() {
		if t.overrides == nil {
			t.overrides = overrides{}
		}
		return t.overrides.add(text)
	}
	catalog, err := genaiprices.Parse([]byte(data.Raw))
	if err != nil {
		return fmt.Errorf("genai-prices data: %w", err)
	}
	t.merged = catalog.MergeOver(t.catalog())
	return nil
}

var gzipMagic = []byte{0x1f, 0x8b}

// toJSON returns a file's data as standard JSON. It reads JSON as people save it:
// with a byte-order mark, comments or trailing commas.
func toJSON(file []byte) (text []byte, err error) {
	if bytes.HasPrefix(file, gzipMagic) {
		file, err = genaiprices.ReadTarball(file, genaiprices.BundlePath)
		if err != nil {
			return nil, err
		}
		return genaiprices.FromBundle(file)
	}
	text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), file)
	if err == nil {
		text, err = hujson.Standardize(append(text, '\n')) // Without it, a comment on the last line has no end.
	}
	switch {
	case err == nil:
		return text, nil
	case genaiprices.IsBundle(file):
		return genaiprices.FromBundle(file)
	}
	return nil, fmt.Errorf("it is not valid JSON (%s)", strings.TrimPrefix(err.Error(), "hujson: "))
}

func (t *Table) catalog() genaiprices.Catalog {
	if t.merged != nil {
		return t.merged
	}
	return builtIn()
}

// Price returns the cost of a call, or false if its model has no price. It is a trace.Pricer.
func (t *Table) Price(call trace.Call) (trace.Cost, bool) {
	if len(call.Provider) > maxName {
		call.Provider = ""
	}
	if len(call.Model) > maxName {
		return 0, false
	}
	usd, ok := 0.0, false
	switch found := t.lookUp(modelKey{call.Provider, call.Model}); {
	case found.override != nil:
		usd, ok = found.override.cost(call.Usage, found.regional), true
	case found.model != nil:
		usd, ok = found.cost(call)
	}
	return trace.Cost(math.Round(usd * 1e9)), ok
}

// lookUp returns the price that a provider and a model resolve to. It caches the
// results, and empties the cache when it is full.
func (t *Table) lookUp(key modelKey) resolvedPrice {
	t.mu.RLock()
	found, cached := t.cache[key]
	t.mu.RUnlock()
	if cached {
		return found
	}
	key = modelKey{strings.Clone(key.provider), strings.Clone(key.model)} // They point into a whole trace.
	found = resolver{t.catalog(), t.overrides}.resolve(normalize(key.provider), normalize(key.model))
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.cache == nil || len(t.cache) >= maxCached {
		t.cache = map[modelKey]resolvedPrice{}
	}
	t.cache[key] = found
	return found
}
