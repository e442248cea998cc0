package render

import (
	"testing"

	"github.com/tidwall/gjson"
)

func TestColumnsAndRowsAreATableInWhichTextStaysText(t *testing.T) {
	reply := `{"columns":["attributes.appName","count"],"rows":[["a\tb\n\u001b[2J",12],[null,3],["",2],["-",1.5]],"total_groups":4}`
	want := `rows:
  attributes.appName       count
  a\u0009b\u000a\u001b[2J  12
  -                        3
  ""                       2
  "-"                      1.5
total_groups: 4
`
	if got := Outline(gjson.Parse(reply)); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
