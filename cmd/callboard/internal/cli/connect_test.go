package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestConnectWritesOnlyAKeyThatWorks(t *testing.T) {
	u, home := userOfNewServer(t), t.TempDir()
	t.Chdir(t.TempDir())
	t.Setenv("HOME", home)
	for _, moved := range []string{"XDG_CONFIG_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME"} {
		t.Setenv(moved, "")
	}
	settings, _ := os.UserConfigDir()
	key := u.json("key create").Get("key").Str
	for line, path := range map[string]string{
		"connect claude-code":    filepath.Join(home, ".claude.json"),
		"connect cursor":         filepath.Join(home, ".cursor/mcp.json"),
		"connect codex":          filepath.Join(home, ".codex/config.toml"),
		"connect vscode":         filepath.Join(settings, "Code/User/mcp.json"),
		"connect vscode --local": ".vscode/mcp.json",
	} {
		if strings.Contains(u.expectOutput(line+" --key "+key, "Added", "project default"), key) {
			t.Errorf("%s printed the key", line)
		}
		u.expectFailure(line+" --key wrong", "was not changed")
		u.expectOutput(line+" --key "+key, "already")
		text, _ := os.ReadFile(path)
		if info, err := os.Stat(path); err != nil || info.Mode() != 0o600 || !strings.Contains(string(text), "Bearer "+key) {
			t.Errorf("%s: %v: %s", line, err, text)
		}
	}
	u.expectFailure("connect emacs", "claude-code")
}
