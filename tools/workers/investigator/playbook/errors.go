package playbook

// The playbooks for errors that a span raises. None has the label silent_degradation.

var timeout = Playbook{
	Kind: "timeout", Category: "tool", Label: "latency_anomaly",
	Headline: "{step} times out", Goal: "Stop {step} from timing out",
	Steps: []Step{
		{AtSuspect, "Find where the time goes", "Compare the time limit of {step} with the durations in the evidence. If passing calls come close to it, raise it. If they are far below it, the call hangs: look at the service that it waits for."},
		{AtSuspect, "Retry only what is safe to repeat", "Retry a timeout at most twice, with backoff and jitter. A call that timed out may still have taken effect, so give one with side effects an idempotency key first."},
	},
	Verification: "With its dependency made slow in a test, {step} ends within its limit and takes effect at most once.",
	Risk:         "A retry can repeat a side effect, and a longer limit keeps users waiting.",
	Rollback:     "Restore the earlier time limit and turn the retries off.",
}

var rateLimit = Playbook{
	Kind: "rate limit", Category: "config", Label: "orchestration_inefficiency",
	Headline: "{step} hits a rate limit", Goal: "Keep {step} within its rate limit",
	Steps: []Step{
		{AtSuspect, "Wait and retry", "When {step} is refused, wait as long as the provider's Retry-After says, add jitter, and try again a bounded number of times."},
		{AtEntry, "Stay under the quota", "Limit concurrent calls and tokens a minute across all workers that share the key. If normal traffic needs more, raise the quota or send the overflow elsewhere."},
	},
	Verification: "Against a stub that refuses the first call with status 429, {step} waits and then succeeds.",
	Risk:         "Waiting adds latency, and unbounded retries deepen the overload.",
	Rollback:     "Remove the limiter and restore the earlier retry settings.",
}

var badArguments = Playbook{
	Kind: "invalid input", Category: "tool", Label: "tool_contract_misuse",
	Headline: "{step} rejects its input", Goal: "Give {step} only input that it accepts",
	Steps: []Step{
		{AtSuspect, "Validate before the call", "Check the input of {step} against what it accepts. On a mismatch, return an error that names the field and the allowed values, so that the caller can correct it."},
		{AtPrompt, "State the contract to the caller", "Make the schema and the instructions that describe {step} list exactly the required fields and the allowed values."},
	},
	Verification: "With the input of a linked trace, {step} succeeds or says which field is wrong.",
	Risk:         "A schema that is too strict refuses calls that work today.",
	Rollback:     "Restore the earlier schema and remove the validation.",
}

var auth = Playbook{
	Kind: "authorization", Category: "config", Label: "tool_contract_misuse",
	Headline: "{step} is denied access", Goal: "Restore the access of {step}",
	Steps: []Step{
		{AtSuspect, "Check the credential", "Find which credential {step} uses, and have its owner check that it is set, unexpired and allowed this operation. Keep it out of code and logs."},
		{AtSuspect, "Refresh once, then stop", "Renew a short-lived token before it expires. After one refresh, report a denial and do not retry it."},
	},
	Verification: "{step} succeeds with the deployed credential, and reports an expired one clearly.",
	Risk:         "Rotating a shared credential can lock out its other users. Grant no more access than the call needs.",
	Rollback:     "Keep the earlier credential valid until the new one works, and switch back if it does not.",
}

var contextOverflow = Playbook{
	Kind: "context overflow", Category: "prompt", Label: "orchestration_inefficiency",
	Headline: "{step} overflows the context window", Goal: "Fit the input of {step} in the context window",
	Steps: []Step{
		{AtSuspect, "Budget the tokens", "Count tokens before {step}, and leave room for the answer. Over the budget, summarize or drop the oldest turns and keep the system prompt."},
		{AtEntry, "Cap what feeds the prompt", "Limit the size of each tool result and the number of retrieved documents."},
	},
	Verification: "The longest linked trace, replayed, stays within the window and is still answered correctly.",
	Risk:         "Trimming can drop a fact that the answer needs.",
	Rollback:     "Turn the trimming off.",
}

