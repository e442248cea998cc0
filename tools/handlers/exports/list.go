package exports

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/protocol/export"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools"
	"github.com/callboard/callboard/tools/query"
	"github.com/callboard/callboard/tools/workspace"
)

// listingTraces is how many traces one listing tests. It bounds the listing's time and memory.
var listingTraces = 32 << 10

// cursor holds the traces that an export has yet to list: those whose first spans arrived after
// one time and no later than another. A trace's first arrival never changes, whatever is written
// to it or however its segment is merged, so each trace falls in exactly one listing.
type cursor struct{ after, through int64 }

const cursorLayout = "%d:%d"

func (c cursor) bound() index.Bound {
	return index.Bound{Field: index.Stored, Min: c.after + 1, Max: c.through}
}

// begin starts an export, and returns a cursor for all the traces that were acknowledged before
// it. Each export passes through here exactly once.
func begin(ctx context.Context, call tools.Call) (cursor, error) {
	return cursor{0, math.MaxInt64}, call.Workspace.AwaitIndex(ctx)
}

// list returns the next listing of an export.
func list(ctx context.Context, call tools.Call, request export.ListRequest) ([]byte, error) {
	var listing export.Listing
	switch request.Format {
	case export.Parquet:
		listing.Columns = rowColumns
	case export.OTLP, export.Cases:
	default:
		return nil, errFormat(request.Format)
	}
	wanted, err := parseSelection(request)
	if err != nil {
		return nil, err
	}
	var rest cursor
	if request.Cursor == "" {
		rest, err = begin(ctx, call)
	} else if _, invalid := fmt.Sscanf(request.Cursor, cursorLayout, &rest.after, &rest.through); invalid != nil || rest.after < 0 || rest.after >= rest.through {
		err = fault.Invalid("cursor must be the next_cursor of a listing.")
	}
	if err != nil {
		return nil, err
	}
	if err := call.Workspace.RecordExport(ctx, call.AuditDraft(action), string(request.Format), request.Cursor == ""); err != nil {
		return nil, err
	}
	if err := fillListing(ctx, call.Workspace, wanted, rest, &listing); err != nil {
		return nil, err
	}
	return wire.Marshal(listing)
}

// fillListing tests the earliest traces that a cursor holds, and lists those that match.
func fillListing(ctx context.Context, w *workspace.Workspace, wanted selection, rest cursor, listing *export.Listing) error {
	view, err := w.Index.View(ctx, w.Cutoff())
	if err != nil {
		return err
	}
	defer view.Close()
	var filter index.Filter
	var found arrivals
	err = w.RunFair(ctx, func() (err error) {
		if filter, err = wanted.filter(ctx, w, view); err != nil {
			return err
		}
		return view.Select(ctx, within(filter, rest), func(part *index.Part, docs []uint32) {
			for _, doc := range docs {
				found.add(part.Stored[doc])
			}
		})
	})
	if err != nil || found.count == 0 {
		return err
	}
	found.trim()
	next := cursor{found.earliest[len(found.earliest)-1], found.latest}
	listing.Examined, listing.Remaining = len(found.earliest), found.count-len(found.earliest)
	if next.after < next.through {
		listing.Next = fmt.Sprintf(cursorLayout, next.after, next.through)
	}
	listing.Traces, listing.Warnings, err = matching(ctx, w, view, query.Selection{
		Level: column.Traces, From: wanted.from, To: wanted.to, Where: wanted.where, Keywords: wanted.keywords,
		Filter: within(filter, cursor{rest.after, next.after}),
	})
	return err
}

// within narrows a filter to the traces of a cursor.
func within(filter index.Filter, c cursor) index.Filter {
	filter.Bounds = append(slices.Clip(filter.Bounds), c.bound())
	return filter
}

// arrivals keeps the earliest listingTraces of the times that it is given, in bounded memory.
type arrivals struct {
	earliest []int64
	// ceiling, unless it is zero, is a time after which none can be among the earliest.
	ceiling int64
	latest  int64
	count   int
}

func (a *arrivals) add(at int64) {
	a.count, a.latest = a.count+1, max(a.latest, at)
	if a.ceiling != 0 && at > a.ceiling {
		return
	}
	a.earliest = append(a.earliest, at)
	if len(a.earliest) == 2*listingTraces {
		a.trim()
		a.ceiling = a.earliest[listingTraces-1]
	}
}

// trim sorts the times, and drops those that are not among the earliest.
func (a *arrivals) trim() {
	slices.Sort(a.earliest)
	a.earliest = a.earliest[:min(len(a.earliest), listingTraces)]
}

var errReindexing = fault.Retry(5*time.Second, "The index is being rebuilt after an upgrade, and these conditions cannot be tested until that is done.")

// matching returns the traces of a selection in the order of their arrival, which is also their
// order on disk.
func matching(ctx context.Context, w *workspace.Workspace, view *index.View, s query.Selection) (ids []trace.ID, warnings []string, err error) {
	// The view counts as complete, since begin has waited for all that the export covers.
	reader, err := query.On(ctx, w, workspace.View{View: view, Complete: true})
	if err != nil {
		return nil, nil, err
	}
	type match struct {
		id      trace.ID
		arrival int64
	}
	var mu sync.Mutex
	var matches []match
	collect := func(batch *query.Batch) error {
		mu.Lock()
		defer mu.Unlock()
		for _, doc := range batch.Rows {
			matches = append(matches, match{batch.Part.Trace[doc], batch.Part.Stored[doc]})
		}
		return nil
	}
	if err := reader.Scan(ctx, s, func() func(*query.Batch) error { return collect }); err != nil {
		return nil, nil, err
	}
	if !reader.Complete() {
		return nil, nil, errReindexing
	}
	slices.SortFunc(matches, func(a, b match) int { return cmp.Compare(a.arrival, b.arrival) })
	for _, m := range matches {
		ids = append(ids, m.id)
	}
	return ids, reader.Warnings(), nil
}
