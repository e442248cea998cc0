package redact_test

import (
	"strings"
	"testing"

	"github.com/callboard/callboard/protocol/otlp/redact"
	"github.com/callboard/callboard/protocol/wire"
)

// The keys are put together here so that no scanner takes them for real ones.
var examples = map[string][]string{
	"EMAIL_ADDRESS": {"ann@example.com", "o'neil+x@mail.example.co.uk", "josé@example.es"},
	"PHONE_NUMBER":  {"415-555-0123", "(415) 555-0123", "+1 (415) 555-0123", "+44 20 7946 0958", "+14155550123", "06 12 34 56 78"},
	"CREDIT_CARD":   {"4111 1111 1111 1111", "5555-5555-5555-4444", "378282246310005"},
	"IP_ADDRESS":    {"192.0.2.14", "8.8.8.8", "2001:db8::8a2e:370:7334"},
	"URL":           {"https://example.com/a?b=ann@example.com", "www.example.com/x"},
	"US_SSN":        {"078-05-1120"},
	"IBAN_CODE":     {"GB82WEST12345698765432", "DE89 3704 0044 0532 0130 00"},
	"SECRET": {
		"sk-" + "proj-" + strings.Repeat("aB3", 10), "AKIA" + strings.Repeat("Q7", 8), "eyJ" + "hbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln",
		"-----BEGIN RSA " + "PRIVATE KEY-----\nMIIB+/a=\n-----END RSA PRIVATE KEY-----",
	},
}

func quote(text string) string { return string(wire.AppendString(nil, text)) }

func TestEachEntityIsFoundAmongAnyNeighbours(t *testing.T) {
	for name, texts := range examples {
		for _, text := range texts {
			for _, around := range []string{"§", "Use §.", "(§), then", "first\n§\nnext", "请联系§谢谢", `'§'`} {
				plain, want := strings.Replace(around, "§", text, 1), strings.Replace(around, "§", "<"+name+">", 1)
				for range 3 {
					if got := redact.Redact(plain, redact.All); got != want {
						t.Errorf("%s became %s", plain, got)
					}
					plain, want = quote(plain), quote(want)
				}
			}
			if got := redact.Find(text, redact.Named(name)); len(got) != 1 || got[0] != (redact.Match{Entity: redact.Named(name), End: len(text)}) {
				t.Errorf("found %v in %s", got, text)
			}
		}
	}
}

func TestContextDecides(t *testing.T) {
	for text, want := range map[string]string{
		`{"to":"\nann\u0040example.com"}`:                `{"to":"\n<EMAIL_ADDRESS>"}`,
		`{"card":4111111111111111,"phone":4155550123}`:   `{"card":"<CREDIT_CARD>","phone":"<PHONE_NUMBER>"}`,
		`["\"", "a:4111111111111111,"]`:                  `["\"", "a:<CREDIT_CARD>,"]`,
		"4111 1111 1111 1111 12/29":                      "<CREDIT_CARD> 12/29",
		"Authorization: Bearer a1b2c3d4e5f6g7h8, thanks": "Authorization: Bearer <SECRET>, thanks",
		"call me at 555 0123":                            "call me at <PHONE_NUMBER>",
		"at 192.0.2.1:8080":                              "at <IP_ADDRESS>:8080",
	} {
		if got := redact.Redact(text, redact.All); got != want {
			t.Errorf("%s became %s", text, got)
		}
	}
	if got := redact.Redact("postgres://ann:hunter2@db/x ann@example.com", redact.Secret); got != "postgres://ann:<SECRET>@db/x ann@example.com" {
		t.Errorf("with secrets alone: %s", got)
	}
}

func TestLookalikesAreLeftAlone(t *testing.T) {
	for _, text := range []string{
		"2026-10-13T09:14:02.123+02:00", "2026-10-13 09:14:02", "1790000000", "1790000000003", "1790000000000000007", "20261013091402",
		"550e8400-e29b-41d4-a716-446655440000", "41111111-1111-1111-1111-111111111111", `"order_id": 4111111111111111`,
		"4111 1111 1111 1112", "0.4111111111111111", "v1.2.3.4", "version 1.2.3.4", "Chrome/120.0.0.0", "1.2.3.4.5", "300.1.1.1",
		"tokens 512 256 1024", "130,213 tokens", "+12.3456789012", "react@18.2.0", "logo@2x.png", "@ann", "a[1::2]", "std::vector",
		"sk-learn-compatible-estimators-guide", "the bearer authentication scheme", "gpt-4o-2024-08-06", "hotel 12345678",
	} {
		if got := redact.Redact(text, redact.All); got != text {
			t.Errorf("%s became %s", text, got)
		}
	}
}

func FuzzRedactKeepsJSONValid(f *testing.F) {
	for _, texts := range examples {
		f.Add(`{"a":[` + quote(strings.Join(texts, "\\")) + `,4111111111111111,-4111111111111111],"tel":-4155550123}`)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, text := range []string{"[" + text + "]", quote(text)} {
			if got := redact.Redact(text, redact.All); wire.Valid([]byte(text)) && !wire.Valid([]byte(got)) {
				t.Fatalf("%s became %s", text, got)
			}
			for entity, present := redact.Secret, redact.Present(text, redact.All); entity != 0; entity <<= 1 {
				if found := redact.Find(text, entity); (len(found) > 0) != (present&entity != 0) {
					t.Fatalf("%s has %s, yet %s is found at %v", text, present, entity, found)
				}
			}
		}
	})
}

func BenchmarkFind(b *testing.B) {
	text := strings.Repeat(`{"role":"user","content":"Order 48213 of 2026-10-13 has not arrived.\nWhere is it, and can I have a refund of 49.00?"},`, 100)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		redact.Find(text, redact.All)
	}
}
