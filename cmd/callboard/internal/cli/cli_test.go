package cli

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/runtime/server/servertest"
)

// user types commands. No argument of theirs holds a space.
type user struct {
	*testing.T
	stdin string
}

func (u user) run(line string) (stdout, stderr string, status int) {
	var out, errs strings.Builder
	status = Run(u.Context(), strings.Fields(line), Stdio{strings.NewReader(u.stdin), &out, &errs})
	return out.String(), errs.String(), status
}

// expectOutput runs a command that must succeed and print each of the phrases.
func (u user) expectOutput(line string, phrases ...string) string {
	u.Helper()
	stdout, stderr, status := u.run(line)
	if status != exitOK {
		u.Fatalf("%s: status %d: %s", line, status, stderr)
	}
	for _, phrase := range phrases {
		if !strings.Contains(stdout, phrase) {
			u.Errorf("%s: no %q in:\n%s", line, phrase, stdout)
		}
	}
	return stdout
}

func (u user) json(line string) gjson.Result {
	u.Helper()
	return gjson.Parse(u.expectOutput(line + " --json"))
}

// awaitIndex searches until the index is complete. Each search waits for it a while.
func (u user) awaitIndex(flags string) {
	u.Helper()
	for complete := false; !complete; {
		complete = u.json("call search_traces " + flags).Get("index_complete").Bool()
	}
}

// expectFailure runs a command that must fail with one line that holds the phrase.
func (u user) expectFailure(line, phrase string) {
	u.Helper()
	_, stderr, status := u.run(line)
	if status == exitOK || !strings.Contains(stderr, phrase) || strings.Count(stderr, "\n") != 1 {
		u.Errorf("%s: status %d, and not one line with %q: %s", line, status, phrase, stderr)
	}
}

// userOfNewServer starts a server with any flags of `callboard serve`, and points the commands at it.
func userOfNewServer(t *testing.T, flags ...string) user {
	s := servertest.Start(t, flags...)
	t.Setenv("CALLBOARD_URL", s.URL())
	t.Setenv("CALLBOARD_DATA", s.Config.Data)
	t.Setenv("CALLBOARD_ADMIN_TOKEN", servertest.AdminToken)
	return user{T: t}
}

func TestEveryCommandHasHelpWithAnExampleThatParses(t *testing.T) {
	var visit func(*kong.Node)
	visit = func(parent *kong.Node) {
		for _, node := range parent.Children {
			example := node.Tag.Get("example")
			user{T: t}.expectOutput(node.Path()+" --help", "callboard "+example)
			if _, err := newParser().Parse(strings.Fields(strings.ReplaceAll(example, ": ", ":"))); err != nil || !strings.HasPrefix(example, node.Path()) {
				t.Errorf("%s has the example %q: %v", node.Path(), example, err)
			}
			visit(node)
		}
	}
	visit(newParser().Model.Node)
	user{T: t}.expectOutput("", "serve", "service-account")
	user{T: t}.expectFailure("key create --access root", "callboard key create --help")
}

func TestATildeInAPathIsTheHomeFolder(t *testing.T) {
	t.Setenv("HOME", "/home/ann")
	t.Setenv("CALLBOARD_DATA", "~/traces")
	user{T: t}.expectFailure("status", "/home/ann/traces/admin-token")
	user{T: t}.expectFailure("status --data=~/other", "/home/ann/other/admin-token")
}

func TestRecordsAreChosenByNameOrAsTheOnlyOne(t *testing.T) {
	u := userOfNewServer(t)
	u.expectOutput("key create laptop", "laptop", "default", "cbk_")
	u.expectOutput("project create shop --repo acme/shop", "acme/shop")
	u.expectFailure("key create", "choose one with --project")
	u.expectOutput("org create acme --sessions 9", "sessions=9")
	u.expectFailure("project create shop", "choose one with --org")
	id := u.json("project create shop --org ACME").Get("id").Str
	u.expectFailure("project delete shop", "give an id")
	u.expectFailure("project delete "+id+" --org default", "there is no project")
	u.expectOutput("key create --project shop --org acme --access ingest", "ingest")
	u.expectOutput("project delete "+id, id)
	u.expectOutput("key list --org acme", "No keys")

	u.expectOutput("member create Ann@Example.com --org acme", "ann@example.com")
	u.expectFailure("member create ann@example.com --org acme", "already a member")
	u.expectOutput("member delete ann@example.com")
	u.expectOutput("org update acme --name apex --sessions default", "apex")
	u.expectOutput("org delete apex")
	if names := u.json("org list").Get("items.#.name|@ugly").Raw; names != `["default"]` {
		t.Errorf("organizations left: %s", names)
	}
}

