package clustered

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/chaos/client"
	"github.com/callboard/callboard/chaos/process"
)

// filesHolding lists the files of the nodes' data directories that contain the text.
func filesHolding(text string, nodes ...*process.Node) (paths []string) {
	for _, node := range nodes {
		_ = filepath.WalkDir(node.Data(), func(path string, _ fs.DirEntry, _ error) error {
			// Files come and go under a running node.
			if content, _ := os.ReadFile(path); bytes.Contains(content, []byte(text)) {
				paths = append(paths, path)
			}
			return nil
		})
	}
	return paths
}

func waitUntilErased(t *testing.T, text string, nodes ...*process.Node) {
	t.Helper()
	eventually(t, func() error {
		if paths := filesHolding(text, nodes...); len(paths) > 0 {
			time.Sleep(time.Second)
			return fmt.Errorf("deleted text is still in %v", paths)
		}
		return nil
	})
}

// The shard takes writes throughout, so its log never happens to be empty.
func TestDeletedTextLeavesABusyShardAndAReplicaThatWasAway(t *testing.T) {
	r := threeNodes(t)
	projects := newProjects(t, r.Nodes[0].Server, 2)
	erased, busy := projects[0], projects[1]
	owner, others := r.owner(erased)
	secret := rand.Text() + rand.Text()
	must(t, retryWhileUnavailable(func() error { return export(via(owner, erased), 1, secret) }))
	for _, node := range r.Nodes {
		eventually(t, func() error {
			if filesHolding(secret, node) == nil {
				return fmt.Errorf("the text is not readable on the disk of %s", node.Name)
			}
			return nil
		})
	}

	var writer sync.WaitGroup
	done, written := make(chan struct{}), 0
	stopWriting := sync.OnceFunc(func() {
		close(done)
		writer.Wait()
	})
	defer stopWriting()
	writer.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(20 * time.Millisecond):
			}
			written++
			if err := retryWhileUnavailable(func() error { return export(via(owner, busy), written, "kept") }); err != nil {
				t.Error(err)
			}
		}
	})

	away := others[0]
	away.Kill()
	administer(t, owner.Server, fmt.Sprintf("DELETE /admin/projects/%s/traces?trace_id=%032x", erased.ID, 1), "")
	waitUntilErased(t, secret, owner, others[1])
	must(t, away.Launch())
	waitUntilErased(t, secret, away)

	stopWriting()
	settled(t, r.Cluster)
	must(t, owner.Stop())
	if total := call(t, via(away, busy), "search_traces", client.Params{"query": "kept"}).Get("total").Int(); total != int64(written) {
		t.Errorf("%d of %d traces are left", total, written)
	}
}

func TestAFollowerThatIsShortOfDiskStopsIngestAndNothingElse(t *testing.T) {
	cluster := &process.Cluster{Spec: shared.Spec}
	t.Cleanup(func() { must(t, cluster.Close()) })
	for n := range 3 {
		if n == 2 { // No disk is as large as this reserve.
			cluster.Spec.Env = append(cluster.Spec.Env, "CALLBOARD_DISK_RESERVE=4000000000")
		}
		_, err := cluster.Add()
		must(t, err)
	}
	must(t, process.StartNodes(t.Context(), cluster.Nodes...))
	roomy, short := cluster.Nodes[0], cluster.Nodes[2]

	status := gjson.Parse(administer(t, roomy.Server, "GET /admin/cluster", ""))
	if low := status.Get("nodes.#.disk_low").Raw; low != "[false,false,true]" || status.Get("healthy").Bool() || status.Get("nodes.2.free_bytes").Int() <= 0 {
		t.Errorf("the status is %s", status.Get("{healthy,nodes}"))
	}
	var project client.Project
	for range 9 {
		project = newProject(t, roomy.Server)
		eventually(t, func() error {
			err := export(via(roomy, project), 1, "refused")
			if statusOf(err) != http.StatusServiceUnavailable || !strings.Contains(err.Error(), "disk of the node "+short.Name) {
				return fmt.Errorf("ingest was not refused for the follower's disk: %w", err)
			}
			return nil
		})
		must(t, retryWhileUnavailable(func() error { return calling(project)(short) }))
	}
	administer(t, short.Server, "DELETE /admin/projects/"+project.ID, "")

	must(t, short.Stop())
	project = newProject(t, roomy.Server)
	must(t, retryWhileUnavailable(func() error { return export(via(roomy, project), 1, "stored") }))
}
