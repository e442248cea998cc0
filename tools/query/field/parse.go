package field

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/protocol/fault"
)

// The prefixes of the fields whose names end in a key that the user chooses.
const (
	AttributePrefix      = "attributes."
	TraceAttributePrefix = "trace_attributes."
	ArgumentPrefix       = "arguments."
	ScorePrefix          = "score."
)

// internalPrefix starts the name of a column that no user can ask for, and that Parse refuses.
const internalPrefix = "#"

// IsInternal reports whether a stored column's name is one that no user can ask for.
func IsInternal(name string) bool { return strings.HasPrefix(name, internalPrefix) }

// family is the fields that share a prefix.
type family struct {
	prefix      string
	placeholder string // Stands for the key in messages.
	level       column.Level
	define      func(key string) *Field
}

var families = []family{
	{ScorePrefix, "<question>", column.Traces, score},
	{TraceAttributePrefix, "<key>", column.Traces, traceAttribute},
	{ArgumentPrefix, "<json path>", column.Spans, argument},
	{AttributePrefix, "<key>", column.Spans, attribute},
}

var fixedByName = func() map[string]*Field {
	byName := map[string]*Field{}
	for _, f := range Fixed() {
		byName[f.Name] = f
	}
	return byName
}()

// Parse returns the field that has a name. Case matters only in a key. For an unknown name the
// error is a fault.Invalid that suggests the nearest names.
func Parse(name string) (*Field, error) {
	name = strings.TrimSpace(name)
	for _, family := range families {
		if size := len(family.prefix); len(name) > size && strings.EqualFold(name[:size], family.prefix) {
			return family.define(name[size:]), nil
		}
	}
	lower := strings.ToLower(name)
	if f := fixedByName[cmp.Or(aliases[lower], lower)]; f != nil {
		return f, nil
	}
	ofTraces, ofSpans := Names(column.Traces), Names(column.Spans)
	if nearest := Nearest(name, slices.Concat(ofTraces, ofSpans)); nearest != nil {
		return nil, fault.Invalid("There is no field %.80q. Did you mean %s? An attribute is named attributes.<key> or trace_attributes.<key>.",
			name, strings.Join(nearest, " or "))
	}
	return nil, fault.Invalid("There is no field %.80q. A trace has %s. A span has %s.", name, strings.Join(ofTraces, ", "), strings.Join(ofSpans, ", "))
}

// Names lists the fields of a level for a person to read, with a placeholder for each kind of key.
func Names(level column.Level) (names []string) {
	for _, f := range Fixed() {
		if f.Level == level {
			names = append(names, f.Name)
		}
	}
	for _, family := range families {
		if family.level == level {
			names = append(names, family.prefix+family.placeholder)
		}
	}
	return names
}

// Nearest returns up to three of the known names that resemble a name, the closest first. Names
// resemble each other if a few edits make them equal, or if one contains the other. A prefix such
// as "attributes." is left out of the comparison when both have one.
func Nearest(name string, known []string) (nearest []string) {
	const most = 3
	type candidate struct {
		name     string
		distance int
	}
	var candidates []candidate
	prefix, key := splitName(name)
	for _, other := range known {
		otherPrefix, otherKey := splitName(other)
		distance, near := resemblance(key, otherKey)
		if !near && prefix == "" && otherPrefix != "" { // The prefix itself may be misspelled.
			head, _, _ := strings.Cut(name, ".")
			distance, near = resemblance(head, otherPrefix)
		}
		if prefix != otherPrefix {
			distance++
		}
		if near && other != name {
			candidates = append(candidates, candidate{other, distance})
		}
	}
	slices.SortFunc(candidates, func(a, b candidate) int { return cmp.Or(a.distance-b.distance, cmp.Compare(a.name, b.name)) })
	candidates = slices.Compact(candidates)
	for _, c := range candidates[:min(len(candidates), most)] {
		nearest = append(nearest, c.name)
	}
	return nearest
}

// splitName returns a name's family prefix, which may be empty, and the rest.
func splitName(name string) (prefix, key string) {
	for _, family := range families {
		if key, ok := strings.CutPrefix(name, family.prefix); ok {
			return family.prefix, key
		}
	}
	return "", name
}

var withoutSeparators = strings.NewReplacer("_", "", ".", "", "-", "", " ", "")

// resemblance returns the edit distance of two names, ignoring case and separators, and whether
// they are near enough to suggest one for the other.
func resemblance(a, b string) (distance int, near bool) {
	const longest, shortestPart = 128, 3
	simplify := func(name string) string {
		return withoutSeparators.Replace(strings.ToLower(name[:min(len(name), longest)]))
	}
	a, b = simplify(a), simplify(b)
	if len(a) > len(b) {
		a, b = b, a
	}
	distance = levenshtein.ComputeDistance(a, b)
	return distance, distance <= (len(b)+2)/3 || len(a) >= shortestPart && strings.Contains(b, a)
}
