package edge

import (
	"errors"
	"log/slog"
	"net"
	"syscall"
	"time"
)

// acceptRetryDelay is how long a listener that has run out of descriptors or memory waits.
const acceptRetryDelay = 100 * time.Millisecond

// retryListener retries an Accept that fails with a system error. fasthttp stops serving at
// the first failure, so anyone could otherwise end the process by using up its file
// descriptors.
type retryListener struct {
	net.Listener
	log *slog.Logger
}

func (l retryListener) Accept() (net.Conn, error) {
	for warned := false; ; warned = true {
		conn, err := l.Listener.Accept()
		if err == nil {
			return conn, nil
		}
		if _, temporary := errors.AsType[syscall.Errno](err); !temporary {
			return nil, err
		}
		if !warned {
			l.log.Warn("new connections are waiting", "cause", err)
		}
		time.Sleep(acceptRetryDelay)
	}
}
