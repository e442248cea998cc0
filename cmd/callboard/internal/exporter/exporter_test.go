package exporter

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/callboard/callboard/cmd/callboard/internal/client"
	"github.com/callboard/callboard/protocol/export"
	"github.com/callboard/callboard/protocol/trace"
)

const listings, listed = 3, 700

// fakeServer lists numbered traces, and answers for up to 100 at a time, the later ones sooner.
type fakeServer struct {
	reads atomic.Int64
	// spoil may replace the nth page that is read, or fail it.
	spoil func(n int64, page []byte) ([]byte, error)
}

func numberOf(id trace.ID) int { return int(id[0])<<8 | int(id[1]) }

func (*fakeServer) ListExport(_ context.Context, request export.ListRequest) (listing export.Listing, err error) {
	first, _ := strconv.Atoi(request.Cursor)
	for n := first; n < first+listed; n++ {
		listing.Traces = append(listing.Traces, trace.ID{byte(n >> 8), byte(n)})
	}
	listing.Examined, listing.Remaining = listed, listings*listed-first-listed
	if listing.Remaining > 0 {
		listing.Next = strconv.Itoa(first + listed)
	}
	return listing, nil
}

func (s *fakeServer) ReadExport(_ context.Context, request export.PageRequest) (export.Page, error) {
	time.Sleep(time.Duration(listings*listed - numberOf(request.Traces[0])))
	w, covered := export.NewPageWriter(), min(len(request.Traces), 100)
	for _, id := range request.Traces[:covered] {
		fmt.Fprintln(w, numberOf(id))
	}
	page, _ := w.Finish(covered, covered)
	page, err := s.spoil(s.reads.Add(1), page)
	if err != nil {
		return export.Page{}, err
	}
	return export.ParsePage(page)
}

func TestAnExportIsWholeAndInOrderOrElseFails(t *testing.T) {
	var whole strings.Builder
	for n := range listings * listed {
		fmt.Fprintln(&whole, n)
	}
	for name, c := range map[string]struct {
		tenth   func(page []byte) ([]byte, error)
		isFinal bool
	}{
		"busy":      {func([]byte) ([]byte, error) { return nil, &client.BusyError{Wait: time.Second} }, false},
		"restarted": {func([]byte) ([]byte, error) { return nil, client.ErrUnreachable }, false},
		"refused":   {func([]byte) ([]byte, error) { return nil, errors.New("no") }, true},
		"cut short": {func(page []byte) ([]byte, error) { return page[:len(page)-5], nil }, true},
		"no frame":  {func(page []byte) ([]byte, error) { return page[:8], nil }, true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server := &fakeServer{spoil: func(n int64, page []byte) ([]byte, error) {
					if n == 10 {
						return c.tenth(page)
					}
					return page, nil
				}}
				var out strings.Builder
				var done float64
				job := Job{Server: server, OnRetry: func(error) {}, OnProgress: func(_ int, fraction float64) { done = fraction }}
				report, err := job.Run(t.Context(), &out)
				if (err != nil) != c.isFinal || !strings.HasPrefix(whole.String(), out.String()) {
					t.Fatalf("error %v, or the output has a gap", err)
				}
				if !c.isFinal && (out.Len() != whole.Len() || report.Traces != listings*listed || done < 0.999) {
					t.Errorf("wrote %d traces in %d bytes, and reached %v", report.Traces, out.Len(), done)
				}
			})
		})
	}
}
