package edge

import (
	"github.com/valyala/fasthttp"

	"github.com/callboard/callboard/protocol/export"
	"github.com/callboard/callboard/runtime/auth"
	"github.com/callboard/callboard/runtime/dispatch"
)

// exportMemory is what one request of an export counts for in the upload pool: a page, its
// compressor and its buffers. Exports have no call budget, so this bounds how many requests a
// tenant can have running.
const exportMemory = 2 * export.FullPageBytes

// exportRoute returns the route for one of the two requests of an export.
func (e *Edge) exportRoute(op dispatch.Op, contentType string) *route {
	handle := func(c *fasthttp.RequestCtx) error {
		caller, _, err := e.authenticate(c, auth.ForExport)
		if err != nil {
			return err
		}
		memory := reservation{pool: e.uploadPool, tenant: caller.Digest.Slot}
		defer memory.release()
		body, err := readBody(c, &memory, messageLimit)
		if err != nil {
			return err
		}
		if err := memory.reserve(exportMemory); err != nil {
			return err
		}
		ctx := &disconnectContext{conn: c.Conn()}
		response, err := e.Core.Do(ctx, dispatch.Request{Op: op, Caller: caller, Body: body})
		if !ctx.stop() {
			c.SetConnectionClose()
		}
		if err != nil {
			return err
		}
		c.SetContentType(contentType)
		c.Response.SetBodyRaw(response.Body)
		return nil
	}
	return &route{methods: map[string]handler{post: handle}}
}
