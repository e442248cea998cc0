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

func TestConnectWithOAuthWritesNoSecret(t *testing.T) {
	u := userOfNewServer(t)
	t.Chdir(t.TempDir())
	t.Setenv("CALLBOARD_KEY", u.json("key create").Get("key").Str)
	for _, app := range []string{"claude-code", "cursor", "vscode", "codex"} {
		line := "connect " + app + " --file " + app
		u.expectOutput(line)
		if err := os.Chmod(app, 0o644); err != nil {
			t.Fatal(err)
		}
		u.expectOutput(line+" --oauth", "Added", "no secret")
		u.expectOutput(line+" --oauth", "already")
		text, _ := os.ReadFile(app)
		if !strings.Contains(string(text), os.Getenv("CALLBOARD_URL")+"/mcp") || strings.Contains(string(text), "cbk_") || strings.Contains(string(text), "Authorization") {
			t.Errorf("%s must have the address and no key:\n%s", app, text)
		}
		if info, err := os.Stat(app); err != nil || info.Mode() != 0o644 {
			t.Errorf("%s did not keep its mode: %v", app, err)
		}
	}
}

func TestConnectWithOAuthRefusesAnAddressThatIsNotThePublicOne(t *testing.T) {
	u := userOfNewServer(t, "--public-url", "https://callboard.example.com")
	file := filepath.Join(t.TempDir(), "mcp.json")
	u.expectFailure("connect cursor --oauth --file "+file, "https://callboard.example.com/mcp")
	if _, err := os.Stat(file); err == nil {
		t.Error("it wrote an address at which no client can sign in")
	}
}
