package edge

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http/httputil"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/callboard/callboard/runtime/httperror"
)

const (
	backupPath = "/admin/backup"
	// backupChunkSize is how much of a backup a client must accept within each stallTimeout.
	// The store keeps a snapshot open while it waits, so a very slow client is cut off too.
	backupChunkSize = 1 << 20
)

// sendBackup serves GET /admin/backup. It writes to the connection from inside the handler, so
// Shutdown waits for the snapshot to be closed. A failure before the first chunk has been sent
// gets an ordinary error response.
func (e *Edge) sendBackup(c *fasthttp.RequestCtx) error {
	if !c.IsGet() {
		c.Response.Header.Set("Allow", get)
		return httperror.New(fasthttp.StatusMethodNotAllowed, "This path takes "+get)
	}
	conn := c.Conn()
	defer context.AfterFunc(e.ctx, func() { _ = conn.Close() })()
	response := &backupResponse{c: c}
	buffered := bufio.NewWriterSize(response, backupChunkSize)
	err := e.Backup(e.ctx, buffered)
	if err == nil {
		err = buffered.Flush()
	}
	if err == nil {
		err = response.finish()
	}
	if response.body == nil {
		return err
	}
	if err != nil {
		e.Log.Warn("a backup was not sent whole", "error", err)
	} else {
		e.Log.Info("sent a backup", "bytes", response.sent)
	}
	hijack(c, func(conn net.Conn) { _ = conn.Close() })
	return nil
}

// backupResponse streams a response of unknown length. It uses chunked encoding if the
// client's HTTP version allows, so that the client can detect a truncated backup.
type backupResponse struct {
	c    *fasthttp.RequestCtx
	body io.Writer // Nil until the first write.
	sent int64
}

func (d *backupResponse) Write(chunk []byte) (int, error) {
	if err := d.c.Conn().SetWriteDeadline(time.Now().Add(stallTimeout)); err != nil {
		return 0, err
	}
	if d.body == nil {
		if err := d.writeHeaders(); err != nil {
			return 0, err
		}
	}
	d.sent += int64(len(chunk))
	return d.body.Write(chunk)
}

func (d *backupResponse) writeHeaders() error {
	d.body = d.c.Conn()
	d.c.SetContentType("application/octet-stream")
	d.c.Response.Header.Set("Cache-Control", "no-store")
	d.c.SetConnectionClose()
	if d.c.Request.Header.IsHTTP11() {
		d.c.Response.Header.SetContentLength(-1)
		d.body = httputil.NewChunkedWriter(d.body)
	}
	_, err := d.c.Conn().Write(encodeResponseHeader(d.c))
	return err
}

// finish writes the final chunk, which marks the body as complete.
func (d *backupResponse) finish() (err error) {
	if d.c.Request.Header.IsHTTP11() {
		_, err = io.WriteString(d.c.Conn(), "0\r\n\r\n")
	}
	return err
}
