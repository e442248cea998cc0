package console

import (
	"cmp"
	"math"
	"time"

	"github.com/callboard/callboard/protocol/wire"
)

var periods = map[string]time.Duration{"24h": 24 * time.Hour, "7d": 7 * 24 * time.Hour, "14d": 14 * 24 * time.Hour, "30d": 30 * 24 * time.Hour}

// Period returns the time range that the user chose, such as "7d". It ends now.
func (r *pageRequest) Period() string {
	if _, known := periods[r.Param("period")]; known {
		return r.Param("period")
	}
	return "7d"
}

func (r *pageRequest) granularity() string {
	if r.Period() == "24h" {
		return "hour"
	}
	return "day"
}

// analyticsQuery returns the query for one view of get_project_analytics over the chosen
// period.
func (r *pageRequest) analyticsQuery(view string) toolQuery {
	to := wire.Now().Add(time.Millisecond)
	return toolQuery{view, "get_project_analytics", object{"view": view, "from": to.Add(-periods[r.Period()]), "to": to, "granularity": r.granularity()}}
}

// minSignificantChange is the smallest relative change that is coloured as good or bad.
const minSignificantChange = 0.05

// kpi is a tile of the overview: a metric beside its value in the previous period.
type kpi struct {
	Label, Value, Before string
	Change, Tone         string
}

func showOverview(r *pageRequest) error {
	err := r.load(r.analyticsQuery("kpis"), r.analyticsQuery("timeseries"), r.analyticsQuery("cost"), r.analyticsQuery("models"),
		r.optionalQuery("drafts", "triage_list", object{"status": "draft", "limit": 5}))
	if err != nil {
		return err
	}
	current, baseline := field[any](r.Data, "kpis", "data", "current"), field[any](r.Data, "kpis", "data", "baseline")
	var kpis []kpi
	for _, k := range []struct {
		label   string
		format  func(float64) string
		neutral bool // More is not worse.
		path    []string
	}{
		{"Traces", formatCount, true, []string{"trace_count"}},
		{"Error rate", formatPercent, false, []string{"error_rate"}},
		{"Median latency", formatMillis, false, []string{"latency_ms", "p50"}},
		{"95th percentile", formatMillis, false, []string{"latency_ms", "p95"}},
		{"Cost", formatUSD, true, []string{"total_cost_usd"}},
		{"Tokens", formatCount, true, []string{"total_tokens"}},
	} {
		now, before := field[any](current, k.path...), field[any](baseline, k.path...)
		shown := kpi{Label: k.label, Value: orPlaceholder(k.format)(now), Before: orPlaceholder(k.format)(before)}
		if k.path[0] == "total_cost_usd" {
			shown.Value, shown.Before = formatCost(now, field[any](current, "unpriced_llm_calls")), formatCost(before, field[any](baseline, "unpriced_llm_calls"))
			if field[float64](now) == 0 && field[float64](current, "unpriced_llm_calls") > 0 {
				now = nil // An unknown cost has not fallen to zero.
			}
		}
		if _, known := now.(float64); known && field[float64](before) > 0 {
			change := field[float64](now)/field[float64](before) - 1
			direction := cmp.Compare(math.Round(change*1000), 0) + 1
			shown.Change = [...]string{"▼ ", "", "▲ "}[direction] + formatPercent(math.Abs(change))
			if !k.neutral && math.Abs(change) >= minSignificantChange {
				shown.Tone = [...]string{"good", "", "bad"}[direction]
			}
		}
		kpis = append(kpis, shown)
	}
	r.Data["tiles"] = kpis
	return r.render("overview", "Overview")
}
