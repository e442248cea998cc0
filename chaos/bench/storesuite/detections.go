package storesuite

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/chaos/bench"
	"github.com/callboard/callboard/chaos/client"
	"github.com/callboard/callboard/protocol/wire"
)

const (
	allDays      = 3650
	backfillDays = 14
	pollInterval = 10 * time.Millisecond
)

// detectionMeasures returns the measures of detections. They must run after the other measures of the
// same data set, because a backfill leaves its hits in it.
func (s *Suite) detectionMeasures() []bench.Measure {
	measure := func(name, peer string, goal bench.Goal, take func(ctx context.Context, d *dataset, ours bool) (bench.Sample, error)) bench.Measure {
		return bench.Measure{Name: name, Goal: goal, Subjects: []string{bench.Callboard, peer}, Take: func(ctx context.Context, subject string) (bench.Sample, error) {
			d, err := s.searchDataset(ctx)
			if err != nil {
				return bench.Sample{}, err
			}
			return take(ctx, d, subject == bench.Callboard)
		}}
	}
	measures := []bench.Measure{
		measure("detect-ingest", fmt.Sprintf("without the %d patterns", len(ingestPatterns)), bench.Goal{Unit: "spans a second", Ratio: 0.8}, s.takeIngestWithDetections),
	}
	for n, p := range previewPatterns {
		goal := bench.Goal{Unit: "ms", LowerIsBetter: true, Ratio: 5, Ceiling: 2000}
		measures = append(measures, measure("preview-"+p.name, "regexp", goal, func(ctx context.Context, d *dataset, ours bool) (bench.Sample, error) {
			return s.takePreview(ctx, d, n, ours)
		}))
	}
	return append(measures, measure("backfill", "its preview", bench.Goal{Unit: "ms", LowerIsBetter: true, Ratio: 0.5}, takeBackfill))
}

// takeIngestWithDetections measures ingest into a new server, with or without the ingestPatterns as
// detections.
func (s *Suite) takeIngestWithDetections(ctx context.Context, from *dataset, watching bool) (bench.Sample, error) {
	return s.ingestAgain(ctx, from, func(d *dataset) error {
		session, err := d.session(ctx)
		if err != nil {
			return err
		}
		defer session.Close()
		for n := 0; watching && n < len(ingestPatterns); n++ {
			if err := createDetection(ctx, session, ingestPatterns[n].name, ingestPatterns[n]); err != nil {
				return err
			}
		}
		return nil
	})
}

// takePreview times the nth of previewPatterns, in preview_detection or in Go's regexp.
func (s *Suite) takePreview(ctx context.Context, d *dataset, n int, ours bool) (bench.Sample, error) {
	scans, err := s.regexpScans.get(func() ([]regexpScan, error) {
		fmt.Fprintln(s.Progress, "Running Go's regexp over each span.")
		return scanWithRegexp(ctx, d.source)
	})
	if err != nil {
		return bench.Sample{}, err
	}
	if !ours {
		return bench.Sample{Value: wire.Millis(scans[n].took)}, nil
	}
	sample, err := d.timeCalls(ctx, s.QueryTime, "preview_detection", call{previewOf(previewPatterns[n], allDays), func(answer gjson.Result) error {
		return errors.Join(client.Field("complete", "true")(answer), client.Field("total_count", strconv.Itoa(scans[n].spans))(answer))
	}})
	return bench.Sample{Value: sample.Value / 1000}, err
}

func previewOf(p pattern, days int) client.Params {
	return client.Params{"type": "regex", "config": p.config(), "timeframe_days": days}
}

// takeBackfill times a backfill or the preview of the same days. Traces age out of
// those days as it runs, so the count is held between a preview before and one after.
func takeBackfill(ctx context.Context, d *dataset, ours bool) (bench.Sample, error) {
	session, err := d.session(ctx)
	if err != nil {
		return bench.Sample{}, err
	}
	defer session.Close()
	p, name := previewPatterns[len(previewPatterns)-1], rand.Text()
	before, err := callForField(session, "preview_detection", previewOf(p, backfillDays), "trace_count")
	if err != nil {
		return bench.Sample{}, err
	}
	start := time.Now()
	if ours {
		err = createDetection(ctx, session, name, p)
	}
	between := time.Now()
	after, afterErr := callForField(session, "preview_detection", previewOf(p, backfillDays), "trace_count")
	err = errors.Join(err, afterErr)
	if err != nil || !ours {
		return bench.Sample{Value: wire.Millis(time.Since(between))}, d.server.WithLogTail(err)
	}
	found, err := callForField(session, "search_traces", client.Params{"detection_name": name, "limit": 1}, "total")
	if err == nil && (found.Int() > before.Int() || found.Int() < after.Int()) {
		err = fmt.Errorf("the backfill flagged %v traces, and its previews %v and %v", found, before, after)
	}
	return bench.Sample{Value: wire.Millis(between.Sub(start))}, err
}

// createDetection creates a detection whose hits make no incidents, and waits for its backfill.
func createDetection(ctx context.Context, session *client.Session, name string, p pattern) error {
	group, err := callForField(session, "list_detection_groups", client.Params{}, `groups.#(name=="Neutral").id`)
	if err != nil {
		return err
	}
	id, err := callForField(session, "create_detection", client.Params{"display_name": name, "group_id": group.Str, "type": "regex", "config": p.config()}, "id")
	for err == nil {
		var complete gjson.Result
		complete, err = callForField(session, "get_detection_status", client.Params{"detection_id": id.Str}, "processing_complete")
		if complete.Bool() {
			break
		}
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case <-time.After(pollInterval):
		}
	}
	return err
}

// callForField returns a copy of one field of a tool's answer.
func callForField(session *client.Session, tool string, arguments client.Params, path string) (field gjson.Result, err error) {
	err = session.Call(tool, arguments, func(answer gjson.Result) error {
		field = gjson.ParseBytes([]byte(answer.Get(path).Raw))
		if !field.Exists() {
			return fmt.Errorf("%s gave no %s", tool, path)
		}
		return nil
	})
	return field, err
}
