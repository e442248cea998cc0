package explain

import (
	"regexp"
	"slices"
	"strings"

	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/tools/query/field"
)

// These match the words of an attribute's key, as wordsOf spells them.
var (
	teamWords = regexp.MustCompile(`\b(build|sha|image|prompt|template|model|provider|variant|experiment|arm|canary|rollout|flags?|` +
		`temperature|top [pk]|reasoning|effort|settings?|parameters|config|strategy|max|service tier)\b|^gen ai request\b`)
	callerWords = regexp.MustCompile(`\b(tenant|customer|account|org|organi[sz]ation|workspace|client|user|plan|tier|region|zone|country|` +
		`locale|language|channel|platform|device|environment|intent|topic|category)\b`)
	// settingKeys are the attributes that libraries write about where a trace ran and how it was set up.
	settingKeys = regexp.MustCompile(`^(cloud|deployment|service|k8s|host|faas|client|gen_ai\.(request|agent|prompt|data_source)|ai\.settings|` +
		`llm\.(invocation_parameters|prompt_template\.version|request))\b`)
)

// SegmentFields returns those of the fields that describe a whole trace as it was before it ran, such
// as its release, its model or its tenant, in order of preference. What the agent chose is left out.
func SegmentFields(fields []*field.Field) []*field.Field {
	return new(comparison).candidateFields(slices.DeleteFunc(slices.Clone(fields), func(f *field.Field) bool {
		if strings.HasPrefix(f.Name, field.TraceAttributePrefix) {
			return !trace.IsCustomKey(f.Key) && !settingKeys.MatchString(f.Key)
		}
		return f.Name == "workflow_name" || f.Name == inputSize || f.Level == column.Spans && f.Name != "model" && f.Name != "provider"
	}))
}

// IsTeamChoice reports whether a field's name says that the agent's team decides its value.
func IsTeamChoice(f *field.Field) bool {
	if !isAttribute(f) {
		return isRelease(f) || f.Name == "model" || f.Name == "provider" || f.Name == "framework"
	}
	words := wordsOf(f.Key)
	// The AI SDK keeps the application's own attributes among its settings.
	return isRelease(f) || teamWords.MatchString(strings.TrimPrefix(words, "ai settings context "))
}

// DescribesCaller reports whether a field's name says that it is about who asks, or for what.
func DescribesCaller(f *field.Field) bool { return callerWords.MatchString(wordsOf(f.Name)) }

// IsOutcome reports whether a value shows its attribute to be a status, whatever its key.
func IsOutcome(value column.Value) bool { return isOutcomeValue(value) }
