package causes

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bits-and-blooms/bitset"

	"github.com/callboard/callboard/persistence/index/column"
)

// candidate is a field as one search sees it.
type candidate struct {
	*Field
	// features are those that some rows of the scope have and others lack. For a successive
	// field they include runs of consecutive values.
	features []*Feature
	// successive says that each of the field's values replaced the one before, as releases do.
	successive bool
	// redundant says that fields earlier in the table have features with the same rows.
	redundant bool
}

// candidatesIn returns the table's fields that may be causes among the rows of scope, and the
// number of different features that they have.
func candidatesIn(t *Table, scope *bitset.BitSet) (candidates []*candidate, tests int) {
	size := scope.Count()
	// Under OneSpanFeature, a trace's field can join an explanation that its alias on spans cannot.
	type identity struct {
		rows    uint64
		limited bool
	}
	seen := map[identity]bool{}
	for _, f := range t.Fields {
		if f.Given {
			continue
		}
		c := &candidate{Field: f, redundant: true}
		for _, feature := range f.Features {
			if count := feature.Rows.IntersectionCardinality(scope); count == 0 || count == size || t.restates(feature) {
				continue
			}
			c.features = append(c.features, feature)
			if key := (identity{hashRows(feature.Rows, scope), f.AnySpan && t.OneSpanFeature}); !seen[key] {
				seen[key], c.redundant = true, false
				tests++
			}
		}
		if len(c.features) == 0 {
			continue
		}
		succession := inSuccession(c.features, scope)
		runs := runsOf(succession)
		c.successive, c.features = succession != nil, append(c.features, runs...)
		if !c.redundant {
			tests += f.Unlisted + len(runs)
		}
		candidates = append(candidates, c)
	}
	return candidates, max(tests, 1)
}

// restates reports whether a feature is another name for one of a given field, in that it has
// the same rows, and one's value is part of the other's, as a tool's name is of its span's.
func (t *Table) restates(feature *Feature) bool {
	return slices.ContainsFunc(t.Fields, func(f *Field) bool {
		return f.Given && slices.ContainsFunc(f.Features, func(given *Feature) bool {
			return sameName(given, feature) && given.Rows.Equal(feature.Rows)
		})
	})
}

// sameName reports whether two features have values, and each of one's contains the other's or is part of it.
func sameName(a, b *Feature) bool {
	return len(a.Values) > 0 && slices.EqualFunc(a.Values, b.Values, func(x, y column.Value) bool {
		return x == y || x.Text != "" && y.Text != "" && (strings.Contains(x.Text, y.Text) || strings.Contains(y.Text, x.Text))
	})
}

// hashRows returns a hash of the rows that are in both sets.
func hashRows(a, b *bitset.BitSet) (hash uint64) {
	others := b.Words()
	for i, word := range a.Words() {
		hash = (hash ^ word&others[i]) * 0x9e3779b97f4a7c15
		hash ^= hash >> 29
	}
	return hash
}

// inSuccession returns a field's Equal features in order of time, if each value took over from
// the one before, and otherwise nil. Values may overlap a little, as in a gradual rollout.
func inSuccession(features []*Feature, scope *bitset.BitSet) []*Feature {
	type lifetime struct {
		feature             *Feature
		early, median, late uint
	}
	var lifetimes []lifetime
	var total uint
	for _, feature := range features {
		if feature.Operator == Equal {
			rows := feature.Rows.Intersection(scope)
			count := rows.Count()
			total += count
			lifetimes = append(lifetimes, lifetime{feature, rows.Select(count / 10), rows.Select(count / 2), rows.Select(count * 9 / 10)})
		}
	}
	// Values that hardly repeat, such as amounts, are in succession in any order.
	if len(lifetimes) < 2 || total < 2*uint(len(lifetimes)) {
		return nil
	}
	slices.SortFunc(lifetimes, func(a, b lifetime) int { return cmp.Compare(a.median, b.median) })
	var ordered []*Feature
	for i, next := range lifetimes {
		if i > 0 && (lifetimes[i-1].median >= next.early || lifetimes[i-1].late >= next.median) {
			return nil
		}
		ordered = append(ordered, next.feature)
	}
	return ordered
}

// longestClosedRun is the most values in a run that stops before the latest value.
const longestClosedRun = 4

// runsOf returns a feature for each run of consecutive values, since a fault may last over
// several releases.
func runsOf(succession []*Feature) (runs []*Feature) {
	for first := range succession {
		for end := first + 2; end <= len(succession); end++ {
			length := end - first
			if length < len(succession) && (length <= longestClosedRun || end == len(succession)) {
				runs = append(runs, anyOf(succession[first:end]))
			}
		}
	}
	return runs
}

// anyOf returns the feature that a row has if it has any of some Equal features of one field.
func anyOf(features []*Feature) *Feature {
	features = slices.Clone(features)
	slices.SortStableFunc(features, func(a, b *Feature) int { return cmp.Compare(firstRow(a.Rows), firstRow(b.Rows)) })
	union := &Feature{Operator: In, Rows: bitset.New(features[0].Rows.Len())}
	for _, feature := range features {
		union.Values = append(union.Values, feature.Values...)
		union.Rows.InPlaceUnion(feature.Rows)
	}
	return union
}

func firstRow(rows *bitset.BitSet) uint {
	row, _ := rows.NextSet(0)
	return row
}
