package storesuite

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/chaos/bench"
	"github.com/callboard/callboard/chaos/client"
	"github.com/callboard/callboard/chaos/process"
	"github.com/callboard/callboard/chaos/workload"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

const (
	spansFile     = "spans.csv"
	tenantField   = "trace_attributes." + workload.TenantKey
	documentField = "attributes." + workload.DocumentKey
)

// spanTableSetup names the table's columns as Callboard names its fields. It makes DuckDB end each
// row with a semicolon, so that a whole answer is one line.
const spanTableSetup = `SET threads = 2;
SET autoinstall_known_extensions = false;
CREATE TABLE spans AS FROM read_csv('` + spansFile + `', header = false, columns = {'` + tenantField + `': 'VARCHAR',
  '` + documentField + `': 'VARCHAR', model: 'VARCHAR', latency_ms: 'DOUBLE', total_tokens: 'BIGINT', cost_usd: 'DOUBLE'});
.separator , ;
.print ready`

// An aggregation is one question about all the spans: the 50 groups that are greatest by the first measure.
type aggregation struct {
	name              string
	groupBy, measures []string
}

var (
	fewGroups, manyGroups = []string{"model", tenantField}, []string{documentField}
	sums                  = []string{"count", "sum(total_tokens)", "sum(cost_usd)"}
	percentiles           = []string{"p95(latency_ms)", "count"}

	fewPercentiles = aggregation{"aggregate-percentiles", fewGroups, percentiles}
	aggregations   = []aggregation{
		{"aggregate-sums", fewGroups, sums}, {"aggregate-sums-10000", manyGroups, sums},
		fewPercentiles, {"aggregate-percentiles-10000", manyGroups, percentiles},
	}

	measureSQL = strings.NewReplacer("count", "count(*)", "p95(latency_ms)", "quantile_cont(latency_ms, 0.95)")
)

// sql returns the aggregation as a statement over a table.
func (a aggregation) sql(table string) string {
	keys := `"` + strings.Join(a.groupBy, `", "`) + `"`
	return fmt.Sprintf("SELECT %s, %s FROM %s GROUP BY ALL ORDER BY %d DESC, %[1]s LIMIT 50;\n.print",
		keys, measureSQL.Replace(strings.Join(a.measures, ", ")), table, len(a.groupBy)+1)
}

func (s *QuerySuite) takeAggregation(ctx context.Context, a aggregation, subject string) (bench.Sample, error) {
	d, err := s.dataset(ctx)
	if err != nil {
		return bench.Sample{}, err
	}
	if subject == bench.Callboard {
		c, err := s.aggregateCall(ctx, a)
		if err != nil {
			return bench.Sample{}, err
		}
		return d.timeCalls(ctx, s.QueryTime, "aggregate", c)
	}
	repl, err := s.loadSpanTable(ctx)
	if err != nil {
		return bench.Sample{}, err
	}
	statement := a.sql("spans")
	return bench.Latency(ctx, func() error {
		_, err := repl.Eval(statement)
		return err
	}, s.QueryTime)
}

// aggregateCall returns the aggregation as a tool call. If DuckDB takes part, the rows must equal its own.
func (s *QuerySuite) aggregateCall(ctx context.Context, a aggregation) (call, error) {
	c := call{client.Params{"rows": "spans", "from": s.windowStart(), "group_by": a.groupBy, "measures": a.measures}, client.Field("index_complete", "true")}
	if !slices.Contains(s.availablePeers, duckdb) {
		return c, nil
	}
	repl, err := s.loadSpanTable(ctx)
	if err != nil {
		return c, err
	}
	want, err := repl.Eval(a.sql("spans"))
	c.check = hasRows(want)
	return c, err
}

// hasRows returns a check that an answer has the rows that DuckDB printed.
func hasRows(printed string) client.Check {
	const rounding = 1e-9
	want := strings.FieldsFunc(printed, func(r rune) bool { return r == ',' || r == ';' })
	equal := func(got gjson.Result, want string) bool {
		if number, err := strconv.ParseFloat(want, 64); err == nil {
			return got.Type == gjson.Number && math.Abs(got.Num-number) <= rounding*number
		}
		return got.Str == want || got.Type == gjson.Null && want == "NULL"
	}
	return func(answer gjson.Result) error {
		if len(want) == 0 || !slices.EqualFunc(answer.Get("rows.@flatten").Array(), want, equal) {
			return fmt.Errorf("the rows are %s, and DuckDB's are %s", answer.Get("rows").Raw, printed)
		}
		return nil
	}
}

// loadSpanTable returns a DuckDB that has the generated spans in memory.
func (s *QuerySuite) loadSpanTable(ctx context.Context) (*process.REPL, error) {
	return s.spanTable.get(func() (*process.REPL, error) {
		fmt.Fprintln(s.Progress, "Loading the spans into DuckDB.")
		var turn workload.Trace
		err := s.writeCSV(spansFile, s.traceCount()*workload.TurnSpans, func(n int) []string {
			if n%workload.TurnSpans == 0 {
				turn = s.generator.Turn(n / workload.TurnSpans)
			}
			return spanRow(&turn[n%workload.TurnSpans], &turn[len(turn)-1])
		})
		if err := errors.Join(err, ctx.Err()); err != nil {
			return nil, err
		}
		return s.startDuckDB(ctx, spanTableSetup)
	})
}

func spanRow(span, root *trace.Record) []string {
	text := func(key string) string {
		value, _ := span.Attrs.Get(key)
		return value.Text()
	}
	millis := strconv.FormatFloat(wire.Millis(span.End.Sub(span.Start)), 'f', -1, 64)
	return []string{root.Attrs.Text(workload.TenantKey), text(workload.DocumentKey), text("llm.model_name"), millis, text("llm.token_count.total"), text("llm.cost.total")}
}

func (s *Suite) startDuckDB(ctx context.Context, setup string) (*process.REPL, error) {
	return s.startREPL(ctx, setup, s.DuckDB, "-init", os.DevNull, "-batch", "-bail", "-csv", "-noheader", "-nullvalue", "NULL")
}
