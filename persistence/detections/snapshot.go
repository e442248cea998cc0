package detections

import (
	"slices"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
)

// Detection returns the detection with an id, or a not-found error.
func (s *Snapshot) Detection(id ident.ID) (*Detection, error) {
	if at := slices.IndexFunc(s.Detections, func(d *Detection) bool { return d.ID == id }); at >= 0 {
		return s.Detections[at], nil
	}
	return nil, fault.NotFoundf("Detection not found: %s. list_detections gives the ids.", id)
}

// ByName returns the detection with a slug or a name, ignoring case, or a not-found error.
func (s *Snapshot) ByName(name string) (*Detection, error) {
	slug := Slug(name)
	if at := slices.IndexFunc(s.Detections, func(d *Detection) bool { return d.Slug() == slug }); at >= 0 {
		return s.Detections[at], nil
	}
	return nil, fault.NotFoundf("Detection not found: %.80q. list_detections gives the names.", name)
}

// ByKey returns the detection whose hits have the key, or nil if they are out of date.
func (s *Snapshot) ByKey(key string) *Detection { return s.byKey[key] }

// Group returns the group with an id, or a not-found error.
func (s *Snapshot) Group(id ident.ID) (Group, error) {
	if at := slices.IndexFunc(s.Groups, func(g Group) bool { return g.ID == id }); at >= 0 {
		return s.Groups[at], nil
	}
	return Group{}, fault.NotFoundf("Detection group not found: %s. list_detection_groups gives the ids.", id)
}

// RaisesIncidents reports whether a detection's hits make incidents. Those of Execution
// Failed do not, since the errors themselves do.
func (s *Snapshot) RaisesIncidents(d *Detection) bool {
	group, _ := s.Group(d.Group)
	return !group.Harmless && d.ID != detectionID(s.project, executionFailed)
}

func (s *Snapshot) isDefault(id ident.ID) bool {
	for _, d := range defaultDetections {
		if detectionID(s.project, d.name) == id {
			return true
		}
	}
	return false
}

// validate checks that a detection's group exists, that its name is free, and that a new one
// is within MaxDetections.
func (s *Snapshot) validate(d *Detection, isNew bool) error {
	if _, err := s.Group(d.Group); err != nil {
		return err
	}
	if other, _ := s.ByName(d.Name); other != nil && other.ID != d.ID {
		return fault.New(fault.Conflict, "The detection %q exists already, with the id %s. Use it, or choose another display_name.", other.Name, other.ID)
	}
	if isNew && len(s.Detections) >= MaxDetections {
		return fault.Invalid("The project is at the limit of %d detections.", MaxDetections)
	}
	return nil
}
