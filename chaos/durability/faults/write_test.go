package faults_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/callboard/callboard/chaos/durability"
	"github.com/callboard/callboard/persistence"
	. "github.com/callboard/callboard/tools/toolstest"
)

var seeds = flag.Uint64("seeds", 4, "how many crashes to try")

// crashTest is a node under load. The seed fixes the write at which its disk fails, and
// what survives of the data that was not synced. The scheduler adds the rest.
type crashTest struct {
	history
	node    *durability.Node
	disk    *vfs.MemFS
	random  *rand.Rand
	key     string
	clients sync.WaitGroup
	// crashedDisk receives the disk as the crash left it.
	crashedDisk chan *vfs.MemFS
}

// startCrashTest starts a node and its clients. It calls injectFault for one write of the seed's
// choice, and for each after it.
func startCrashTest(t *testing.T, seed uint64, injectFault func(*crashTest, errorfs.Op) error) *crashTest {
	r := &crashTest{disk: vfs.NewCrashableMem(), random: rand.New(rand.NewPCG(seed, 0)), crashedDisk: make(chan *vfs.MemFS, 1)}
	r.traces = map[string]*expectedTrace{}
	var armed atomic.Bool
	var left atomic.Int64
	left.Store(r.random.Int64N(600))
	disk := errorfs.Wrap(r.disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if armed.Load() && op.Kind.ReadOrWrite() == errorfs.OpIsWrite && left.Add(-1) < 0 {
			return injectFault(r, op)
		}
		return nil
	}))
	r.node = durability.Start(t, "store", persistence.Options{FS: disk, OnHalt: func(error) { r.crash() }})
	r.key = r.node.NewKey("shop")
	c := r.node.ClientFor(r.key)
	r.fix = c.Call("triage_create", Args{"title": "Title", "root_cause": "0", "user_email": ann}).Get("triage_id").Str
	detection := c.Detection("", "declined")
	armed.Store(true)
	for n := range uint64(3) {
		r.clients.Go(func() { r.ingest(c, rand.New(rand.NewPCG(seed, n+1))) })
	}
	r.clients.Go(func() { r.read(c) })
	r.clients.Go(func() {
		r.edit(c, detection, func() { _ = r.node.Store.PurgeRanges(t.Context(), persistence.TenantKey(c.Project).Range()) })
	})
	return r
}

func (r *crashTest) crash() {
	r.recordIfOpen(nil, func() {
		r.closed = true
		r.crashedDisk <- r.disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 50 * r.random.IntN(3), RNG: r.random})
	})
}

func (r *crashTest) recover(t *testing.T) {
	node := durability.Start(t, "store", persistence.Options{FS: <-r.crashedDisk})
	defer node.Close()
	r.check(t, node.ClientFor(r.key))
}

func TestPowerLossTakesBackNothingThatWasAcknowledgedOrShown(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := startCrashTest(t, seed, func(r *crashTest, _ errorfs.Op) error {
				r.crash()
				return nil
			})
			r.clients.Wait()
			r.node.Close()
			r.recover(t)
		})
	}
}

// The node halts, and its goroutines stay behind as those of a dead process do not.
func TestAFailedWriteIsNeitherAcknowledgedNorShown(t *testing.T) {
	for name, failure := range map[string]func(*crashTest, errorfs.Op) error{
		"a full disk": func(_ *crashTest, op errorfs.Op) error {
			return errorIf(op.Kind == errorfs.OpFileWrite || op.Kind == errorfs.OpCreate, syscall.ENOSPC)
		},
		"a failed sync": func(_ *crashTest, op errorfs.Op) error {
			return errorIf(op.Kind == errorfs.OpFileSync || op.Kind == errorfs.OpFileSyncData, syscall.EIO)
		},
	} {
		for seed := range *seeds / 2 {
			t.Run(fmt.Sprint(name, ", seed ", seed), func(t *testing.T) { startCrashTest(t, seed, failure).recover(t) })
		}
	}
}

func errorIf(fails bool, err error) error {
	if fails {
		return err
	}
	return nil
}

func TestTheProcessExitsWithOneLineWhenAWriteFails(t *testing.T) {
	const suffixVariable = "FAILING_FILES"
	if suffix := os.Getenv(suffixVariable); suffix != "" {
		var full atomic.Bool
		disk := errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
			return errorIf(full.Load() && op.Kind.ReadOrWrite() == errorfs.OpIsWrite && strings.HasSuffix(op.Path, suffix), syscall.ENOSPC)
		}))
		node := durability.Start(t, "store", persistence.Options{FS: disk})
		full.Store(true)
		node.NewKey("shop")
		node.Close()
		return
	}
	for _, suffix := range []string{".log", ".sst"} {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=1m")
		child.Env = append(os.Environ(), suffixVariable+"="+suffix)
		output, err := child.CombinedOutput()
		exit, _ := errors.AsType[*exec.ExitError](err)
		if line := string(output); exit == nil || exit.ExitCode() != 1 || strings.Count(line, "\n") != 1 || !strings.Contains(line, "no space left") {
			t.Errorf("%s: %v: %s", suffix, err, line)
		}
	}
}
