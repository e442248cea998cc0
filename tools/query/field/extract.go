package field

import (
	"maps"
	"slices"

	"github.com/tidwall/gjson"
	"github.com/zeebo/xxh3"

	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/protocol/trace"
)

// Sink receives the column values of one trace, as index.Builder does. A name that is repeated
// within a row makes a list.
type Sink interface {
	TraceValue(name string, value column.Value)
	BeginSpan()
	SpanValue(name string, value column.Value)
}

// Extractor lists the values that the index stores for a trace, under the names of their fields.
// It remembers the keys that it has met, so use one for each segment. Its zero value is ready to
// use, and it is not safe for concurrent use.
type Extractor struct {
	keys         map[string]*attributeKey
	paths        map[string]string // The column of each argument path, or "" if it has none.
	resources    map[*trace.Source][]resourceValue
	fingerprints map[xxh3.Uint128]string
	row          uint64 // Counts the rows, so that attributeKey.row needs no clearing.

	values    []column.Value
	path      []byte
	arguments []namedValue
}

// attributeKey has the columns of an attribute's key, which are "" if it has none.
type attributeKey struct {
	spanColumn, traceColumn string
	row                     uint64 // The last row that took a value for the key.
}

type resourceValue struct {
	key   *attributeKey
	value column.Value
}

type namedValue struct {
	name  string
	value column.Value
}

var storedTraceFields, storedSpanFields = storedAmong(traceFields), storedAmong(spanFields)

func storedAmong(fields []*Field) (stored []*Field) {
	for _, f := range fields {
		if f.Storage == InColumn {
			stored = append(stored, f.Compared(nil)...)
		}
	}
	return stored
}

// Each gives the sink the values of a trace, and then those of each of its spans in order.
func (e *Extractor) Each(s *Subject, sink Sink) {
	if e.keys == nil {
		e.keys, e.paths, e.resources = map[string]*attributeKey{}, map[string]string{}, map[*trace.Source][]resourceValue{}
		e.fingerprints = map[xxh3.Uint128]string{}
	}
	s.fingerprints = e.fingerprints
	e.eachTraceValue(s, sink.TraceValue)
	for n := range s.Trace.Spans {
		sink.BeginSpan()
		e.eachSpanValue(s, &s.Trace.Spans[n], sink.SpanValue)
	}
	clear(e.resources)
}

func (e *Extractor) eachTraceValue(s *Subject, emit func(string, column.Value)) {
	e.eachFixed(storedTraceFields, s, nil, emit)
	if len(s.Scores) > 0 {
		for _, question := range slices.Sorted(maps.Keys(s.Scores)) {
			e.eachFixed(storedAmong([]*Field{score(question)}), s, nil, emit)
		}
	}
	e.row++
	for attrs := range AttributeSets(s.Trace) {
		e.eachAttribute(attrs, func(key *attributeKey, value column.Value) { emit(key.traceColumn, value) })
	}
}

func (e *Extractor) eachSpanValue(s *Subject, span *trace.Span, emit func(string, column.Value)) {
	e.eachFixed(storedSpanFields, s, span, emit)
	resource := e.resourceValues(span.Source)
	e.row++
	e.eachAttribute(span.Attrs, func(key *attributeKey, value column.Value) { emit(key.spanColumn, value) })
	if len(resource) > maxResourceValues {
		emit(omittedResource, column.OfBool(true))
		resource = nil
	}
	for _, inherited := range resource {
		if inherited.key.row != e.row {
			emit(inherited.key.spanColumn, inherited.value)
		}
	}

	e.arguments, e.path = e.arguments[:0], e.path[:0]
	if !e.collectArguments(span.Arguments(), 0) {
		emit(omittedArguments, column.OfBool(true))
		return
	}
	for _, argument := range e.arguments {
		emit(argument.name, argument.value)
	}
}

func (e *Extractor) eachFixed(fields []*Field, s *Subject, span *trace.Span, emit func(string, column.Value)) {
	for _, f := range fields {
		e.values = f.read(e.values[:0], s, span)
		for _, value := range e.values {
			emit(f.Name, value)
		}
	}
}

// eachAttribute emits the values of the attributes whose keys have columns, and have no value in
// the current row yet.
func (e *Extractor) eachAttribute(attrs trace.Attrs, emit func(*attributeKey, column.Value)) {
	for n := len(attrs) - 1; n >= 0; n-- { // Of a repeated key, the last counts.
		attr := &attrs[n]
		key := e.key(attr.Key)
		if key.spanColumn == "" || key.row == e.row {
			continue
		}
		key.row = e.row
		if len(attr.Value.Items()) > maxListValues {
			emit(key, unstored)
			continue
		}
		e.values = appendAttribute(e.values[:0], attr.Value)
		for _, value := range e.values {
			emit(key, value)
		}
	}
}

// key returns what is known about an attribute's key.
func (e *Extractor) key(name string) *attributeKey {
	key := e.keys[name]
	if key == nil {
		key = new(attributeKey)
		spanColumn := AttributePrefix + name
		if attributeStorage(name) == InColumn {
			key.spanColumn, key.traceColumn = spanColumn, TraceAttributePrefix+name
		}
		e.keys[spanColumn[len(AttributePrefix):]] = key // A copy, since name would keep the trace in memory.
	}
	return key
}

// resourceValues returns the values that the spans of a source inherit.
func (e *Extractor) resourceValues(source *trace.Source) []resourceValue {
	values, known := e.resources[source]
	if !known && source != nil {
		e.row++
		values = make([]resourceValue, 0, len(source.Resource))
		e.eachAttribute(source.Resource, func(key *attributeKey, value column.Value) { values = append(values, resourceValue{key, value}) })
		e.resources[source] = values
	}
	return values
}

// collectArguments adds the values at and below a node, which is at e.path, to e.arguments. It
// reports false if there are too many.
func (e *Extractor) collectArguments(node gjson.Result, nesting int) bool {
	if nesting > maxArgumentNesting || !node.Exists() {
		return true
	}
	if node.IsArray() {
		for _, item := range node.ForEach {
			if !e.collectArguments(item, nesting+1) {
				return false
			}
		}
		return true
	}
	if value := jsonValue(node); len(e.path) > 0 && value.Kind != column.Null {
		if node.IsObject() || len(value.Text) > maxArgumentBytes {
			value = unstored
		}
		e.arguments = append(e.arguments, namedValue{e.pathColumn(), value})
	}
	if node.IsObject() && !e.collectMembers(node, nesting) {
		return false
	}
	return len(e.arguments) <= maxArgumentValues
}

// collectMembers calls collectArguments for each member of an object whose path has a column.
func (e *Extractor) collectMembers(object gjson.Result, nesting int) bool {
	parent := len(e.path)
	for key, member := range object.ForEach {
		if parent > 0 {
			e.path = append(e.path, '.')
		}
		e.path = append(e.path, key.Str...)
		if e.pathColumn() != "" && !e.collectArguments(member, nesting+1) {
			return false
		}
		e.path = e.path[:parent]
	}
	return true
}

// pathColumn returns the name of the column for e.path, or "" if it has none.
func (e *Extractor) pathColumn() string {
	name, known := e.paths[string(e.path)]
	if !known {
		if path := string(e.path); isStorablePath(path) {
			name = ArgumentPrefix + path
			e.paths[path] = name
		}
	}
	return name
}
