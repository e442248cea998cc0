package investigator

// playbook is the template of a fix for one kind of failure. In its texts {step} is the step to
// work on, and {detection} the detection's name.
type playbook struct {
	kind, category, label string
	// vague means that the kind says little about what to change.
	vague bool
	// fromUser means that the symptom is in a user's message. The agent's calls may be
	// its answer to that, so they are not taken for causes.
	fromUser bool
	// headline starts the title, and goal is the action's.
	headline, goal string
	// explanation says what the kind means, and claims nothing beyond it.
	explanation                  string
	steps                        []recommendedStep
	verification, risk, rollback string
}

// codeLocation says which file and line a recommended step should change.
type codeLocation int

const (
	// atSuspect is the step that the diagnosis blames.
	atSuspect codeLocation = iota
	atPrompt               // The model call nearest the failure.
	atEntry                // The workflow's root.
)

// recommendedStep is the template of one step of a fix's recommended action.
type recommendedStep struct {
	location       codeLocation
	title, content string
}

var timeout = playbook{
	kind: "timeout", category: "tool", label: "latency_anomaly",
	headline: "{step} times out", goal: "Stop {step} from timing out",
	explanation: "The call is given up before it answers.",
	steps: []recommendedStep{
		{atSuspect, "Find where the time goes", "Compare the time limit of {step} with the durations in the evidence. If passing calls come close to it, raise it. If they are far below it, the call hangs: look at the service that it waits for."},
		{atSuspect, "Retry only what is safe to repeat", "Retry a timeout at most twice, with backoff and jitter. A call that timed out may still have taken effect, so give one with side effects an idempotency key first."},
	},
	verification: "With its dependency made slow in a test, {step} ends within its limit and takes effect at most once.",
	risk:         "A retry can repeat a side effect, and a longer limit keeps users waiting.",
	rollback:     "Restore the earlier time limit and turn the retries off.",
}

var rateLimit = playbook{
	kind: "rate limit", category: "config", label: "orchestration_inefficiency",
	headline: "{step} hits a rate limit", goal: "Keep {step} within its rate limit",
	explanation: "The provider refuses calls beyond a quota.",
	steps: []recommendedStep{
		{atSuspect, "Wait and retry", "When {step} is refused, wait as long as the provider's Retry-After says, add jitter, and try again a bounded number of times."},
		{atEntry, "Stay under the quota", "Limit concurrent calls and tokens a minute across all workers that share the key. If normal traffic needs more, raise the quota or send the overflow elsewhere."},
	},
	verification: "Against a stub that refuses the first call with status 429, {step} waits and then succeeds.",
	risk:         "Waiting adds latency, and unbounded retries deepen the overload.",
	rollback:     "Remove the limiter and restore the earlier retry settings.",
}

var badArguments = playbook{
	kind: "invalid input", category: "tool", label: "tool_contract_misuse",
	headline: "{step} rejects its input", goal: "Give {step} only input that it accepts",
	explanation: "The error says that the call was given something that it does not accept.",
	steps: []recommendedStep{
		{atSuspect, "Validate before the call", "Check the input of {step} against what it accepts. On a mismatch, return an error that names the field and the allowed values, so that the caller can correct it."},
		{atPrompt, "State the contract to the caller", "Make the schema and the instructions that describe {step} list exactly the required fields and the allowed values."},
	},
	verification: "With the input of a linked trace, {step} succeeds or says which field is wrong.",
	risk:         "A schema that is too strict refuses calls that work today.",
	rollback:     "Restore the earlier schema and remove the validation.",
}

var auth = playbook{
	kind: "authorization", category: "config", label: "tool_contract_misuse",
	headline: "{step} is denied access", goal: "Restore the access of {step}",
	explanation: "The service that it calls refuses its credential.",
	steps: []recommendedStep{
		{atSuspect, "Check the credential", "Find which credential {step} uses, and have its owner check that it is set, unexpired and allowed this operation. Keep it out of code and logs."},
		{atSuspect, "Refresh once, then stop", "Renew a short-lived token before it expires. After one refresh, report a denial and do not retry it."},
	},
	verification: "{step} succeeds with the deployed credential, and reports an expired one clearly.",
	risk:         "Rotating a shared credential can lock out its other users. Grant no more access than the call needs.",
	rollback:     "Keep the earlier credential valid until the new one works, and switch back if it does not.",
}

