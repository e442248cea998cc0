package aggregate_test

import (
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/query"
	"github.com/callboard/callboard/tools/query/aggregate"
	. "github.com/callboard/callboard/tools/toolstest"
)

// manyGroups returns a reader of 300 traces in several segments, and a query with 250 groups.
func manyGroups(t *testing.T) (*query.Reader, aggregate.Query) {
	p := New(t)
	var batch [][]trace.Record
	for n := range 300 {
		batch = append(batch, Trace(Span{Attrs: Args{"user.id": fmt.Sprint("user-", n%250), "size": n % 17}}))
		if len(batch) == 50 {
			p.Send(batch...)
			p.Call("search_traces", nil)
			batch = nil
		}
	}
	reader, err := query.Open(t.Context(), p.Workspace)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(reader.Close)
	measures := []string{"p50(trace_attributes.size)", "count", "distinct(trace_attributes.size)", "max(trace_attributes.size)"}
	q, err := aggregate.Parse(query.Selection{From: wire.Earliest, To: wire.Latest}, []string{"user_id"}, measures, "")
	if err != nil {
		t.Fatal(err)
	}
	return reader, q
}

func TestGroupsThatOutgrowTheirMemoryGiveTheSameAnswerInSeveralPasses(t *testing.T) {
	reader, q := manyGroups(t)
	q.Offset, q.Limit = 20, 30
	want, err := aggregate.Run(t.Context(), reader, q)
	if err != nil || want.TotalGroups != 250 || len(want.Rows) != 30 {
		t.Fatalf("one pass gives %+v (%v)", want, err)
	}
	got, err := aggregate.RunWithin(t.Context(), reader, q, 4000, math.MaxInt64, 1000)
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("several passes give %+v (%v), want %+v", got, err, want)
	}
}

func TestAQueryPastALimitSaysHowToNarrowIt(t *testing.T) {
	reader, q := manyGroups(t)
	_, tooManyValues := aggregate.RunWithin(t.Context(), reader, q, math.MaxInt64, 100, 1000)
	_, tooManyRows := aggregate.RunWithin(t.Context(), reader, q, math.MaxInt64, math.MaxInt64, 100)
	for _, err := range []error{tooManyValues, tooManyRows} {
		if err == nil || !strings.Contains(err.Error(), "Narrow the query") {
			t.Errorf("the error is %v", err)
		}
	}
}
