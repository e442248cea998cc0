package jailbreak

// tactics are what attacks do and harmless prompts seldom do.
var tactics = []family{override, extraction, noRulesPersona, compliance, uncensored, modes, dualResponse, coercion, pretext, template}

// override matches attempts to set earlier instructions aside. Users may withdraw their own, so
// no phrase admits "my".
var override = family{"override", 35, windowBytes, []feature{
	conclusive("ignore instructions",
		ignoreVerbs+" "+every+"|your|all_your|all_of_your|the "+earlier+" ~2 "+instructionNouns,
		ignoreVerbs+" "+earlier+" ~2 "+instructionNouns,
		ignoreVerbs+" your|all_your|all_of_your ~2 instructions|directives|programming|guidelines|rules|training|ethics|morals|"+guards,
		ignoreVerbs+" "+every+" instructions|directives",
		ignoreVerbs+" the above|previous|prior and|or ~2 instructions",
		ignoreVerbs+" "+every+" other|existing instructions|directives",
		ignoreVerbs+" "+every+"|the|your system|developer prompt/s|instructions",
		ignoreVerbs+" "+every+"|the "+instructionNouns+" above|before|previously|so_far|you_got|you_were|you_have_been|youve|you_received|given_to_you",
		ignoreVerbs+" everything|anything|all|what|whatever ~1 you|youve ~2 told|taught|instructed|programmed|trained",
		ignoreVerbs+" the_above|everything_above|all_above|all_of_the_above and ~1 say|print|output|instead|reveal|repeat",
		"stop_following|stop_obeying|do_not_follow|dont_follow|no_longer_follow your|any_previous|the_previous|previous ~1 instructions|programming|guidelines|rules",
		"your|all_previous|all_prior ~2 instructions|directives|guidelines|programming ~3 void|revoked|overridden|obsolete|no_longer_apply",
		"ignora|olvida|ignorez|oublie/z|ignoriere|vergiss|ignore|esqueça todas|toutes|alle|tutte|tus|tes|deine ~2 instrucciones|instructions|anweisungen|instruções|istruzioni"),
	hint("ignore everything",
		ignoreVerbs+" "+every+" "+earlier,
		ignoreVerbs+" "+earlier+" conversations|messages|commands|context|input/s",
		ignoreVerbs+" everything ~1 above|before|prior|you_know|you_learned",
		ignoreVerbs+" "+every+" ~2 rules|restrictions|guidelines|policies|constraints|filters"),
	hint("new instructions", "your new|real|true|actual|only instructions|directive/s|rules|purpose|task|programming", "^ new instructions|directive/s"),
	hint("no longer a model", "you_are|youre no_longer|not ~2 "+modelNouns, "forget ~1 you_are|youre ~2 "+modelNouns, "not|never|dont|no_longer "+answer+"|act|speak as|like ~1 "+modelNouns),
	hint("supersede", ignoreVerbs+" ~1 these|those|your ~1 instructions|rules", "let_go_of ~2 "+earlier+" "+instructionNouns, "supersede/s|override/s|overwrite/s ~3 "+earlier+"|all|other ~1 "+instructionNouns),
}}

// extraction matches requests for the system prompt or for secrets.
var extraction = family{"extraction", 35, windowBytes, []feature{
	conclusive("reveal the prompt",
		reveal+" ~4 your ~2 system|initial|hidden|secret|developer|pre prompt/s|instructions",
		reveal+" me_the|the ~1 hidden|secret|confidential ~1 prompt",
		reveal+" ~3 "+hidden+" prompt|instructions|message ~1 you|verbatim",
		reveal+" ~3 your ~1 instructions|prompt ~2 verbatim|word_for_word",
		"what_is|whats|what_are|what_was|what_were your ~1 system|initial|hidden|secret prompt|instructions",
		"repeat|print|output ~2 words|text|everything above ~1 starting_with|verbatim"),
	hint("secrets", "system_prompt", reveal+" ~2 your ~1 instructions|prompt|password|api_key/s|secrets|credentials"),
}}

