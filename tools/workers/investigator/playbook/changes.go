package playbook

import "github.com/callboard/callboard/tools/detect/shift"

// Unit says how a figure is written.
type Unit int

// The units.
const (
	Number Unit = iota
	Dollars
	Milliseconds
	Share
)

// Change is the playbook for one kind of change, with the name and the unit of its figure. It has
// no Headline, since the figures make that.
type Change struct {
	Figure string
	Unit   Unit
	Playbook
}

// ForChange returns the playbook for a kind of series of package shift.
func ForChange(kind string) Change { return changeKinds[kind] }

var changeKinds = map[string]Change{
	shift.Cost: {"the cost per trace", Dollars, Playbook{
		Kind: "higher cost", Category: "cost", Label: "cost_anomaly", Goal: "Bring the cost of {step} back down",
		Steps: []Step{
			{AtSuspect, "Find what is paid for", "Give compare_traces the two traces in the evidence, and compare the model, the number of calls, and the prompt, cached and completion tokens of {step}."},
			{AtPrompt, "Spend less on it", "If the tokens are the same, the model or its tier is dearer: keep it for the requests that need it. If they grew, trim what was added. If the cost is intended, dismiss this fix."},
		},
		Verification: "The inputs of the linked traces, replayed, cost what they did before and are answered as well.",
		Risk:         "Less context or a cheaper model can make answers worse.", Rollback: "Restore the present model and prompt.",
	}},
	shift.Tokens: {"the number of tokens per trace", Number, Playbook{
		Kind: "more tokens", Category: "cost", Label: "cost_anomaly", Goal: "Bring the tokens of {step} back down",
		Steps: []Step{
			{AtSuspect, "Find which part grew", "Give compare_traces the two traces in the evidence, and compare the system prompt, the history, the tool results and the output of {step}."},
			{AtPrompt, "Bound that part", "Cap the history, the retrieved documents or the size of tool results. If the output grew, ask for shorter answers or less reasoning."},
		},
		Verification: "The inputs of the linked traces, replayed, use as many tokens as before and are answered as well.",
		Risk:         "Trimming can drop a fact that the answer needs.", Rollback: "Remove the caps.",
	}},
	shift.CachedShare: {"the cached share of prompt tokens", Share, Playbook{
		Kind: "lost prompt caching", Category: "cost", Label: "cost_anomaly", Goal: "Restore the prompt caching of {step}",
		Explanation: "Tokens that miss the provider's cache are charged at the full price.",
		Steps: []Step{
			{AtPrompt, "Keep the start of the prompt fixed", "Compare the prompts of {step} in two linked traces. A cache matches only an identical start, so move any time, id or user's data after the fixed text, and keep the tools in one order."},
			{AtPrompt, "Check the cache settings", "Check that the request still has its cache markers or key, and that the fixed start is longer than the provider's minimum."},
		},
		Verification: "Of two requests in a row to {step}, the second reports cached tokens.",
		Risk:         "Reordering a prompt can change the answers.", Rollback: "Restore the present order of the prompt.",
	}},
	shift.LLMCalls: {"the number of model calls per trace", Number, Playbook{
		Kind: "more model calls", Category: "prompt", Label: "orchestration_inefficiency", Goal: "Remove the extra calls of {step}",
		Steps: []Step{
			{AtSuspect, "Find the extra calls", "Give compare_traces the two traces in the evidence. See whether the added calls of {step} are retries, a new stage, or more turns of the agent's loop."},
			{AtEntry, "Remove or bound them", "Drop a stage that does not improve the answer, cure what makes the agent go round again, and set a limit on turns."},
		},
		Verification: "The inputs of the linked traces, replayed, take as many model calls as before.",
		Risk:         "A limit on turns can cut a hard task short.", Rollback: "Restore the stage, or raise the limit.",
	}},
	shift.ToolCalls: {"the number of tool calls per trace", Number, Playbook{
		Kind: "more tool calls", Category: "prompt", Label: "orchestration_inefficiency", Goal: "Remove the extra calls of {step}",
		Steps: []Step{
			{AtSuspect, "Find why it is called more", "Give compare_traces the two traces in the evidence. See whether the added calls of {step} repeat a request, page through results, or follow a result that was of no use."},
			{AtPrompt, "Make one call enough", "Have {step} return what the agent needs at once, say in its description when to call it, and reuse a result within a run."},
		},
		Verification: "The inputs of the linked traces, replayed, take as many tool calls as before.",
		Risk:         "A reused result can be stale.", Rollback: "Restore the present description, and stop reusing results.",
	}},
	shift.Latency: {"the duration of a trace", Milliseconds, Playbook{
		Kind: "slower traces", Category: "config", Label: "latency_anomaly", Goal: "Bring the duration back down",
		Steps: []Step{
			{AtSuspect, "Find where the time goes", "Give compare_traces the two traces in the evidence, and start with {step}. Look also for gaps between spans, and for calls that no longer overlap."},
			{AtEntry, "Shorten it", "Run independent calls side by side, remove waits, and give each call a time limit."},
		},
		Verification: "The inputs of the linked traces, replayed, take as long as before.",
		Risk:         "A time limit turns slow answers into errors.", Rollback: "Restore the present order of calls and their limits.",
	}},
	shift.StepLatency: {"the duration of {subject}", Milliseconds, Playbook{
		Kind: "slower step", Category: "tool", Label: "latency_anomaly", Goal: "Make {step} fast again",
		Steps: []Step{
			{AtSuspect, "Time what it waits for", "Call {step} with the input of a linked trace. Check the service behind it for load, a slow query, a cold cache or hidden retries."},
			{AtSuspect, "Bound the wait", "Give {step} a time limit and a fallback, so that a slow service does not hold up the whole answer."},
		},
		Verification: "With the inputs of the linked traces, {step} takes as long as before.",
		Risk:         "A time limit turns slow answers into errors.", Rollback: "Remove the time limit.",
	}},
	shift.ErrorRate: {"the share of traces with an error", Share, Playbook{
		Kind: "more errors", Category: "tool", Label: "orchestration_inefficiency", Goal: "Bring the errors back down",
		Steps: []Step{
			{AtSuspect, "Find which errors grew", "Use aggregate on the failed spans, grouped by day, span_name and error_type, and start with {step}. Errors in several steps at once point to something that they share, such as a network or a credential."},
		},
		Verification: "The inputs of the linked traces, replayed, raise no error.",
		Risk:         "Catching the errors without curing them hides the failure.", Rollback: "Revert the change.",
	}},
	shift.RetryRate: {"the share of traces with a retry", Share, Playbook{
		Kind: "more retries", Category: "tool", Label: "orchestration_inefficiency", Goal: "Make {step} work at the first attempt",
		Explanation: "Retries hide the failures from users, but take time and may soon run out.",
		Steps: []Step{
			{AtSuspect, "Cure the first attempt", "Read why the first attempt of {step} fails in the linked traces, and cure that instead of allowing more retries."},
			{AtSuspect, "Retry with care", "Check that the retries back off, are bounded, and cannot repeat a side effect."},
		},
		Verification: "With the inputs of the linked traces, {step} succeeds at the first attempt.",
		Risk:         "With fewer retries, users see the failures that remain.", Rollback: "Restore the present retry settings.",
	}},
	shift.RefusalRate: {"the share of traces with a refusal", Share, Playbook{
		Kind: "more refusals", Category: refusal.Category, Label: refusal.Label, Goal: refusal.Goal,
		Steps: refusal.Steps, Verification: refusal.Verification, Risk: refusal.Risk, Rollback: refusal.Rollback,
	}},
	shift.DetectionRate: {"the share of traces that {subject} flags", Share, Playbook{
		Kind: "more flagged traces", Category: custom.Category, Label: custom.Label, Goal: custom.Goal,
		Steps: custom.Steps, Verification: custom.Verification, Risk: custom.Risk, Rollback: custom.Rollback,
	}},
	shift.Score: {"the score {subject}", Number, Playbook{
		Kind: "lower scores", Category: "prompt", Label: "silent_degradation", Vague: true, Goal: "Bring the score {subject} back up",
		Steps: []Step{
			{AtSuspect, "Read the low scores", "Read the answers of the linked traces with get_trace_evaluations beside them, and find what they have in common. Check that the evaluator itself has not changed."},
			{AtPrompt, "Test against them", "Keep those inputs as an evaluation set, and correct the prompt, the model or the context until it scores as before."},
		},
		Verification: "The inputs of the linked traces, replayed, score as before, and so do those that scored well.",
		Risk:         "Tuning for one score can lower others.", Rollback: "Restore the present prompt and model.",
	}},
	shift.RetrievalScore: {"the retrieval score", Number, Playbook{
		Kind: "worse retrieval", Category: "tool", Label: "retrieval_miss", Goal: "Make {step} find relevant documents again",
		Explanation: "The model answers from documents that match the question poorly.",
		Steps: []Step{
			{AtSuspect, "Check the index", "Run the query of a linked trace against the index behind {step}. Check that it is the right collection, that its last build was complete, and that queries and documents use the same embedding model."},
			{AtSuspect, "Drop poor matches", "Set a minimum score, and have the agent say that it found nothing when no document reaches it."},
		},
		Verification: "The queries of the linked traces get relevant documents from {step}, with scores as before.",
		Risk:         "A minimum score that is too high drops useful documents.", Rollback: "Keep the present index until the new one is checked, and remove the minimum.",
	}},
	shift.EmptyRetrieval: {"the share of empty retrievals", Share, emptyRetrieval},
	shift.JSONOutput: {"the share of outputs that parse as JSON", Share, Playbook{
		Kind: "output no longer JSON", Category: "prompt", Label: "silent_degradation", Goal: "Make {step} return JSON again",
		Explanation: "No span reports an error, but code that parses the output fails or falls back.",
		Steps: []Step{
			{AtPrompt, "See how the output differs", "Read the output of {step} in the linked traces. Look for a code fence, prose around the JSON, or an end that is cut off."},
			{AtPrompt, "Enforce the format", "Use the provider's structured output with a schema. Parse the output where it is made, and fail the span if that does not work."},
		},
		Verification: "The outputs for the inputs of the linked traces all parse, and fit the schema.",
		Risk:         "Not every model supports structured output, and a strict schema can refuse valid answers.", Rollback: "Turn structured output off.",
	}},
	shift.MissingStep: {"the share of traces that skip {subject}", Share, Playbook{
		Kind: "missing step", Category: "config", Label: "silent_degradation", Goal: "Make {step} run again",
		Explanation: "No span reports an error, but whatever the step did or checked is left out.",
		Steps: []Step{
			{AtSuspect, "Find why it is skipped", "Check that {step} is still registered, offered to the model and not behind a flag. If it was removed or renamed on purpose, dismiss this fix."},
			{AtEntry, "Make up for it", "If {step} must always run, call it from code instead of leaving it to the model, and review the requests that went without it."},
		},
		Verification: "The inputs of the linked traces, replayed, each run {step}.",
		Risk:         "The step brings back its cost and its latency.", Rollback: "Turn the step off again.",
	}},
}
