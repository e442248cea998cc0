package format_test

import (
	"archive/zip"
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/callboard/callboard/chaos/durability"
	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/backup"
	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/runtime/dispatch"
	. "github.com/callboard/callboard/tools/toolstest"
)

var write = flag.Bool("write", false, "add this format version's sample to testdata")

const ann = "ann@example.com"

// sampleIDs are the random secrets and ids of a sample. They open nothing else.
type sampleIDs struct {
	Key, OtherKey, Account, Session string
}

// numbered returns the spans of a trace whose id is traceID(n).
func numbered(n byte, root Span) []trace.Record {
	records := TraceAt(time.Date(1999, 12, 31, 23, int(n), 0, 0, time.UTC), root)
	for at := range records {
		records[at].TraceID = trace.ID{15: n}
	}
	return records
}

func traceID(n byte) string { return trace.ID{15: n}.String() }

func refund(n byte) []trace.Record {
	return numbered(n, Span{Name: "support", Input: "Where is my refund?", Output: "It is on its way", Attrs: Args{"user.id": "zoë"}, Children: []Span{
		{Name: "answer", Kind: trace.LLM, At: time.Millisecond, Attrs: Args{"llm.model_name": "small", "llm.token_count.prompt": 70.0, "llm.token_count.completion": 30.0}},
		{Name: "look_up", Kind: trace.Tool, At: 2 * time.Millisecond, Output: "order 4417"},
	}})
}

// TestWriteTheSample is run once for each format version. A sample that has been
// released is never written again.
func TestWriteTheSample(t *testing.T) {
	if !*write {
		t.Skip("run with -write after raising the format version")
	}
	OnFakeClock(t, func(t *testing.T, _ *Project) {
		dir, folder := t.TempDir(), filepath.Join("testdata", fmt.Sprint("v", persistence.FormatVersion))
		durability.Must(t, os.Mkdir(folder, 0o750))
		node := durability.Start(t, dir, persistence.Options{})
		h := addTenants(t, node)
		addFinishedWork(t, node.ClientFor(h.Key))
		durability.Must(t, node.ClientFor(h.OtherKey).Send(numbered(1, Span{Name: "elsewhere"})))
		time.Sleep(10 * time.Second)
		node.Close()

		node = durability.Start(t, dir, persistence.Options{}, durability.WithoutWorkers)
		h.Session = addUnfinishedWork(t, node, node.ClientFor(h.Key))
		time.Sleep(2 * time.Second)
		durability.Must(t, node.Directory.Flush(t.Context()))
		var exported, archived bytes.Buffer
		durability.Must(t, backup.Write(t.Context(), &exported, backup.Local(node.Store)))
		node.Close()
		archive := zip.NewWriter(&archived)
		durability.Must(t, archive.AddFS(os.DirFS(dir)))
		durability.Must(t, archive.Close())
		encoded, err := wire.Marshal(h)
		durability.Must(t, err)
		for name, content := range map[string][]byte{"store.zip": archived.Bytes(), "store.backup": exported.Bytes(), "handles.json": encoded} {
			durability.Must(t, os.WriteFile(filepath.Join(folder, name), content, 0o600))
		}
	})
}

func addTenants(t *testing.T, node *durability.Node) (h sampleIDs) {
	durability.Must(t, node.Directory.CreateFirst(t.Context(), "shop", func(secret string) error {
		h.Key = secret
		return nil
	}))
	org := node.Directory.AllOrgs()[0].ID
	_, err := node.Directory.CreateMember(t.Context(), directory.Member{Org: org, Email: ann})
	durability.Must(t, err)
	_, h.Account, err = node.Directory.CreateAccount(t.Context(), directory.Credential{Org: org, Name: "robot", Scopes: directory.ReadTraces})
	durability.Must(t, err)
	h.OtherKey = node.NewKey("other")
	_, err = node.Directory.UpdateProject(t.Context(), node.ClientFor(h.OtherKey).Project, func(p *directory.Project) error {
		p.Retention, p.Limits.CallsPerMinute = new(directory.Duration(30*24*time.Hour)), new(7)
		return nil
	})
	durability.Must(t, err)
	return h
}

// addFinishedWork leaves traces 1 to 8, of which 6 to 8 have failed and made a fix.
// Trace 1 grows and trace 9 is deleted after their segment is written.
func addFinishedWork(t *testing.T, c durability.Client) {
	c.Call("create_detection_group", Args{"name": "Orders"})
	c.Call("create_detection", c.Detection("Order numbers", `order \d+`))
	first := refund(1)
	sent := [][]trace.Record{first[:2], refund(2), refund(3), refund(4), refund(5), refund(9)}
	for n := byte(6); n <= 8; n++ {
		sent = append(sent, numbered(n, Span{Name: "checkout", Children: []Span{{Name: "charge", Kind: trace.Tool, Error: "the vault of Zanzibar is sealed"}}}))
	}
	durability.Must(t, c.Send(sent...))
	time.Sleep(10 * time.Second)
	durability.Must(t, c.Send(first[2:]))
	durability.Must(t, c.Send([]trace.Record{{TraceID: first[2].TraceID, ID: first[2].ID, Log: &trace.Log{Time: first[2].Start, Severity: "WARN", Body: trace.String("cache miss")}}}))
	c.Call("log_evaluation", Args{"trace_id": traceID(1), "question": "Helpful?", "response": Args{"value": "yes", "score": 0.75, "author": ann}})
	c.Call("delete_traces", Args{"trace_id": []string{traceID(9)}})
	fix := c.Call("triage_list", nil).Get("triage_cards.0.triage_id").Str
	c.Call("triage_update", Args{"triage_id": fix, "user_email": ann, "recommended_action_md": "Unseal it"})
	c.Call("triage_accept", Args{"triage_id": fix, "user_email": ann})
}

// addUnfinishedWork leaves trace 10 unindexed, a backfill, and a session that has made a call.
func addUnfinishedWork(t *testing.T, node *durability.Node, c durability.Client) (session string) {
	c.Call("create_detection", c.Detection("On its way", "on its way"))
	durability.Must(t, c.Send(refund(10)))
	const initialize = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-03-26"}}`
	opened, err := node.Post(t.Context(), &dispatch.Request{Caller: c.Caller, Body: []byte(initialize)}, nil)
	durability.Must(t, err)
	whoami(t, node, c, opened.Session.String())
	return opened.Session.String()
}

func whoami(t *testing.T, node *durability.Node, c durability.Client, session string) dispatch.Response {
	const call = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"whoami","arguments":{}}}`
	response, err := node.Post(t.Context(), &dispatch.Request{Caller: c.Caller, Session: session, Body: []byte(call)}, nil)
	durability.Must(t, err)
	return response
}
