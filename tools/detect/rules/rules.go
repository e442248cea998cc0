// Package rules compiles the rules of detections (regex, conditional, pii and classifier), and
// finds the spans that they flag. It has no state and no I/O. It imports the tool framework,
// classifiers, regexset, field, condition, persistence and protocol.
package rules

import (
	"cmp"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/callboard/callboard/persistence/detections"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/otlp/redact"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools"
	"github.com/callboard/callboard/tools/detect/classifiers"
	"github.com/callboard/callboard/tools/query/condition"
)

// Rule is a compiled rule. It is safe for concurrent use.
type Rule struct {
	stored  detections.Rule
	cost    cost
	covered condition.FoldedSet // The span types or names of run_on.

	// A rule has one of these four.
	condition  *condition.Condition
	entities   redact.Entities
	classifier *classifiers.Classifier
	question   string

	readsSpans bool // The condition reads a field of a span, and not only the trace's.
	// locators find what the rule looks for in a span's input, output and error.
	locators [len(textFields)][]locator
}

// ruleBuilder is a rule that is being compiled, with the warnings found so far.
type ruleBuilder struct {
	Rule
	warnings []string
}

// Engine describes one type of rule to a model.
type Engine struct {
	Type        string             `json:"type"`
	Description string             `json:"description"`
	Schema      *jsonschema.Schema `json:"config_schema"`
	Example     any                `json:"example"`
}

// engine is one type of rule. Its compile function fills in the builder, and returns the config
// in its normal form.
type engine struct {
	name     string
	describe func() string
	schema   func() *jsonschema.Schema
	example  string
	compile  func(b *ruleBuilder, config wire.Raw) (normal any, err error)
}

var engines = []engine{regexEngine, conditionalEngine, piiEngine, classifierEngine}

// Engines lists the types of rule.
func Engines() (all []Engine) {
	for _, e := range engines {
		all = append(all, Engine{e.name, e.describe(), e.schema(), wire.Raw(e.example)})
	}
	return all
}

// Compile validates and compiles a rule, as a user gave it or as it was stored. Its error is a
// fault.Invalid, and its warnings name unknown keys.
func Compile(rule detections.Rule) (compiled *Rule, warnings []string, err error) {
	at := slices.IndexFunc(engines, func(e engine) bool { return e.name == rule.Type })
	if at < 0 {
		return nil, nil, fault.Invalid("type must be regex, conditional, pii or classifier, not %.80q.", rule.Type)
	}
	b := &ruleBuilder{Rule: Rule{stored: rule}}
	if b.stored.RunOn, err = normalRunOn(rule.RunOn); err != nil {
		return nil, nil, err
	}
	normal, err := engines[at].compile(b, rule.Config)
	if err != nil {
		return nil, nil, err
	}
	if b.stored.Config, err = wire.Marshal(normal); err != nil {
		return nil, nil, err
	}
	b.covered = condition.NewFoldedSet(slices.Concat(rule.RunOn.SpanTypes, rule.RunOn.SpanNames))
	b.cost.weight += 2 * len(b.stored.Config)
	for _, name := range b.covered {
		b.cost.weight += 2*valueWeight + len(name)
	}
	if err := b.CheckLimits(); err != nil {
		return nil, nil, err
	}
	return &b.Rule, b.warnings, nil
}

// decode reads a rule's config, and keeps its warnings.
func decode[T any](b *ruleBuilder, path string, data []byte) (config T, err error) {
	config, b.warnings, err = tools.Decode[T](path, data)
	return config, err
}

// errMissing returns the error for a config that lacks something. It includes the warnings,
// since an unknown key is the likely cause.
func (b *ruleBuilder) errMissing(path, what string) error {
	return fault.Invalid("%s", strings.Join(append([]string{path + " needs " + what + "."}, b.warnings...), " "))
}

// normalRunOn validates run_on, and returns it in its normal form.
func normalRunOn(on detections.RunOn) (detections.RunOn, error) {
	normal := detections.RunOn{Frequency: "trace"}
	switch types, names := len(on.SpanTypes) > 0, len(on.SpanNames) > 0; {
	case types && names:
		return normal, fault.Invalid("run_on takes span_types or span_names, not both. A conditional rule can test both.")
	case types:
		normal = detections.RunOn{Frequency: "span_type", SpanTypes: on.SpanTypes}
	case names:
		normal = detections.RunOn{Frequency: "span_name", SpanNames: on.SpanNames}
	}
	switch given := cmp.Or(on.Frequency, normal.Frequency); {
	case given == normal.Frequency:
		return normal, nil
	case normal.Frequency == "trace":
		return normal, fault.Invalid("run_on.frequency is %s, so run_on needs %[1]ss.", given)
	default:
		return normal, fault.Invalid("run_on has %ss, so its frequency must be %[1]s, not %s.", normal.Frequency, given)
	}
}

// Stored returns the rule in its normal form, which compiles to the same rule.
func (r *Rule) Stored() detections.Rule { return r.stored }

// Question returns the yes/no question that a model must answer about a trace, or
// "" if the rule needs no model.
func (r *Rule) Question() string { return r.question }

// Covers reports whether run_on lets the rule look at a span.
func (r *Rule) Covers(span *trace.Span) bool {
	switch on := &r.stored.RunOn; {
	case on.SpanTypes != nil:
		return r.covered.Has(string(span.Kind))
	case on.SpanNames != nil:
		return r.covered.Has(span.Name)
	}
	return true
}