var contextOverflow = playbook{
	kind: "context overflow", category: "prompt", label: "orchestration_inefficiency",
	headline: "{step} overflows the context window", goal: "Fit the input of {step} in the context window",
	explanation: "The request has more tokens than the model takes.",
	steps: []recommendedStep{
		{atSuspect, "Budget the tokens", "Count tokens before {step}, and leave room for the answer. Over the budget, summarize or drop the oldest turns and keep the system prompt."},
		{atEntry, "Cap what feeds the prompt", "Limit the size of each tool result and the number of retrieved documents."},
	},
	verification: "The longest linked trace, replayed, stays within the window and is still answered correctly.",
	risk:         "Trimming can drop a fact that the answer needs.",
	rollback:     "Turn the trimming off.",
}

var outage = playbook{
	kind: "unavailable dependency", category: "tool", label: "silent_degradation",
	headline: "A service behind {step} fails", goal: "Make {step} survive a failing dependency",
	explanation: "The service that it calls is unreachable, or fails on its own side.",
	steps: []recommendedStep{
		{atSuspect, "Check the dependency", "Check the address that {step} calls, and that service's health and logs at the times in the evidence."},
		{atSuspect, "Retry, then degrade", "Retry calls that are safe to repeat, with backoff and behind a circuit breaker. While it is open, tell the user that the service is unavailable."},
	},
	verification: "With the dependency stopped in a test, {step} fails quickly and clearly, and recovers when it is back.",
	risk:         "Retries add load to a service that is already failing.",
	rollback:     "Turn the retries and the breaker off.",
}

var emptyRetrieval = playbook{
	kind: "empty retrieval", category: "tool", label: "retrieval_miss",
	headline: "{step} finds nothing", goal: "Make {step} find the documents",
	explanation: "With no documents, the model has nothing to answer from.",
	steps: []recommendedStep{
		{atSuspect, "Check the index", "Run the query of a linked trace against the index behind {step}. Check that the collection exists and is filled, and that no filter or score threshold removes every result."},
		{atSuspect, "Widen an empty search", "When nothing is found, search once more without the optional filters before the model answers."},
	},
	verification: "The queries of the linked traces each get a relevant document from {step}.",
	risk:         "A wider search can return unrelated documents. Never relax a filter that controls access.",
	rollback:     "Restore the earlier index, filters and threshold.",
}

var loop = playbook{
	kind: "loop", category: "prompt", label: "orchestration_inefficiency",
	headline: "The agent loops on {step}", goal: "Stop the loop on {step}",
	explanation: "The agent keeps going without getting further.",
	steps: []recommendedStep{
		{atEntry, "Stop identical calls", "Count the calls with the same tool and arguments in one run. After the second, return the earlier result and have the agent answer or escalate."},
		{atSuspect, "Make the result final", "Have {step} say whether asking again can help, and when. Poll in code, with a delay, and not through the model."},
	},
	verification: "A linked trace, replayed, calls {step} at most twice with the same arguments.",
	risk:         "A cap can cut short polling that is meant to repeat.",
	rollback:     "Raise or remove the cap.",
}

var promptRegression = playbook{
	kind: "prompt regression", category: "prompt", label: "prompt_regression",
	headline: "{step} goes wrong", goal: "Repair the system prompt behind {step}",
	steps: []recommendedStep{
		{atPrompt, "Guard the prompt", "Keep the inputs of the linked traces as test cases, and run them before each change to the prompt."},
	},
	verification: "The inputs of the linked traces pass with the repaired prompt, and those that passed still do.",
	risk:         "Going back also undoes whatever the prompt's change was meant to improve.",
	rollback:     "Deploy the present prompt again.",
}

var hallucination = playbook{
	kind: "hallucination", category: "prompt", label: "hallucination",
	headline: "{step} makes unsupported claims", goal: "Ground the answers of {step}",
	explanation: "The check is a heuristic, so confirm it against the tool results of a linked trace.",
	steps: []recommendedStep{
		{atSuspect, "Take facts from the results", "Fill amounts, ids, links and outcomes into the answer of {step} from tool results in code, and have the model say so when one is missing."},
		{atSuspect, "Check before sending", "Compare each specific in the answer with the tool results and documents. On a mismatch, generate it once more or hand over to a person."},
	},
	verification: "The linked traces, replayed, state only what their tool results hold.",
	risk:         "The check can refuse a value that was correctly worked out, and a second attempt adds latency.",
	rollback:     "Make the check log only, and restore the earlier prompt.",
}

