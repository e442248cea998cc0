package rules

import (
	"context"
	"sync/atomic"

	"github.com/callboard/callboard/protocol/otlp/redact"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools"
)

type piiConfig struct {
	Entities []string `json:"entities" enum:"EMAIL_ADDRESS,PHONE_NUMBER,CREDIT_CARD,IP_ADDRESS,URL,SECRET,IBAN_CODE,US_SSN" doc:"If absent, all but IBAN_CODE and US_SSN."`
}

var piiEngine = engine{
	name: "pii",
	describe: func() string {
		return "Flags each span whose input, output or error holds personal data or a secret, known by its shape and checksum. It does not find names or street addresses."
	},
	schema:  tools.SchemaOf[piiConfig],
	example: `{"entities":["EMAIL_ADDRESS","CREDIT_CARD"]}`,
	compile: compilePII,
}

func compilePII(b *ruleBuilder, given wire.Raw) (any, error) {
	config, err := decode[piiConfig](b, "config", given)
	if err != nil {
		return nil, err
	}
	if len(config.Entities) == 0 {
		if b.warnings != nil {
			return nil, b.errMissing("config", "entities, or no key at all")
		}
		config.Entities = []string{"EMAIL_ADDRESS", "PHONE_NUMBER", "CREDIT_CARD", "IP_ADDRESS", "URL", "SECRET"}
	}
	var wanted redact.Entities
	for _, name := range config.Entities {
		wanted |= redact.Named(name)
	}
	locate := func(ctx context.Context, text string) (int, bool) {
		if text != "" && ctx.Err() == nil {
			if matches := redact.Find(text, wanted); len(matches) > 0 {
				return matches[0].End, true
			}
		}
		return 0, false
	}
	for n := range b.locators {
		b.locators[n] = []locator{locate}
	}
	b.readsSpans, b.entities = true, wanted
	return config, nil
}

// entitySearch is the kinds of personal data that were looked for in a span, and those found.
type entitySearch struct{ wanted, present redact.Entities }

// lastEntitySearch holds each span's last search that ran to its end.
var lastEntitySearch = trace.NewMemo[*atomic.Pointer[entitySearch]]()

// entitiesIn returns the kinds of personal data in a span, among those wanted.
func entitiesIn(ctx context.Context, span *trace.Span, wanted redact.Entities) redact.Entities {
	if !span.Memoized() {
		return findEntities(ctx, span, wanted)
	}
	last := lastEntitySearch.Of(span, func() *atomic.Pointer[entitySearch] { return new(atomic.Pointer[entitySearch]) })
	if known := last.Load(); known != nil && known.wanted == wanted {
		return known.present
	}
	present := findEntities(ctx, span, wanted)
	if ctx.Err() == nil {
		last.Store(&entitySearch{wanted, present})
	}
	return present
}

// findEntities searches a span's texts for entitiesIn.
func findEntities(ctx context.Context, span *trace.Span, wanted redact.Entities) (present redact.Entities) {
	for _, text := range textsOf(span) {
		if text != "" && ctx.Err() == nil {
			present |= redact.Present(text, wanted&^present)
		}
	}
	return present
}
