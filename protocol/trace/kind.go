package trace

import (
	"slices"
	"strings"
)

// kinds are those that an attribute can declare.
var kinds = []Kind{
	LLM, Tool, Agent, Chain, Retriever, Embedding, Workflow, Task, MCPTool,
	Reranker, Guardrail, Evaluator, VectorStore, HTTP,
}

// synonyms are the conventions' other words for each kind.
var synonyms = map[Kind]string{
	LLM: `chat text_completion generate_content call_llm completion generation chat_model model model_generation
		llm_generation chat.completions chat.streaming_completions text.completions text.streaming_completions
		model_step model_inference llm_call acompletion atext_completion responses aresponses anthropic_messages`,
	Tool:        "execute_tool tool_call client_tool_call provider_tool_call",
	MCPTool:     "mcp_tool_call",
	Agent:       "invoke_agent create_agent agent_run agent_call",
	Chain:       "prompt parser chat_client advisor execute_event_loop_cycle agent_step schedule_tool_calls",
	Retriever:   "retrieval retrieve",
	Embedding:   "embeddings embedder rag_embedding aembedding",
	Workflow:    "invoke_workflow workflow_run flow",
	Task:        "execute_task workflow_step",
	Reranker:    "rerank",
	VectorStore: "vectordb",
}

// kindsByWord maps each word for a kind to that kind. It has each in lower and in upper
// case, so that the usual spellings need no conversion.
var kindsByWord = func() map[string]Kind {
	words := map[string]Kind{}
	for _, kind := range kinds {
		for word := range strings.FieldsSeq(string(kind) + " " + synonyms[kind]) {
			words[strings.ToLower(word)], words[strings.ToUpper(word)] = kind, kind
		}
	}
	return words
}()

// kindName converts any convention's word for a kind to the Kind.
func kindName(value Value) (Value, bool) {
	kind, ok := kindsByWord[value.text]
	if !ok {
		kind, ok = kindsByWord[strings.ToLower(strings.Trim(value.text, "\" \t\r\n"))]
	}
	return String(string(kind)), ok
}

// kindSuffix gives a kind to the names that end with text.
type kindSuffix struct {
	text string
	kind Kind
}

// kindBySuffix returns a reader that takes the kind from the first suffix that a name
// has.
func kindBySuffix(endings ...kindSuffix) func(Value) (Value, bool) {
	return func(name Value) (Value, bool) {
		for _, ending := range endings {
			if strings.HasSuffix(name.text, ending.text) {
				return String(string(ending.kind)), true
			}
		}
		return name, false
	}
}

var (
	// Vercel's outer operations loop over model calls and tools.
	kindOfOperation = kindBySuffix(
		kindSuffix{".doGenerate", LLM}, kindSuffix{".doStream", LLM}, kindSuffix{".toolCall", Tool},
		kindSuffix{".doEmbed", Embedding}, kindSuffix{".doRerank", Reranker}, kindSuffix{"", Chain})
	kindOfComponent = kindBySuffix(
		kindSuffix{"Generator", LLM}, kindSuffix{"Retriever", Retriever}, kindSuffix{"Embedder", Embedding},
		kindSuffix{"Ranker", Reranker}, kindSuffix{"ToolInvoker", Tool}, kindSuffix{"Agent", Agent}, kindSuffix{"", Chain})
)

// kindOfSpanName reads the kind from a span's name, for the senders that mark it in no
// other way.
func kindOfSpanName(name Value) (Value, bool) {
	var kind Kind
	switch name.text {
	case "claude_code.llm_request", "call_llm", "haystack.agent.step.llm":
		kind = LLM
	case "claude_code.tool", "haystack.agent.step.tool":
		kind = Tool
	case "claude_code.interaction", "haystack.agent.run", "session_task.turn":
		kind = Agent
	case "llm_tool_result": // Pipecat's second span about a tool call.
		kind = Chain
	case "haystack.pipeline.run", "haystack.async_pipeline.run":
		kind = Workflow
	}
	return String(string(kind)), kind != ""
}

var vectorDatabases = []string{"chroma", "chromadb", "lancedb", "marqo", "milvus", "pg_vector", "pinecone", "qdrant", "weaviate"}

// vectorDatabase reads the name of a vector database as the kind VectorStore.
func vectorDatabase(system Value) (Value, bool) {
	return String(string(VectorStore)), slices.Contains(vectorDatabases, strings.ToLower(system.text))
}

// always returns a reader that gives the kind for any value, for keys whose presence
// tells the kind.
func always(kind Kind) func(Value) (Value, bool) {
	return func(Value) (Value, bool) { return String(string(kind)), true }
}

// kindIf returns a reader that gives the kind if the value is text.
func kindIf(text string, kind Kind) func(Value) (Value, bool) {
	return func(value Value) (Value, bool) { return String(string(kind)), value.text == text }
}

// kind returns the declared kind, or else the one that the other fields suggest.
func (f *fieldValues) kind(name string, usage Usage) Kind {
	switch {
	case f.has(fieldKind):
		return Kind(f.text(fieldKind))
	case f.has(fieldTool), f.has(fieldToolLabel) && f.text(fieldToolLabel) == name && usage.Total() == 0:
		return Tool
	case f.model() != "" && (usage.Total() > 0 || f.has(fieldInputMessages)):
		return LLM
	case f.has(fieldLikelyKind):
		return Kind(f.text(fieldLikelyKind))
	}
	return Unknown
}

// KindOf returns the kind that a span has by itself, outside any trace.
func KindOf(record Record) Kind {
	record.ID, record.Parent = SpanID{1}, SpanID{}
	if alone := Assemble(ID{}, []Record{record}, nil); len(alone.Spans) > 0 {
		return alone.Spans[0].Kind
	}
	return Unknown
}
