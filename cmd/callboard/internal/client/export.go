package client

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net/http"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/protocol/export"
	"github.com/callboard/callboard/protocol/wire"
)

// ListExport returns the next ids of an export. It fails with a BusyError or ErrUnreachable if
// the request may be sent again.
func (t Tools) ListExport(ctx context.Context, request export.ListRequest) (listing export.Listing, err error) {
	answer, err := t.postExport(ctx, export.ListPath, request, "application/json")
	if err != nil {
		return listing, err
	}
	return listing, wire.Unmarshal(answer, &listing)
}

// ReadExport returns one page of an export, and fails as ListExport does.
func (t Tools) ReadExport(ctx context.Context, request export.PageRequest) (export.Page, error) {
	answer, err := t.postExport(ctx, export.PagePath, request, "application/octet-stream")
	if err != nil {
		return export.Page{}, err
	}
	return export.ParsePage(answer)
}

// postExport sends one request of an export, and returns an answer of the content type.
func (t Tools) postExport(ctx context.Context, path string, request any, contentType string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	payload, err := wire.Marshal(request)
	if err != nil {
		return nil, err
	}
	response, err := t.send(ctx, http.MethodPost, path, payload, t.projectHeaders())
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	const mostReserved = 2 * export.FullPageBytes
	answer := bytes.NewBuffer(make([]byte, 0, min(max(response.ContentLength, 0), mostReserved)+bytes.MinRead))
	if _, err := io.Copy(answer, response.Body); err != nil {
		return nil, t.unreachable(err)
	}
	if response.StatusCode == http.StatusOK && response.Header.Get("Content-Type") == contentType {
		return answer.Bytes(), nil
	}
	if busy := t.busyError(response, gjson.GetBytes(answer.Bytes(), "error").Str); busy != nil {
		return nil, busy
	}
	return nil, cmp.Or(t.responseError(response, answer.Bytes()), t.unexpectedResponse(response))
}
