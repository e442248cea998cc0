package trace

import "testing"

func TestTheSystemPromptIsReadInEveryConvention(t *testing.T) {
	for _, attrs := range []map[string]any{
		{"gen_ai.system_instructions": `[{"type":"text","content":"Be brief."}]`},
		{"llm.input_messages.0.message.role": "system", "llm.input_messages.0.message.content": "Be brief."},
		{"input.value": `{"system":"Be brief.","messages":[{"role":"user","content":"Hi"}]}`},
		{"input.value": `[{"role":"developer","content":"Be brief."},{"role":"user","content":"Hi"},{"role":"system","content":"A reminder."}]`},
	} {
		if got := modelCall(attrs).SystemPrompt(); got != "Be brief." {
			t.Errorf("%v: got %q", attrs, got)
		}
	}
}

func TestAFingerprintChangesOnlyWithTheWording(t *testing.T) {
	groups := [][]string{
		{
			"Today is Monday, 3 March 2025, 9:05 AM. Help customer c_81f2 (kim@example.org).",
			"Today is Friday, October 17th 2026, 11:30 PM.\nHelp customer 0b1e-abcd-77 (lee@example.com).",
			"Today is 2026-10-17T11:30:00Z. Help customer 1,204 ().",
		},
		{"Today is Monday, 3 March 2025, 9:05 AM. Never help customer c_81f2 (kim@example.org)."},
		{"今天是2025年3月3日。请简短回答。", "今天是2026年10月17日。请简短回答。"},
		{"今天是2025年3月3日。请详细回答。"},
	}
	seen := map[string]bool{"": true}
	for _, group := range groups {
		want := PromptFingerprint(group[0])
		if seen[want] {
			t.Errorf("%q has another prompt's fingerprint", group[0])
		}
		seen[want] = true
		for _, prompt := range group {
			if got := PromptFingerprint(prompt); got != want {
				t.Errorf("%q is %s, want %s", prompt, got, want)
			}
		}
	}
}
