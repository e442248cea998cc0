package storesuite

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/chaos/bench"
	"github.com/callboard/callboard/chaos/client"
	"github.com/callboard/callboard/chaos/workload"
)

const exportFile = "exported"

// exportedSpans reads the Parquet export, in which attributes are members of JSON columns.
const exportedSpans = `(SELECT *, trace_attributes->>'` + workload.TenantKey + `' AS "` + tenantField + `", attributes->>'` +
	workload.DocumentKey + `' AS "` + documentField + `" FROM read_parquet('` + exportFile + `'))`

// exportMeasures compares the speed of each format of export with that of ingesting the same spans.
func (s *QuerySuite) exportMeasures() (measures []bench.Measure) {
	for _, format := range []string{"otlp", "parquet", "cases"} {
		measures = append(measures, bench.Measure{
			Name: "export-" + format, Goal: bench.Goal{Unit: "spans a second", Ratio: 1}, Subjects: []string{bench.Callboard, "its ingest"}, Once: true,
			Take: func(ctx context.Context, subject string) (bench.Sample, error) {
				d, err := s.dataset(ctx)
				if err != nil {
					return bench.Sample{}, err
				}
				if subject != bench.Callboard {
					return d.ingestStats.speed, nil
				}
				return s.takeExport(ctx, d, format)
			},
		})
	}
	return measures
}

// takeExport times `callboard export` of the whole data set to a file.
func (s *QuerySuite) takeExport(ctx context.Context, d *dataset, format string) (sample bench.Sample, err error) {
	if err := d.ensureRunning(ctx); err != nil {
		return sample, err
	}
	path := filepath.Join(s.env.Dir, exportFile)
	defer os.Remove(path)
	command := exec.CommandContext(ctx, s.env.Binary, "export", "--url", "http://"+d.server.Addr, "--format", format, "--json", path)
	command.Env = append(os.Environ(), "CALLBOARD_KEY="+d.project.Key)
	var complaint strings.Builder
	command.Stderr = &complaint
	start := time.Now()
	report, err := command.Output()
	sample.Value = float64(d.ingestStats.spans) / time.Since(start).Seconds()
	if err != nil {
		return sample, fmt.Errorf("export: %w\n%s", err, &complaint)
	}
	if err := client.Field("traces", strconv.Itoa(len(d.traces)))(gjson.ParseBytes(report)); err != nil {
		return sample, err
	}
	if format == "parquet" && slices.Contains(s.availablePeers, duckdb) {
		err = s.checkParquet(ctx, d)
	}
	return sample, err
}

// checkParquet fails unless DuckDB, over the exported file, gives the figures that aggregate gives.
func (s *QuerySuite) checkParquet(ctx context.Context, d *dataset) error {
	repl, err := s.loadSpanTable(ctx)
	if err != nil {
		return err
	}
	session, err := d.session(ctx)
	if err != nil {
		return err
	}
	defer session.Close()
	for _, a := range aggregations {
		c, callErr := s.aggregateCall(ctx, a)
		printed, err := repl.Eval(a.sql(exportedSpans))
		if err := errors.Join(callErr, err); err != nil {
			return err
		}
		if err := session.Call("aggregate", c.arguments, hasRows(printed)); err != nil {
			return fmt.Errorf("%s over the Parquet export: %w", a.name, err)
		}
	}
	fmt.Fprintln(s.Progress, "DuckDB over the Parquet export gives the same figures as aggregate.")
	return nil
}
