package importer

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/callboard/callboard/protocol/otlp"
)

const maxListedProblems = 20

// Report is what an import stored, and what it did not.
type Report struct {
	Spans        int `json:"spans"`
	LogRecords   int `json:"log_records"`
	ProblemCount int `json:"problem_count"`
	// Problems are the first few, in the order of the input.
	Problems []Problem `json:"problems"`
}

// Problem is a part of a file that was not stored.
type Problem struct {
	File string `json:"file"`
	// Line is set for JSON and CSV, Record for protobuf, and neither for the file as a whole.
	Line   int    `json:"line,omitzero"`
	Record int    `json:"record,omitzero"`
	Reason string `json:"reason"`
	source int
}

func (p Problem) String() string {
	switch {
	case p.Line > 0:
		return fmt.Sprintf("%s:%d: %s", p.File, p.Line, p.Reason)
	case p.Record > 0:
		return fmt.Sprintf("%s: record %d: %s", p.File, p.Record, p.Reason)
	}
	return p.File + ": " + p.Reason
}

// reportBuilder collects the Report. It is safe for concurrent use.
type reportBuilder struct {
	sources []Source
	mu      sync.Mutex
	report  Report
}

func (l *reportBuilder) addStored(signal *otlp.Signal, count int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if signal == otlp.Logs {
		l.report.LogRecords += count
	} else {
		l.report.Spans += count
	}
}

// addProblem counts a problem, and lists it if it is among the first in the input.
func (l *reportBuilder) addProblem(file int, enc otlp.Encoding, position int, reason string) {
	problem := Problem{File: l.sources[file].Name, Reason: reason, source: file}
	if enc == otlp.JSON {
		problem.Line = position
	} else {
		problem.Record = position
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	listed := append(l.report.Problems, problem)
	slices.SortStableFunc(listed, func(a, b Problem) int {
		return cmp.Or(a.source-b.source, a.Line-b.Line, a.Record-b.Record)
	})
	l.report.Problems = listed[:min(len(listed), maxListedProblems)]
	l.report.ProblemCount++
}
