package edge

import (
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"testing"
	"testing/synctest"
	"time"
)

func TestAnEndlessBackupEndsWithItsReader(t *testing.T) {
	for name, c := range map[string]struct {
		read  func(*Edge, net.Conn)
		after time.Duration
	}{
		"that stalls":   {func(*Edge, net.Conn) {}, stallTimeout},
		"that vanishes": {func(_ *Edge, conn net.Conn) { conn.Close() }, 0},
		"at shutdown":   {func(e *Edge, _ net.Conn) { e.cancel() }, 0},
		"that trickles": {func(_ *Edge, conn net.Conn) {
			for err := error(nil); err == nil; time.Sleep(time.Second) {
				_, err = conn.Read(make([]byte, 1024))
			}
		}, stallTimeout},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				started, took := time.Now(), make(chan time.Duration, 1)
				endless := func(_ context.Context, to io.Writer) (err error) {
					for err == nil {
						_, err = to.Write(make([]byte, 64<<10))
					}
					took <- time.Since(started)
					return err
				}
				e := New(Config{Admin: http.NotFoundHandler(), AdminToken: "token", Backup: endless, Log: slog.New(slog.DiscardHandler)})
				near, far := net.Pipe()
				defer near.Close()
				go func() { _ = e.http.ServeConn(far) }()
				if _, err := io.WriteString(near, "GET /admin/backup HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer token\r\n\r\n"); err != nil {
					t.Fatal(err)
				}
				c.read(e, near)
				if got := <-took; got != c.after {
					t.Errorf("it ended after %v, want %v", got, c.after)
				}
			})
		})
	}
}
