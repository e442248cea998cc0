package bus

import (
	"crypto/tls"
	"log/slog"
	"net"
	"strings"
	"testing"
)

// handshake connects two configurations on loopback, and returns each side's error.
func handshake(t *testing.T, client, server *tls.Config) (clientErr, serverErr error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	accepted := make(chan error)
	go func() {
		conn, err := listener.Accept()
		if err == nil {
			defer conn.Close()
			_, err = tls.Server(conn, server).Write([]byte{1})
		}
		accepted <- err
	}()
	conn, err := tls.Dial("tcp", listener.Addr().String(), client)
	if err == nil {
		defer conn.Close()
		_, err = conn.Read(make([]byte, 1))
	}
	return err, <-accepted
}

func TestOnlyAPeerWithTheSameSecretAndProtocolConnects(t *testing.T) {
	own, err := tlsFrom("one secret of the cluster")
	stranger, strangerErr := tlsFrom("another cluster's secret")
	if err != nil || strangerErr != nil {
		t.Fatal(err, strangerErr)
	}
	older, newer := own.Clone(), own.Clone()
	older.NextProtos, older.VerifyConnection = nil, nil
	newer.NextProtos, newer.VerifyConnection = []string{"callboard/99"}, nil

	if clientErr, serverErr := handshake(t, own, own); clientErr != nil || serverErr != nil {
		t.Errorf("a peer of the same cluster was refused: %v, %v", clientErr, serverErr)
	}
	for name, peer := range map[string]struct {
		config *tls.Config
		advice string
	}{"stranger": {stranger, "--cluster-secret"}, "older": {older, "same release"}, "newer": {newer, "same release"}} {
		dialErr, _ := handshake(t, own, peer.config)
		_, acceptErr := handshake(t, peer.config, own)
		for _, err := range []error{dialErr, acceptErr} {
			var logged strings.Builder
			(&natsLog{log: slog.New(slog.NewTextHandler(&logged, nil))}).Errorf("TLS route handshake error: %v", err)
			if err == nil || !strings.Contains(logged.String(), peer.advice) {
				t.Errorf("%s: the handshake gave %v, and the log says %q", name, err, logged.String())
			}
		}
	}
}
