package trace

import (
	"cmp"
	"slices"
	"strings"

	"github.com/callboard/callboard/protocol/wire"
)

// labelCollector gathers what spans and their sources say about the whole trace.
type labelCollector struct {
	best          [fieldTags]rankedValue
	tags, markers textSet
	sources       map[*Source]bool
	// framework is the first that a scope names; scope is the first that made a
	// span of a known kind.
	framework, scope string
}

// labelValues is what one span or one source says about the whole trace.
type labelValues struct {
	ranked        []rankedValue // The fields from fieldWorkflow up to fieldTags. It may be nil if none is set.
	tags, markers []Value
}

// labels returns the fields that describe the whole trace. The result points into f.
func (f *fieldValues) labels() labelValues {
	return labelValues{f.fields[fieldWorkflow:fieldTags], f.tags, f.markers}
}

// clone returns a copy that shares no memory with v.
func (v labelValues) clone() labelValues {
	if !slices.ContainsFunc(v.ranked, func(r rankedValue) bool { return r.rank > 0 }) {
		v.ranked = nil
	}
	return labelValues{slices.Clone(v.ranked), slices.Clone(v.tags), slices.Clone(v.markers)}
}

// addSource collects the labels of a span's source. It reuses f to read them, so f is
// overwritten.
func (l *labelCollector) addSource(f *fieldValues, source *Source, kind Kind) {
	if source == nil {
		return
	}
	if l.scope == "" && kind != Unknown && kind != HTTP && !isTracer(source.Scope) {
		l.scope = source.Scope
	}
	if l.sources[source] {
		return
	}
	if l.sources == nil {
		l.sources = map[*Source]bool{}
	}
	l.sources[source] = true
	f.reset()
	f.add(source.Resource, "")
	l.merge(f.labels())
	if l.framework == "" {
		l.framework = frameworkOf(source.Scope)
	}
}

// merge keeps each label that is more specific than the one it has, and adds the
// tags and markers.
func (l *labelCollector) merge(labels labelValues) {
	for n, label := range labels.ranked {
		if best := &l.best[int(fieldWorkflow)+n]; label.rank > best.rank {
			*best = label
		}
	}
	for _, value := range labels.tags {
		l.addTags(value)
	}
	for _, value := range labels.markers {
		l.markers.add(value.Text())
	}
}

// addTags reads a list, a list as JSON text, or text with commas.
func (l *labelCollector) addTags(value Value) {
	var decoded []any
	if strings.HasPrefix(value.text, "[") && wire.Unmarshal([]byte(value.text), &decoded) == nil {
		value = ValueOf(decoded)
	}
	if value.typ == TypeList {
		for _, item := range value.Items() {
			l.tags.add(strings.TrimSpace(item.Value.Text()))
		}
		return
	}
	for tag := range strings.SplitSeq(value.Text(), ",") {
		l.tags.add(strings.TrimSpace(tag))
	}
}

// apply copies the collected labels to the trace.
func (l *labelCollector) apply(t *Trace) {
	text := func(name field) string { return l.best[name].value.Text() }
	t.Workflow, t.Environment, t.Version = text(fieldWorkflow), text(fieldEnvironment), text(fieldVersion)
	t.Session, t.User = text(fieldSession), text(fieldUser)
	t.Framework = cmp.Or(text(fieldFramework), l.framework, libraryOf(l.scope))
	t.Tags, t.Markers = l.tags.list, l.markers.list
}

// textSet keeps distinct, non-empty texts in the order first seen.
type textSet struct {
	list []string
	seen map[string]bool
}

func (s *textSet) add(text string) {
	if text == "" || s.seen[text] {
		return
	}
	if s.seen == nil {
		s.seen = map[string]bool{}
	}
	s.seen[text] = true
	s.list = append(s.list, text)
}
