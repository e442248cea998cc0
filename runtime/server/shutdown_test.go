package server

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestAShutdownEndsByItsDeadline(t *testing.T) {
	const limit, never = 29 * time.Second, 24 * time.Hour
	for name, c := range map[string]struct {
		stopsAfter, breaksAfter, wantAfter time.Duration
		wantError                          string
	}{
		"in good order":           {3 * time.Second, never, 3 * time.Second, ""},
		"a part hangs":            {never, never, limit, "did not finish"},
		"a failed node hangs":     {never, 0, failedNodeGrace, "cannot write"},
		"a failed node stops":     {time.Second, 0, time.Second, "cannot write"},
		"it fails while draining": {never, 5 * time.Second, 5*time.Second + failedNodeGrace, "cannot write"},
	} {
		synctest.Test(t, func(t *testing.T) {
			broken, cancel := context.WithTimeoutCause(t.Context(), c.breaksAfter, errors.New("the log cannot write"))
			defer cancel()
			began := time.Now()
			err := stopWithin(broken, limit, func() error {
				time.Sleep(c.stopsAfter)
				return nil
			})
			if took := time.Since(began); took != c.wantAfter || (err == nil) != (c.wantError == "") || err != nil && !strings.Contains(err.Error(), c.wantError) {
				t.Errorf("%s: got %v after %s, want %q after %s", name, err, took, c.wantError, c.wantAfter)
			}
			time.Sleep(never)
		})
	}
}
