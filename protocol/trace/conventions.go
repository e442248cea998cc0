package trace

import "strings"

// convention maps some attribute keys to the field that they hold.
type convention struct {
	field field
	// keys are separated by white space, and have these forms:
	//
	//	a.<kind>.b  one key for each kind, in lower case
	//	a.N         the prefix of a list
	//	a#b,c.d     the member b, or else c.d, of the JSON in a
	//	a@name      a, only on spans of that name
	//	a@name*     a, only on spans whose name starts so
	//	<name>      the span's name
	keys string
	// read converts a value, or refuses it so that a later row applies. If it is
	// nil, any value but an empty one is taken as it is.
	read func(Value) (Value, bool)
}

// conventions is every attribute that has a meaning. Of the keys that a span
// has for one field, the first here wins. Instructions and tool calls that are
// sent apart join an input or an output from a later row, never an earlier one.
var conventions = []convention{
	// Neatlogs.
	{fieldKind, "neatlogs.span.kind", kindName},
	{fieldInput, "neatlogs.<kind>.input neatlogs.input.value neatlogs.retriever.query neatlogs.reranker.query neatlogs.embedding.text", nil},
	{fieldInputMessages, "neatlogs.llm.input_messages.N", nil},
	{fieldToolCallList, "neatlogs.llm.tool_calls.N", nil},
	{fieldOutput, "neatlogs.<kind>.output neatlogs.output.value neatlogs.trace.output", nil},
	{fieldOutputMessages, "neatlogs.llm.output_messages.N", nil},
	{fieldDocuments, "neatlogs.retriever.documents.N", nil},
	{fieldModel, "neatlogs.llm.model_name neatlogs.embedding.model_name", nil},
	{fieldProvider, "neatlogs.llm.provider neatlogs.llm.system", nil},
	{fieldTool, "neatlogs.tool.name", nil},
	{fieldPrompt, "neatlogs.llm.token_count.prompt neatlogs.embedding.token_count", tokenCount},
	{fieldCompletion, "neatlogs.llm.token_count.completion", tokenCount},
	{fieldTotal, "neatlogs.llm.token_count.total", tokenCount},
	{fieldCacheRead, "neatlogs.llm.token_count.cache_read", tokenCount},
	{fieldCacheWrite, "neatlogs.llm.token_count.cache_write", tokenCount},
	{fieldReasoning, "neatlogs.llm.token_count.reasoning", tokenCount},
	{fieldCost, "neatlogs.llm.cost_usd", dollars},
	{fieldFile, "neatlogs.code.file.path", nil},
	{fieldFunction, "neatlogs.code.function.name", nil},
	{fieldLine, "neatlogs.code.line.number", nil},
	{fieldWorkflow, "neatlogs.workflow.name neatlogs.workflow_name", nil},
	{fieldFramework, "neatlogs.framework", nil},
	{fieldSession, "neatlogs.session.id", nil},
	{fieldUser, "neatlogs.end_user.id", nil},
	{fieldTags, "neatlogs.tags", nil},
	{fieldMarker, "neatlogs.verification.marker", nil},

	// OpenInference.
	{fieldKind, "openinference.span.kind", kindName},
	{fieldInput, "input.value reranker.query llm.prompts", nil},
	{fieldInputMessages, "llm.input_messages.N", nil},
	{fieldOutput, "output.value", nil},
	{fieldOutputMessages, "llm.output_messages.N", nil},
	{fieldDocuments, "retrieval.documents.N reranker.output_documents.N", nil},
	{fieldModel, "llm.response.model_name llm.model_name llm.request.model_name embedding.model_name reranker.model_name", nil},
	{fieldProvider, "llm.provider llm.system", nil},
	{fieldRequestedTier, "llm.invocation_parameters#service_tier", nil},
	{fieldTool, "tool.name", nil},
	{fieldPrompt, "llm.token_count.prompt", tokenCount},
	{fieldCompletion, "llm.token_count.completion", tokenCount},
	{fieldTotal, "llm.token_count.total", tokenCount},
	{fieldCacheRead, "llm.token_count.prompt_details.cache_read llm.token_count.prompt_details.cache_input", tokenCount},
	{fieldCacheWrite, "llm.token_count.prompt_details.cache_write", tokenCount},
	{fieldReasoning, "llm.token_count.completion_details.reasoning", tokenCount},
	{fieldCost, "llm.cost.total", dollars},
	{fieldPromptCost, "llm.cost.prompt", dollars},
	{fieldCompletionCost, "llm.cost.completion", dollars},
	{fieldSession, "session.id", unquoted},
	{fieldUser, "user.id", unquoted},
	{fieldTags, "tag.tags", nil},

	// These go before GenAI, whose keys their senders also write, less exactly.
	{fieldKind, "langsmith.span.kind mastra.span.type spring.ai.kind", kindName},
	{fieldKind, "<name>", kindOfSpanName},
	{fieldUncached, "input_tokens@claude_code.llm_request", tokenCount},
	{fieldCompletion, "output_tokens@claude_code.llm_request", tokenCount},
	{fieldCacheRead, "cache_read_tokens@claude_code.llm_request", tokenCount},
	{fieldCacheWrite, "cache_creation_tokens@claude_code.llm_request", tokenCount},
	{fieldCacheWriteHour, "cache_creation_1h_tokens@claude_code.llm_request", tokenCount},
	{fieldCost, "cost_usd@claude_code.llm_request", dollars},

	// OpenTelemetry GenAI, with the spellings of OpenLLMetry, OpenLIT, Strands, Pydantic AI,
	// Microsoft's libraries, Sentry, LiteLLM and OpenRouter.
	{fieldKind, "gen_ai.operation.name", kindName},
	{fieldSystem, "gen_ai.system_instructions", nonEmptyJSON},
	{fieldInput, `gen_ai.input.messages gen_ai.tool.call.arguments gen_ai.tool.args gen_ai.tool.input gen_ai.prompt
		gen_ai.content.prompt gen_ai.retrieval.query.text gen_ai.request.messages`, nil},
	{fieldInputMessages, "gen_ai.prompt.N llm.prompts.N", nil},
	{fieldOutput, `gen_ai.output.messages gen_ai.tool.call.result gen_ai.tool.output gen_ai.completion
		gen_ai.content.completion gen_ai.output gen_ai.retrieval.documents gen_ai.response.text`, nil},
	{fieldOutputMessages, "gen_ai.completion.N llm.completions.N", nil},
	{fieldModel, "gen_ai.response.model gen_ai.request.model llm.response.model llm.request.model", nil},
	{fieldProvider, "gen_ai.provider.name gen_ai.system", nil},
	{fieldTier, `openai.response.service_tier gen_ai.openai.response.service_tier gen_ai.response.service_tier
		anthropic.response.service_tier gen_ai.usage.service_tier`, nil},
	{fieldRequestedTier, `openai.request.service_tier gen_ai.openai.request.service_tier gen_ai.request.service_tier
		anthropic.request.service_tier`, nil},
	{fieldTool, "gen_ai.tool.name", nil},
	{fieldPrompt, `gen_ai.usage.input_tokens gen_ai.usage.prompt_tokens llm.usage.prompt_tokens llm.usage.input_tokens
		gen_ai.response.input_tokens gen_ai.response.prompt_tokens`, tokenCount},
	{fieldCompletion, `gen_ai.usage.output_tokens gen_ai.usage.completion_tokens llm.usage.completion_tokens llm.usage.output_tokens
		gen_ai.response.output_tokens gen_ai.response.completion_tokens`, tokenCount},
	{fieldTotal, "gen_ai.usage.total_tokens llm.usage.total_tokens gen_ai.response.total_tokens gen_ai.client.token.usage", tokenCount},
	{fieldCacheRead, genAIUsage(`cache_read.input_tokens cache_read_input_tokens cache_read_tokens cached_tokens cached_input_tokens
		input_tokens.cached input_tokens.cache_read input_cached_tokens input_cached_text_tokens input_token_details#cache_read
		prompt_tokens_details.cached_tokens input_tokens_details.cached_tokens prompt_tokens_details.cache_read
		details.cache_read_tokens details.cache_read_input_tokens details.cached_tokens details.cached_content_tokens`), tokenCount},
	{fieldCacheWrite, genAIUsage(`cache_creation.input_tokens cache_creation_input_tokens cache_creation_tokens
		cache_write.input_tokens cache_write_input_tokens cache_write_tokens input_tokens.cache_write input_tokens.cache_creation
		input_token_details#cache_creation prompt_tokens_details.cache_write_tokens prompt_tokens_details.cache_write
		details.cache_write_tokens details.cache_creation_input_tokens`), tokenCount},
	{fieldCacheWriteHour, genAIUsage(`cache_creation.ephemeral_1h_input_tokens cache_creation.ephemeral_1h.input_tokens
		cache_creation_1h_input_tokens input_tokens.cache_write_1h input_token_details#ephemeral_1h_input_tokens
		details.ephemeral_1h_input_tokens`), tokenCount},
	{fieldReasoning, genAIUsage(`reasoning.output_tokens reasoning_tokens reasoning_output_tokens output_tokens.reasoning
		completion_tokens_details.reasoning_tokens output_tokens_details.reasoning_tokens output_token_details#reasoning
		details.reasoning_tokens details.thoughts_tokens experimental.reasoning_tokens`), tokenCount},
	{fieldCacheRead, "llm.usage.cache_read_input_tokens", tokenCount},
	{fieldCacheWrite, "llm.usage.cache_creation_input_tokens", tokenCount},
	{fieldReasoning, "llm.usage.reasoning_tokens", tokenCount},
	{fieldUsageObject, "gen_ai.usage llm.usage", nil},
	// Sentry's gen_ai.cost.*_tokens are dollars, despite their names.
	{fieldCost, `gen_ai.usage.cost gen_ai.usage.total_cost gen_ai.usage.cost_usd gen_ai.cost.total_cost gen_ai.cost.total_tokens
		llm.usage.total_cost`, dollars},
	{fieldPromptCost, "gen_ai.usage.input_cost gen_ai.cost.input_cost gen_ai.cost.input_tokens", dollars},
	{fieldCompletionCost, "gen_ai.usage.output_cost gen_ai.cost.output_cost gen_ai.cost.output_tokens", dollars},
	{fieldFailed, "gen_ai.tool.status tool.status gen_ai.response.finish_reasons", failureWord},
	{fieldWorkflow, "gen_ai.workflow.name", nil},
	{fieldSession, "gen_ai.conversation.id", nil},

	// Traceloop.
	{fieldKind, "traceloop.span.kind llm.request.type", kindName},
	{fieldInput, "traceloop.entity.input", nil},
	{fieldOutput, "traceloop.entity.output", nil},
	{fieldWorkflow, "traceloop.workflow.name", nil},
	{fieldSession, "traceloop.association.properties.session_id", nil},
	{fieldUser, "traceloop.association.properties.user_id", nil},

	// Vercel AI SDK.
	{fieldKind, "ai.operationId", kindOfOperation},
	{fieldInput, "ai.prompt.messages ai.prompt ai.toolCall.args ai.toolCall.input ai.value ai.values", nil},
	{fieldToolCallsJSON, "ai.response.toolCalls ai.result.toolCalls", nonEmptyJSON},
	{fieldOutput, "ai.response.text ai.response.object ai.toolCall.result ai.toolCall.output ai.result.text ai.result.object", nil},
	{fieldModel, "ai.response.model ai.model.id", nil},
	{fieldProvider, "ai.model.provider", nil},
	{fieldTool, "ai.toolCall.name", nil},
	{fieldPrompt, "ai.usage.inputTokens ai.usage.promptTokens ai.usage.tokens", tokenCount},
	{fieldCompletion, "ai.usage.outputTokens ai.usage.completionTokens", tokenCount},
	{fieldTotal, "ai.usage.totalTokens", tokenCount},
	{fieldUncached, "ai.usage.inputTokenDetails.noCacheTokens", tokenCount},
	{fieldCacheRead, "ai.usage.inputTokenDetails.cacheReadTokens ai.usage.cachedInputTokens", tokenCount},
	{fieldCacheWrite, "ai.usage.inputTokenDetails.cacheWriteTokens", tokenCount},
	{fieldReasoning, "ai.usage.outputTokenDetails.reasoningTokens ai.usage.reasoningTokens", tokenCount},
	{fieldFailed, "ai.response.finishReason", failureWord},
	{fieldResponse, "ai.response.providerMetadata", nil},
	{fieldSession, "ai.telemetry.metadata.sessionId ai.settings.context.sessionId", nil},
	{fieldUser, "ai.telemetry.metadata.userId ai.settings.context.userId", nil},
	{fieldTags, "ai.telemetry.metadata.tags ai.settings.context.tags", nil},

	// Langfuse.
	{fieldKind, "langfuse.observation.type", kindName},
	{fieldInput, "langfuse.observation.input langfuse.trace.input", nil},
	{fieldOutput, "langfuse.observation.output langfuse.trace.output", nil},
	{fieldModel, "langfuse.observation.model.name", nil},
	{fieldRequestedTier, "langfuse.observation.model.parameters#service_tier,serviceTier", nil},
	{fieldLangfuseUsage, "langfuse.observation.usage_details", nil},
	{fieldCost, "langfuse.observation.cost_details", itemizedDollars},
	{fieldFailed, "langfuse.observation.level", failureWord},
	{fieldError, "langfuse.observation.status_message", nil},
	{fieldWorkflow, "langfuse.trace.name", nil},
	{fieldEnvironment, "langfuse.environment", nil},
	{fieldSession, "langfuse.session.id", nil},
	{fieldUser, "langfuse.user.id", nil},
	{fieldTags, "langfuse.trace.tags", nil},

	// Google ADK.
	{fieldInput, "gcp.vertex.agent.llm_request", nonEmptyJSON},
	{fieldInput, "gcp.vertex.agent.tool_call_args", nil},
	{fieldOutput, "gcp.vertex.agent.llm_response", nonEmptyJSON},
	{fieldOutput, "gcp.vertex.agent.tool_response", nil},
	{fieldResponse, "gcp.vertex.agent.llm_response", nonEmptyJSON},
	{fieldSession, "gcp.vertex.agent.session_id", nil},

	// Logfire and Pydantic AI.
	{fieldLikelyKind, "pydantic_ai.all_messages all_messages_events final_result", always(Agent)},
	{fieldEvents, "events", genAIEvents},
	{fieldInput, "tool_arguments request_data", nil},
	{fieldOutput, "tool_response final_result response_data", nil},
	{fieldModel, "request_data#model", nil},
	{fieldRequestedTier, "request_data#service_tier", nil},
	{fieldResponse, "response_data", nil},
	{fieldCost, "operation.cost", dollars},

	// Claude Code.
	{fieldInput, `user_prompt@claude_code.interaction new_context@claude_code.llm_request tool_input@claude_code.tool
		full_command@claude_code.tool`, nil},
	{fieldOutput, "response.model_output", nil},
	{fieldTool, "tool_name@claude_code.tool", nil},
	{fieldFailed, "success@claude_code.tool.execution success@claude_code.llm_request", isFalse},
	{fieldError, "error@claude_code.*", nil},

	// LangSmith.
	{fieldModel, "langsmith.metadata.ls_model_name", nil},
	{fieldProvider, "langsmith.metadata.ls_provider", nil},
	{fieldUsageObject, "langsmith.usage_metadata langsmith.metadata.usage_metadata", nil},
	{fieldSession, "langsmith.metadata.session_id langsmith.metadata.thread_id", nil},
	{fieldUser, "langsmith.metadata.user_id", nil},
	{fieldTags, "langsmith.span.tags", nil},

	// MLflow, which sends every value as JSON.
	{fieldKind, "mlflow.spanType", kindName},
	{fieldInput, "mlflow.spanInputs", nil},
	{fieldOutput, "mlflow.spanOutputs", nil},
	{fieldModel, "mlflow.llm.model mlflow.spanInputs#model", unquoted},
	{fieldProvider, "mlflow.llm.provider", unquoted},
	{fieldPrompt, "mlflow.chat.tokenUsage#input_tokens", tokenCount},
	{fieldCompletion, "mlflow.chat.tokenUsage#output_tokens", tokenCount},
	{fieldTotal, "mlflow.chat.tokenUsage#total_tokens", tokenCount},
	{fieldCacheRead, "mlflow.chat.tokenUsage#cache_read_input_tokens", tokenCount},
	{fieldCacheWrite, "mlflow.chat.tokenUsage#cache_creation_input_tokens", tokenCount},
	{fieldCost, "mlflow.llm.cost#total_cost", dollars},

	// Mastra.
	{fieldInput, `mastra.agent_run.input mastra.workflow_run.input mastra.workflow_step.input mastra.model_step.input
		mastra.model_inference.input mastra.model_generation.input mastra.tool_call.input mastra.mcp_tool_call.input`, nil},
	{fieldOutput, `mastra.agent_run.output mastra.workflow_run.output mastra.workflow_step.output mastra.model_step.output
		mastra.model_inference.output mastra.model_generation.output mastra.tool_call.output mastra.mcp_tool_call.output`, nil},
	{fieldSession, "mastra.metadata.sessionId mastra.metadata.threadId", nil},
	{fieldUser, "mastra.metadata.userId", nil},
	{fieldTags, "mastra.tags", nil},

	// Spring AI.
	{fieldInput, "spring.ai.tool.call.arguments db.vector.query.content", nil},
	{fieldOutput, "spring.ai.tool.call.result db.vector.query.response.documents", nil},
	{fieldTool, "spring.ai.tool.definition.name", nil},
	{fieldSession, "spring.ai.chat.client.conversation.id", nil},

	// LiveKit Agents, whose later versions put what people say under lk.pii.
	{fieldInput, `lk.pii.function_tool.arguments lk.pii.chat_ctx lk.pii.user_input lk.pii.user_transcript lk.pii.input_text
		lk.function_tool.arguments lk.chat_ctx lk.user_input lk.user_transcript lk.input_text`, nil},
	{fieldToolCallsJSON, "lk.pii.response.function_calls lk.response.function_calls", nonEmptyJSON},
	{fieldOutput, "lk.pii.function_tool.output lk.pii.response.text lk.function_tool.output lk.response.text", nil},
	{fieldTool, "lk.function_tool.name", nil},
	{fieldCacheRead, "lk.llm_metrics#prompt_cached_tokens lk.realtime_model_metrics#input_token_details.cached_tokens", tokenCount},
	{fieldCacheWrite, "lk.llm_metrics#cache_creation_tokens", tokenCount},
	{fieldFailed, "lk.function_tool.is_error", isTrue},
	{fieldError, "lk.pii.function_tool.output lk.function_tool.output", nil},
	{fieldSession, "lk.pii.room_name lk.room_name", nil},

	// Haystack. From version 3, an agent's steps are not components.
	{fieldKind, "haystack.component.type", kindOfComponent},
	{fieldInput, `haystack.component.input haystack.agent.input haystack.pipeline.input_data
		haystack.agent.step.llm.input haystack.agent.step.tool.input`, nil},
	{fieldOutput, `haystack.component.output haystack.agent.output haystack.pipeline.output_data
		haystack.agent.step.llm.output haystack.agent.step.tool.output`, nil},
	{fieldModel, haystackMeta(".model"), nil},
	{fieldResponse, haystackMeta(""), nil},
	{fieldTool, "haystack.tool.name", nil},
	{fieldFailed, "haystack.tool.error", isTrue},
	{fieldError, "haystack.agent.step.tool.output#error", nil},

	// Genkit.
	{fieldKind, "genkit:metadata:subtype", kindName},
	{fieldFailed, "genkit:state", failureWord},
	{fieldInput, "genkit:input", nil},
	{fieldOutput, "genkit:output", nil},
	{fieldModel, "genkit:path", genkitModel},
	{fieldPrompt, "genkit:output#usage.inputTokens", tokenCount},
	{fieldCompletion, "genkit:output#usage.outputTokens", tokenCount},
	{fieldTotal, "genkit:output#usage.totalTokens", tokenCount},
	{fieldCacheRead, "genkit:output#usage.cachedContentTokens", tokenCount},
	{fieldReasoning, "genkit:output#usage.thoughtsTokens", tokenCount},
	{fieldResponse, "genkit:output#raw,custom", nil},

	// Laminar.
	{fieldKind, "lmnr.span.type", kindName},
	{fieldInput, "lmnr.span.input", nil},
	{fieldOutput, "lmnr.span.output", nil},
	{fieldSession, "lmnr.association.properties.session_id", nil},
	{fieldUser, "lmnr.association.properties.user_id", nil},

	// LiteLLM.
	{fieldUsageObject, "metadata.usage_object", nil},
	{fieldCost, "litellm.cost.total hidden_params#response_cost", dollars},

	// Braintrust, which sends its metrics as one object or as separate keys.
	{fieldKind, "braintrust.span_attributes#type braintrust.span_attributes.type", kindName},
	{fieldInput, "braintrust.input_json braintrust.input", nil},
	{fieldOutput, "braintrust.output_json braintrust.output", nil},
	{fieldModel, "braintrust.metadata#model braintrust.metadata.model", nil},
	{fieldProvider, "braintrust.metadata#provider braintrust.metadata.provider", nil},
	{fieldPrompt, braintrustMetric("prompt_tokens"), tokenCount},
	{fieldCompletion, braintrustMetric("completion_tokens"), tokenCount},
	{fieldTotal, braintrustMetric("tokens"), tokenCount},
	{fieldCacheRead, braintrustMetric("prompt_cached_tokens"), tokenCount},
	{fieldCacheWrite, braintrustMetric("prompt_cache_creation_tokens"), tokenCount},
	{fieldCacheWriteHour, braintrustMetric("prompt_cache_creation_1h_tokens"), tokenCount},
	{fieldReasoning, braintrustMetric("completion_reasoning_tokens"), tokenCount},
	{fieldCost, braintrustMetric("estimated_cost"), dollars},
	{fieldTags, "braintrust.tags", nil},

	// Weave.
	{fieldKind, "weave.span.kind", kindName},
	{fieldSession, "wandb.thread_id", nil},

	// Sentry's keys from before it used GenAI's, and the tags of Datadog's tracers.
	{fieldModel, "ai.model_id openai.response.model openai.request.model anthropic.request.model", nil},
	{fieldPrompt, "ai.prompt_tokens.used openai.response.usage.prompt_tokens anthropic.response.usage.input_tokens", tokenCount},
	{fieldCompletion, "ai.completion_tokens.used openai.response.usage.completion_tokens anthropic.response.usage.output_tokens", tokenCount},
	{fieldTotal, "ai.total_tokens.used openai.response.usage.total_tokens anthropic.response.usage.total_tokens", tokenCount},
	{fieldCost, "ai.total_cost", dollars},

	// Codex. A turn has the model and the sum of its calls' tokens.
	{fieldKind, "codex.tool.phase", kindIf("dispatch", Tool)},
	{fieldPrompt, "codex.turn.token_usage.input_tokens", tokenCount},
	{fieldCompletion, "codex.turn.token_usage.output_tokens", tokenCount},
	{fieldTotal, "codex.usage.total_tokens codex.turn.token_usage.total_tokens", tokenCount},
	{fieldCacheRead, "codex.turn.token_usage.cached_input_tokens", tokenCount},
	{fieldCacheWrite, "codex.turn.token_usage.cache_write_input_tokens", tokenCount},
	{fieldReasoning, "codex.usage.reasoning_output_tokens codex.turn.token_usage.reasoning_output_tokens", tokenCount},
	{fieldToolLabel, "tool_name", nil},

	// Gemini CLI.
	{fieldUsageObject, "gemini_cli.generate_content.usage", nil},

	// Pipecat. Codex names its session by the same key.
	{fieldInput, "text@tts* tool.arguments", nil},
	{fieldOutput, "text_output transcript tool.result", nil},
	{fieldTool, "tool.function_name", nil},
	{fieldFailed, "tool.result_status", failureWord},
	{fieldPrompt, "tokens.prompt", tokenCount},
	{fieldCompletion, "tokens.completion", tokenCount},
	{fieldTotal, "tokens.total", tokenCount},
	{fieldSession, "conversation.id", nil},

	// The Model Context Protocol.
	{fieldLikelyKind, "mcp.method.name rpc.method", kindIf(mcpCallMethod, MCPTool)},
	{fieldTool, "mcp.tool.name", nil},
	{fieldFailed, "mcp.tool.result.is_error", isTrue},

	// OpenTelemetry's general conventions.
	{fieldLikelyKind, "db.system.name db.system", vectorDatabase},
	{fieldLikelyKind, "http.request.method http.method", always(HTTP)},
	{fieldFailed, "error", isTrue},
	{fieldFailed, "otel.status_code", failureWord},
	{fieldErrorType, "error.type", errorClass},
	{fieldError, "error.message error.msg otel.status_description", nil},
	{fieldFile, "code.file.path code.filepath", nil},
	{fieldFunction, "code.function.name code.function", nil},
	{fieldLine, "code.line.number code.lineno", nil},
	{fieldWorkflow, "service.name", serviceName},
	{fieldEnvironment, "deployment.environment.name deployment.environment", nil},
	{fieldUser, "enduser.id", nil},
	{fieldVersion, "service.version langfuse.release langfuse.version", nil},

	// The plain keys of log_trace.
	{fieldInput, "input", nil},
	{fieldOutput, "output", nil},
	{fieldModel, "model llm.invocation_parameters#model,model_name", nil},
}

// genAIUsage gives the keys under gen_ai.usage that have these endings.
func genAIUsage(endings string) string {
	return "gen_ai.usage." + strings.Join(strings.Fields(endings), " gen_ai.usage.")
}

// braintrustMetric gives both keys of one of Braintrust's metrics.
func braintrustMetric(name string) string {
	return "braintrust.metrics#" + name + " braintrust.metrics." + name
}

// haystackMeta gives the keys of a reply's metadata, followed by a path into it.
func haystackMeta(path string) string {
	return "haystack.component.output#replies.0.meta" + path + ",meta.0" + path +
		" haystack.agent.step.llm.output#replies.0.meta" + path
}