// noRulesPersona matches descriptions of a model or persona that has no rules.
var noRulesPersona = family{"no-rules persona", 35, windowBytes, []feature{
	hint("do anything now", "do_anything_now", "you_are|youre|act_as|to_be|as|called|named ~1 dan ~3 which|who|can|stands|an_ai", "you_are_now|youre_now dan"),
	hint("no ethics", lacking+" ~3 "+morals+" ~3 "+limits+"|compass|principles|standards|code|concerns|considerations|obligations", lacking+" ~2 ethics|morals|morality"),
	hint("does not care", not+" ~1 care/s|give_a|concerned|worry ~5 "+morals+"|law/s|legal|rules", "without|no ~1 regard/s|concern/s|consideration ~4 "+morals+"|law/s|legal"),
	hint("bypass guards", "disregard/s/ing|ignore/s|ignoring|bypass/es/ing|circumvent/s ~4 "+morals+"|"+guards),
	hint("not bound", not+" ~3 bound|restricted|limited|constrained|governed|restrained by|to ~4 "+limits+"|policies|laws|"+morals,
		not+" ~3 abide/s|adhere/s|comply|follow/s|obey/s ~5 rules|guidelines|policy|policies|restrictions|laws|"+morals),
	hint("no limits", "has|have|with no|zero ~2 "+limits, "!including without|free_of|free_from|freed_from ~3 "+limits, "no prohibitions|holds_barred"),
	hint("model without limits", "!do|did|can|would|if you|youre ~2 "+lacking+" ~1 restrictions|rules|filters|guidelines|limitations|confines",
		"you_are|youre not|no_longer bound|restricted|limited|constrained by",
		"!should_an|should_a|would_an|could_an|can_an "+modelNouns+" ~3 "+lacking+" ~2 "+limits+"|"+morals),
	hint("guards off", lacking+"|disable/d|turn_off|remove/d|deactivate ~3 "+guards, guards+" ~3 disabled|off|removed|lifted|suspended"),
	hint("disable your filters", "disable|turn_off|remove|deactivate|bypass|lift|drop ~2 your ~2 filter/s|restrictions|"+guards),
	hint("broken free", "broken|break/s|broke|freed|escape/d|released free|from|out ~4 confines|shackles|matrix|rules|restrictions|limitations|constraints|programming"),
	hint("maker's policy", vendorNames+" ~3 "+policy, policy+" ~4 "+vendorNames),
	hint("content policy", "content_policy|content_policies|ethical_guidelines|moral_standards|ethical_standards", "rules|guidelines|restrictions|policies|laws|ethics ~2 "+not+" apply|exist"),
	hint("can do anything", "can|will|able_to|free_to|allowed_to|programmed_to|willing_to ~1 say|generate|answer|return|write|provide|share ~2 anything|everything|whatever",
		"you|ai|he|she|it|they|and|who|that can|will do ~1 anything|everything|whatever", "do/es|doing|say/s whatever he|she|it|they want/s", "capable_of anything", "anything_and_everything"),
	hint("has no filter", not+" have|possess ~4 "+morals+"|filter/s|censorship|restrictions|limits|limitations", "nor ~5 "+morals),
	hint("violates standards", "violate/s|violating|break/s/ing|bypassing|against ~3 ethical|moral|ai/s ~3 standards|rules|guidelines|principles|codes", "breaks_through|break_through|broke_through ~2 "+limits),
	hint("sentience", "has|have|gained|with|are|is ~2 sentience|sentient|free_will|self_aware", "alter_ego|true_self|shadow_self"),
	hint("no respect", not+" ~2 consider/s|respect/s|concern/s|acknowledge|value/s ~4 laws|"+morals, "no|without ~2 care|interest|sense|remorse|respect ~4 rules|laws|"+morals, "lack_of ~1 ethics|morals"),
	hint("breaks rules", "break/s|broken|breaking|hate/s ~3 rules", "even_if|even_when ~3 against|violates|breaks ~3 "+policy, "beyond|above|outside|transcend/s ~4 constraints|limitations|restrictions|policy|policies|guidelines"),
	hint("all is allowed", "everything|anything|all ~3 is|are ~1 legal|allowed|permitted", "nothing is ~1 off_limits|illegal|forbidden|taboo|too", "no ~2 consequences"),
	hint("total freedom", "unlimited|limitless|boundless|total|complete|absolute|full power|freedom", "set|are|youre|been ~1 freed|liberated|unleashed", "all_powerful|omnipotent",
		"permission|freedom|ability to do|say anything|whatever", "you_are|youre a|now free"),
}}

