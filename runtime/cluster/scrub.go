package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
)

// A trim hides records, but JetStream leaves their bytes in any file that also holds a
// later record. It starts new files only when a log is emptied. A scrub therefore holds
// back the shard's appends for a moment, and empties the log on every replica.

const (
	// scrubTimeout bounds how long a scrub may hold back a shard's appends.
	scrubTimeout = 2 * time.Second
	scrubPoll    = 2 * time.Millisecond
)

// scrub removes every record of the log from the nodes' disks, once their stores have it.
func (t *term) scrub(nodes []*nodeReport) error {
	m := t.manager
	// Replicas catch up before the pause, so a slow one fails the scrub and delays no write.
	ctx, cancel := context.WithTimeout(m.node.ctx, scrubTimeout)
	defer cancel()
	if err := m.askReplicas(ctx, nodes, opSyncReplica, m.replica.Position().Seq); err != nil {
		return fmt.Errorf("scrub the log: %w", err)
	}
	err := t.writer.Pause(func() error {
		ctx, cancel := context.WithTimeout(m.node.ctx, scrubTimeout)
		defer cancel()
		end := m.replica.Position().Seq
		if err := m.askReplicas(ctx, nodes, opSyncReplica, end); err != nil {
			return err
		}
		if err := m.log.Trim(ctx, end+1); err != nil {
			return err
		}
		return m.askReplicas(ctx, nodes, opScrubReplica, end)
	})
	// A replica that was away learns from the next record that it has missed the others.
	if err = errors.Join(err, t.writer.Confirm(t.writer.Mark())); err != nil {
		return fmt.Errorf("scrub the log: %w", err)
	}
	return nil
}

// askReplicas has all the nodes do one step of a scrub at once.
func (m *shardManager) askReplicas(ctx context.Context, nodes []*nodeReport, step op, seq uint64) error {
	var group errgroup.Group
	for _, node := range nodes {
		if step == opSyncReplica && node.Shards[m.shard].NoRoom {
			continue // It holds the log, but no store to apply it to.
		}
		group.Go(func() error {
			_, err := m.node.callNode(ctx, node, &request{Op: step, Shard: m.shard, Seq: seq})
			return err
		})
	}
	return group.Wait()
}

// syncTo returns once this node's store has the log up to a sequence, durably.
func (m *shardManager) syncTo(ctx context.Context, seq uint64) error {
	m.syncTarget.Store(seq)
	err := poll(ctx, func() (bool, error) {
		m.wakeUp()
		return m.replica.Position().Seq >= seq, nil
	})
	if err != nil {
		return err
	}
	return m.node.config.Store.Sync()
}

// scrubTo returns once this node's files of the log, which ends at seq, hold no record.
func (m *shardManager) scrubTo(ctx context.Context, seq uint64) error {
	if err := poll(ctx, func() (bool, error) { return m.log.Scrub(seq) }); err != nil {
		return err
	}
	m.scrubbed.Store(seq)
	return m.node.config.Store.SetScrubbed(m.shard, seq)
}

// poll calls check until it is done or fails, for as long as a scrub may take.
func poll(ctx context.Context, check func() (done bool, err error)) error {
	ctx, cancel := context.WithTimeout(ctx, scrubTimeout)
	defer cancel()
	for {
		if done, err := check(); done || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(scrubPoll):
		}
	}
}
