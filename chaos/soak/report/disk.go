package report

import "fmt"

// The ways in which a run makes a disk full.
const (
	Tmpfs    = "tmpfs"
	Injected = "injected write errors"
)

// A Disk describes the servers' disks over a run.
type Disk struct {
	// Method is Tmpfs or Injected.
	Method string `json:"method"`
	// LowestFree is the least free space, in bytes, that a node had outside the faults of its disk.
	// It is nil if none was measured.
	LowestFree *int64 `json:"lowest_free_bytes"`
	// Exits counts the times that a server exited by itself during a disk fault.
	Exits int `json:"exits"`
}

// Observe takes one measurement of free space into account.
func (d *Disk) Observe(free int64) {
	if d.LowestFree == nil || free < *d.LowestFree {
		d.LowestFree = &free
	}
}

func (d Disk) String() string {
	text := fmt.Sprintf("Disk faults used %s. Exits that they caused: %d.", d.Method, d.Exits)
	if d.LowestFree != nil {
		text += fmt.Sprintf(" Lowest free space outside them: %d MiB.", *d.LowestFree>>20)
	}
	return text
}

// An Erasure is a deleted trace whose text left every data directory.
type Erasure struct {
	Method string `json:"method"`
	// At is when it was deleted, and Seconds how much later its text was known to be gone, faults included.
	At      float64 `json:"at"`
	Seconds float64 `json:"seconds"`
}

// ErasureSummary says how many deleted traces left the disks, and how long the slowest took.
func (r *Report) ErasureSummary() string {
	var slowest float64
	for _, erasure := range r.Erasures {
		slowest = max(slowest, erasure.Seconds)
	}
	return fmt.Sprintf("Deleted traces that left every data directory: %d, the slowest in %.0f s.", len(r.Erasures), slowest)
}
