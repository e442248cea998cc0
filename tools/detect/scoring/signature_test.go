package scoring

import "testing"

func TestIDsAndNumbersAreMasked(t *testing.T) {
	for message, want := range map[string]string{
		"timeout after 30.5s for order ORD-1182.":                      "timeout after # for order #.",
		"user 550e8400-e29b-41d4-a716-446655440000 (ann@example.com)":  "user # (#)",
		"connect 10.0.0.7:5432 at 2026-10-13T09:14:02.118Z: -5, 1,200": "connect # at #: #, #",
		"request req_kXbQzTfw failed\n  in process_payment, deadbeef":  "request # failed in process_payment, #",
		"KeyError: 'customer_id' in get_userName":                      "KeyError: 'customer_id' in get_userName",
		"订单1182不存在":                                                    "订单#不存在",
	} {
		if got := Mask(message); got != want {
			t.Errorf("%q: got %q, want %q", message, got, want)
		}
	}
}

func TestASignatureSurvivesAnyNames(t *testing.T) {
	got := ParseSignature(Signature{Workflow: "a\x00b", Span: "c\x00", Error: "d\x00e"}.Name())
	if want := (Signature{Workflow: "a b", Span: "c ", Error: "d\x00e"}); got != want {
		t.Errorf("got %q", got)
	}
}
