package sweepsuite

import (
	"context"
	"errors"

	"github.com/callboard/callboard/chaos/client"
	"github.com/callboard/callboard/protocol/export"
	"github.com/callboard/callboard/protocol/wire"
)

// pageTraces is the most traces that a request for a page names.
const pageTraces = 100

var exportFormats = []export.Format{export.OTLP, export.Parquet, export.Cases}

// timeExportRoutes times the first listing and the first page of an export in each format.
func (s *fixture) timeExportRoutes(context.Context) error {
	conn, err := s.nextProject().Dial()
	if err != nil {
		return err
	}
	defer conn.Close()
	for _, format := range exportFormats {
		if err := s.timeFirstPage(conn, format); err != nil {
			return err
		}
	}
	return nil
}

func (s *fixture) timeFirstPage(conn *client.Conn, format export.Format) error {
	post := func(path string, body any) ([]byte, error) {
		return s.timeJSON(conn, operation{path, string(format)}, "POST "+path, body)
	}
	reply, err := post(export.ListPath, export.ListRequest{Format: format})
	if err != nil {
		return err
	}
	var listing export.Listing
	if err := wire.Unmarshal(reply, &listing); err != nil {
		return err
	}
	reply, err = post(export.PagePath, export.PageRequest{Format: format, Traces: listing.Traces[:min(len(listing.Traces), pageTraces)], Columns: listing.Columns})
	if err != nil {
		return err
	}
	page, err := export.ParsePage(reply)
	if err == nil && page.Written == 0 {
		err = errors.New("the first page of an export has no trace")
	}
	return err
}
