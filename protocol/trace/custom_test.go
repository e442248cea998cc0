package trace

import (
	"slices"
	"testing"
)

func TestCustomTextsAreTheApplicationsOwnLabels(t *testing.T) {
	attrs := AttrsOf(map[string]any{
		"app.tenant": "globex", "ai.settings.context.plan": "gold", "metadata": `{"team":"payments","size":3}`,
		"regions": []any{"north", "south"}, "user.id": "ann", "app.retries": 3.0,
		"openinference.span.kind": "AGENT", "input.mime_type": "text/plain", "gen_ai.response.id": "chatcmpl-1",
	})
	var got []string
	collect := func(text string) { got = append(got, text) }
	assembled := Assemble(NewID(), []Record{{ID: NewSpanID(), Name: "agent", Attrs: attrs}}, nil)
	assembled.CustomTexts(collect)
	assembled.Spans[0].CustomTexts(collect)
	slices.Sort(got)
	if want := []string{"ann", "globex", "gold", "north", "payments", "south"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
