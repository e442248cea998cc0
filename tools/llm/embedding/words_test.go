package embedding

import (
	"math"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/callboard/callboard/protocol/trace"
)

func cosine(a, b string) float64 {
	var ab, aa, bb float64
	other := BuiltIn().Vector(b)
	for n, c := range BuiltIn().Vector(a) {
		x, y := float64(int8(c)), float64(int8(other[n]))
		ab, aa, bb = ab+x*y, aa+x*x, bb+y*y
	}
	return ab / math.Sqrt(aa*bb)
}

func TestSpellingDoesNotChangeAVector(t *testing.T) {
	for _, pair := range [][2]string{
		{"process payment", "processPayment"},
		{"process payment", "PROCESS_PAYMENT"},
		{"cafe creme", "Café crème"},
		{"café refund", `{"user_text": "caf\u00e9\nrefund"}`},
		{"refund", `{'tool-name': 'refund'}`},
		{"refund", "refund refund refund"},
		{"engine start", "engine won’t start"},
		{"new table", `\new\table`},
	} {
		if !slices.Equal(BuiltIn().Vector(pair[0]), BuiltIn().Vector(pair[1])) {
			t.Errorf("%q differ", pair)
		}
	}
}

func TestUnknownWordsMatchThemselves(t *testing.T) {
	texts := map[string]string{
		"zorblax":  "Please restart the Zorblax service",
		"天気":       "東京の天気はどうですか",
		"возврат":  "Оформите возврат денег за билет",
		"webhooks": "the webhook was not delivered",
	}
	for query, text := range texts {
		for _, other := range texts {
			if got := cosine(query, text); got < 0.25 || other != text && cosine(query, other) >= got {
				t.Errorf("%q is %.2f like %q, and %.2f like %q", query, got, text, cosine(query, other), other)
			}
		}
	}
}

func TestNoWordsGiveAnEmptyVector(t *testing.T) {
	for _, text := range []string{"", " \n", "?! {} 🙂", "\xff\xfe"} {
		if vector := BuiltIn().Vector(text); vector == nil || len(vector) != 0 {
			t.Errorf("%q gives %#v", text, vector)
		}
	}
}

func TestSumEqualsPlainAddition(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var got rowSum
		var want [dimensions]float32
		rows := rapid.SliceOfN(rapid.SliceOfN(rapid.Byte(), dimensions, dimensions), 1, 3).Draw(t, "rows")
		weight := rapid.IntRange(1, 2).Draw(t, "weight")
		for n := range rapid.IntRange(0, 2*maxWeight).Draw(t, "count") {
			next := (*row)(rows[n%len(rows)])
			got.add(next, uint64(weight))
			for d := 0; d < dimensions && (n+1)*weight <= maxWeight; d++ {
				want[d] += float32((int(next[d]) - bias) * weight)
			}
		}
		if got.values() != want {
			t.Fatalf("got %v, want %v", got.values(), want)
		}
	})
}

func traceOf(input, output string) *trace.Trace {
	attrs := trace.AttrsOf(map[string]any{"input.value": input, "output.value": output})
	return trace.Assemble(trace.NewID(), []trace.Record{{ID: trace.NewSpanID(), Name: "agent", Attrs: attrs}}, nil)
}

func FuzzAnyTextIsEmbedded(f *testing.F) {
	for _, seed := range []string{`{"a":[["b"`, `[{"role":"user"}]`, "ｶﾞｷﾞ ﷺ a'-_b\\u12", strings.Repeat("語", 3000), strings.Repeat(`{"a":`, 3000)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, sent string) {
		text := TextOf(traceOf(sent, sent))
		if len(text) > maxReadBytes || utf8.ValidString(sent) && !utf8.ValidString(text) {
			t.Errorf("the text is too long or not UTF-8: %q", text)
		}
		if vector := BuiltIn().Vector(sent); vector == nil || len(vector) != 0 && len(vector) != dimensions {
			t.Errorf("the vector is %#v", vector)
		}
	})
}

func BenchmarkTrace(b *testing.B) {
	request := "I ordered a blender last week (order 55213) and it arrived with a cracked jug. Can you refund it or send another one before Friday? "
	answer := "I'm sorry about the damage. I have issued a replacement, which ships today by express courier, and emailed a prepaid label so that you can return the broken unit. "
	for name, sent := range map[string]*trace.Trace{
		"typical": traceOf(`{"messages":[{"role":"system","content":"Be brief."},{"role":"user","content":"`+request+`"}]}`, answer),
		"long":    traceOf(strings.Repeat(request, 50), strings.Repeat(answer, 50)),
	} {
		text := TextOf(sent)
		b.Run(name+"/TextOf", func(b *testing.B) {
			for b.Loop() {
				TextOf(sent)
			}
		})
		b.Run(name+"/Vector", func(b *testing.B) {
			for b.Loop() {
				BuiltIn().Vector(text)
			}
		})
	}
}
