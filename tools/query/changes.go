package query

import (
	"cmp"
	"context"
	"slices"

	"github.com/callboard/callboard/persistence/changes"
	"github.com/callboard/callboard/persistence/fixes"
	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/query/concealed"
	"github.com/callboard/callboard/tools/query/condition"
)

// changeTest decides which traces are in a change's incident.
type changeTest struct {
	*changes.Change
	// Each of conditions must hold on some span of a trace.
	conditions []*condition.Condition
}

// Changes returns the project's changes that have not been withdrawn, with their texts revealed.
func (r *Reader) Changes() ([]*changes.Change, error) { return r.changes() }

func (r *Reader) readChanges() ([]*changes.Change, error) {
	all, err := concealed.Changes(r.view.View, r.workspace.ID, r.detections)
	return slices.DeleteFunc(all, func(c *changes.Change) bool { return c.Withdrawn }), err
}

// compileChange returns the test of a change's segment and episodes. With clearly set, a trace must
// also show the change's leading signal.
func compileChange(c *changes.Change, clearly bool) (changeTest, error) {
	groups := slices.Collect(slices.Chunk(c.Segment, 1))
	if clearly {
		groups = append(groups, c.Signals[0].Shows)
	}
	test := changeTest{Change: c}
	for _, group := range groups {
		compiled, err := Compile(group...)
		if err != nil {
			return test, err
		}
		test.conditions = append(test.conditions, compiled)
	}
	return test, nil
}

// Compile returns the condition that all the stored ones hold, or nil if there are none.
func Compile(stored ...fixes.Condition) (*condition.Condition, error) {
	rules := make([]condition.Rule, len(stored))
	for n, c := range stored {
		rules[n] = condition.Rule{Field: c.Field, Operator: cmp.Or(c.Operator, "="), Value: c.Value}
	}
	return condition.FromRules(rules...)
}

// keep returns those of a part's documents that pass the test. It may overwrite them.
func (t changeTest) keep(source *segmentSource, docs []uint32) (_ []uint32, err error) {
	part, episodes := source.part, t.Episodes()
	workflow := part.NameOrdinal(t.Workflow)
	docs = slices.DeleteFunc(docs, func(doc uint32) bool {
		start := wire.Time(part.Start[doc])
		return part.Workflow[doc] != workflow ||
			!slices.ContainsFunc(episodes, func(p changes.Period) bool { return p.Since <= start && start < p.End() })
	})
	for _, where := range t.conditions {
		if len(docs) == 0 || needsColumns(where) && !source.hasColumns() {
			return nil, nil
		}
		docs, err = source.filter(where, column.Traces, docs)
		if err != nil {
			return nil, err
		}
	}
	return docs, nil
}

// ChangeFilter returns a filter that passes the traces of a change's segment while it lasted. With
// clearly set, it passes only those that show its leading signal, which are its incident's.
func (r *Reader) ChangeFilter(ctx context.Context, c *changes.Change, clearly bool) (index.Filter, error) {
	test, err := compileChange(c, clearly)
	return index.Filter{
		Bounds: []index.Bound{index.StartsIn(c.Episodes()[0].Since, c.End())},
		Keep: func(part *index.Part, docs []uint32) ([]uint32, error) {
			return test.keep(&segmentSource{ctx: ctx, reader: r, part: part}, docs)
		},
	}, err
}

// ChangesShownBy returns the ids of the changes whose incidents hold a trace.
func (r *Reader) ChangesShownBy(ctx context.Context, id trace.ID) (ids []ident.ID, err error) {
	part, doc := r.view.Locate(id)
	if part == nil {
		return nil, nil
	}
	source := &segmentSource{ctx: ctx, reader: r, part: part}
	err = source.eachChange([]uint32{doc}, func(change ident.ID, _ []uint32) { ids = append(ids, change) })
	return ids, err
}

// eachChange calls visit with each change whose incident holds some of the documents, and with those.
func (s *segmentSource) eachChange(docs []uint32, visit func(change ident.ID, docs []uint32)) error {
	tests, err := s.reader.changeTests()
	if err != nil {
		return err
	}
	for _, test := range tests {
		kept, err := test.keep(s, slices.Clone(docs))
		if err != nil {
			return err
		}
		if len(kept) > 0 {
			visit(test.ID, kept)
		}
	}
	return nil
}

// compileChanges returns the test of each change's incident.
func (r *Reader) compileChanges() ([]changeTest, error) {
	all, err := r.Changes()
	tests := make([]changeTest, len(all))
	for n := 0; n < len(all) && err == nil; n++ {
		tests[n], err = compileChange(all[n], true)
	}
	return tests, err
}
