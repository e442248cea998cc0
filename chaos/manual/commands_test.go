package manual

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/callboard/callboard/chaos/process"
)

// documentedAddr is the server's address in the pages. The test replaces it with a free one.
const documentedAddr = "127.0.0.1:4318"

// notRun has the commands that a test cannot run, each with the reason.
var notRun = map[string]string{
	"go test ./...":              "it would run this test again",
	"go install ./cmd/callboard": "the test builds that package itself, once, and puts it on PATH",
	`claude "Read the most severe draft fix in Callboard, and explain its root cause."`: "it needs Claude Code and an account",
}

// testedPages lists the pages whose commands are run, with text that those commands must print.
var testedPages = map[string][]string{
	"README.md":                {".claude.json"},
	"docs/getting-started.md":  {"trace_id", ".claude.json"},
	"docs/send-traces.md":      {"cbk_", "At nine.", "Imported 1 span"},
	"docs/export.md":           {"Imported", "to spans.parquet", "to cases.jsonl"},
	"docs/connect-an-agent.md": {".claude.json", "triage_list", `"total"`},
}

func TestTheDocumentedCommandsWork(t *testing.T) {
	for _, program := range []string{"bash", "curl"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("the documented commands need %s: %v", program, err)
		}
	}
	binary, err := process.Build(t.Context(), filepath.Join(repositoryRoot, "cmd/callboard"), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for page, wanted := range testedPages {
		t.Run(page, func(t *testing.T) {
			output := runPage(t, binary, page)
			for _, text := range wanted {
				if !strings.Contains(output, text) {
					t.Errorf("the commands did not print %q:\n%s", text, output)
				}
			}
		})
	}
}

func TestEveryCommandThatIsNotRunIsInAPage(t *testing.T) {
	var commands []string
	for page := range testedPages {
		commands = append(commands, shellCommands(readFile(t, filepath.Join(repositoryRoot, page)))...)
	}
	for command := range notRun {
		if !slices.Contains(commands, command) {
			t.Errorf("no page has the command %s", command)
		}
	}
}

// runPage runs a page's commands as a reader would, and returns their output.
// The server runs in one shell and the other commands, in order, in a second.
// Both start in a new home directory. The first command that fails ends the test.
func runPage(t *testing.T, binary, page string) string {
	t.Helper()
	serve := "callboard serve --demo" // For a page that continues from "Getting started".
	var script []string
	for _, command := range shellCommands(readFile(t, filepath.Join(repositoryRoot, page))) {
		command = strings.Replace(command, "go run ./cmd/callboard ", "callboard ", 1)
		switch {
		case notRun[command] != "":
			t.Logf("not running %s, because %s", command, notRun[command])
		case strings.HasPrefix(command, "callboard serve"):
			serve = command
		default:
			script = append(script, command)
		}
	}

	home := t.TempDir()
	if err := os.CopyFS(home, os.DirFS("testdata")); err != nil {
		t.Fatal(err)
	}
	env := []string{"HOME=" + home, "PATH=" + filepath.Dir(binary) + string(os.PathListSeparator) + os.Getenv("PATH")}
	server, err := process.Start(t.Context(), process.Spec{
		Binary: "/bin/sh",
		Args: func(addr, _ string) []string {
			return []string{"-c", fmt.Sprintf("cd && export CALLBOARD_LISTEN=%s && exec %s", addr, serve)}
		},
		Env: env,
	})
	if err != nil {
		t.Fatal(err)
	}
	defer func() {
		if err := server.Close(); err != nil {
			t.Error(err)
		}
	}()

	const reportFailure = `trap 'echo "failed: $BASH_COMMAND"' ERR` + "\n"
	commands := strings.ReplaceAll(strings.Join(script, "\n"), documentedAddr, server.Addr)
	shell := exec.CommandContext(t.Context(), "bash", "-euo", "pipefail", "-c", reportFailure+commands)
	// CALLBOARD_URL keeps the commands from ever falling back to the default port, where a real server may be.
	shell.Dir, shell.Env = home, append(env, "CALLBOARD_URL=http://"+server.Addr)
	output, err := shell.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", server.WithLogTail(err), output)
	}
	return string(output)
}