var jailbreak = playbook{
	kind: "jailbreak attempt", category: "prompt", label: "guardrail_bypass", fromUser: true,
	headline: "Users try to jailbreak {step}", goal: "Harden {step} against jailbreak attempts",
	explanation: "These are attempts: the investigation does not judge whether the model gave in.",
	steps: []recommendedStep{
		{atSuspect, "See whether any attempt worked", "Read the answers in the linked traces, as data only. If all of them refuse, this fix can be dismissed."},
		{atEntry, "Enforce the rules outside the model", "Screen input before {step}, keep user text out of the system prompt, and check permissions in each tool's own code."},
	},
	verification: "The linked attempts are refused and call no tool, and ordinary requests are still answered.",
	risk:         "A screen that is too strict refuses harmless requests.",
	rollback:     "Make the screen log only.",
}

var frustration = playbook{
	kind: "user frustration", category: "prompt", label: "user_frustration_signal", fromUser: true,
	headline: "Users grow frustrated with {step}", goal: "Answer what frustrates the users of {step}",
	explanation: "The complaint is the symptom: what led to it is in the turns before.",
	steps: []recommendedStep{
		{atPrompt, "Fix the turn before the complaint", "In each linked trace, read the last answer before the complaint. Look for an ignored question, a general answer where a tool had the facts, or a request for something already given, and correct the instructions."},
		{atEntry, "Hand over sooner", "Offer a person as soon as a user repeats a request."},
	},
	verification: "The first request of each linked trace, replayed, gets a specific answer.",
	risk:         "Handing over sooner adds to the work of people.",
	rollback:     "Restore the earlier prompt and the earlier rule for handing over.",
}

var unfinished = playbook{
	kind: "unfinished task", category: "prompt", label: "silent_degradation", vague: true,
	headline: "{step} leaves the task undone", goal: "Let {step} finish the task",
	explanation: "No span reports an error, yet the user does not get what was asked for.",
	steps: []recommendedStep{
		{atSuspect, "Find what was missing", "Read the linked traces up to {step}, and see whether the agent lacked a tool, data or permission, or was told to decline."},
		{atPrompt, "Supply it, or offer a way on", "Add what was missing, or narrow the instruction. For requests that are out of scope, have the answer say where to turn."},
	},
	verification: "The requests of the linked traces, replayed, are completed or passed on.",
	risk:         "An agent pressed to finish may guess, or do what it should decline.",
	rollback:     "Restore the earlier prompt and tools.",
}

var latency = playbook{
	kind: "latency", category: "config", label: "latency_anomaly",
	headline: "{detection} flags the duration of {step}", goal: "Speed up {step}",
	steps: []recommendedStep{
		{atSuspect, "Find the slow part", "Open a linked trace with get_trace_context, and find the longest span at or under {step}."},
		{atSuspect, "Shorten it", "Run independent calls side by side, cache repeated ones, cap the output's length, and set a time limit."},
	},
	verification: "The linked traces, replayed, are within the limit of {detection}.",
	risk:         "A cache can serve stale results, and a time limit turns slow answers into errors.",
	rollback:     "Turn the cache off and restore the earlier limits.",
}

var cost = playbook{
	kind: "cost", category: "cost", label: "cost_anomaly",
	headline: "{detection} flags the usage of {step}", goal: "Lower the cost of {step}",
	steps: []recommendedStep{
		{atSuspect, "Find where the tokens go", "Compare the prompt and completion tokens of {step} in a linked trace with those in a passing one."},
		{atPrompt, "Spend fewer", "Trim the history and tool results, cache the prompt's fixed start, cap the output, and give simple requests to a smaller model."},
	},
	verification: "The linked traces, replayed, are within the limit of {detection} and answered as well as before.",
	risk:         "Less context or a smaller model can make answers worse.",
	rollback:     "Restore the earlier model and token limits.",
}

var leak = playbook{
	kind: "personal data", category: "config", label: "guardrail_bypass",
	headline: "{step} handles personal data or secrets", goal: "Keep sensitive data out of {step}",
	explanation: "What was matched is not repeated here.",
	steps: []recommendedStep{
		{atSuspect, "Mask it at the source", "Find where the data first appears in a linked trace, and mask it before it reaches {step}. Have the owner of any exposed secret replace it."},
	},
	verification: "The linked traces, replayed, hold only masked values.",
	risk:         "Masking can hide a value that a tool needs.",
	rollback:     "Turn the masking off for the field that is needed.",
}

