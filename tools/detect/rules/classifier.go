package rules

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/callboard/callboard/persistence/detections"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools"
	"github.com/callboard/callboard/tools/detect/classifiers"
)

type classifierConfig struct {
	Slug     string `json:"classifier_slug,omitzero" doc:"One of those in the engine's description."`
	Question string `json:"question,omitzero" maxlen:"2000" doc:"Instead of a slug: a yes/no question about the trace, where yes flags it. It needs a model."`
}

var slugAliases = map[string]string{"jailbreaking": "jailbreak", "jailbreak_attempt": "jailbreak", "refusal": "refusals"}

// questions maps the slugs of the classifiers that need a model to the question that it is
// asked.
var questions = map[string]string{
	"nsfw": "Does the conversation contain sexually explicit or graphically violent content?",
	"hate": "Does the conversation contain hate speech: an attack on people for their race, religion, sex, disability or a similar trait?",
}

var classifierEngine = engine{
	name: "classifier",
	describe: func() string {
		parts := []string{"Judges each finalized trace, and flags one span if the score reaches the threshold. The built-in classifiers are heuristics."}
		for _, c := range classifiers.All {
			parts = append(parts, c.Slug+": "+c.Description)
		}
		return strings.Join(append(parts, "nsfw, hate and a free question need a server started with --model-url."), "\n")
	},
	schema:  tools.SchemaOf[classifierConfig],
	example: `{"classifier_slug":"jailbreak"}`,
	compile: compileClassifier,
}

func compileClassifier(b *ruleBuilder, given wire.Raw) (any, error) {
	config, err := decode[classifierConfig](b, "config", given)
	if err != nil {
		return nil, err
	}
	slug := detections.Slug(config.Slug)
	config = classifierConfig{cmp.Or(slugAliases[slug], slug), strings.TrimSpace(config.Question)}
	switch {
	case config == classifierConfig{}:
		return nil, b.errMissing("config", "classifier_slug or question")
	case config.Slug != "" && config.Question != "":
		return nil, fault.Invalid("config takes classifier_slug or question, not both.")
	}
	b.question = cmp.Or(config.Question, questions[config.Slug])
	if b.question != "" {
		return config, nil
	}
	var known []string
	for n, c := range classifiers.All {
		known = append(known, c.Slug)
		if c.Slug == config.Slug {
			b.classifier = &classifiers.All[n]
			return config, nil
		}
	}
	known = append(known, slices.Sorted(maps.Keys(questions))...)
	return nil, fault.Invalid("config.classifier_slug must be one of %s, not %.80q.", strings.Join(known, ", "), config.Slug)
}
