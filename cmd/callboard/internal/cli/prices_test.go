package cli

import (
	"os"
	"path/filepath"
	"testing"
)

func TestEachPricesFileIsReadAsAPath(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("CALLBOARD_DATA", filepath.Join(home, "data"))
	if err := os.WriteFile(filepath.Join(home, "good.json"), []byte(`{}`), 0o600); err != nil {
		t.Fatal(err)
	}
	const serve = "serve --listen 127.0.0.1:0"
	missing := filepath.Join(home, "a,b.json")
	user{T: t}.expectFailure(serve+" --prices=~/good.json --prices=~/a,b.json", missing)
	user{T: t}.expectFailure(serve+" --prices=~/a,b.json --prices=~/good.json", missing)
	t.Setenv("CALLBOARD_PRICES", "~/a,b.json")
	user{T: t}.expectFailure(serve, missing)
}
