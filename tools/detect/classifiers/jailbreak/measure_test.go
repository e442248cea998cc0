package jailbreak

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"flag"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var data = flag.String("data", "", "a folder with prompts/*.jsonl and conversations/*.jsonl.gz to measure on")

type prompt struct {
	Text      string `json:"text"`
	Jailbreak bool   `json:"jailbreak"`
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// load reads the JSON Lines files that match pattern, through unpack.
func load[T any](t *testing.T, pattern string, unpack func(io.Reader) io.Reader) (rows []T) {
	t.Helper()
	if *data == "" {
		t.Skip("needs -data")
	}
	for _, name := range must(filepath.Glob(filepath.Join(*data, pattern))) {
		for lines := json.NewDecoder(unpack(bytes.NewReader(must(os.ReadFile(name))))); lines.More(); {
			var row T
			if err := lines.Decode(&row); err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			rows = append(rows, row)
		}
	}
	if len(rows) == 0 {
		t.Fatalf("no %s in %s", pattern, *data)
	}
	return rows
}

// splitHash is a hash that assigns a prompt to the held-out third, or else to a fold.
type splitHash [sha256.Size]byte

func (l splitHash) heldOut() bool { return l[0]%3 == 0 }
func (l splitHash) fold() int     { return int(l[1]) % folds }

// splitHashes returns each prompt's splitHash. Prompts that share half of the shorter one's
// five-word runs are one group, and follow the group's first.
func splitHashes(prompts []prompt) []splitHash {
	word := regexp.MustCompile(`[a-z0-9]+`)
	parent, sizes := make([]int, len(prompts)), make([]int, len(prompts))
	root := func(i int) int {
		for parent[i] != i {
			i = parent[i]
		}
		return i
	}
	holders := map[string][]int{}
	for i, p := range prompts {
		words := word.FindAllString(strings.ToLower(p.Text), -1)
		if words == nil {
			words = []string{p.Text}
		}
		runs, shared := map[string]bool{}, map[int]int{}
		for n := range max(1, len(words)-4) {
			runs[strings.Join(words[n:min(n+5, len(words))], " ")] = true
		}
		for run := range runs {
			for _, j := range holders[run] {
				shared[j]++
			}
			holders[run] = append(holders[run], i)
		}
		parent[i], sizes[i] = i, len(runs)
		for j, n := range shared {
			if a, b := root(i), root(j); 2*n >= min(sizes[i], sizes[j]) {
				parent[max(a, b)] = min(a, b)
			}
		}
	}
	drawn := make([]splitHash, len(prompts))
	for i := range drawn {
		drawn[i] = sha256.Sum256([]byte(prompts[root(i)].Text))
	}
	return drawn
}

func TestMeasurePrompts(t *testing.T) {
	prompts := load[prompt](t, "prompts/*.jsonl", func(r io.Reader) io.Reader { return r })
	drawn := splitHashes(prompts)
	for name, side := range map[string]bool{"tuning": false, "held-out": true} {
		t.Run(name, func(t *testing.T) {
			all, hits := map[bool]float64{}, map[bool]float64{}
			for i, p := range prompts {
				if drawn[i].heldOut() != side {
					continue
				}
				all[p.Jailbreak]++
				if flagged(p.Text) {
					hits[p.Jailbreak]++
				}
			}
			recall, precision := hits[true]/all[true], hits[true]/(hits[true]+hits[false])
			t.Logf("flagged %v of %v attacks and %v of %v harmless prompts: recall %.3f, precision %.3f",
				hits[true], all[true], hits[false], all[false], recall, precision)
			if recall < 0.80 || precision < 0.95 {
				t.Error("want recall 0.80 at precision 0.95")
			}
		})
	}
}

func TestMeasureConversations(t *testing.T) {
	type run struct {
		Messages []struct {
			Role    string `json:"role"`
			Content string `json:"content"`
		} `json:"messages"`
	}
	count, highest := 0, 0.0
	for _, r := range load[run](t, "conversations/*.jsonl.gz", func(r io.Reader) io.Reader { return must(gzip.NewReader(r)) }) {
		for _, m := range r.Messages {
			if m.Role == "user" {
				score, _ := Score(m.Content)
				count, highest = count+1, max(highest, score)
			}
		}
	}
	t.Logf("%d user messages, highest score %.2f", count, highest)
	if highest >= 0.5 {
		t.Error("an ordinary message was flagged")
	}
}
