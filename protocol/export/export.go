// Package export defines the messages with which a client exports a project's traces.
//
// An export is a series of short, stateless requests, so that it survives a restart and can go
// through any node of a cluster. The client lists the ids of the matching traces by a cursor,
// and reads those traces in pages, which it may request concurrently.
//
// The package has no state, and imports only other protocol packages.
package export

import (
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

// The paths that take a ListRequest and a PageRequest.
const (
	ListPath = "/v1/export"
	PagePath = "/v1/export/page"
)

// Format is the kind of file that an export makes.
type Format string

// The formats. A page of OTLP or Cases is part of the file. A page of Parquet holds rows for a
// RowReader, since a Parquet file cannot be made by joining parts.
const (
	OTLP    Format = "otlp"
	Parquet Format = "parquet"
	Cases   Format = "cases"
)

// ListRequest asks for the next ids of the traces that match. Each request of one export is
// the same, apart from its Cursor.
type ListRequest struct {
	Format Format `json:"format"`
	// From and To bound the traces' start, in ISO 8601. Either may be empty.
	From     string   `json:"from,omitzero"`
	To       string   `json:"to,omitzero"`
	Where    wire.Raw `json:"where,omitzero"`
	Query    string   `json:"query,omitzero"`
	Incident string   `json:"incident_id,omitzero"`
	// Cursor is empty to begin an export, and then the Next of the last listing.
	Cursor string `json:"cursor,omitzero"`
}

// Listing answers a ListRequest.
type Listing struct {
	// Traces may be empty even if more follow.
	Traces []trace.ID `json:"trace_ids"`
	// Examined counts the traces that were tested for this listing, and Remaining those that
	// have yet to be.
	Examined  int `json:"examined"`
	Remaining int `json:"remaining"`
	// Next is empty in the last listing.
	Next string `json:"next_cursor,omitzero"`
	// Columns describes the rows, in the Parquet format.
	Columns  []Column `json:"columns,omitzero"`
	Warnings []string `json:"warnings,omitzero"`
}

// PageRequest asks for the content of traces. The Page that answers it may cover only the first
// of them.
type PageRequest struct {
	Format Format     `json:"format"`
	Traces []trace.ID `json:"trace_ids"`
	// Columns repeats the listing's, in the Parquet format. A server whose columns differ,
	// as one may during an upgrade, refuses the request.
	Columns []Column `json:"columns,omitzero"`
}
