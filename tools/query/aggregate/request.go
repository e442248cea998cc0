package aggregate

import (
	"slices"
	"strings"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/tools/query"
	"github.com/callboard/callboard/tools/query/measure"
)

const (
	maxGroupBy  = 4
	maxMeasures = 20
)

// Parse returns the query that groups and measures a selection, given their names as a user
// spells them. No measures means count. An empty orderBy means time if it is among the groups,
// and then the first measure, descending. The errors are invalid_argument.
func Parse(selection query.Selection, groupBy, measures []string, orderBy string) (Query, error) {
	q := Query{Selection: selection}
	if len(groupBy) > maxGroupBy {
		return q, fault.Invalid("group_by has %d entries, over the limit of %d. Move one of them into where.", len(groupBy), maxGroupBy)
	}
	if len(measures) > maxMeasures {
		return q, fault.Invalid("measures has %d entries, over the limit of %d. Split them across calls.", len(measures), maxMeasures)
	}
	if len(measures) == 0 {
		measures = []string{"count"}
	}
	for _, name := range groupBy {
		group, err := q.parseGroup(name)
		if err != nil {
			return q, err
		}
		if slices.ContainsFunc(q.GroupBy, group.equal) {
			return q, fault.Invalid("group_by has %.200q twice. Give it once.", name)
		}
		q.GroupBy = append(q.GroupBy, group)
	}
	for _, name := range measures {
		m, err := measure.Parse(name, q.Level)
		if err != nil {
			return q, err
		}
		q.Measures = append(q.Measures, m)
	}
	if orderBy = strings.TrimSpace(orderBy); orderBy != "" {
		name, descending := strings.CutPrefix(orderBy, "-")
		at := q.columnNamed(name)
		if at < 0 {
			return q, fault.Invalid("order_by is %.200q, which is not a column. Give one of %.1000s, with - in front for descending, or add it to measures.",
				orderBy, strings.Join(slices.Concat(groupBy, measures), ", "))
		}
		q.OrderBy = append(q.OrderBy, Order{at, descending})
		return q, nil
	}
	for n, group := range q.GroupBy {
		if group.Field == nil {
			q.OrderBy = append(q.OrderBy, Order{Column: n})
		}
	}
	q.OrderBy = append(q.OrderBy, Order{Column: len(q.GroupBy), Descending: true})
	return q, nil
}

func (q *Query) parseGroup(name string) (Group, error) {
	if period, ok := Periods[strings.ToLower(strings.TrimSpace(name))]; ok {
		return Group{Period: period}, nil
	}
	f, err := measure.ParseField(name, q.Level)
	return Group{Field: f}, err
}

func (g Group) equal(other Group) bool {
	if g.Field == nil || other.Field == nil {
		return g == other
	}
	return g.Field.Name == other.Field.Name
}

// columnNamed returns the index of the column that a name means, however it is spelled, or -1.
func (q *Query) columnNamed(name string) int {
	if group, err := q.parseGroup(name); err == nil {
		return slices.IndexFunc(q.GroupBy, group.equal)
	}
	wanted, err := measure.Parse(name, q.Level)
	at := slices.IndexFunc(q.Measures, func(m measure.Measure) bool {
		return m.Func == wanted.Func && m.Quantile == wanted.Quantile && Group{Field: m.Field}.equal(Group{Field: wanted.Field})
	})
	if err != nil || at < 0 {
		return -1
	}
	return len(q.GroupBy) + at
}
