package signature

import (
	"testing"
)

func TestWhatVariesInAnErrorIsMasked(t *testing.T) {
	for _, c := range [][2]string{
		{"timeout after 30.5s for order ORD-1182.", "timeout after # for order #."},
		{"user 550e8400-e29b-41d4-a716-446655440000 (ann@example.com)", "user # (#)"},
		{"connect 10.0.0.7:5432 at 2026-10-13T09:14:02.118Z: -5, 1,200", "connect # at #: #"},
		{"request req_kXbQzTfw failed\n  in process_payment, deadbeef", "request # failed in process_payment, #"},
		{"订单1182不存在", "订单#不存在"},
		{"KeyError: 'customer_id' in get_userName", "KeyError: '#' in get_userName"},
		{`can't find "red shoes, size ten" in the user's cart`, `can't find "#" in the user's cart`},
		{"no guest named 'O'Brien'", "no guest named '#'"},
		{"unknown ids ['a', 'b', 'c'] and [1, 2]", "unknown ids ['#'] and [#]"},
		{`cannot open /var/data/ann/report.pdf, C:\Users\ann\notes or ./a/b`, "cannot open # or #"},
		{"read/write failed on data/ann/inbox", "read/write failed on #"},
		{"GET https://api.example.com/users/ann?tab=home: EOF", "GET #: EOF"},
		{"getaddrinfo ENOTFOUND eu.billing.internal", "getaddrinfo ENOTFOUND #"},
		{"customer Ann Lee, of Leeds, is blocked", "customer #, of Leeds, is blocked"},
		{"java.net.SocketException: proxy.example.edu:8080 in response.json()", "java.net.SocketException: # in response.json()"},
		{`the tool failed: "card declined" for "Ann Lee"`, `the tool failed: "card declined" for "#"`},
		{"bad key sk-proj-*****AbCd for org-AbCdEfGh", "bad key # for #"},
		{"customer Not Found", "customer Not Found"},
		{"expired on Tue, 3 March 2026 09:14:02", "expired on #"},
		{"openai.RateLimitError: slow down", "openai.RateLimitError: slow down"},
		{"ValueError('no seat 12A on this flight')", "ValueError('no seat # on this flight')"},
		{`{"error": {"message": "no model 'x'", "param": "model"}}`, `{"error": {"message": "no model '#'", "param": "#"}}`},
		{"TypeError: x is null\n    at pay (/app/pay.js:3:9)", "TypeError: x is null"},
		{"Traceback (most recent call last):\n  File \"a.py\", line 3, in f\n    g()\nValueError: no seat\n", "ValueError: no seat"},
	} {
		if got := Mask(c[0]); got != c[1] {
			t.Errorf("%q: got %q, want %q", c[0], got, c[1])
		}
	}
}

func TestAnHTTPStatusIsKeptAndOtherNumbersAreNot(t *testing.T) {
	for _, c := range [][2]string{
		{"Error code: 429 - slow down", "Error code: 429 - slow down"},
		{"request failed with status code 503", "request failed with status code 5xx"},
		{"HTTP 502", "HTTP 5xx"},
		{"HTTP/1.1 404", "HTTP/# 404"},
		{"401 from the gateway", "401 from the gateway"},
		{"upstream said 403 Forbidden", "upstream said 403 Forbidden"},
		{`{"status":429}`, `{"status":429}`},
		{"Client error '404 Not Found' for url 'https://example.com/a'", "Client error '404 Not Found' for url '#'"},
		{"the call failed (429)", "the call failed (429)"},
		{"order 404 not found", "order # not found"},
		{"timed out after 500 ms", "timed out after # ms"},
		{"got 404 rows", "got # rows"},
	} {
		if got := Mask(c[0]); got != c[1] {
			t.Errorf("%q: got %q, want %q", c[0], got, c[1])
		}
	}
}

func FuzzMaskedTextIsTokenizedWhole(f *testing.F) {
	f.Add(`... can't pay "Ann Lee": {'error': '\'x'} #. 「é」`)
	f.Fuzz(func(t *testing.T, text string) {
		m := parse(Mask(text))
		if got := m.without(nil); got != m.text {
			t.Errorf("the tokens of %q join to %q", m.text, got)
		}
	})
}
