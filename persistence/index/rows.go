package index

import (
	"slices"
	"strings"
	"time"

	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

// Row is what filters, sorts and analytics know of a trace.
type Row struct {
	Trace    trace.ID
	Workflow string
	Start    wire.Time
	// Stored and Updated are when its first and last spans arrived.
	Stored, Updated wire.Time
	Duration        time.Duration
	Tokens          int64
	Cost            trace.Cost
	Errors          int64
	Tallies         []Tally
}

// Subject is what a tally counts.
type Subject uint8

// The subjects of tallies. The values are part of the stored format.
const (
	Tools Subject = iota
	Models
	Detections // By a detection's key.
	Incidents  // By a signature's name.
	Unpriced   // Calls with no cost, by UnpricedName.
)

// Tally adds up the spans of one trace that share a subject and a name.
type Tally struct {
	Subject Subject
	Name    string
	Figures
}

// Figures are the sums of a tally.
type Figures struct {
	Count, Errors uint32
	Tokens        int64
	Cost          trace.Cost
	Duration      time.Duration
}

// Columns hold a segment's rows, one element a document, so that a scan reads only
// what it needs. Readers must not change them.
type Columns struct {
	Trace                          []trace.ID
	Start, Stored, Updated         []int64
	Duration, Tokens, Cost, Errors []int64
	Workflow                       []uint32 // Places in Names.
	Names                          []string

	length []uint32 // In tokens.
	bare   []uint8  // 1 for a document with no vector yet.

	// The tallies of document d are those from tallyEnd[d-1] up to tallyEnd[d].
	tallyEnd     []uint32
	TallySubject []uint8
	TallyName    []uint32 // Places in Names.
	TallyFigures []Figures
}

// Tallies returns the range of a document's tallies.
func (c *Columns) Tallies(doc uint32) (from, to uint32) {
	if doc > 0 {
		from = c.tallyEnd[doc-1]
	}
	return from, c.tallyEnd[doc]
}

// Place returns where a name is in Names, or a place that no name has.
func (c *Columns) Place(name string) uint32 { return uint32(slices.Index(c.Names, name)) }

// Tally returns a document's figures for a subject and a name's place, or nil.
func (c *Columns) Tally(doc uint32, subject Subject, name uint32) *Figures {
	for at, to := c.Tallies(doc); at < to; at++ {
		if c.TallyName[at] == name && Subject(c.TallySubject[at]) == subject {
			return &c.TallyFigures[at]
		}
	}
	return nil
}

// Row gathers one document's values.
func (c *Columns) Row(doc uint32) Row {
	row := Row{
		Trace: c.Trace[doc], Workflow: c.Names[c.Workflow[doc]],
		Start: wire.Time(c.Start[doc]), Stored: wire.Time(c.Stored[doc]), Updated: wire.Time(c.Updated[doc]),
		Duration: time.Duration(c.Duration[doc]), Tokens: c.Tokens[doc], Cost: trace.Cost(c.Cost[doc]), Errors: c.Errors[doc],
	}
	for at, to := c.Tallies(doc); at < to; at++ {
		row.Tallies = append(row.Tallies, Tally{Subject(c.TallySubject[at]), c.Names[c.TallyName[at]], c.TallyFigures[at]})
	}
	return row
}

// rowWriter appends rows to columns.
type rowWriter struct {
	Columns
	places map[string]uint32
}

func (w *rowWriter) add(row *Row, length uint32) {
	w.Trace, w.Workflow = append(w.Trace, row.Trace), append(w.Workflow, w.place(row.Workflow))
	w.Start = append(w.Start, int64(row.Start))
	w.Stored, w.Updated = append(w.Stored, int64(row.Stored)), append(w.Updated, int64(row.Updated))
	w.Duration, w.Tokens = append(w.Duration, int64(row.Duration)), append(w.Tokens, row.Tokens)
	w.Cost, w.Errors = append(w.Cost, int64(row.Cost)), append(w.Errors, row.Errors)
	for _, tally := range row.Tallies {
		w.addTally(tally)
	}
	w.length, w.tallyEnd = append(w.length, length), append(w.tallyEnd, uint32(len(w.TallyName)))
}

func (w *rowWriter) addTally(tally Tally) {
	w.TallySubject, w.TallyName = append(w.TallySubject, uint8(tally.Subject)), append(w.TallyName, w.place(tally.Name))
	w.TallyFigures = append(w.TallyFigures, tally.Figures)
}

func (w *rowWriter) place(name string) uint32 {
	place, known := w.places[name]
	if !known {
		if w.places == nil {
			w.places = map[string]uint32{}
		}
		name = strings.Clone(name) // It points into the whole trace.
		place = uint32(len(w.Names))
		w.places[name], w.Names = place, append(w.Names, name)
	}
	return place
}
