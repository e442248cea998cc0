package clustered

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/callboard/callboard/chaos/process"
)

// backUpAndRestore restores one server's backup into another that has yet to run.
func backUpAndRestore(t *testing.T, from, to *process.Server) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "backup")
	for _, args := range [][]string{
		{"backup", file, "--url", "http://" + from.Addr, "--admin-token", adminToken},
		{"restore", file, "--data", to.Data()},
	} {
		eventually(t, func() error {
			if output, err := exec.CommandContext(t.Context(), binary, args...).CombinedOutput(); err != nil {
				return fmt.Errorf("%s: %w\n%s", args[0], err, output)
			}
			return nil
		})
	}
}

func TestABackupGoesFromASingleNodeToAClusterAndBack(t *testing.T) {
	var cargoes []sampleData
	load := func(server *process.Server) {
		for range 4 {
			cargoes = append(cargoes, storeSampleData(t, server, newProject(t, server)))
		}
	}
	allAt := func(server *process.Server) {
		for _, c := range cargoes {
			c.checkServedBy(t, server)
		}
	}
	single, err := process.Start(t.Context(), shared.Spec)
	must(t, err)
	defer single.Close()
	load(single)

	cluster := &process.Cluster{Spec: shared.Spec}
	t.Cleanup(func() { must(t, cluster.Close()) })
	for range 3 {
		_, err := cluster.Add()
		must(t, err)
	}
	backUpAndRestore(t, single, cluster.Nodes[1].Server)
	must(t, process.StartNodes(t.Context(), cluster.Nodes...))
	r := settled(t, cluster)
	allAt(r.Nodes[0].Server)

	for _, node := range r.Nodes {
		load(node.Server)
		must(t, single.Wipe())
		backUpAndRestore(t, node.Server, single)
		must(t, single.Restart(t.Context()))
		allAt(single)
	}
}
