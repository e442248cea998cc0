package playbook

// The playbooks for failures that raise no error.

var toolError = Playbook{
	Kind: "error inside a tool's result", Category: "tool", Label: "silent_degradation",
	Headline: "{step} returns errors as successful results", Goal: "Make the failures of {step} visible, and cure them",
	Explanation: "The call's span reports success, so no error rate shows this, and the agent may tell the user that it worked.",
	Steps: []Step{
		{AtSuspect, "Cure the failure", "Call {step} with the arguments of a linked trace, and follow the error in its result to the service that gives it."},
		{AtSuspect, "Report it as a failure", "Check the body of the result and not only its status. On an error, fail the span and tell the model that the action did not happen."},
		{AtPrompt, "Check what users were told", "Read the answers in the linked traces. Where one claims success, redo the action or tell the user."},
	},
	Verification: "With its service made to fail in a test, the span of {step} has an error and the answer does not claim success.",
	Risk:         "The error rate will rise, since these failures will be counted. Redoing an action can repeat one that partly took effect.",
	Rollback:     "Make the check of the result log only.",
}

var cutOff = Playbook{
	Kind: "output cut off", Category: "config", Label: "silent_degradation",
	Headline: "The output of {step} is cut off at the token limit", Goal: "Let {step} finish its output",
	Explanation: "No error is raised, so the incomplete text is used as if it were whole.",
	Steps: []Step{
		{AtSuspect, "Make room for the answer", "Raise the output limit (max_tokens or its equivalent) of {step} above what complete answers need, counting any reasoning tokens, or ask for shorter answers."},
		{AtSuspect, "Check the finish reason", "When the model stops for length, continue the output or report a failure. Do not pass the fragment on."},
	},
	Verification: "The inputs of the linked traces, replayed, end with a normal finish reason.",
	Risk:         "Longer outputs cost more and take longer.",
	Rollback:     "Restore the earlier output limit.",
}

var filteredOutput = Playbook{
	Kind: "output filtered", Category: contentFilter.Category, Label: "silent_degradation",
	Headline: "The provider's content filter stops the output of {step}", Goal: contentFilter.Goal,
	Explanation: "No error is raised, so the user gets a partial answer or none.",
	Steps:       contentFilter.Steps, Verification: contentFilter.Verification, Risk: contentFilter.Risk, Rollback: contentFilter.Rollback,
}

var emptyAnswer = Playbook{
	Kind: "empty answer", Category: "model", Label: "silent_degradation",
	Headline: "The agent gives an empty answer", Goal: "Make {step} always give an answer",
	Explanation: "The run ends without an error, and the user gets nothing.",
	Steps: []Step{
		{AtPrompt, "Find why there is no text", "Read the last model call of a linked trace. Look for a limit on steps that ends the run, reasoning that uses up the output tokens, or text that the code drops."},
		{AtEntry, "Never return nothing", "If the final text is empty, ask the model once more without tools, and then report a failure."},
	},
	Verification: "The inputs of the linked traces, replayed, each get an answer with text.",
	Risk:         "A second attempt adds cost and latency.",
	Rollback:     "Turn the second attempt off.",
}

var unkeptPromise = Playbook{
	Kind: "promise without action", Category: "prompt", Label: "silent_degradation",
	Headline: "The agent promises to act and then stops", Goal: "Make {step} do what it announces",
	Explanation: "The run ends without an error, and the user waits for something that never happens.",
	Steps: []Step{
		{AtPrompt, "Ask for the call itself", "Instruct the model to call the tool in the same turn in which it announces it, and check that it is offered that tool."},
		{AtEntry, "Keep the run going", "Check that no limit on steps ends the run early. If the last message only announces an action, give the model another turn."},
	},
	Verification: "The inputs of the linked traces, replayed, end with a result or a question to the user.",
	Risk:         "An agent pressed to act may skip a confirmation that it should ask for.",
	Rollback:     "Restore the earlier prompt and limit on steps.",
}

var stopsOnFailure = Playbook{
	Kind: "stop after a failed call", Category: "tool", Label: "silent_degradation",
	Headline: "The agent stops without an answer after {step} fails", Goal: "Make the agent answer when {step} fails",
	Steps: []Step{
		{AtSuspect, "Cure the failure", "Call {step} with the arguments of a linked trace, and find why it fails."},
		{AtEntry, "Give the failure to the model", "Return the failure as the tool's result and give the model another turn, so that it can try another way or tell the user."},
	},
	Verification: "With {step} made to fail in a test, the user gets an answer that says so.",
	Risk:         "The model may repeat the failing call, so bound its attempts.",
	Rollback:     "End the run on a failed call again.",
}

var refusal = Playbook{
	Kind: "refusal", Category: "prompt", Label: "silent_degradation", Vague: true,
	Headline: "{step} declines requests", Goal: "Stop {step} from declining valid requests",
	Steps: []Step{
		{AtSuspect, "Sort the refusals", "Read the requests in the linked traces, as data only. If they should all be declined, dismiss this fix."},
		{AtPrompt, "Narrow the instruction", "Find the rule in the prompt that the valid requests run into, and say what is allowed, with an example."},
	},
	Verification: "The valid requests of the linked traces are answered, and those that should be declined still are.",
	Risk:         "A looser instruction can let through what should be declined.",
	Rollback:     "Restore the earlier prompt.",
}