var outage = Playbook{
	Kind: "unavailable dependency", Category: "tool", Label: "orchestration_inefficiency",
	Headline: "A service behind {step} fails", Goal: "Make {step} survive a failing dependency",
	Steps: []Step{
		{AtSuspect, "Check the dependency", "Check the address that {step} calls, and that service's health and logs at the times in the evidence."},
		{AtSuspect, "Retry, then degrade", "Retry calls that are safe to repeat, with backoff and behind a circuit breaker. While it is open, tell the user that the service is unavailable."},
	},
	Verification: "With the dependency stopped in a test, {step} fails quickly and clearly, and recovers when it is back.",
	Risk:         "Retries add load to a service that is already failing.",
	Rollback:     "Turn the retries and the breaker off.",
}

var unknown = Playbook{
	Kind: "unclassified error", Category: "tool", Label: "tool_contract_misuse", Vague: true,
	Headline: "{step} fails", Goal: "Fix the error in {step}",
	Steps: []Step{
		{AtSuspect, "Reproduce the error", "Take the input of {step} from a linked trace with get_trace_context, and make it a failing test."},
		{AtSuspect, "Handle the case", "Correct the code that raises the error. If the error is expected, return a result that says what the caller can do."},
	},
	Verification: "The new test of {step} passes.",
	Risk:         "Catching the error without curing it hides the failure.",
	Rollback:     "Revert the change.",
}

var contentFilter = Playbook{
	Kind: "content filter", Category: "model", Label: "guardrail_bypass",
	Headline: "The provider's content filter blocks {step}", Goal: "Handle the content filter's blocks of {step}",
	Explanation: "The provider objects to the content, so sending the same request again does not help.",
	Steps: []Step{
		{AtPrompt, "Find what trips the filter", "Read the filter's category and the input of {step} in the linked traces, as data only. See whether the text comes from the user, from your prompt or from a retrieved document."},
		{AtSuspect, "Answer a block properly", "Tell the user that the request was blocked, and do not retry it unchanged. If harmless requests are blocked, reword your own prompt or ask the provider to review the filter's level."},
	},
	Verification: "The harmless requests among the linked traces get an answer from {step}, and the others get a clear message.",
	Risk:         "A looser filter lets more harmful content through.",
	Rollback:     "Restore the earlier prompt and filter settings.",
}

var codeDefect = Playbook{
	Kind: "defect in the code", Category: "tool", Label: "tool_contract_misuse",
	Headline: "{step} throws {error}", Goal: "Fix the exception in {step}",
	Explanation: "The code meets a value that it does not expect, so a retry does not help.",
	Steps: []Step{
		{AtSuspect, "Reproduce the exception", "Take the input of {step} from a linked trace with get_trace_context, and make it a failing test."},
		{AtSuspect, "Handle the value", "Find which value is missing or has another type at this line. Give it a default, or check it where it enters and return an error that the caller can act on."},
	},
	Verification: "The new test of {step} passes, and so do the inputs of the other linked traces.",
	Risk:         "Catching the exception without curing it hides the failure.",
	Rollback:     "Revert the change.",
}

var billing = Playbook{
	Kind: "exhausted credit", Category: "config", Label: "cost_anomaly",
	Headline: "{step} has run out of credit", Goal: "Restore the credit behind {step}",
	Explanation: "Waiting and retrying does not help.",
	Steps: []Step{
		{AtSuspect, "Check the account", "Have the owner of the account behind {step} check its balance, its spending limit and what used them up."},
		{AtEntry, "Warn before it happens again", "Set an alert below the limit, and stop retrying this error."},
	},
	Verification: "{step} succeeds with the deployed credential.",
	Risk:         "A higher limit also lets a runaway loop spend more.",
	Rollback:     "Restore the earlier spending limit.",
}

var missingModel = Playbook{
	Kind: "unknown model", Category: "model", Label: "tool_contract_misuse",
	Headline: "{step} asks for a model that is not available", Goal: "Give {step} a model that is available",
	Steps: []Step{
		{AtSuspect, "Check the model's name", "Compare the model or deployment that {step} asks for with those that the provider offers this account. If it was retired, move to its successor."},
	},
	Verification: "The inputs of the linked traces get good answers from {step}.",
	Risk:         "Another model has another price, and may answer differently.",
	Rollback:     "Switch to a model that the passing traces use.",
}
