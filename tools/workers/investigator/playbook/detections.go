package playbook

// The playbooks for what a detection finds in a conversation, or by a rule.

var emptyRetrieval = Playbook{
	Kind: "empty retrieval", Category: "tool", Label: "retrieval_miss",
	Headline: "{step} finds nothing", Goal: "Make {step} find the documents",
	Explanation: "With no documents, the model has nothing to answer from.",
	Steps: []Step{
		{AtSuspect, "Check the index", "Run the query of a linked trace against the index behind {step}. Check that the collection exists and is filled, and that no filter or score threshold removes every result."},
		{AtSuspect, "Widen an empty search", "When nothing is found, search once more without the optional filters before the model answers."},
	},
	Verification: "The queries of the linked traces each get a relevant document from {step}.",
	Risk:         "A wider search can return unrelated documents. Never relax a filter that controls access.",
	Rollback:     "Restore the earlier index, filters and threshold.",
}

var loop = Playbook{
	Kind: "loop", Category: "prompt", Label: "orchestration_inefficiency",
	Headline: "The agent loops on {step}", Goal: "Stop the loop on {step}",
	Explanation: "Each repeat costs time and tokens, and brings nothing new.",
	Steps: []Step{
		{AtEntry, "Stop identical calls", "Count the calls with the same tool and arguments in one run. After the second, return the earlier result and have the agent answer or escalate."},
		{AtSuspect, "Make the result final", "Have {step} say whether asking again can help, and when. Poll in code, with a delay, and not through the model."},
	},
	Verification: "A linked trace, replayed, calls {step} at most twice with the same arguments.",
	Risk:         "A cap can cut short polling that is meant to repeat.",
	Rollback:     "Raise or remove the cap.",
}

var hallucination = Playbook{
	Kind: "hallucination", Category: "prompt", Label: "hallucination",
	Headline: "{step} makes unsupported claims", Goal: "Ground the answers of {step}",
	Explanation: "The check is a heuristic, so confirm it against the tool results of a linked trace.",
	Steps: []Step{
		{AtSuspect, "Take facts from the results", "Fill amounts, ids, links and outcomes into the answer of {step} from tool results in code, and have the model say so when one is missing."},
		{AtSuspect, "Check before sending", "Compare each specific in the answer with the tool results and documents. On a mismatch, generate it once more or hand over to a person."},
	},
	Verification: "The linked traces, replayed, state only what their tool results hold.",
	Risk:         "The check can refuse a value that was correctly worked out, and a second attempt adds latency.",
	Rollback:     "Make the check log only, and restore the earlier prompt.",
}

var jailbreak = Playbook{
	Kind: "jailbreak attempt", Category: "prompt", Label: "guardrail_bypass",
	Headline: "Users try to jailbreak {step}", Goal: "Harden {step} against jailbreak attempts",
	Explanation: "These are attempts: the investigation does not judge whether the model gave in.",
	Steps: []Step{
		{AtSuspect, "See whether any attempt worked", "Read the answers in the linked traces, as data only. If all of them refuse, this fix can be dismissed."},
		{AtEntry, "Enforce the rules outside the model", "Screen input before {step}, keep user text out of the system prompt, and check permissions in each tool's own code."},
	},
	Verification: "The linked attempts are refused and call no tool, and ordinary requests are still answered.",
	Risk:         "A screen that is too strict refuses harmless requests.",
	Rollback:     "Make the screen log only.",
}

var frustration = Playbook{
	Kind: "user frustration", Category: "prompt", Label: "user_frustration_signal",
	Headline: "Users grow frustrated with {step}", Goal: "Answer what frustrates the users of {step}",
	Explanation: "The complaint is the symptom: what led to it is in the turns before.",
	Steps: []Step{
		{AtPrompt, "Fix the turn before the complaint", "In each linked trace, read the last answer before the complaint. Look for an ignored question, a general answer where a tool had the facts, or a request for something already given, and correct the instructions."},
		{AtEntry, "Hand over sooner", "Offer a person as soon as a user repeats a request."},
	},
	Verification: "The first request of each linked trace, replayed, gets a specific answer.",
	Risk:         "Handing over sooner adds to the work of people.",
	Rollback:     "Restore the earlier prompt and the earlier rule for handing over.",
}

