package trace

import (
	"strings"

	"github.com/tidwall/gjson"
)

// field is one property of a span or a trace, which conventions put under different
// keys.
type field uint8

const (
	fieldKind       field = iota
	fieldLikelyKind       // Used only if nothing else tells the kind.
	fieldInput
	fieldOutput
	fieldSystem        // Instructions that are sent apart from the input.
	fieldToolCallsJSON // Tool calls, as JSON, that are sent apart from the output.
	fieldEvents        // Message events, as a JSON array.
	fieldModel
	fieldPlaceholderModel // A value of fieldModel that names no model.
	fieldProvider
	fieldTier // The service tier that the response states.
	fieldRequestedTier
	fieldTool
	fieldToolLabel // Names a tool, but is also sent on spans of other kinds.
	fieldPrompt
	fieldUncached // A prompt count that leaves the cache out.
	fieldCompletion
	fieldTotal
	fieldCacheRead
	fieldCacheWrite
	fieldCacheWriteHour
	fieldReasoning
	fieldLangfuseUsage // Langfuse's usage details, as JSON.
	fieldUsageObject   // A provider's usage object, as JSON.
	fieldResponse      // A provider's response or its metadata, as JSON.
	fieldCost
	fieldPromptCost
	fieldCompletionCost
	fieldFailed    // The sender's own mark of a failure, which counts if there is no status.
	fieldErrorType // The class of an error, which is such a mark too.
	fieldError     // Read only if the span failed, and says no more of why.
	fieldFile
	fieldFunction
	fieldLine

	// These describe the whole trace, and are read from resources too.
	fieldWorkflow
	fieldFramework
	fieldEnvironment
	fieldVersion
	fieldSession
	fieldUser
	// Every value of these counts, not only the most specific.
	fieldTags
	fieldMarker

	// These are lists, spread over keys of the form PREFIX.N.PART.
	fieldInputMessages
	fieldOutputMessages
	fieldToolCallList
	fieldDocuments

	fieldCount
)

// part is what one key of a list holds, such as a message's role or its text.
type part uint8

const (
	partOther part = iota
	partRole
	partText
	partCallName
	partCallArguments
)

// partOf returns the part that a key in a list holds, given the rest of the key after
// its index.
func partOf(list field, rest string) part {
	inCall := func() bool {
		return list == fieldToolCallList || strings.Contains(rest, "tool_calls.") || strings.Contains(rest, "function_call")
	}
	switch rest[strings.LastIndexByte(rest, '.')+1:] {
	case "role":
		return partRole
	case "content", "text":
		return partText
	case "arguments", "function_call_arguments_json":
		return partCallArguments
	case "name", "function_call_name":
		if inCall() {
			return partCallName
		}
	default:
		if strings.HasPrefix(rest, "message.content.") && !isMediaKey(rest) {
			return partText
		}
	}
	return partOther
}

// serviceName refuses the name that OpenTelemetry gives a service without one.
func serviceName(value Value) (Value, bool) {
	return value, !strings.HasPrefix(value.text, "unknown_service")
}

// unquoted reads a name that was sent as a JSON string.
func unquoted(value Value) (Value, bool) {
	name := value.Text()
	if strings.HasPrefix(name, `"`) && gjson.Valid(name) {
		name = gjson.Parse(name).Str
	}
	return String(name), name != ""
}

// genkitModel reads the model from the path of its own span, which ends with its name.
func genkitModel(path Value) (Value, bool) {
	head, isModel := strings.CutSuffix(path.text, ",t:action,s:model}")
	return String(head[strings.LastIndexByte(head, '{')+1:]), isModel
}

// nonEmptyJSON refuses the empty JSON that some senders write for a value they lack.
func nonEmptyJSON(value Value) (Value, bool) {
	return value, value.text != "{}" && value.text != "[]" && value.text != "null"
}

// genAIEvents refuses an attribute that shares its plain key with Logfire's.
func genAIEvents(value Value) (Value, bool) {
	text := value.Text()
	return String(text), strings.Contains(text, `"gen_ai.`)
}
