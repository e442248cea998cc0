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
	silence := time.AfterFunc(timeout, func() { cancel(fmt.Errorf("%s has sent nothing for %v", a.base, timeout)) })
	defer silence.Stop()
	response, err := a.send(ctx, http.MethodGet, "/admin/backup", nil, nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		if _, err := a.answer(response); err != nil {
			return err
		}
	}
	return use(watched{response.Body, silence})
}

// watched puts off a timer with each read.
type watched struct {
	io.Reader
	silence *time.Timer
}

func (w watched) Read(p []byte) (int, error) {
	w.silence.Reset(timeout)
	return w.Reader.Read(p)
}
