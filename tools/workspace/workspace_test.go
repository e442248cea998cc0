package workspace_test

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/persistence/judgments"
	"github.com/callboard/callboard/persistence/spans"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/otlp"
	"github.com/callboard/callboard/protocol/trace"
	. "github.com/callboard/callboard/tools/toolstest"
	"github.com/callboard/callboard/tools/workspace"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAWorkspaceExposesNothingThatSpansProjects(t *testing.T) {
	shared := []reflect.Type{reflect.TypeFor[*workspace.Services](), reflect.TypeFor[*persistence.Store](), reflect.TypeFor[*directory.Directory]()}
	seen := map[reflect.Type]bool{}
	var visit func(path string, of reflect.Type)
	visit = func(path string, of reflect.Type) {
		if slices.Contains(shared, of) {
			t.Errorf("%s is a %s", path, of)
			return
		}
		if seen[of] {
			return
		}
		seen[of] = true
		for n := range of.NumMethod() {
			visit(path+"."+of.Method(n).Name, of.Method(n).Type)
		}
		switch of.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Map:
			visit(path, of.Elem())
		case reflect.Func:
			for n := range of.NumOut() {
				visit(path+"()", of.Out(n))
			}
		case reflect.Struct:
			for _, field := range reflect.VisibleFields(of) {
				if field.IsExported() {
					visit(path+"."+field.Name, field.Type)
				}
			}
		}
	}
	visit("Workspace", reflect.TypeFor[*workspace.Workspace]())
}

func TestAWorkspaceReadsAndWritesOnlyItsOwnProject(t *testing.T) {
	p := New(t)
	// The projects of one organization share a shard, so nothing else keeps them apart.
	record, err := p.Directory.CreateProject(t.Context(), directory.Project{Org: p.Record().Org, Name: "other"})
	must(t, err)
	other := p.Open(record.ID, func(string) {})
	sent := Trace(Span{})
	p.Send(sent)

	for w, want := range map[*workspace.Workspace]bool{p.Workspace: true, other: false} {
		check := func(r persistence.Reader) error {
			header, getErr := spans.ReadHeader(r, p.ID, sent[0].TraceID)
			scanned, scanErr := persistence.Any(r, persistence.TenantKey(p.ID))
			if header.Exists() != want || scanned != want {
				t.Errorf("a %T found the trace: %t, and some key: %t; want %t", r, header.Exists(), scanned, want)
			}
			return errors.Join(getErr, scanErr)
		}
		must(t, w.Read(t.Context(), check))
		must(t, w.Update(t.Context(), func(b *persistence.Batch) error { return check(b) }))
		view, err := w.View(t.Context())
		must(t, err)
		must(t, check(view.Snapshot))
		cursor := view.Cursor()
		if header, _ := spans.ReadHeader(cursor, p.ID, sent[0].TraceID); header.Exists() != want {
			t.Errorf("a cursor found the trace: %t, want %t", header.Exists(), want)
		}
		cursor.Close()
		view.Close()
	}

	err = other.Update(t.Context(), func(b *persistence.Batch) error {
		judgments.RequestInvestigation(b, p.ID)
		return nil
	})
	if !errors.Is(err, persistence.ErrOtherTenant) {
		t.Errorf("a write to another project gave %v", err)
	}
	if err := other.PurgeRanges(t.Context(), persistence.TenantKey(p.ID).Range()); !errors.Is(err, persistence.ErrOtherTenant) {
		t.Errorf("a purge of another project gave %v", err)
	}
}

func TestAnArchivedProjectRefusesSpans(t *testing.T) {
	p := New(t)
	p.Edit(func(record *directory.Project) { record.Archived = true })
	if _, err := p.Ingest(t.Context(), otlp.Pack(Trace(Span{}))); !errors.Is(err, workspace.ErrArchived) {
		t.Fatalf("got %v", err)
	}
}

func TestAScanSkipsMissingTracesAndStopsAtItsDeadlineOrAPanic(t *testing.T) {
	p := New(t)
	first, last := Trace(Span{}), Trace(Span{})
	p.Send(first, last)
	ids := []trace.ID{first[0].TraceID, trace.NewID(), last[0].TraceID}
	view, err := p.View(t.Context())
	must(t, err)
	defer view.Close()
	scan := func(deadline time.Time, visit func(n int)) (int, error) {
		return p.ScanTraces(t.Context(), view.Snapshot, ids, 1, deadline, func() workspace.Visitor {
			return func(n int, _ *workspace.Trace) error {
				visit(n)
				return nil
			}
		})
	}

	var visited []int
	if done, err := scan(time.Time{}, func(n int) { visited = append(visited, n) }); done != 3 || err != nil || !slices.Equal(visited, []int{0, 2}) {
		t.Errorf("did %d and visited %v: %v", done, visited, err)
	}
	if done, err := scan(time.Now(), func(int) { t.Error("visited a trace after the deadline") }); done != 0 || err != nil {
		t.Errorf("did %d after the deadline: %v", done, err)
	}
	_, err = scan(time.Time{}, func(n int) {
		if n == 2 {
			panic("a bug")
		}
	})
	if failure, ok := errors.AsType[*workspace.TraceError](err); !ok || failure.Index != 2 {
		t.Errorf("a panic at the last trace gave %v", err)
	}
}

func TestToolsAndWorkersReleaseALargeTrace(t *testing.T) {
	OnFakeClock(t, func(t *testing.T, p *Project) {
		root := Span{Error: "it failed", Attrs: Args{"user.id": "ann"}}
		for range 30 {
			root.Children = append(root.Children, Span{Input: strings.Repeat(trace.NewID().String()+" ", 1500)})
		}
		large := Trace(root)
		p.Send(large)
		id := ID(large)
		wantInUse := func(want int, after string) {
			t.Helper()
			time.Sleep(5 * time.Second) // The workers finish.
			if got := workspace.TracesInUse(p.Services); got != want {
				t.Fatalf("after %s, %d traces are in use, want %d", after, got, want)
			}
		}
		wantInUse(0, "indexing")
		must(t, p.Read(t.Context(), func(r persistence.Reader) error {
			loaded, err := p.LoadTrace(t.Context(), r, large[0].TraceID)
			defer loaded.Release()
			wantInUse(1, "loading")
			return err
		}))

		incident := p.Call("list_incidents", nil).Get("incidents.0.incident_id").Str
		for tool, arguments := range map[string]Args{
			"search_traces":         nil,
			"get_trace_context":     {"trace_id": id},
			"get_trace_evaluations": {"trace_id": id},
			"outline_trace":         {"trace_id": id},
			"compare_traces":        {"trace_id": id, "other_trace_id": id},
			"list_incident_spans":   {"incident_id": incident, "trace_id": id},
		} {
			p.Call(tool, arguments)
			wantInUse(0, tool)
		}
		p.Fails(fault.NotFound, "list_incident_spans", Args{"incident_id": p.ID, "trace_id": id})
		wantInUse(0, "a failed call")
		Has(t, p.Call("delete_traces", Args{"user_id": []string{"ann"}}), Args{"deleted": 1})
		wantInUse(0, "deleting")
	})
}