func TestAnUpdateChangesOnlyWhatItsFlagsName(t *testing.T) {
	u := userOfNewServer(t)
	t.Setenv("CALLBOARD_CALLS_PER_MINUTE", "7")
	u.expectFailure("project update default", "nothing to change")
	u.expectOutput("project update default --sessions 3 --storage-bytes 1000 --retention 30d --archived", "30d", "true")
	got := u.json("project update default --storage-bytes default --retention default --no-archived")
	if got := got.Get("[limits,retention,is_archived]|@ugly").Raw; got != `[{"sessions":3},false]` {
		t.Errorf("limits, retention and archived are %s", got)
	}
}

func TestServiceAccountsReadOnlyWhatIsGranted(t *testing.T) {
	u := userOfNewServer(t)
	account := u.json("service-account create ci --scopes traces:read --projects default")
	call := "call whoami --key " + account.Get("token").Str + " --project-id " + account.Get("project_ids.0").Str
	u.expectOutput(call, "default")
	u.expectOutput("service-account update ci --projects=")
	u.expectFailure(call, "Project not allowed")
	u.expectOutput("service-account update ci --all-projects", "all", "traces:read")
	u.expectOutput(call)
	u.expectOutput("service-account delete ci")
	u.expectFailure(call, "CALLBOARD_KEY")
}

func TestCallSaysWhatWentWrong(t *testing.T) {
	u := userOfNewServer(t)
	u.expectFailure("call whoami {query:1}", "one JSON object")
	u.expectFailure("call no_such_tool", `"no_such_tool" for this key`)
	u.expectFailure("call get_trace_context", "invalid_argument")
	u.expectOutput("call", "search_traces")
	u.expectOutput("call search_traces --describe", "query (string")
	u.expectFailure("call no_such_tool --describe", "lists them")
	user{t, "\ufeff{}\r\n"}.expectOutput("call whoami -", "project_name:")
	u.expectOutput("project update default --calls-per-minute 1")
	u.expectFailure("call whoami", "try again in")
}

// readySignal closes its channel when the server logs that it is ready.
type readySignal chan struct{}

func (ready readySignal) Write(line []byte) (int, error) {
	if strings.Contains(string(line), "msg=ready") {
		close(ready)
	}
	return len(line), nil
}

func TestCommandsFindAServerThroughItsDataDirectory(t *testing.T) {
	data := filepath.Join(t.TempDir(), "data")
	t.Setenv("CALLBOARD_DATA", data)
	u := user{T: t}
	u.expectFailure("status", "--data")

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	ready, exit := make(readySignal), make(chan int, 1)
	var output, log strings.Builder
	go func() {
		exit <- Run(ctx, []string{"serve", "--demo", "--listen", "127.0.0.1:0"}, Stdio{Out: &output, Err: io.MultiWriter(&log, ready)})
	}()
	select {
	case <-ready:
	case status := <-exit:
		t.Fatalf("serve ended with status %d: %s", status, log.String())
	}
	u.expectOutput("status", "sessions:", "0/256", "0/128", "0/60")
	u.awaitIndex("")
	u.expectOutput(`call search_traces {"query":"gateway"}`, "checkout")

	stop()
	if status := <-exit; status != exitOK {
		t.Errorf("serve ended with status %d: %s", status, log.String())
	}
	u.expectFailure("status", "callboard serve")
	if ignored, err := os.ReadFile(filepath.Join(data, ".gitignore")); string(ignored) != "*\n" {
		t.Errorf("git could commit the secrets: %v", err)
	}
	for _, file := range []string{"first-key", "admin-token"} {
		secret, err := os.ReadFile(filepath.Join(data, file))
		if err != nil || strings.Contains(output.String()+log.String(), strings.TrimSpace(string(secret))) {
			t.Errorf("%s is missing, or was printed off a terminal: %v", file, err)
		}
	}
}
