package checks

import "slices"

const (
	failuresToOpen = 5
	// failuresInFlight allows for the requests that were under way when a breaker opened.
	failuresInFlight = 10
)

// A BreakerSample is the state of a project's circuit breaker at one moment, during or after an outage
// of its backend.
type BreakerSample struct {
	Closed bool
	// Failures is how many of the project's requests the backend had failed, just after the sample.
	Failures int
}

// Breaker fails unless the circuit breaker opened at five failures in a row, and had closed by the
// last sample.
func Breaker(backend string, samples []BreakerSample) error {
	opened := slices.IndexFunc(samples, func(g BreakerSample) bool { return !g.Closed })
	switch {
	case opened < 0:
		return BreakersWork.Violatedf("the %s breaker never opened", backend)
	case samples[opened].Failures < failuresToOpen:
		return BreakersWork.Violatedf("the %s breaker opened after only %d failures", backend, samples[opened].Failures)
	case opened > 1 && samples[opened-2].Failures > failuresToOpen+failuresInFlight:
		return BreakersWork.Violatedf("the %s breaker was still closed after %d failures", backend, samples[opened-2].Failures)
	case !samples[len(samples)-1].Closed:
		return BreakersWork.Violatedf("the %s breaker did not close once the backend had recovered", backend)
	}
	return nil
}

// ResourceUsage counts the resources that an idle server holds.
type ResourceUsage struct {
	Sessions int `json:"sessions"`
	Calls    int `json:"calls"`
	// Goroutines leaves out those that wait in the HTTP server's pool.
	Goroutines int `json:"goroutines"`
	// Descriptors leaves out the store's tables, which come and go with the data.
	Descriptors int `json:"descriptors"`
	// Heap is the live bytes after a collection, less the store's caches, which fill up to a fixed size.
	Heap int `json:"heap_bytes"`
}

const (
	goroutineTolerance  = 8
	descriptorTolerance = 2
	// heapTolerance covers the error of a sampled profile, and indexes that have grown.
	heapTolerance = 16 << 20
)

// Leaks fails if sessions or calls remain after a period of load, or if goroutines, descriptors or
// heap have grown beyond their tolerances. Both measurements must be of the same processes.
func Leaks(before, after ResourceUsage) error {
	if after.Sessions > 0 || after.Calls > 0 ||
		after.Goroutines > before.Goroutines+goroutineTolerance ||
		after.Descriptors > before.Descriptors+descriptorTolerance ||
		after.Heap > before.Heap+heapTolerance {
		return NoLeaks.Violatedf("the server began with %+v and ended with %+v", before, after)
	}
	return nil
}
