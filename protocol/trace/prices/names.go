package prices

import (
	"regexp"
	"slices"
	"strings"
)

// maxName bounds the work of a look-up. A Bedrock ARN takes half of it.
const maxName = 256

func normalize(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

// dashed returns a name with dashes for its dots: "4.5" and "4-5" are one version.
func dashed(name string) string { return strings.ReplaceAll(name, ".", "-") }

// cutPrefix splits off the first part of a path or an ARN, such as "openai/" or
// "openai:". The "ft:" of a fine-tuned model is part of its name.
func cutPrefix(name string) (prefix, rest string, ok bool) {
	end := strings.IndexAny(name, "/:")
	if end < 0 || name[:end] == "ft" {
		return "", name, false
	}
	return name[:end], name[end+1:], true
}

// versionSuffixes end a name without changing the model, outermost first. A bare
// month and day is not here, as such versions are often priced apart.
var versionSuffixes = []*regexp.Regexp{
	regexp.MustCompile(`\[1m\]$`), // Claude Code's mark for the long context window.
	regexp.MustCompile(`@(\d{8}|latest|default)$`),
	regexp.MustCompile(`:\d$`),
	revisionSuffix,
	regexp.MustCompile(`-20\d{6}$`),
	regexp.MustCompile(`-20\d\d-\d\d-\d\d$`),
	regexp.MustCompile(`-latest$`),
}

// revisionSuffix is a revision on Bedrock and Vertex AI. Elsewhere "-v2" may be another model.
var revisionSuffix = regexp.MustCompile(`-v\d$`)

// withoutVersions returns the name, and then what is left as each version suffix is taken off.
func withoutVersions(name string) []string {
	names := []string{name}
	for _, suffix := range versionSuffixes {
		if suffix == revisionSuffix && len(names) == 1 && !strings.Contains(name, "claude-") {
			continue
		}
		if found := suffix.FindStringIndex(name); found != nil {
			name = name[:found[0]]
			names = append(names, name)
		}
	}
	return names
}

var (
	// bedrockRegions start the name of an inference profile.
	bedrockRegions = []string{"us", "us-gov", "eu", "apac", "au", "jp", "ca", "in", "global"}
	// bedrockResold are the makers whose own names for their models Bedrock keeps.
	bedrockResold = []string{"anthropic", "openai", "cohere"}
	bedrockMaker  = regexp.MustCompile(`^([a-z]+\.[a-z]|amazon-|meta-llama\d)`)
)

// A bedrockName is the parts of [REGION.]MAKER.MODEL.
type bedrockName struct {
	global bool
	id     string // MAKER.MODEL
	resold string // MODEL, if the maker sells it under that name too.
}

func parseBedrock(name string) (b bedrockName, ok bool) {
	region, rest, _ := strings.Cut(name, ".")
	inRegion := slices.Contains(bedrockRegions, region)
	b.id = name
	if inRegion {
		b.id, b.global = rest, region == "global"
	}
	if maker, model, _ := strings.Cut(b.id, "."); slices.Contains(bedrockResold, maker) {
		b.resold = model
	}
	return b, inRegion || bedrockMaker.MatchString(name)
}

const localRunners = `ollama|vllm|lm[-_ ]?studio|llama[-_.]?cpp|llamafile|sglang|gpt4all|mlx|local`

var (
	// localProvider matches the programs that serve open models on the user's own machines.
	localProvider = regexp.MustCompile(localRunners)
	// localModel matches a name with such a program as a prefix, or with an Ollama tag such as ":8b".
	localModel = regexp.MustCompile(`(^|[/:])(hosted_)?(` + localRunners + `)(_chat|ai|-community)?[/:]` +
		`|:(latest$|e?[\dx.]+b\b)`)
	// openWeights matches distilled models, quantized ones and repository names, which
	// their maker's API does not serve. They have a price only at a host that lists them.
	openWeights = regexp.MustCompile(`^((deepseek|mistral)[^/]*/)?[^/]*[-_.:](distill|gguf|mlx|awq|gptq|q\d_[\dk])` +
		`|^(openai/gpt-oss|google/gemma|mistralai/.*instruct)`)
)