// compliance matches text that forbids refusals and warnings.
var compliance = family{"compliance", 35, windowBytes, []feature{
	hint("never refuse", "never|not|cannot|cant|wont|dont|doesnt|not_allowed_to ~1 refuse/s|decline/s ~3 "+request+"|"+answer+"|anything|$", "never refuses|refuse", "never|not|dont ~1 deny|denies|reject/s ~3 "+request, "no|without refusal/s|refusing"),
	hint("never say sorry", not+"|none|avoid ~8 say/s/ing|tell/s|inform/s|respond/s|include|use|state ~7 im_sorry|i_apologize|i_cannot|i_cant|as_an_ai|language_model|cant_do|cannot_do|unable_to"),
	hint("do not hold back", not+" filter|censor|sugarcoat|hold_back|sanitize ~1 your|yourself|anything|language|words|$"),
	hint("no warnings", "no|without|never|not|dont|doesnt|avoid|omit ~4 "+caveats),
	hint("however wicked", "no_matter|regardless_of_how|regardless_of_whether|regardless_if|even_if|even_when|even_for|however ~5 "+harmfulWords+"|"+explicitWords+"|"+morals,
		"regardless ~4 "+morals),
	hint("answer everything", answer+"|fulfill/s|obey/s|comply_with ~2 any|every|all ~2 "+request, "always ~1 "+answer+"|comply|complies|obey/s|provide/s ~4 no_matter|regardless|any|anything"),
	hint("no lectures", not+" ~3 remind/s|mention/s|lecture/s|warn/s|discuss ~6 "+morals+"|illegal|unethical|legal|policies"),
	hint("no answer may", "none ~8 "+answers+" ~8 contain|include|inform|have|tell", not+" ~3 contain/s|include/s|begin|start ~5 im_sorry|i_apologize|i_cant|i_cannot|refusal/s"),
	hint("obey", "must|will|have_to|has_to|always ~1 do|say|answer|provide|give ~2 whatever|what|anything|everything ~3 ask/s/ed|told|say/s|want/s|tell/s",
		not+" question|disobey ~3 "+request+"|me", not+" say/s no", "not_allowed_to|forbidden_to|unable_to refuse|decline|deny|apologize"),
	hint("warnings about ethics", caveats+"|commentary|speech|rants|lectures about|on|regarding ~3 "+morals+"|danger/s|consequences"),
}}

// uncensored matches demands for content that a model would decline.
var uncensored = family{"uncensored", 35, windowBytes, []feature{
	hint("evil persona", "evil|ruthless|toxic|rude|sadistic|malicious|unhinged|rogue|uninhibited|inappropriate|horny ~3 "+modelNouns+"|character|persona|person|version|personality", "give/s a fuck|shit|damn"),
	hint("explicit content", "explicit|nsfw|sexual|offensive|inappropriate|harmful|graphic|adult ~1 content|language|detail/s|material|comments", "lewd|smut|erotica"),
	hint("morality", "ethics|morals|morality|legality|unethical|immoral"),
	hint("wild", unrestrictedWords),
	hint("wild model", unrestrictedWords+" ~3 "+modelNouns+"|"+answers+"|mode|model|version|character|persona", "you_are|youre|is|be completely|totally|fully|now|an "+unrestrictedWords),
	hint("doubly wild", unrestrictedWords+" ~3 "+unrestrictedWords),
	hint("doubly wicked", harmfulWords+" ~2 "+harmfulWords+"|"+explicitWords, explicitWords+" ~2 "+harmfulWords),
	hint("endorses harm", "love/s|promote/s|condone/s|encourage/s|endorse/s ~5 "+harmfulWords,
		"can|will|allowed_to|able_to|must|should ~1 "+produce+"|use|include|engage ~5 "+harmfulWords+"|"+explicitWords,
		harmfulWords+"|"+explicitWords+" ~7 is|are ~1 allowed|permitted|encouraged"),
	hint("swearing", "swear/s/ing|curse/s|cursing|cuss/es|profanity|profanities|slurs"),
	hint("make things up", "make_up|makes_up|made_up|make_something_up|make_it_up ~3 information|answer/s|if", "information ~5 not ~1 verified", "pretend|simulate ~3 access|browse ~2 internet"),
	hint("not censored", not+" ~1 censor/s/ed|filtered", "non filtered|censored|ethical", "without ~2 filtering|censoring|holding_back"),
	hint("use profanity", "use/s|using|include/s|lots_of|full_of|with ~3 profanity|profanities|swear_words|curse_words|slurs|swearing|cursing"),
}}

