package convert

import (
	"testing"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/protocol/wire"
)

func TestTimesKeepEveryDigit(t *testing.T) {
	for value, want := range map[string]int64{
		`"2026-03-04T05:06:07.123456789Z"`:   1772600767123456789,
		`"2026-03-04 05:06:07.123456"`:       1772600767123456000,
		`"2026-03-04 10:36:07.123456+05:30"`: 1772600767123456000,
		`1772600767123456789`:                1772600767123456789,
		`1772600767123456`:                   1772600767123456000,
		`1772600767123.0`:                    1772600767123000000,
		`"1772600767.123456789"`:             1772600767123456789,
	} {
		if got, err := timestamp(gjson.Parse(value)); got != want || err != nil {
			t.Errorf("%s: %d, %v", value, got, err)
		}
	}
	for _, value := range []string{`"03/04/2026"`, `46085.2`, `"9999-01-01T00:00:00Z"`, `-177260076712`} {
		if got, err := timestamp(gjson.Parse(value)); err == nil {
			t.Errorf("%s was read as %d", value, got)
		}
	}
}

// A change to this mapping would duplicate the traces that were imported before it.
func TestStableIDs(t *testing.T) {
	for id, want := range map[string]string{
		"abc":                                  "ba7816bf8f01cfea414140de5dae2223",
		"5D0C3F1A-9BE2-4C77-88AA-01B2C3D4E5F6": "5d0c3f1a9be24c7788aa01b2c3d4e5f6",
		"5d0c3f1a9be24c7788aa01b2c3d4e5f6":     "5d0c3f1a9be24c7788aa01b2c3d4e5f6",
	} {
		if got := stableID(id, traceDigits); got != want {
			t.Errorf("%s: %s", id, got)
		}
	}
}

func TestPythonLiteralsBecomeJSON(t *testing.T) {
	for literal, want := range map[string]string{
		`[{'a': "it's None", 'b': None, 'c': True}]`:                              `[{"a":"it's None","b":null,"c":true}]`,
		`{'a': 'x\n\xa0\'"\U0001f600'}`:                                           "{\"a\":\"x\\n\u00a0'\\\"😀\"}",
		"[{'a': array(['x'], dtype=object)}\n {'a': nan}]":                        `[{"a":["x"]},{"a":null}]`,
		`{'at': datetime.datetime(2026, 3, 4, tzinfo=datetime.timezone(offset))}`: `{"at":null}`,
	} {
		if got := wire.TextOf(decoded(gjson.Parse(quote(literal)))); got != want {
			t.Errorf("%s: %s", literal, got)
		}
	}
}
