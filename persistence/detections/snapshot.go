package detections

import (
	"slices"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
)

// Detection finds one by id.
func (e *Snapshot) Detection(id ident.ID) (*Detection, error) {
	if at := slices.IndexFunc(e.Detections, func(d *Detection) bool { return d.ID == id }); at >= 0 {
		return e.Detections[at], nil
	}
	return nil, fault.NotFoundf("Detection not found: %s. list_detections gives the ids.", id)
}

// ByName finds one by its slug or its name, ignoring case.
func (e *Snapshot) ByName(name string) (*Detection, error) {
	slug := Slug(name)
	if at := slices.IndexFunc(e.Detections, func(d *Detection) bool { return d.Slug() == slug }); at >= 0 {
		return e.Detections[at], nil
	}
	return nil, fault.NotFoundf("Detection not found: %.80q. list_detections gives the names.", name)
}

// ByKey returns the detection whose hits have the key, or nil if they are out of date.
func (e *Snapshot) ByKey(key string) *Detection { return e.byKey[key] }

// Group finds one by id.
func (e *Snapshot) Group(id ident.ID) (Group, error) {
	if at := slices.IndexFunc(e.Groups, func(g Group) bool { return g.ID == id }); at >= 0 {
		return e.Groups[at], nil
	}
	return Group{}, fault.NotFoundf("Detection group not found: %s. list_detection_groups gives the ids.", id)
}

// RaisesIncidents reports whether a detection's hits make incidents. Those of Execution
// Failed do not, since the errors themselves do.
func (e *Snapshot) RaisesIncidents(d *Detection) bool {
	group, _ := e.Group(d.Group)
	return !group.Harmless && d.ID != detectionID(e.project, executionFailed)
}

func (e *Snapshot) isDefault(id ident.ID) bool {
	for _, d := range defaultDetections {
		if detectionID(e.project, d.name) == id {
			return true
		}
	}
	return false
}

func (e *Snapshot) validate(d *Detection, isNew bool) error {
	if _, err := e.Group(d.Group); err != nil {
		return err
	}
	if other, _ := e.ByName(d.Name); other != nil && other.ID != d.ID {
		return fault.New(fault.Conflict, "The detection %q exists already, with the id %s. Use it, or choose another display_name.", other.Name, other.ID)
	}
	if isNew && len(e.Detections) >= MaxDetections {
		return fault.Invalid("The project is at the limit of %d detections.", MaxDetections)
	}
	return nil
}
