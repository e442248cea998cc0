package clientconfig

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

var server = Server{URL: "u", Key: "secret"}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o640); err != nil {
		t.Fatal(err)
	}
}

func read(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}

func TestTheRestOfTheFileIsKept(t *testing.T) {
	const tomlEntry = "[mcp_servers.callboard]\nurl = 'u'\n\n[mcp_servers.callboard.http_headers]\nAuthorization = 'Bearer secret'\n"
	const jsonEntry = "\t\t\"callboard\": {\n\t\t\t\"headers\": {\n\t\t\t\t\"Authorization\": \"Bearer secret\"\n\t\t\t},\n\t\t\t\"type\": \"http\",\n\t\t\t\"url\": \"u\"\n\t\t}\n"
	for _, c := range []struct{ client, before, after string }{
		{"vscode", "// mine\n{\n\t\"z\": 1.0,\n\t\"servers\": {\n\t\t\"a\": {}, // first\n\t},\n} // last", "// mine\n{\n\t\"z\": 1.0,\n\t\"servers\": {\n\t\t\"a\": {}, // first\n" + jsonEntry + "\t},\n} // last"},
		{"claude-code", "{\n\t\"n\": 12345678901234567890\n}\n", "{\n\t\"n\": 12345678901234567890,\n\t\"mcpServers\": {\n" + jsonEntry + "\t}\n}\n"},
		{"claude-code", "{\n\t\"mcpServers\": {\n\t\t\"callboard\": {\"command\": \"x\", \"headers\": {\"X-Api-Key\": \"old\"}}\n\t}\n}", "{\n\t\"mcpServers\": {\n" + jsonEntry + "\t}\n}"},
		{"codex", "", tomlEntry},
		{"codex", "# mine\nnote = '''\n[mcp_servers.callboard]\n'''", "# mine\nnote = '''\n[mcp_servers.callboard]\n'''\n\n" + tomlEntry},
		{"codex", "[mcp_servers]\ncallboard = {url = 'old'}\na = {url = 'a'}\n", "[mcp_servers]\na = {url = 'a'}\n" + tomlEntry},
		{
			"codex", "# ours\n[mcp_servers.\"callboard\"]\nbearer_token_env_var = 'K'\ntool_timeout_sec = 9\n\n# next\n[z]\nb = [\n1]\n",
			"# ours\n" + strings.Replace(tomlEntry, "url", "tool_timeout_sec = 9\nurl", 1) + "\n# next\n[z]\nb = [\n1]\n",
		},
	} {
		windows := func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }
		for before, after := range map[string]string{c.before: c.after, windows(c.before): windows(c.after)} {
			if before == "\ufeff" {
				continue
			}
			path := filepath.Join(t.TempDir(), "file")
			write(t, path, before)
			for _, changes := range []bool{true, false} {
				done, err := Clients[c.client].Add(t.Context(), path, server)
				if err != nil || done.Changed != changes || read(path) != after {
					t.Errorf("%+v, %v:\n%q\nwant:\n%q", done, err, read(path), after)
				}
			}
			if info, err := os.Stat(path); err != nil || info.Mode() != 0o600 {
				t.Errorf("others can read the key: %v", err)
			}
		}
	}
}

func TestAFileThatCannotBeEditedIsLeftAlone(t *testing.T) {
	for _, c := range []struct{ client, text, want string }{
		{"cursor", "{\n\"a\": }", "line 2"},
		{"cursor", "[]", "not a JSON object"},
		{"cursor", `{"mcpServers": []}`, "not an object"},
		{"codex", "a = 1\nb = ", "line 2"},
		{"codex", "mcp_servers = {a = {url = 'a'}}", "[mcp_servers.NAME]"},
	} {
		path := filepath.Join(t.TempDir(), "file")
		write(t, path, c.text)
		if _, err := Clients[c.client].Add(t.Context(), path, server); err == nil || !strings.Contains(err.Error(), c.want) || read(path) != c.text {
			t.Errorf("%s: %v", c.text, err)
		}
	}
}

func TestTheKeyCannotBeCommitted(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Chdir(t.TempDir())
	git := func(args ...string) string {
		output, err := exec.Command("git", args...).CombinedOutput()
		if err != nil {
			t.Fatalf("git %s: %s", args, output)
		}
		return string(output)
	}
	git("init")
	write(t, "tracked.json", "{}")
	write(t, ".gitignore", "!wanted.json\n")
	git("add", ".")
	link := filepath.Join(t.TempDir(), "link")
	if target, err := filepath.Abs("tracked.json"); err != nil || os.Symlink(target, link) != nil {
		t.Fatal("cannot make a link")
	}
	for path, allowed := range map[string]bool{"a [b]/.cursor/mcp.json": true, "tracked.json": false, link: false, "wanted.json": false} {
		_, err := Clients["cursor"].Add(t.Context(), path, server)
		if (err == nil) != allowed || strings.Contains(read(path), server.Key) != allowed {
			t.Errorf("%s: %v", path, err)
		}
	}
	if git("add", "."); git("ls-files") != ".gitignore\ntracked.json\n" {
		t.Errorf("git would commit %s", git("ls-files"))
	}
	t.Setenv("PATH", "")
	if _, err := Clients["cursor"].Add(t.Context(), "new.json", server); err == nil {
		t.Error("without git, the key was written into a repository")
	}
}
