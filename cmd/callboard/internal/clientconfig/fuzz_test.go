package clientconfig

import (
	"bytes"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"
)

// fuzzEditor checks that an edit sets the entry, keeps the meaning of all else,
// and has nothing left to do the second time.
func fuzzEditor(f *testing.F, c Client, decode func([]byte, any) error, seeds ...string) {
	for _, seed := range seeds {
		f.Add([]byte(seed))
	}
	edit := func(text []byte) ([]byte, error) {
		return c.edit(bytes.Clone(text), c.serversField, func(old table) table { return c.entry(server, old) })
	}
	split := func(text []byte) (entry table, rest string, err error) {
		var file table
		err = decode(bytes.Clone(text), &file)
		list, _ := file[c.serversField].(table)
		entry, _ = list[entryName].(table)
		delete(list, entryName)
		delete(file, c.serversField)
		return entry, fmt.Sprint(file, list), err
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		edited, err := edit(text)
		_, before, unreadable := split(text)
		if err != nil || unreadable != nil {
			return
		}
		if entry, after, err := split(edited); err != nil || entry["url"] != server.URL || after != before {
			t.Fatalf("the file became %q: %v", edited, err)
		}
		if again, err := edit(edited); err != nil || !bytes.Equal(again, edited) {
			t.Fatalf("%q became %q: %v", edited, again, err)
		}
	})
}

func FuzzEditJSON(f *testing.F) {
	decode := func(text []byte, into any) error {
		plain, err := hujson.Standardize(text)
		if err != nil {
			return err
		}
		return json.Unmarshal(plain, into)
	}
	fuzzEditor(f, Clients["vscode"], decode, "{}", "// a\r\n{\"servers\": {\"a\": 1, /* b */ }, // c\r\n}",
		`{"servers": {"callboard": {"timeout": 1.5, "headers": {"x-api-key": "k", "a": "b"}}}, "z": [null]}`)
}

func FuzzEditTOML(f *testing.F) {
	fuzzEditor(f, Clients["codex"], toml.Unmarshal, "", "a = 1 # b\r\n[mcp_servers]\r\ncallboard.url = 'x'\r\nc = {d = [1]}",
		"[mcp_servers.callboard]\nt = 1.5\n# a\n[z]\ns = '''\n[y]'''\n[mcp_servers.callboard.http_headers]\nb = 'c'\n[[w]]\n")
}