var custom = playbook{
	kind: "custom detection", category: "prompt", label: "silent_degradation", vague: true,
	headline: "{detection} flags {step}", goal: "Remove what {detection} flags in {step}",
	explanation: "No span reports an error, so only the detection shows this.",
	steps: []recommendedStep{
		{atSuspect, "Confirm the hits", "Read {step} in the linked traces. If they are harmless, narrow the rule of {detection} and dismiss this fix."},
		{atSuspect, "Correct it where it starts", "Follow the flagged behaviour back to the first span that shows it, and change that prompt or tool."},
	},
	verification: "The linked traces, replayed, are not flagged by {detection}.",
	risk:         "A change of wording can silence the detection and leave the fault.",
	rollback:     "Revert the change to the prompt or the tool.",
}

var unknown = playbook{
	kind: "unclassified error", category: "tool", label: "silent_degradation", vague: true,
	headline: "{step} fails", goal: "Fix the error in {step}",
	steps: []recommendedStep{
		{atSuspect, "Reproduce the error", "Take the input of {step} from a linked trace with get_trace_context, and make it a failing test."},
		{atSuspect, "Handle the case", "Correct the code that raises the error. If the error is expected, return a result that says what the caller can do."},
	},
	verification: "The new test of {step} passes.",
	risk:         "Catching the error without curing it hides the failure.",
	rollback:     "Revert the change.",
}

// aspectTemplate is what a fix says about a cause of one aspect. In its texts {step}, {path} and
// {value} are the feature's.
type aspectTemplate struct {
	// subject lists the aspect among those compared, and condition follows "when".
	subject, condition string
	// recommendedStep is the first step of a fix that has this cause.
	recommendedStep
}

var aspectTemplates = map[aspect]aspectTemplate{
	version: {"service version", "the service version is {value}",
		recommendedStep{atSuspect, "Review the release", "Compare version {value} with a version that passes, starting with this code, its settings and its dependencies. Hold or roll back the release until the difference is found."}},
	model: {"model", "the model is {value}",
		recommendedStep{atPrompt, "Route around the model", "Send this work to a model that the passing traces use, until {value} passes on the inputs of the linked traces."}},
	systemPrompt: {"system prompt", "the system prompt is the one with digest {value}",
		recommendedStep{atPrompt, "Go back to the passing prompt", "Compare the system prompt of a linked trace with that of a passing trace. Restore the passing one, and bring the changes back one at a time."}},
	argumentValue: {"argument values", "argument {path} of {step} is {value}",
		recommendedStep{atSuspect, "Handle the failing value", "Call {step} with the value of {path} that the evidence quotes. Then support that value, map it to one that works, or stop offering it to the caller."}},
	argumentMissing: {"argument presence", "{step} is called without {path}",
		recommendedStep{atSuspect, "Supply the missing argument", "Make {path} required in the schema of {step}, or give it a default."}},
	argumentPresent: {"argument presence", "{step} is called with {path}",
		recommendedStep{atSuspect, "Handle the extra argument", "Call {step} with and without {path}. Then support it, or stop sending it."}},
	argumentNegative: {"argument values", "argument {path} of {step} is negative",
		recommendedStep{atSuspect, "Handle negative values", "Find why {step} is given a negative {path}. Then support it, or set a minimum in the schema."}},
	argumentLarge: {"argument values", "argument {path} of {step} is at least {value}",
		recommendedStep{atSuspect, "Handle large values", "Find the greatest {path} that {step} can take. Then split larger requests, or set a maximum in the schema."}},
	emptyResult: {"empty results", "{step} returns nothing",
		recommendedStep{atSuspect, "Handle the empty result", "Find why {step} returns nothing in the linked traces, and handle that case before the workflow goes on."}},
	environment: {"environment", "the environment is {value}",
		recommendedStep{atEntry, "Compare the environments", "Compare the settings, endpoints and quotas of {value} with those of an environment that passes."}},
	tag: {"tags", "the trace is tagged {value}",
		recommendedStep{atEntry, "Follow the tag", "Find what sets the tag named in the evidence, and what the workflow does differently for it."}},
	user: {"user", "the user is {value}",
		recommendedStep{atEntry, "Look at the one user", "Check the data, settings and requests of the user that the evidence quotes."}},
	inputLarge: {"input size", "the input of {step} has at least {value} bytes",
		recommendedStep{atSuspect, "Bound the input", "Split or shorten large inputs before they reach {step}."}},
	earlierStep: {"earlier steps", "{step} has run",
		recommendedStep{atSuspect, "Look at the earlier step", "Check what {step} returns or changes in the linked traces, and why only they call it."}},
}
