package rules

import (
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools"
	"github.com/callboard/callboard/tools/detect/regexset"
	"github.com/callboard/callboard/tools/query/condition"
	"github.com/callboard/callboard/tools/query/field"
)

type regexConfig struct {
	Input         string `json:"input_pattern,omitzero" doc:"Looked for in a span's input. A model call's input holds the whole conversation so far."`
	Output        string `json:"output_pattern,omitzero" doc:"Looked for in a span's output."`
	Error         string `json:"error_pattern,omitzero" doc:"Looked for in a span's error message."`
	Operator      string `json:"operator" default:"OR" enum:"OR,AND" doc:"Whether any of the given patterns must match, or all."`
	CaseSensitive bool   `json:"case_sensitive" default:"false"`
}

var regexEngine = engine{
	name: "regex",
	describe: func() string {
		return "Flags each span whose input, output or error matches a pattern. Give at least one. The syntax is RE2, up to 8 KiB: " +
			"no lookaround and no backreferences. Text is matched as sent and with JSON escapes undone."
	},
	schema:  tools.SchemaOf[regexConfig],
	example: `{"output_pattern":"payment (failed|declined)"}`,
	compile: compileRegex,
}

func compileRegex(b *ruleBuilder, given wire.Raw) (any, error) {
	config, err := decode[regexConfig](b, "config", given)
	if err != nil {
		return nil, err
	}
	var parts []*condition.Condition
	for n, expression := range [len(textFields)]string{config.Input, config.Output, config.Error} {
		if expression == "" {
			continue
		}
		pattern, err := regexset.Compile(expression, config.CaseSensitive)
		if err != nil {
			return nil, fault.Invalid("config.%s_pattern cannot be used: %v.", textFields[n], err)
		}
		f, err := field.Parse(textFields[n])
		if err != nil {
			return nil, err
		}
		parts = append(parts, condition.Matching(f, pattern))
	}
	if parts == nil {
		return nil, b.errMissing("config", "input_pattern, output_pattern or error_pattern")
	}
	if config.Operator == "AND" {
		b.use(condition.And(parts...))
	} else {
		b.use(condition.Or(parts...))
	}
	return config, nil
}