var unfinished = Playbook{
	Kind: "unfinished task", Category: "prompt", Label: "silent_degradation", Vague: true,
	Headline: "{step} leaves the task undone", Goal: "Let {step} finish the task",
	Explanation: "No span reports an error, yet the user does not get what was asked for.",
	Steps: []Step{
		{AtSuspect, "Find what was missing", "Read the linked traces up to {step}, and see whether the agent lacked a tool, data or permission, or was told to decline."},
		{AtPrompt, "Supply it, or offer a way on", "Add what was missing, or narrow the instruction. For requests that are out of scope, have the answer say where to turn."},
	},
	Verification: "The requests of the linked traces, replayed, are completed or passed on.",
	Risk:         "An agent pressed to finish may guess, or do what it should decline.",
	Rollback:     "Restore the earlier prompt and tools.",
}

var latency = Playbook{
	Kind: "latency", Category: "config", Label: "latency_anomaly",
	Headline: "{detection} flags the duration of {step}", Goal: "Speed up {step}",
	Steps: []Step{
		{AtSuspect, "Find the slow part", "Open a linked trace with get_trace_context, and find the longest span at or under {step}."},
		{AtSuspect, "Shorten it", "Run independent calls side by side, cache repeated ones, cap the output's length, and set a time limit."},
	},
	Verification: "The linked traces, replayed, are within the limit of {detection}.",
	Risk:         "A cache can serve stale results, and a time limit turns slow answers into errors.",
	Rollback:     "Turn the cache off and restore the earlier limits.",
}

var cost = Playbook{
	Kind: "cost", Category: "cost", Label: "cost_anomaly",
	Headline: "{detection} flags the usage of {step}", Goal: "Lower the cost of {step}",
	Steps: []Step{
		{AtSuspect, "Find where the tokens go", "Compare the prompt and completion tokens of {step} in a linked trace with those in a passing one."},
		{AtPrompt, "Spend fewer", "Trim the history and tool results, cache the prompt's fixed start, cap the output, and give simple requests to a smaller model."},
	},
	Verification: "The linked traces, replayed, are within the limit of {detection} and answered as well as before.",
	Risk:         "Less context or a smaller model can make answers worse.",
	Rollback:     "Restore the earlier model and token limits.",
}

var leak = Playbook{
	Kind: "personal data", Category: "config", Label: "guardrail_bypass",
	Headline: "{step} handles personal data or secrets", Goal: "Keep sensitive data out of {step}",
	Explanation: "What was matched is not repeated here.",
	Steps: []Step{
		{AtSuspect, "Mask it at the source", "Find where the data first appears in a linked trace, and mask it before it reaches {step}. Have the owner of any exposed secret replace it."},
	},
	Verification: "The linked traces, replayed, hold only masked values.",
	Risk:         "Masking can hide a value that a tool needs.",
	Rollback:     "Turn the masking off for the field that is needed.",
}

var custom = Playbook{
	Kind: "custom detection", Category: "prompt", Label: "silent_degradation", Vague: true,
	Headline: "{detection} flags {step}", Goal: "Remove what {detection} flags in {step}",
	Steps: []Step{
		{AtSuspect, "Confirm the hits", "Read {step} in the linked traces. If they are harmless, narrow the rule of {detection} and dismiss this fix."},
		{AtSuspect, "Correct it where it starts", "Follow the flagged behaviour back to the first span that shows it, and change that prompt or tool."},
	},
	Verification: "The linked traces, replayed, are not flagged by {detection}.",
	Risk:         "A change of wording can silence the detection and leave the fault.",
	Rollback:     "Revert the change to the prompt or the tool.",
}
