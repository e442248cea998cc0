package edge

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

// scriptedListener fails to accept as it is told, and a nil is a connection.
type scriptedListener struct {
	net.Listener
	outcomes []error
}

func (l *scriptedListener) Accept() (net.Conn, error) {
	err := l.outcomes[0]
	l.outcomes = l.outcomes[1:]
	return nil, err
}

func TestRunningOutOfDescriptorsDoesNotEndTheListener(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		exhausted := &net.OpError{Op: "accept", Err: os.NewSyscallError("accept4", syscall.EMFILE)}
		l := retryListener{&scriptedListener{outcomes: []error{exhausted, exhausted, nil, net.ErrClosed}}, slog.New(slog.DiscardHandler)}
		for _, want := range []error{nil, net.ErrClosed} {
			if _, err := l.Accept(); !errors.Is(err, want) {
				t.Errorf("got %v, want %v", err, want)
			}
		}
	})
}

// loopbackPair returns both ends of a loopback connection, the listener's first.
func loopbackPair(t *testing.T) (ours, theirs net.Conn) {
	t.Helper()
	port, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer port.Close()
	if theirs, err = net.Dial("tcp", port.Addr().String()); err == nil {
		ours, err = retryListener{Listener: port}.Accept()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = ours.Close(), theirs.Close() })
	return ours, theirs
}

func TestAConnectionCarriesMoreThanItsBuffersHold(t *testing.T) {
	ours, theirs := loopbackPair(t)
	sent := bytes.Repeat([]byte(rand.Text()), 1<<19)
	go func() {
		_, _ = io.CopyN(theirs, theirs, int64(len(sent)))
		_ = theirs.Close()
	}()
	go func() { _, _ = ours.Write(sent) }()
	if echoed, err := io.ReadAll(ours); err != nil || !bytes.Equal(echoed, sent) {
		t.Errorf("%d of %d bytes came back, and then %v", len(echoed), len(sent), err)
	}
}

func TestOnlyTheLatestDeadlineCounts(t *testing.T) {
	past, far := time.Unix(1, 0), time.Now().Add(time.Hour)
	for _, deadlines := range [][]time.Time{{past, far}, {past, {}}, {far, past}, {{}, past}, {past, past.Add(time.Hour)}, {past, far, past}} {
		ours, theirs := loopbackPair(t)
		for _, deadline := range deadlines {
			_ = ours.SetDeadline(deadline)
		}
		var want error
		if last := deadlines[len(deadlines)-1]; !last.IsZero() && last.Before(time.Now()) {
			want = os.ErrDeadlineExceeded
		}
		_, _ = theirs.Write([]byte("a"))
		_, readErr := ours.Read(make([]byte, 1))
		_, writeErr := ours.Write([]byte("b"))
		if !errors.Is(readErr, want) || !errors.Is(writeErr, want) || isTimeout(readErr) != (want != nil) {
			t.Errorf("after %v, a read gave %v and a write %v", deadlines, readErr, writeErr)
		}
	}
}

func TestAWaitingReadEndsAtItsDeadlineOrAtClose(t *testing.T) {
	ours, _ := loopbackPair(t)
	due := time.Now().Add(30 * time.Millisecond)
	_, _ = ours.SetReadDeadline(time.Now().Add(time.Millisecond)), ours.SetReadDeadline(due)
	if _, err := ours.Read(make([]byte, 1)); !isTimeout(err) || time.Now().Before(due) {
		t.Errorf("got %v, %v before the deadline", err, time.Until(due))
	}
	_ = ours.SetReadDeadline(time.Time{})
	go ours.Close()
	if _, err := ours.Read(make([]byte, 1)); !errors.Is(err, net.ErrClosed) {
		t.Errorf("got %v after Close", err)
	}
}
