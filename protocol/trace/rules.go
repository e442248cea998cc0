package trace

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// nameKey is the key under which a span's name is read as if it were an attribute.
const nameKey = "<name>"

// rule is one key of a convention, compiled for lookup.
type rule struct {
	*convention
	key    string // For a list, the prefix up to the index.
	member string // The path into the value's JSON, if any.
	span   string // The only span name that the rule applies to, if any.
	rank   int    // The more specific the key, the higher. Never zero.
}

// appliesTo reports whether the rule is for spans of the given name.
func (r *rule) appliesTo(span string) bool {
	if prefix, ok := strings.CutSuffix(r.span, "*"); ok {
		return strings.HasPrefix(span, prefix)
	}
	return r.span == "" || r.span == span
}

var (
	keyRules, listRules = compile(conventions)
	nameRules           = keyRules[nameKey]
)

// compile indexes the table: plain keys by name, and lists by their first byte.
func compile(table []convention) (map[string][]rule, *[256][]*rule) {
	keys, lists, rank := map[string][]rule{}, new([256][]*rule), 1<<30
	for i := range table {
		for form := range strings.FieldsSeq(table[i].keys) {
			form, span, _ := strings.Cut(form, "@")
			key, members, _ := strings.Cut(form, "#")
			for member := range strings.SplitSeq(members, ",") {
				rank--
				if prefix, ok := strings.CutSuffix(key, ".N"); ok {
					lists[key[0]] = append(lists[key[0]], &rule{convention: &table[i], key: prefix + ".", rank: rank})
					continue
				}
				for _, name := range expandKinds(key) {
					keys[name] = append(keys[name], rule{&table[i], name, member, span, rank})
				}
			}
		}
	}
	return keys, lists
}

// expandKinds returns the key with <kind> replaced by each kind, or the key alone if it
// has no <kind>.
func expandKinds(key string) (names []string) {
	for _, kind := range kinds {
		names = append(names, strings.Replace(key, "<kind>", strings.ToLower(string(kind)), 1))
	}
	return slices.Compact(names)
}

// listRule returns the rule of the list that a key belongs to, or nil.
func listRule(key string) *rule {
	if key != "" {
		for _, r := range listRules[key[0]] {
			if rest, ok := strings.CutPrefix(key, r.key); ok && rest != "" && isDigit(rune(rest[0])) {
				return r
			}
		}
	}
	return nil
}

func isDigit(r rune) bool { return '0' <= r && r <= '9' }

// afterIndex returns the "rest" of "12.rest", or of "1.2.rest".
func afterIndex(key string) string {
	for key != "" && (key[0] == '.' || isDigit(rune(key[0]))) {
		key = key[1:]
	}
	return key
}

// cutIndex splits a key such as "12.rest" into its index and the rest.
func cutIndex(key string) (index int, rest string, ok bool) {
	digits, rest, _ := strings.Cut(key, ".")
	index, err := strconv.Atoi(digits)
	return index, rest, err == nil
}

// rankedValue is the most specific value seen for a field, with the rank of its rule.
// The rank is zero if there is no value. The value of a list is its prefix.
type rankedValue struct {
	rank  int
	value Value
}

// fieldValues holds the value of each field, as read from one set of attributes.
type fieldValues struct {
	fields        [fieldCount]rankedValue
	tags, markers []Value
}

func (f *fieldValues) reset() { *f = fieldValues{tags: f.tags[:0], markers: f.markers[:0]} }

// readSpan replaces the values with the span's. Its own attributes go last, so that they
// win over the same keys on its events.
func (f *fieldValues) readSpan(s *Span) {
	f.reset()
	for event := range s.ownEvents {
		if carriesAttributes(event.Name) {
			f.add(event.Attrs, s.Name)
		}
	}
	f.add(s.Attrs, s.Name)
	f.applyRules(nameRules, String(s.Name), s.Name)
}

// add reads the attributes of a span with the given name, in one pass.
func (f *fieldValues) add(attrs Attrs, span string) {
	for i := range attrs {
		attr := &attrs[i]
		if r := listRule(attr.Key); r != nil {
			if best := &f.fields[r.field]; r.rank > best.rank {
				*best = rankedValue{r.rank, String(r.key)}
			}
		} else if rules := keyRules[attr.Key]; rules != nil {
			f.applyRules(rules, attr.Value, span)
		}
	}
}

// applyRules applies the rules of one attribute's key to its value, on a span of the
// given name.
func (f *fieldValues) applyRules(rules []rule, value Value, span string) {
	var encoded string
	for i := range rules {
		switch r := &rules[i]; {
		case !r.appliesTo(span):
		case r.member == "":
			f.applyRule(r, value)
		case r.rank >= f.fields[r.field].rank:
			if encoded == "" {
				encoded = DictAsJSON(value.Text())
			}
			f.applyRule(r, parseValue(gjson.Get(encoded, r.member), maxParsedDepth))
		}
	}
}

// applyRule converts a value by its rule, and keeps it unless the field has a more
// specific one.
func (f *fieldValues) applyRule(r *rule, value Value) {
	ok := value.typ > TypeString || value.text != ""
	if ok && r.read != nil {
		value, ok = r.read(value)
	}
	switch {
	case !ok:
	case r.field == fieldModel && isPlaceholder(value.text):
		f.fields[fieldPlaceholderModel] = rankedValue{r.rank, value}
	case r.field == fieldTags:
		f.tags = append(f.tags, value)
	case r.field == fieldMarker:
		f.markers = append(f.markers, value)
	case r.rank >= f.fields[r.field].rank:
		f.fields[r.field] = rankedValue{r.rank, value}
	}
}

// hasPriorityOver reports whether a is known, and from an earlier row than b.
func (f *fieldValues) hasPriorityOver(a, b field) bool { return f.fields[a].rank > f.fields[b].rank }

func (f *fieldValues) has(name field) bool     { return f.fields[name].rank != 0 }
func (f *fieldValues) text(name field) string  { return f.fields[name].value.Text() }
func (f *fieldValues) number(name field) int64 { return f.fields[name].value.Int() }
