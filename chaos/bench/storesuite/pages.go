package storesuite

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/chaos/bench"
	"github.com/callboard/callboard/chaos/client"
	"github.com/callboard/callboard/chaos/workload"
)

// The long trace has so many spans, and is the only turn of this conversation.
const longTraceSpans, longSession = 5000, "long"

// These read most columns of their traces, so each is a measure of its own.
const (
	// explainPage runs a whole explain_difference.
	explainPage = "explain?measure=error_rate"
	// fieldSuggestions runs list_fields over all time. A form asks for it once its page is shown.
	fieldSuggestions = "suggestions"
)

func (s *Suite) pageMeasures() []bench.Measure {
	measure := func(name, page string, ceiling float64, include func(path string) bool) bench.Measure {
		goal := bench.Goal{Unit: fmt.Sprintf("µs for %s, with %d traces", page, s.ScaleTraces), LowerIsBetter: true, Ceiling: ceiling}
		take := func(ctx context.Context, _ string) (bench.Sample, error) { return s.takePages(ctx, include) }
		return bench.Measure{Name: name, Goal: goal, Subjects: []string{bench.Callboard}, Take: take}
	}
	explains := func(path string) bool { return strings.HasSuffix(path, explainPage) }
	suggests := func(path string) bool { return strings.HasSuffix(path, fieldSuggestions) }
	return []bench.Measure{
		measure("console", "the slowest page", 100_000, func(path string) bool { return !explains(path) && !suggests(path) }),
		measure("console-explain", "the page that explains a difference", 100_000, explains),
		measure("console-suggestions", "a form's list of fields", 1_000_000, suggests),
	}
}

// takePages times the included pages of the console as the administrator, and reports each as it goes.
func (s *Suite) takePages(ctx context.Context, include func(path string) bool) (slowest bench.Sample, err error) {
	d, err := s.largeDataset(ctx)
	if err != nil {
		return slowest, err
	}
	if err := d.ensureRunning(ctx); err != nil {
		return slowest, err
	}
	paths, err := s.pages.get(func() ([]string, error) { return s.listPages(ctx, d) })
	if err != nil {
		return slowest, err
	}
	jar, _ := cookiejar.New(nil) // It does not fail.
	browser, root := &http.Client{Jar: jar}, "http://"+d.server.Addr+"/console/"
	defer browser.CloseIdleConnections()
	if err := readPage(browser.PostForm(root+"login", url.Values{"secret": {d.adminToken}})); err != nil {
		return slowest, err
	}
	for _, path := range paths {
		if !include(path) {
			continue
		}
		sample, err := bench.Latency(ctx, func() error { return readPage(browser.Get(root + path)) }, s.QueryTime)
		if err != nil {
			return slowest, d.server.WithLogTail(err)
		}
		fmt.Fprintf(s.Progress, "%8.1f ms  %s\n", sample.Value/1000, path)
		slowest.Value = max(slowest.Value, sample.Value)
	}
	return slowest, nil
}

func readPage(page *http.Response, err error) error {
	if err != nil {
		return err
	}
	defer page.Body.Close()
	if page.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", page.Request.URL.Path, page.Status)
	}
	_, err = io.Copy(io.Discard, page.Body)
	return err
}

// listPages logs a long trace, and returns the path of each kind of page that has something to show.
func (s *Suite) listPages(ctx context.Context, d *dataset) ([]string, error) {
	session, err := d.session(ctx)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	project, paths := "p/"+d.project.ID+"/", []string{"projects", "runtime", "grants", "audit", "o/" + d.project.OrgID}
	for _, page := range []string{
		"?period=24h", "?period=30d", "traces", "traces?has_error=true&sort=cost", "traces?query=timed+out", "traces?query=" + workload.UniqueWord(1),
		"traces/" + d.traces[0].ID.String(), "detections?period=30d", "incidents", "fixes", "settings",
		"compare?trace=" + d.traces[0].ID.String() + "&trace=" + d.traces[1].ID.String(), "conversations", "users", "conversation?session_id=" + longSession,
		"explore", "explore?rows=spans&group_by=day&group_by=model&measure=p95(latency_ms)", "explore.csv", explainPage,
		fieldSuggestions, "suggestions?field=model", "detections/new", "alerts",
	} {
		paths = append(paths, project+page)
	}
	spans := make([]client.Params, longTraceSpans)
	for n := range spans {
		spans[n] = client.Params{"name": fmt.Sprint("step ", n), "start_time": s.end.Add(time.Duration(n-longTraceSpans) * time.Millisecond)}
	}
	for _, source := range []struct {
		section, tool, id string
		arguments         client.Params
	}{
		{"traces/", "log_trace", "trace_id", client.Params{"workflow_name": "long", "session_id": longSession, "spans": spans}},
		{"detections/", "list_detections", `detections.#(slug=="execution_failed").id`, nil},
		{"incidents/", "triage_list", "triage_cards.0.incident_id", client.Params{"status": "draft"}},
		{"fixes/", "triage_list", "triage_cards.0.triage_id", client.Params{"status": "draft"}},
	} {
		err := session.Call(source.tool, source.arguments, func(answer gjson.Result) error {
			if id := answer.Get(source.id); id.Exists() {
				paths = append(paths, project+source.section+id.Str)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return paths, nil
}
