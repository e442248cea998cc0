package judge

import (
	"testing"
	"time"
)

// SetTimeout shortens requests for one test: a fake clock stands still during network I/O.
func SetTimeout(t *testing.T, timeout time.Duration) {
	usual := requestTimeout
	requestTimeout = timeout
	t.Cleanup(func() { requestTimeout = usual })
}
