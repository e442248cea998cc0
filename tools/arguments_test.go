package tools

import (
	"context"
	"runtime"
	"strings"
	"testing"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/wire"
)

type sample struct {
	Name  string     `json:"name,omitzero" maxlen:"20"`
	Limit int        `json:"limit,omitzero" min:"1" max:"100"`
	Flag  *bool      `json:"flag,omitzero"`
	Mode  string     `json:"mode" enum:"fast,slow" default:"fast"`
	Kinds []string   `json:"kinds,omitzero" enum:"A,B"`
	When  *wire.Time `json:"when,omitzero"`
	Items []struct {
		ID int `json:"id" required:"true"`
	} `json:"items,omitzero"`
}

var echo = Define(Tool{Name: "echo"}, func(_ context.Context, _ Call, in sample) (sample, error) { return in, nil })

func TestArgumentsAreReadByDeclaredType(t *testing.T) {
	for arguments, want := range map[string]string{
		``:     `{"mode":"fast"}`,
		`null`: `{"mode":"fast"}`,
		`{"name":null,"limit":"","kinds":[ ],"mode":""}`:    `{"mode":"fast"}`,
		`{"name":1182,"limit":" 5 ","flag":"False"}`:        `{"name":"1182","limit":5,"flag":false,"mode":"fast"}`,
		`{"limit":1e9,"mode":"SLOW","kinds":"b, a"}`:        `{"limit":100,"mode":"slow","kinds":["B","A"]}`,
		`{"name":{"a":1},"items":"[{\"id\":\"7\"}]"}`:       `{"name":"{\"a\":1}","mode":"fast","items":[{"id":7}]}`,
		`{"items":"{\"id\":\"7\",\"id\":8,\"\\ud83d\":0}"}`: `{"warnings":["Unknown argument \"items[0].�\" was ignored."],"mode":"fast","items":[{"id":8}]}`,
		`"{\"items\":{\"id\":2.0}}"`:                        `{"mode":"fast","items":[{"id":2}]}`,
		`{"when":"2026-03-01 12:00:00.5 +0530"}`:            `{"mode":"fast","when":"2026-03-01T06:30:00.500Z"}`,
		`{"items":[{"id":1,"ib":2}]}`:                       `{"warnings":["Unknown argument \"items[0].ib\" was ignored."],"mode":"fast","items":[{"id":1}]}`,
	} {
		if got, err := echo.Run(t.Context(), Call{}, []byte(arguments)); string(got) != want {
			t.Errorf("%s: got %s, %v; want %s", arguments, got, err, want)
		}
	}
}

func TestABadArgumentIsNamed(t *testing.T) {
	for arguments, want := range map[string]string{
		`[1]`:                     "arguments must be a JSON object",
		`{"limit":"five"}`:        `limit must be a number, not "five"`,
		`{"limit":"NaN"}`:         "limit must be a number",
		`{"limit":1.5}`:           "limit must be a whole number",
		`{"limit":0}`:             "limit must be at least 1",
		`{"flag":"maybe"}`:        "flag must be true or false",
		`{"kinds":["A","C"]}`:     "kinds[1] must be one of A, B",
		`{"when":"yesterday"}`:    "when: \"yesterday\" is not an ISO 8601 time",
		`{"items":[{"Id":1}]}`:    `items[0].id is required. These arguments are not known: "Id"`,
		`{"items":"[{\"id\":1}"}`: "items[0] must be a JSON object",
		`{"items":"` + strings.Repeat("[", 300) + strings.Repeat("]", 300) + `"}`: "items is nested more than 256 levels deep",
		`{"name":"ééééééééééééééééééééé"}`:                                        "limit of 20 characters",
	} {
		_, err := echo.Run(t.Context(), Call{}, []byte(arguments))
		if err == nil || fault.Public(err).Code != fault.InvalidArgument || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", arguments, err, want)
		}
	}
}

func TestAnEmptyResultCanCarryWarnings(t *testing.T) {
	silent := Define(Tool{}, func(context.Context, Call, struct{}) (struct{}, error) { return struct{}{}, nil })
	if got, err := silent.Run(t.Context(), Call{}, []byte(`{"a":1}`)); !wire.Valid(got) {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestAListIsNotParsedPastItsFirstBadItem(t *testing.T) {
	arguments := []byte(`{"items":[` + strings.Repeat("0,", 1<<18) + `0]}`)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := echo.Run(t.Context(), Call{}, arguments)
	runtime.ReadMemStats(&after)
	if took := after.TotalAlloc - before.TotalAlloc; err == nil || took > 4*uint64(len(arguments)) {
		t.Errorf("%d bytes of arguments took %d, and gave %v", len(arguments), took, err)
	}
}

func FuzzArguments(f *testing.F) {
	f.Add(`{"limit":"5","items":"[{\"id\":1}]","kinds":"a","when":"2026-03-01"}`)
	f.Fuzz(func(t *testing.T, arguments string) {
		if !wire.Raw(arguments).IsValid() {
			return
		}
		got, err := echo.Run(t.Context(), Call{}, []byte(arguments))
		if err != nil && fault.Public(err).Code != fault.InvalidArgument || err == nil && !wire.Raw(got).IsValid() {
			t.Errorf("got %s, %v", got, err)
		}
	})
}
