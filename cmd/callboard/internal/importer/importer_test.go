package importer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/cmd/callboard/internal/client"
	"github.com/callboard/callboard/protocol/otlp"
)

// line is a request of one span, padded to at least the size.
func line(id int, name string, size int) string {
	return fmt.Sprintf(`{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":"%032x","spanId":"%016[1]x","name":%q,"traceState":%q}]}]}]}`+"\n", id, name, strings.Repeat(" ", size))
}

func run(t *testing.T, file string, answer func(body []byte) (otlp.Rejected, error)) (Report, error) {
	source := Source{"f", func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(file)), nil }}
	return Run(t.Context(), []Source{source}, func(_ context.Context, _ *otlp.Signal, _ otlp.Encoding, body []byte) (otlp.Rejected, error) {
		return answer(body)
	}, func(error) {})
}

func TestTheLastCopyOfASpanArrivesLastWhileOthersOvertake(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		var arrived []string
		_, err := run(t, line(1, "old", batchBytes)+line(2, "other", batchBytes)+line(1, "new", 0), func(body []byte) (otlp.Rejected, error) {
			name := gjson.GetBytes(body, "resourceSpans.0.scopeSpans.0.spans.0.name").Str
			if name == "old" {
				time.Sleep(time.Second)
			}
			mu.Lock()
			defer mu.Unlock()
			arrived = append(arrived, name)
			return otlp.Rejected{}, nil
		})
		if got := strings.Join(arrived, " "); err != nil || got != "other old new" {
			t.Errorf("%s: %v", got, err)
		}
	})
}

func TestWaitsAsLongAsAskedAndNotForEver(t *testing.T) {
	busy := &client.BusyError{Wait: 7 * time.Second}
	for name, c := range map[string]struct {
		answers []error // The last repeats.
		took    time.Duration
		spans   int
	}{
		"busy":          {[]error{busy, busy, nil}, 14 * time.Second, 1},
		"restarting":    {[]error{busy, client.ErrUnreachable, nil}, 8 * time.Second, 1},
		"never reached": {[]error{client.ErrUnreachable}, 0, 0},
		"always busy":   {[]error{busy}, client.MaxRetryTime + time.Second, 0},
		"final":         {[]error{errors.New("archived")}, 0, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			start, calls := time.Now(), 0
			report, err := run(t, line(1, "a", 0), func([]byte) (otlp.Rejected, error) {
				calls++
				return otlp.Rejected{}, c.answers[min(calls, len(c.answers))-1]
			})
			if time.Since(start) != c.took || report.Spans != c.spans || !errors.Is(err, c.answers[len(c.answers)-1]) {
				t.Errorf("%s: %+v after %v: %v", name, report, time.Since(start), err)
			}
		})
	}
}

func TestASmallBodyLimitCostsOnlyTheRecordPastIt(t *testing.T) {
	report, err := run(t, strings.Repeat(line(1, "a", 100), 30)+line(2, "b", 2000), func(body []byte) (otlp.Rejected, error) {
		if len(body) > 1000 {
			return otlp.Rejected{}, client.ErrTooLarge
		}
		return otlp.Rejected{}, nil
	})
	if err != nil || report.Spans != 30 || report.ProblemCount != 1 || report.Problems[0].Line != 31 {
		t.Errorf("%+v: %v", report, err)
	}
}

func TestSmallLinesShareARequestAndItsRejectionsAreReported(t *testing.T) {
	report, err := run(t, strings.Repeat(line(1, "a", 0), 500), func([]byte) (otlp.Rejected, error) {
		return otlp.Rejected{Count: 2, Reason: "Full."}, nil
	})
	if err != nil || report.Spans != 498 || fmt.Sprint(report.Problems) != "[f:1: 2 of the 500 records from here on were rejected: Full.]" {
		t.Errorf("%+v: %v", report, err)
	}
}
