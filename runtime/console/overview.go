package console

import (
	"cmp"
	"math"
	"time"

	"github.com/callboard/callboard/protocol/wire"
)

var periods = map[string]time.Duration{"24h": 24 * time.Hour, "7d": 7 * 24 * time.Hour, "14d": 14 * 24 * time.Hour, "30d": 30 * 24 * time.Hour}

// Period is the chosen length of time, up to now.
func (v *visit) Period() string {
	if _, known := periods[v.Param("period")]; known {
		return v.Param("period")
	}
	return "7d"
}

func (v *visit) granularity() string {
	if v.Period() == "24h" {
		return "hour"
	}
	return "day"
}

func (v *visit) analytics(view string) ask {
	to := wire.Now().Add(time.Millisecond)
	return ask{view, "get_project_analytics", object{"view": view, "from": to.Add(-periods[v.Period()]), "to": to, "granularity": v.granularity()}}
}

// notable is the least change that is shown as good or bad.
const notable = 0.05

// kpi is one figure beside its baseline.
type kpi struct {
	Label, Value, Before string
	Change, Tone         string
}

func showOverview(v *visit) error {
	v.Section = "overview"
	err := v.load(v.analytics("kpis"), v.analytics("timeseries"), v.analytics("cost"), v.analytics("models"),
		v.aside("drafts", "triage_list", object{"status": "draft", "limit": 5}))
	if err != nil {
		return err
	}
	current, baseline := field[any](v.Data, "kpis", "data", "current"), field[any](v.Data, "kpis", "data", "baseline")
	var kpis []kpi
	for _, k := range []struct {
		label   string
		format  func(float64) string
		neutral bool // More is not worse.
		path    []string
	}{
		{"Traces", count, true, []string{"trace_count"}},
		{"Error rate", percent, false, []string{"error_rate"}},
		{"Median latency", millis, false, []string{"latency_ms", "p50"}},
		{"95th percentile", millis, false, []string{"latency_ms", "p95"}},
		{"Cost", usd, true, []string{"total_cost_usd"}},
		{"Tokens", count, true, []string{"total_tokens"}},
	} {
		now, before := field[any](current, k.path...), field[any](baseline, k.path...)
		shown := kpi{Label: k.label, Value: figure(k.format)(now), Before: figure(k.format)(before)}
		if k.path[0] == "total_cost_usd" {
			shown.Value, shown.Before = cost(now, field[any](current, "unpriced_llm_calls")), cost(before, field[any](baseline, "unpriced_llm_calls"))
			if field[float64](now) == 0 && field[float64](current, "unpriced_llm_calls") > 0 {
				now = nil // An unknown cost has not fallen to zero.
			}
		}
		if _, known := now.(float64); known && field[float64](before) > 0 {
			change := field[float64](now)/field[float64](before) - 1
			way := cmp.Compare(math.Round(change*1000), 0) + 1
			if shown.Change = [...]string{"▼ ", "", "▲ "}[way] + percent(math.Abs(change)); !k.neutral && math.Abs(change) >= notable {
				shown.Tone = [...]string{"good", "", "bad"}[way]
			}
		}
		kpis = append(kpis, shown)
	}
	v.Data["tiles"] = kpis
	return v.render("overview", "Overview")
}
