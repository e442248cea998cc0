package signature

import (
	"testing"

	"github.com/callboard/callboard/protocol/ident"
)

// FuzzStoredName checks that any name can be read, and that a signature's name then stays the same.
func FuzzStoredName(f *testing.F) {
	f.Add(Stored{Signature: Signature{Workflow: "chat", Step: "lookup", Template: "timed out", Cured: true}, FormerID: ident.ID{1}}.Name())
	f.Add("chat" + separator + separator + "lookup" + separator + "timed out")
	f.Fuzz(func(t *testing.T, name string) {
		stored := Parse(ident.ID{}, name).Name()
		if again := Parse(ident.ID{}, stored).Name(); again != stored {
			t.Fatalf("%q came back as %q", stored, again)
		}
	})
}
