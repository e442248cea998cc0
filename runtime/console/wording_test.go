package console

import "testing"

func TestErrorsLoseTheirAdviceToAgents(t *testing.T) {
	for message, want := range map[string]string{
		"Fix not found: 1. triage_list gives each fix's triage_id.":                 "Fix not found: 1.",
		`trace_id must be 32 hex digits, as search_traces returns it, not "x".`:     `A trace's id must be 32 hex digits, not "x".`,
		`"a@b.c" is not a member of this organization. Ask the user for another.`:   `"a@b.c" is not a member of this organization.`,
		`There is no field "tool". Did you mean tool_name?`:                         `There is no field "tool". Did you mean tool_name?`,
		"model is a field of spans, so traces cannot be grouped or measured by it.": "model is a field of spans, so traces cannot be grouped or measured by it.",
	} {
		if got := forPeople(message); got != want {
			t.Errorf("%s becomes %s, want %s", message, got, want)
		}
	}
}

func TestFiguresAndEscapesAreReadable(t *testing.T) {
	for got, want := range map[string]string{
		formatUSD(0.0000012): "$0.0000012", formatUSD(0.04213): "$0.0421", formatUSD(1234.5): "$1,234.50", formatUSD(0): "$0.00",
		formatPercent(0.00002): "0.002%", formatNumber(10): "10", formatNumber(-0.5): "-0.5",
		readable(`\\u7533 \ud83d\ude00 \u202e \u0022 C:\users`): `申 😀 \u202e \u0022 C:\users`,
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
