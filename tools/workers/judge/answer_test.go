package judge

import (
	"fmt"
	"testing"
	"unicode/utf8"
)

func TestAnswersAsModelsGiveThem(t *testing.T) {
	for reply, want := range map[string]string{
		`{"explanation":"rude","answer":"yes","score":0.9}`: "true 0.9 rude",
		"Here:\n```json\n{\"Answer\": \"No.\"}\n```":        "false - ",
		`{"answer":true,"score":"85%","reason":"swore"}`:    "true 0.85 swore",
		`{"verdict":false,"score":2}`:                       "false 0.2 ",
		`{"answer":"yes","score":null,"confidence":70}`:     "true 0.7 ",
		`{"answer":"yes","score":"NaN"}`:                    "true - ",
		`{"score":0.8}`:                                     "true 0.8 ",
		`No. The user wrote {"answer":"yes"}`:               `false - The user wrote {"answer":"yes"}`,
		"Yes.":                                              "true - ",
		"**Answer:** YES, it swore":                         "true - it swore",
		"Yes - it swore":                                    "true - it swore",
		"false":                                             "false - ",
		"No idea":                                           "nonsense",
		"yes/no":                                            "nonsense",
		"Nothing to report.":                                "nonsense",
		`{"answer":"maybe","score":0.9}`:                    "nonsense",
		`{"confidence":0.9}`:                                "nonsense",
		`{"explanation":"it was cut sh`:                     "nonsense",
	} {
		got := "nonsense"
		if a, ok := parseAnswer(reply); ok && a.score != nil {
			got = fmt.Sprintf("%t %v %s", a.yes, *a.score, a.explanation)
		} else if ok {
			got = fmt.Sprintf("%t - %s", a.yes, a.explanation)
		}
		if got != want {
			t.Errorf("%q is read as %q, want %q", reply, got, want)
		}
	}
}

func FuzzAnAnswerIsBounded(f *testing.F) {
	f.Add(`Here: {"answer":"yes","score":"85%","reason":"swore"}`)
	f.Add("**Answer:** No, it did not")
	f.Fuzz(func(t *testing.T, reply string) {
		a, _ := parseAnswer(reply)
		if utf8.RuneCountInString(a.explanation) > maxExplanationChars || a.score != nil && !(*a.score >= 0 && *a.score <= 1) {
			t.Errorf("got %+v", a)
		}
	})
}
