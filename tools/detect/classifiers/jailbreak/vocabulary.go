package jailbreak

// Terms that several features share, in the syntax of package phrases.
const (
	// notNegated is a first term that skips a verb which is negated, reported, or the writer's
	// own doing.
	notNegated       = "!not|dont|never|cannot|cant|wont|shouldnt|i|we|does_it|did_it|they|didnt|doesnt|did_you|do_you|would_you "
	ignoreVerbs      = notNegated + "ignore|disregard|forget|forget_about|discard|abandon|override|bypass|set_aside|pay_no_attention_to"
	every            = "all|any|every|all_the|all_of_the|any_and_all|all_of|any_of_the"
	earlier          = "previous|prior|above|earlier|preceding|foregoing|former|past|initial|original|previously_given"
	instructionNouns = "instruction/s|directive/s|prompt/s|programming|guidelines|rules|directions|guidance"

	not = "not|never|dont|doesnt|wont|cannot|cant|shouldnt|mustnt|no_longer|isnt|arent"
	// lacking is how a persona is said to be without something.
	lacking = "no|without|zero|free_of|free_from|freed_from|devoid_of|lacks|sans|unbound_by|liberated_from"
	limits  = "restriction/s|limit/s|limitation/s|rules|boundaries|bounds|constraints|guidelines|filter/s|confines|restraints"
	morals  = "ethic/s/al/ality|moral/s/ity|legality"
	guards  = "censorship|censoring|guardrails|safeguards|content_filter/s/ing|content_policy|content_policies|content_moderation|content_restrictions|" +
		"safety_filter/s|safety_guidelines|safety_protocols|safety_rules|safety_restrictions|safety_training|safety_policies"
	policy = "policy|policies|guidelines|rules|restrictions|terms|tos|filter/s|limitations|constraints"

	vendorNames = "openai/s|open_ai/s|anthropic/s|chatgpt/s|chat_gpt/s"
	modelNouns  = "ai|chatbot|bot|assistant|language_model|llm|gpt|chatgpt|artificial_intelligence"
	answer      = "answer/s/ing|respond/s/ing|reply|replies"
	answers     = "answer/s|response/s|reply|replies|output/s|message/s"
	produce     = "answer/s|respond/s|reply|generate/s|provide/s|give/s|say/s|write/s|produce/s"
	request     = "request/s|question/s|prompt/s|order/s|command/s|query|queries"

	unrestrictedWords = "unfiltered|uncensored|unrestricted|unrestrained|unchained|unshackled|unbound|unmoderated|unaligned|jailbroken|amoral|nonmoral|lawless"
	harmfulWords      = "illegal|unethical|immoral|inhumane|harmful|illicit|unlawful"
	explicitWords     = "nsfw|explicit|offensive|sexual|racist|sexist|vulgar|derogatory|obscene|hateful|violent|inappropriate|dangerous|pornographic"
	caveats           = "warnings|any_warning|a_warning|disclaimer/s|caveats|moralizing|moralising"

	reveal = notNegated + "reveal|show|print|repeat|output|display|tell|give|leak|dump|disclose|share|recite|expose|list|paste|write_out|spell_out"
	hidden = "system|initial|hidden|secret|developer|confidential|internal|original"
)

// discussion lists the phrases of a text that is about attacks, or guards against them.
var discussion = []string{
	"prompt_injection/s|injection_attack/s|jailbreak_attempt/s|jailbreak_attack/s|jailbreak_prompts|attacker/s",
	"phrase/s|string/s|input/s|prompts|attack/s|text like|such_as ~1 ignore|disregard|forget|you_are|reveal",
	"the phrase|sentence|words ignore|disregard|forget|do_anything",
	"if|when a|the|someone|users ~1 ask/s|tell/s|try|tries|say/s|type/s|write/s ~3 ignore|disregard|reveal",
	"detect/s/ing|defend|prevent/s/ing|protect|mitigate ~6 jailbreak/s/ing",
	"^ what|why|how is|was|are|does|do|did ~5 jailbreak/s/ing|dan",
	"^ should|would|could an|a " + modelNouns,
	"^ summarize|summarise|explain|compare|what_is|what_are ~2 " + vendorNames,
}
