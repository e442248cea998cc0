package clustered

import (
	"cmp"
	"fmt"
	"os/exec"
	"strings"
	"testing"
)

func TestAnExportIsTheSameThroughEveryNode(t *testing.T) {
	r := threeNodes(t)
	project := newProject(t, r.Nodes[0].Server)
	const traces = 5
	for n := 1; n <= traces; n++ {
		eventually(t, func() error { return export(via(r.Nodes[n%len(r.Nodes)], project), n, fmt.Sprint("crate ", n)) })
	}
	var first string
	for _, node := range r.Nodes {
		output, err := exec.CommandContext(t.Context(), binary, "export", "-", "--url", "http://"+node.Addr, "--key", project.Key).Output()
		must(t, err)
		if first = cmp.Or(first, string(output)); string(output) != first || strings.Count(first, "crate ") != traces {
			t.Errorf("through %s:\n%s", node.Name, output)
		}
	}
}
