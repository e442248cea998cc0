package query

import (
	"fmt"
	"slices"
	"strings"

	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/tools/detect/scoring"
	"github.com/callboard/callboard/tools/detect/signature"
)

// findingDimensions gives the aggregates that hold each field of findings.
var findingDimensions = map[string]index.Dimension{"detection": index.Detections, "incident_id": index.Incidents}

// findings returns the column of each trace's detections or incidents. With aliases, a detection is
// also listed by its slug and an incident by its earlier ids, so that a condition may name it either
// way. It is made for each query, since detections are renamed and incidents are merged.
func (s *segmentSource) findings(dimension index.Dimension, aliases bool) (*column.Column, error) {
	keys, err := s.part.CachedColumn(fmt.Sprint("#aggregates ", dimension), func() (*column.Column, error) {
		return aggregateNames(s.part, dimension), nil
	})
	if err != nil {
		return nil, err
	}
	c := &column.Column{Dictionary: []column.Value{{}}, Codes: make([]uint32, 0, len(keys.Codes)), Ends: make([]uint32, len(s.part.Trace))}
	codes := map[string]uint32{}
	intern := func(name string) uint32 {
		if codes[name] == 0 {
			codes[name], c.Dictionary = uint32(len(c.Dictionary)), append(c.Dictionary, column.OfText(name))
		}
		return codes[name]
	}
	codesOf := make([][]uint32, len(keys.Dictionary))
	for code := 1; code < len(keys.Dictionary); code++ {
		for _, name := range s.reader.findingNames(dimension, keys.Dictionary[code].Text, aliases) {
			codesOf[code] = append(codesOf[code], intern(name))
		}
	}
	changesOf := map[uint32][]uint32{}
	if dimension == index.Incidents {
		err = s.eachChange(s.part.LiveDocs(), func(change ident.ID, docs []uint32) {
			code := intern(change.String())
			for _, doc := range docs {
				changesOf[doc] = append(changesOf[doc], code)
			}
		})
	}
	for doc := range c.Ends {
		start := len(c.Codes)
		for _, key := range keys.RowCodes(uint32(doc)) {
			for _, code := range codesOf[key] {
				if !slices.Contains(c.Codes[start:], code) {
					c.Codes = append(c.Codes, code)
				}
			}
		}
		c.Codes = append(c.Codes, changesOf[uint32(doc)]...)
		c.Ends[doc] = uint32(len(c.Codes))
	}
	return c, err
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
func (r *Reader) findingNames(dimension index.Dimension, key string, aliases bool) []string {
	if dimension == index.Incidents {
		return r.incidentNames(key, aliases)
	}
	d := r.detections.ByKey(key)
	switch {
	case d == nil:
		return nil
	case aliases:
		return slices.Compact([]string{d.Name, d.Slug()})
	}
	return []string{d.Name}
}

// incidentNames returns the id of a stored signature's incident. With aliases, it adds the ids that
// the signature's incident had before it was merged with others, and in the first release.
func (r *Reader) incidentNames(name string, aliases bool) []string {
	project := r.workspace.ID
	group := scoring.SignatureGroups(project, r.view.View).Of(name)
	if group.Detection != "" && r.detections.ByKey(group.Detection) == nil {
		return nil
	}
	names := []string{group.ID.String()}
	if aliases {
		stored := signature.Parse(project, name)
		names = append(names, stored.IncidentID(project).String())
		if !stored.FormerID.IsZero() {
			names = append(names, stored.FormerID.String())
		}
	}
	return names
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
