package trace

import (
	"cmp"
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

// add collects the labels in a span's fields and in its source. It reuses f to read the
// source, so f is overwritten.
func (l *labelCollector) add(f *fieldValues, source *Source, kind Kind) {
	l.merge(f)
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
	l.merge(f)
	if l.framework == "" {
		l.framework = frameworkOf(source.Scope)
	}
}

// merge keeps each label of f that is more specific than the one it has, and adds f's
// tags and markers.
func (l *labelCollector) merge(f *fieldValues) {
	for name := fieldWorkflow; name < fieldTags; name++ {
		if f.fields[name].rank > l.best[name].rank {
			l.best[name] = f.fields[name]
		}
	}
	for _, value := range f.tags {
		l.addTags(value)
	}
	for _, value := range f.markers {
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
