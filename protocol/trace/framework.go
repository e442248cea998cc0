package trace

import (
	"cmp"
	"strings"
)

// scopeName gives a short name to the instrumentation scopes that contain some
// lower-case words.
type scopeName struct{ words, name string }

// frameworks are the agent frameworks that are recognised in scope names. A trace is
// known by its framework rather than by the model client underneath.
var frameworks = []scopeName{
	{"langgraph", "langgraph"},
	{"langchain", "langchain"},
	{"crewai", "crewai"},
	{"llama_index", "llamaindex"},
	{"llamaindex", "llamaindex"},
	{"openai_agents", "openai_agents"},
	{"claude_agent_sdk", "claude_agent_sdk"},
	{"google_adk", "google_adk"},
	{"gcp_vertex_agent", "google_adk"},
	{"pydantic_ai", "pydantic_ai"},
	{"agent_framework", "agent_framework"},
	{"semantic_kernel", "semantic_kernel"},
	{"autogen", "autogen"},
	{"agno", "agno"},
	{"beeai", "beeai"},
	{"dspy", "dspy"},
	{"haystack", "haystack"},
	{"mastra", "mastra"},
	{"smolagents", "smolagents"},
	{"strands", "strands"},
	{"semantickernel", "semantic_kernel"},
	{"microsoft_agents_ai", "agent_framework"},
	{"claude_code", "claude_code"},
	{"springframework", "spring_ai"},
	{"livekit", "livekit"},
	{"pipecat", "pipecat"},
	{"genkit", "genkit"},
}

// toolkits are tracing libraries, which name a trace only if no framework does.
var toolkits = []scopeName{
	{"langfuse", "langfuse"},
	{"langsmith", "langsmith"},
	{"logfire", "logfire"},
	{"mlflow", "mlflow"},
	{"openlit", "openlit"},
	{"traceloop", "traceloop"},
	{"lmnr", "laminar"},
}

var separators = strings.NewReplacer(".", "_", "-", "_", "/", "_", "@", "_")

// frameworkOf returns the framework that an instrumentation scope names, or "".
func frameworkOf(scope string) string {
	if scope == "ai" {
		return "vercel_ai"
	}
	return nameIn(frameworks, scope)
}

// nameIn returns the first of the names whose words occur whole in a scope, or "".
func nameIn(names []scopeName, scope string) string {
	words := "_" + separators.Replace(strings.ToLower(scope)) + "_"
	for _, known := range names {
		if at := strings.Index(words, known.words); at > 0 && words[at-1] == '_' && words[at+len(known.words)] == '_' {
			return known.name
		}
	}
	return ""
}

// isTracer reports whether a scope is that of the Neatlogs SDK's own decorators,
// which say nothing of the code that they wrap.
func isTracer(scope string) bool { return scope == "neatlogs" || scope == "neatlogs.trace" }

// libraryOf returns the library that a scope instruments, or else the one that it is.
func libraryOf(scope string) string {
	for _, lead := range []string{"instrumentation.", "instrumentation-", "neatlogs."} {
		if _, rest, ok := strings.Cut(scope, lead); ok {
			library, _, _ := strings.Cut(rest, ".")
			return library
		}
	}
	return cmp.Or(nameIn(toolkits, scope), scope[strings.LastIndexByte(scope, '/')+1:])
}
