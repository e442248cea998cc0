package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/callboard/callboard/actors"
	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/persistence/fixes"
	"github.com/callboard/callboard/tools/guard"
)

// stateCollector is a [prometheus.Collector] that reads the actor trees and the store at each
// scrape. It keeps nothing, so a tree that has stopped drops out of the gauges.
type stateCollector struct{ Config }

// Describe sends no descriptors. That makes the collector unchecked, so Collect can describe
// each metric where it reads it.
func (stateCollector) Describe(chan<- *prometheus.Desc) {}

// Collect sends the current values.
func (s stateCollector) Collect(metrics chan<- prometheus.Metric) {
	out := metricSink(metrics)
	out.add(prometheus.GaugeValue, "build_info", "Always 1.", 1, prometheus.Labels{"version": s.Version})
	s.collectTrees(out)
	s.collectFixes(out)
	s.collectStore(out)
}

func (s stateCollector) collectTrees(out metricSink) {
	var projects, sessions, calls, unindexed, lagMs int64
	open := map[guard.Backend]float64{}
	for _, tree := range s.Trees() {
		tree.EachRunning(func(project actors.Activity) {
			projects++
			sessions += int64(project.Sessions)
			calls += int64(project.CallsInFlight)
			unindexed += int64(project.TracesToIndex)
			lagMs = max(lagMs, project.IndexLagMs)
			for name, position := range project.Breakers {
				if position == "open" {
					open[name]++
				}
			}
		})
	}
	out.gauge("projects_running", "Projects whose actors are running.", projects)
	out.gauge("sessions", "Sessions that are open.", sessions)
	out.gauge("calls_in_flight", "Tool calls that are running.", calls)
	out.gauge("index_backlog_traces", "Traces that are waiting for the indexer.", unindexed)
	out.add(prometheus.GaugeValue, "index_lag_seconds", "The longest index lag of any project.", float64(lagMs)/1000, nil)
	for _, name := range guard.Backends {
		out.add(prometheus.GaugeValue, "breakers_open", "Projects whose breaker is open.", open[name], prometheus.Labels{"backend": string(name)})
	}
}

// collectFixes counts the stored fixes. It sends nothing if some cannot be read, since a low count
// would be taken for good news.
func (s stateCollector) collectFixes(out metricSink) {
	counts := map[fixes.Class]int{}
	for _, tree := range s.Trees() {
		if tree.CountFixes(counts) != nil {
			return
		}
	}
	for _, status := range fixes.Statuses {
		for _, severity := range directory.Severities {
			count := counts[fixes.Class{Status: status, Severity: severity}]
			out.add(prometheus.GaugeValue, "fixes", "Fixes in the projects that this node serves.", float64(count), prometheus.Labels{"status": string(status), "severity": severity})
		}
	}
}

func (s stateCollector) collectStore(out metricSink) {
	store := s.Store.Statistics()
	out.gauge("store_disk_bytes", "Size of the store's files.", store.DiskBytes)
	out.gauge("store_memtable_bytes", "Memory that holds recent writes.", store.MemTableBytes)
	out.gauge("store_cache_bytes", "Memory that holds cached blocks.", store.CacheBytes)
	out.gauge("store_compaction_debt_bytes", "Bytes to rewrite before the files are at rest.", store.CompactionDebt)
	out.gauge("store_read_amplification", "The most files that one look-up may consult.", store.ReadAmplification)
	out.counter("store_flushes_total", "Memtables written to files.", store.Flushes)
	out.counter("store_compactions_total", "Compactions of files.", store.Compactions)
	out.counter("store_cache_hits_total", "Blocks found in the cache.", store.CacheHits)
	out.counter("store_cache_misses_total", "Blocks read from files.", store.CacheMisses)
	if free, known := s.Store.Reserve.Free(); known {
		out.gauge("disk_free_bytes", "Free space on the store's disk, the reserve included.", free)
	}
}

// metricSink sends constant metrics to a scrape.
type metricSink chan<- prometheus.Metric

func (s metricSink) gauge(name, help string, value int64) {
	s.add(prometheus.GaugeValue, name, help, float64(value), nil)
}

func (s metricSink) counter(name, help string, value int64) {
	s.add(prometheus.CounterValue, name, help, float64(value), nil)
}

func (s metricSink) add(kind prometheus.ValueType, name, help string, value float64, labels prometheus.Labels) {
	s <- prometheus.MustNewConstMetric(prometheus.NewDesc(prefix+name, help, nil, labels), kind, value)
}
