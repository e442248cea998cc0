package trace

import "testing"

func TestAStepIsNamedWithoutItsModelOrNumbers(t *testing.T) {
	for _, c := range []struct{ name, model, tool, want string }{
		{"chat gpt-4o", "gpt-4o", "", "chat"},
		{"chat gpt-4o", "gpt-4o-2024-08-06", "", "chat"},
		{"chat openai/gpt-4o", "openai/gpt-4o", "", "chat"},
		{"llm (o3)", "o3", "", "llm"},
		{"gpt-4o", "gpt-4o", "", "llm"},
		{"command", "command-r", "", "command"},
		{"ChatCompletion", "gpt-4o", "", "ChatCompletion"},
		{"step 12", "", "", "step"},
		{"step_3_review", "", "", "step_review"},
		{"load-page-7", "", "", "load-page"},
		{"GET /orders/81234/items", "", "", "GET /orders/items"},
		{"job 3f2a9c1e-beef-4abc-face-0123456789ab", "", "", "job"},
		{"s3_upload", "", "s3_upload", "s3_upload"},
		{"execute_tool get_w_2", "", "get_w_2", "execute_tool get_w_2"},
	} {
		span := Span{Record: Record{Name: c.name}, Kind: LLM, Model: c.model, Tool: c.tool}
		if got := span.Step(); got != c.want {
			t.Errorf("the step of %q is %q, want %q", c.name, got, c.want)
		}
	}
}
