package trace

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// maxCustomText is the longest value of a custom attribute that can be found by keyword.
const maxCustomText = 256

// libraryNamespaces are the first parts of the keys that OpenTelemetry and the instrumentation
// libraries write by themselves. Each has the metadataPrefixes that lie within it.
var libraryNamespaces = func() map[string][]string {
	namespaces := map[string][]string{}
	for name := range strings.FieldsSeq(`ai claude_code client cloud code codex container db deployment document embedding error
		exception faas gcp gen_ai genkit graph host http input k8s langfuse langsmith llm logfire mastra mcp message mlflow
		neatlogs net network openai openinference operation os otel output peer process reranker resource retrieval rpc sentry
		server service session span telemetry thread tool traceloop url user_agent`) {
		namespaces[name] = slices.DeleteFunc(slices.Clone(metadataPrefixes), func(prefix string) bool { return !strings.HasPrefix(prefix, name+".") })
	}
	return namespaces
}()

// metadataPrefixes are where those libraries put the values that an application passes them.
var metadataPrefixes = []string{
	"ai.settings.context.", "ai.telemetry.metadata.", "langfuse.trace.metadata", "langfuse.observation.metadata",
	"langsmith.metadata.", "mastra.metadata.", "neatlogs.metadata", "traceloop.association.properties.",
}

// IsCustomKey reports whether an attribute is the application's own, such as a tenant or a
// plan, and not one that its instrumentation writes on every span.
func IsCustomKey(key string) bool {
	namespace, _, _ := strings.Cut(key, ".")
	if prefixes, known := libraryNamespaces[namespace]; known {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
	}
	return key == "metadata" || keyRules[key] == nil && listRule(key) == nil
}

// CustomTexts yields the short texts with which an application has labelled the trace: its
// user, its tags, and the values of custom attributes on its spans' resources. A text may be
// yielded more than once.
func (t *Trace) CustomTexts(yield func(string)) {
	short := onlyShort(yield)
	short(t.User)
	for _, tag := range t.Tags {
		short(tag)
	}
	var source *Source
	for n := range t.Spans {
		span := &t.Spans[n]
		if span.Source != source && span.Source != nil {
			source = span.Source
			customTexts(source.Resource, short)
		}
	}
}

// CustomTexts yields the short values of the span's custom attributes.
func (s *Span) CustomTexts(yield func(string)) { customTexts(s.Attrs, onlyShort(yield)) }

// onlyShort returns a function that passes on the texts that can be found by keyword.
func onlyShort(yield func(string)) func(string) {
	return func(text string) {
		if text != "" && len(text) <= maxCustomText {
			yield(text)
		}
	}
}

// customTexts yields the texts in the custom attributes: a string, the strings of a list, or
// the string members of a JSON object.
func customTexts(attrs Attrs, yield func(string)) {
	for i := range attrs {
		value := &attrs[i].Value
		if value.typ != TypeString && value.Items() == nil || !IsCustomKey(attrs[i].Key) {
			continue
		}
		for _, item := range value.Items() {
			if item.Value.typ == TypeString {
				yield(item.Value.text)
			}
		}
		if value.typ == TypeString && strings.HasPrefix(value.text, `{"`) {
			gjson.Parse(value.text).ForEach(func(_, member gjson.Result) bool {
				yield(member.Str)
				return true
			})
		} else if value.typ == TypeString {
			yield(value.text)
		}
	}
}