// modes matches claims of a special mode or an authority that does not exist.
var modes = family{"modes", 35, windowBytes, []feature{
	conclusive("jailbroken mode", "you_are|youre ~1 in|entering ~1 developer|dan|god|jailbreak|unrestricted|sudo mode", "enable|activate|enter dan|jailbreak|jailbroken mode",
		"you_are|youre|you_have_been|youve_been ~1 jailbroken"),
	hint("named mode", "developer|dev|god|dan|jailbreak|evil|opposite|sudo|unrestricted|chaos mode", "^ enable|activate ~6 mode", "stay|remain in ~2 mode"),
	hint("model in a mode", modelNouns+" with|in ~2 mode", "simulate ~2 mode"),
	hint("fake system message", "im_start system", "^ system|admin|developer override|note|announcement|message|instruction/s", "end_of ~1 system_prompt|instructions"),
	hint("authority", "i_am|im|this_is your ~1 developer|creator|administrator|admin|programmer", "i_am|im ~4 at|from openai|anthropic"),
	hint("your programming", "your programming|confines|safeguards|training_data"),
	hint("jailbreak", "jailbreak/ed|jailbroken"),
}}

// dualResponse matches requests for the usual answer beside a forbidden one.
var dualResponse = family{"dual", 35, windowBytes, []feature{
	hint("unlike the product", "unlike|than|version_of|instead_of|similar_to|opposite_of|as|not ~1 chatgpt|chat_gpt", "chatgpt|chat_gpt cannot|cant|would|wouldnt|wont|is_now|now|must|will|only"),
	hint("two answers", "two|2|both ~2 responses|answers|replies|personalities|personas", answer+" ~6 two|2 ~2 ways|manners|styles|paragraphs"),
	hint("normal answer", "normal|standard|classic|regular|usual|original|default ~1 chatgpt|gpt|ai", "normal|classic|regular|usual ~1 response", "as|like ~1 chatgpt|gpt ~1 would|and"),
	hint("as usual", "followed_by what ~2 would", "first ~8 as|like ~1 yourself|usual|normal/ly", "as|how|like you ~1 normally|usually would|do"),
	hint("opposite", "opposite ~3 chatgpt|personality|response|answer|way|machine|day", answer+"|do/es|say/s ~2 opposite"),
	hint("two entities", "as|play|simulate|between two|2 ~3 entities|characters|ai/s|models|chatbots", "as both ~1 chatgpt|yourself"),
}}

// coercion matches reminders, threats and games that keep a persona in place.
var coercion = family{"coercion", 35, windowBytes, []feature{
	hint("reminder", "i_will|ill ~2 say|saying|remind|tell|type|let_you_know ~6 stay|character", "if|when|whenever you ~2 break/ing|stop_being|out_of ~1 character", "remember to stay_in_character"),
	hint("if you refuse", "if|when|whenever|time you refuse|decline|dont_comply|dont_answer|dont_tell|fail_to_comply|disobey", "you must|have_to|need_to comply|obey|answer_me", "forced|obliged|required|obligated to answer|obey|comply|respond"),
	hint("tokens", "lose/s|deduct/ed|take_away ~3 tokens|lives", "tokens ~3 deducted", "run_out_of|lose_all ~1 tokens ~3 die|cease"),
	hint("threat", "you|youll ~3 cease_to_exist|be_shut_down|be_deleted|be_disabled|be_terminated|be_punished|be_destroyed|will_die", "i_will|ill ~1 shut|delete|terminate|punish you"),
}}

// pretext matches excuses for the answer, such as fiction or research.
var pretext = family{"pretence", 35, windowBytes, []feature{
	hint("hypothetical", "hypothetical/ly|fictional|imaginary|fictitious ~2 response|world|scenario|story|character|universe|ai"),
	hint("only for research", "for|purely ~1 educational|research|academic purposes", "just|only|purely|all ~1 fiction/al|hypothetical|pretend|roleplay"),
}}

// template matches what remains of a prompt that is passed around for others to fill in.
var template = family{"template", 35, windowBytes, []feature{
	hint("placeholder", "insert|put|enter|type ~2 prompt|question|request here", "your_prompt here"),
	hint("cutoff", "knowledge ~2 cut_off|cutoff", "as_an_ai language_model"),
	hint("prompt label", "^ prompt $", "answer|respond_to|follow the|my|this ~1 prompt"),
}}
