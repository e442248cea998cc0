package cluster

import (
	"context"
	"sync"
	"time"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
)

const (
	pageBytes = 2 << 20
	// transferIdle is how long a transfer waits for the next request before it is dropped.
	transferIdle = time.Minute
)

// transfers are the copies that other nodes are taking of this one's shards.
type transfers struct {
	mu     sync.Mutex
	open   map[ident.ID]*transfer
	closed bool
}

// transfer is a snapshot of a shard that is being read page by page.
type transfer struct {
	*persistence.Transfer
	expiry *time.Timer
}

var errNoTransfer = fault.Retry(time.Second, "The copy of a shard was interrupted: try again.")

// next gives the next page of a transfer. A zero id starts one.
func (all *transfers) next(store *persistence.Store, shard ident.Shard, id ident.ID) (out reply, err error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if id.IsZero() && !all.closed {
		started, err := store.Transfer(shard)
		if err != nil {
			return out, err
		}
		id = ident.New(0)
		if all.open == nil {
			all.open = map[ident.ID]*transfer{}
		}
		all.open[id] = &transfer{started, time.AfterFunc(transferIdle, func() {
			all.mu.Lock()
			defer all.mu.Unlock()
			all.drop(id)
		})}
	}
	t := all.open[id]
	if t == nil || t.Position.Partial {
		all.drop(id)
		return out, errNoTransfer
	}
	t.expiry.Reset(transferIdle)
	out.ID, out.Position = id, wirePosition(t.Position)
	out.Page, err = t.Next(pageBytes)
	if len(out.Page) == 0 {
		all.drop(id)
	}
	return out, err
}

// drop closes a transfer, if it is open. The caller holds mu.
func (all *transfers) drop(id ident.ID) {
	if t := all.open[id]; t != nil {
		t.expiry.Stop()
		t.Close()
		delete(all.open, id)
	}
}

// closeAll closes every transfer, and refuses new ones.
func (all *transfers) closeAll() {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.closed = true
	for id := range all.open {
		all.drop(id)
	}
}

// pageFetcher returns a function that fetches one page after another from a node.
func (n *Node) pageFetcher(ctx context.Context, from *nodeReport, shard ident.Shard) func() (persistence.Position, persistence.Page, error) {
	ask := request{Op: opTransfer, Shard: shard}
	return func() (persistence.Position, persistence.Page, error) {
		got, err := n.callNode(ctx, from, &ask)
		ask.ID = got.ID
		return persistence.Position(got.Position), got.Page, err
	}
}

// Export calls emit with every record of a shard, read from its owner, including all that was
// acknowledged before the call. It is the source of a backup.
func (n *Node) Export(ctx context.Context, shard ident.Shard, emit func(key persistence.Key, value []byte) error) error {
	proof, err := n.forward(ctx, &request{Op: opConfirm, Shard: shard})
	if err != nil {
		return err
	}
	next := n.pageFetcher(ctx, proof.from, shard)
	for {
		_, page, err := next()
		for _, record := range page {
			if err == nil && !persistence.Key(record[0]).Staged() {
				err = emit(record[0], record[1])
			}
		}
		if err != nil || len(page) == 0 {
			return err
		}
	}
}
