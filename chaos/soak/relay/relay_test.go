package relay

import (
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"
)

func startEcho(t *testing.T) string {
	t.Helper()
	echo, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { echo.Close() })
	go func() {
		for conn, err := echo.Accept(); err == nil; conn, err = echo.Accept() {
			_, _ = io.Copy(conn, conn)
			conn.Close()
		}
	}()
	return echo.Addr().String()
}

func TestADiallersGatesHoldTheConnectionsThatItMade(t *testing.T) {
	var dialler Relay
	relay, err := StartForPeers(startEcho(t), func(net.Conn) (*Relay, error) { return &dialler, nil })
	if err != nil {
		t.Fatal(err)
	}
	defer relay.Close()
	conn, err := net.Dial("tcp", relay.Addr())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	for _, gate := range []*Gate{&dialler.Out, &relay.In, &relay.Out, &dialler.In} {
		release, got := gate.Hold(), make([]byte, 1)
		_, _ = conn.Write([]byte("x"))
		_ = conn.SetReadDeadline(time.Now().Add(50 * time.Millisecond))
		if _, err := conn.Read(got); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Fatalf("through a held gate, read %q, %v", got, err)
		}
		release()
		_ = conn.SetReadDeadline(time.Time{})
		if _, err := conn.Read(got); err != nil || got[0] != 'x' {
			t.Fatalf("read %q, %v", got, err)
		}
	}
}

func TestAHeldMessageArrivesAndACutEndsOnlyTheOpenConnections(t *testing.T) {
	relay, err := Start(startEcho(t))
	if err != nil {
		t.Fatal(err)
	}
	defer relay.Close()

	for range 2 {
		conn, err := net.Dial("tcp", relay.Addr())
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		release := relay.Hold()
		_, _ = conn.Write([]byte("x"))
		release()
		got := make([]byte, 1)
		if _, err := conn.Read(got); err != nil || got[0] != 'x' {
			t.Fatalf("read %q, %v", got, err)
		}
		relay.Cut()
		if _, err := conn.Read(got); err == nil {
			t.Fatal("the connection outlived the cut")
		}
	}
}
