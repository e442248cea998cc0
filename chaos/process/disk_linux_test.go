package process

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// shell runs a script in place of a server, and waits until it has printed "started".
func shell(t *testing.T, script string) *Server {
	t.Helper()
	server, err := New(Spec{Binary: "sh", PipeLog: true, Args: func(_, home string) []string { return []string{"-c", script, "sh", home} }})
	must(t, err)
	t.Cleanup(func() { must(t, server.Close()) })
	must(t, server.Launch())
	awaitLog(t, server, "started")
	return server
}

func awaitLog(t *testing.T, server *Server, want string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !strings.Contains(server.Log(), want); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("the log lacks %q: %s", want, server.Log())
		}
	}
}

func TestATmpfsFillsAndEmptiesAndIsUnmountedOnClose(t *testing.T) {
	if !CanMount() {
		t.Skip("this process may not mount")
	}
	server, err := New(Spec{TmpfsBytes: 5 << 20})
	must(t, err)
	defer server.Close()
	write := func() error { return os.WriteFile(filepath.Join(server.Data(), "file"), []byte("x"), 0o600) }
	filler, err := server.FillDisk()
	must(t, err)
	if err := write(); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("a write to the full disk got %v", err)
	}
	must(t, filler.Close())
	must(t, write())
	must(t, server.Wipe())
	if free, err := server.FreeBytes(); free != 5<<20 {
		t.Errorf("%d bytes are free after a wipe (%v)", free, err)
	}
	must(t, server.Close())
	if _, err := os.Stat(server.Data()); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the mount point is still there (%v)", err)
	}
}

func TestASharedDiskIsNeverFilled(t *testing.T) {
	server, err := New(Spec{})
	must(t, err)
	defer server.Close()
	if _, err := server.FillDisk(); err == nil || !strings.Contains(err.Error(), "tmpfs") {
		t.Errorf("got %v", err)
	}
}

func TestInjectedWriteErrorsBeginAndEndAndSpareTheLog(t *testing.T) {
	server := shell(t, `trap '' XFSZ; echo started
		while echo x >"$1/file"; do sleep 0.01; done; echo failing
		until echo x >"$1/file"; do sleep 0.01; done; echo recovered`)
	must(t, server.FailWrites(true))
	awaitLog(t, server, "failing")
	must(t, server.FailWrites(false))
	awaitLog(t, server, "recovered")
}

func TestTerminateReportsAProcessThatIgnoresSIGTERM(t *testing.T) {
	server := shell(t, `trap '' TERM; trap 'exit 2' QUIT; echo started; while :; do sleep 0.01; done`)
	if err := server.Terminate(50 * time.Millisecond); err == nil {
		t.Error("no error")
	}
	if _, exited := server.ExitCode(); !exited {
		t.Error("it still runs")
	}
}
