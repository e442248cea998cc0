package triage

import (
	"math/bits"

	"gonum.org/v1/gonum/mathext"
)

const (
	// A background rate is below maxBackgroundShare, in a workflow of at least minBackgroundTraces.
	maxBackgroundShare  = 0.1
	minBackgroundTraces = 100
	// clusterAlpha is the significance level at which a rate is not steady.
	clusterAlpha = 0.002
)

// isBackground reports whether some ascending rows are a small share of a workflow's traces, and
// are spread evenly over them.
func isBackground(rows []int, traces int) bool {
	return traces >= minBackgroundTraces && float64(len(rows)) < maxBackgroundShare*float64(traces) && !isClustered(rows, traces)
}

// isClustered reports whether some rows lie closer together than chance allows. It is a scan
// statistic: among n uniform points, the length of k consecutive gaps follows Beta(k, n-k+1). It
// tries each power of two for k, with Bonferroni's correction.
func isClustered(rows []int, traces int) bool {
	n := len(rows)
	for k := 2; k < n; k *= 2 {
		shortest := traces
		for first := range n - k {
			shortest = min(shortest, rows[first+k]-rows[first])
		}
		p := mathext.RegIncBeta(float64(k), float64(n-k+1), float64(shortest)/float64(traces))
		if p*float64((n-k)*bits.Len(uint(n))) <= clusterAlpha {
			return true
		}
	}
	return false
}
