package query

import (
	"fmt"
	"slices"
	"strings"

	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/tools/detect/scoring"
)

// findingDimensions gives the aggregates that hold each field of findings.
var findingDimensions = map[string]index.Dimension{"detection": index.Detections, "incident_id": index.Incidents}

// findings returns the column of each trace's detections or incidents, as scoring.FindingsIn
// names them. With slugs, a detection is also listed by its slug, so that a condition may name it
// either way. It is made for each query, since detections are renamed and deleted.
func (s *segmentSource) findings(dimension index.Dimension, slugs bool) (*column.Column, error) {
	keys, err := s.part.CachedColumn(fmt.Sprint("#aggregates ", dimension), func() (*column.Column, error) {
		return aggregateNames(s.part, dimension), nil
	})
	if err != nil {
		return nil, err
	}
	c := &column.Column{Dictionary: []column.Value{{}}, Codes: make([]uint32, 0, len(keys.Codes)), Ends: make([]uint32, len(s.part.Trace))}
	// Each name stands for one key, and each key has its own names.
	codesOf := make([][]uint32, len(keys.Dictionary))
	for code := 1; code < len(keys.Dictionary); code++ {
		for _, name := range s.reader.findingNames(dimension, keys.Dictionary[code].Text, slugs) {
			codesOf[code] = append(codesOf[code], uint32(len(c.Dictionary)))
			c.Dictionary = append(c.Dictionary, column.OfText(name))
		}
	}
	for doc := range c.Ends {
		for _, code := range keys.RowCodes(uint32(doc)) {
			c.Codes = append(c.Codes, codesOf[code]...)
		}
		c.Ends[doc] = uint32(len(c.Codes))
	}
	return c, nil
}

// aggregateNames returns the column of the names of each document's aggregates in a dimension.
func aggregateNames(part *index.Part, dimension index.Dimension) *column.Column {
	var w column.Writer
	for doc := range uint32(len(part.Trace)) {
		for at, to := part.AggregateRange(doc); at < to; at++ {
			if index.Dimension(part.AggregateDimension[at]) == dimension {
				w.Add(doc, column.OfText(part.Names[part.AggregateName[at]]))
			}
		}
	}
	return w.Column(len(part.Trace))
}

// findingNames returns what users call the detection or the incident that an aggregate records.
// It returns nothing if that no longer exists.
func (r *Reader) findingNames(dimension index.Dimension, key string, slugs bool) []string {
	if dimension == index.Incidents {
		if !scoring.ParseSignature(key).Exists(r.detections) {
			return nil
		}
		return []string{scoring.IncidentID(r.workspace.ID, key).String()}
	}
	d := r.detections.ByKey(key)
	switch {
	case d == nil:
		return nil
	case slugs:
		return slices.Compact([]string{d.Name, d.Slug()})
	}
	return []string{d.Name}
}

// warnOfUnknownDetection returns a sentence about the first of some names that is no detection's
// display name or slug, or "" if there is none.
func (r *Reader) warnOfUnknownDetection(names []string) string {
	var slugs []string
	for _, name := range names {
		if d, _ := r.detections.ByName(name); d != nil && (strings.EqualFold(name, d.Name) || strings.EqualFold(name, d.Slug())) {
			continue
		}
		for _, d := range r.detections.Detections {
			slugs = append(slugs, d.Slug())
		}
		return fmt.Sprintf("There is no detection %.80q. %s", name, suggest(name, slugs, "list_detections gives the names."))
	}
	return ""
}
