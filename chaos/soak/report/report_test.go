package report

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestThePagePlotsSamplesAndFaultsAndKeepsEvidenceAsText(t *testing.T) {
	stem := filepath.Join(t.TempDir(), "soak")
	report := Report{
		Seed: 7, Seconds: 10, Failure: "<script>",
		Faults:  []Fault{{Name: "kill -9", Group: "process", From: 2, To: 3}},
		Samples: []Sample{{At: 5, PerSecond: 25}},
	}
	report.Disk.Method, report.Logs = Tmpfs, []string{"goroutine 1"}
	for _, free := range []int64{9 << 20, 3 << 20, 5 << 20} {
		report.Disk.Observe(free)
	}
	if err := report.Write(stem); err != nil {
		t.Fatal(err)
	}
	for extension, wants := range map[string][]string{
		".html":   {"&lt;script&gt;", `points="500.0,75.0 "`, `class="process" x="200" width="100"`, "used tmpfs", "3 MiB"},
		".json":   {`"seed":7`, `"name":"kill -9"`, `"lowest_free_bytes":3145728`},
		"-n1.log": {"goroutine 1"},
	} {
		written, err := os.ReadFile(stem + extension)
		for _, want := range wants {
			if !strings.Contains(string(written), want) {
				t.Errorf("the %s file lacks %s (%v)", extension, want, err)
			}
		}
	}
}
