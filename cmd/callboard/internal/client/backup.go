package client

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"
)

// Backup calls use with the stream of a backup. It may take any time, so long as
// the server does not fall silent.
func (a Admin) Backup(ctx context.Context, use func(io.Reader) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	idle := time.AfterFunc(requestTimeout, func() { cancel(fmt.Errorf("%s has sent nothing for %v", a.base, requestTimeout)) })
	defer idle.Stop()
	response, err := a.send(ctx, http.MethodGet, "/admin/backup", nil, nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		if _, err := a.readJSON(response); err != nil {
			return err
		}
	}
	return use(idleTimeoutReader{response.Body, idle})
}

// idleTimeoutReader restarts an idle timer at each read.
type idleTimeoutReader struct {
	io.Reader
	timer *time.Timer
}

func (w idleTimeoutReader) Read(p []byte) (int, error) {
	w.timer.Reset(requestTimeout)
	return w.Reader.Read(p)
}
