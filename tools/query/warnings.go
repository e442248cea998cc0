package query

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/tools/query/condition"
	"github.com/callboard/callboard/tools/query/field"
)

// keyStatus is what is known about a field with a key, in the windows that have been scanned.
type keyStatus struct {
	found   bool
	warning string // Set unless it was found.
}

// Warnings returns a sentence for each field with a key that a query has used, and that no row in
// any query's window has, and one for a detection that does not exist.
func (r *Reader) Warnings() (warnings []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.detectionWarning != "" {
		warnings = append(warnings, r.detectionWarning)
	}
	for _, name := range slices.Sorted(maps.Keys(r.keys)) {
		if warning := r.keys[name].warning; warning != "" {
			warnings = append(warnings, warning)
		}
	}
	return warnings
}

// checkNames records the warnings about a condition, which may be nil. It must not be inside
// RunFair.
func (r *Reader) checkNames(ctx context.Context, window *keyWindow, where *condition.Condition) error {
	if where == nil {
		return nil
	}
	r.mu.Lock()
	r.detectionWarning = cmp.Or(r.detectionWarning, r.warnOfUnknownDetection(where.Listed("detection")))
	r.mu.Unlock()
	return r.workspace.RunFair(ctx, func() error {
		for _, f := range where.Fields() {
			if err := r.lookForKey(ctx, window, f); err != nil {
				return err
			}
		}
		return nil
	})
}

// keyWindow is the window of one query.
type keyWindow struct {
	bounds []index.Bound
	// searched has the fields that have been looked for in it. The Reader's mutex guards it.
	searched map[string]bool
}

func newKeyWindow(filter index.Filter) *keyWindow {
	return &keyWindow{bounds: filter.Bounds, searched: map[string]bool{}}
}

// lookForKey records whether any row in a window has a field, if the field has a key and a column.
func (r *Reader) lookForKey(ctx context.Context, window *keyWindow, f *field.Field) error {
	if f.Key == "" || f.Storage != field.InColumn {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.keys[f.Name].found || window.searched[f.Name] {
		return nil
	}
	window.searched[f.Name] = true
	filter := index.Filter{Bounds: window.bounds}
	for _, part := range r.partsIn(filter) {
		found, err := (&segmentSource{ctx: ctx, reader: r, part: part}).mayHave(f, filter)
		if found || err != nil {
			r.keys[f.Name] = keyStatus{found: found}
			return err
		}
	}
	counts, err := r.countValues(ctx, filter)
	if err != nil {
		return err
	}
	r.keys[f.Name] = keyStatus{warning: missingKeyWarning(f, slices.Collect(maps.Keys(counts)))}
	return nil
}

// mayHave reports whether a row of the part that passes a filter has, or may have, a value for a
// field.
func (s *segmentSource) mayHave(f *field.Field, filter index.Filter) (found bool, err error) {
	if !s.hasColumns() {
		return true, nil
	}
	c, err := s.stored(f)
	if err != nil || len(c.Dictionary) == 1 {
		return false, err
	}
	if filter.PassesAll(s.part) {
		return true, nil
	}
	err = s.reader.view.SelectIn(s.ctx, s.part, filter, nil, func(rows []uint32) error {
		if f.Level == column.Spans {
			rows = column.AppendSpanRows(nil, s.part.SpanEnds, rows)
		}
		found = slices.ContainsFunc(rows, func(row uint32) bool { return len(c.AppendValues(nil, row)) > 0 })
		return nil
	})
	return found, err
}

func missingKeyWarning(f *field.Field, columns []string) string {
	row := "trace"
	if f.Level == column.Spans {
		row = "span"
	}
	advice := suggest(f.Name, slices.DeleteFunc(columns, field.IsInternal), "list_fields gives the fields that exist.")
	return fmt.Sprintf("No %s in this time window has %s. %s", row, f.Name, advice)
}

// suggest returns a sentence with the known names that are nearest to a name, or else fallback.
func suggest(name string, known []string, fallback string) string {
	if nearest := field.Nearest(name, known); len(nearest) > 0 {
		return "Did you mean " + strings.Join(nearest, " or ") + "?"
	}
	return fallback
}
