package cluster

import (
	"errors"
	"time"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/runtime/cluster/bus"
)

const (
	trimEvery = 5 * time.Second
	// The log waits for a replica that is away until it has grown by maxKeptBytes, or by
	// what that replica's disk could take, or for keptFor. The replica then needs a whole copy.
	minKeptBytes = 256 << 10
	maxKeptBytes = 64 << 20
	keptFor      = 10 * time.Minute
	// erasureKeptFor replaces keptFor while the log holds deleted data. It covers a restart.
	erasureKeptFor = 10 * time.Second
	// reclaimBytes is the least growth of a log that is worth a scrub on a low disk.
	reclaimBytes = 64 << 10
)

// trimmer decides when a shard's owner shortens the log. Each term has its own, which
// only the shard manager's goroutine uses.
type trimmer struct {
	checkedAt time.Time
	// The last trim: the first sequence that it kept, its time, and the term's bytes then.
	trimmedTo    uint64
	trimmedAt    time.Time
	trimmedBytes int64
	// erasingSince is when the log was first seen to hold deleted data, or zero.
	erasingSince time.Time
}

// trimPlan is what may be done to a log now. The zero value is nothing.
type trimPlan struct {
	// upTo is the first sequence to keep.
	upTo uint64
	// scrub asks to empty the log's files as well, on these nodes.
	scrub []*nodeReport
}

// plan decides how far to trim and whether to scrub, from the latest report of every node, the
// log's end, and the bytes that the term has appended. A record may go once the replicas have
// it on their disks: all three, or two once the third has been away too long.
func (t *trimmer) plan(now time.Time, shard ident.Shard, nodes []*nodeReport, end persistence.Position, appended int64) (next trimPlan) {
	var (
		present                    []*nodeReport
		upTo, copies               = end.Seq, 0
		kept                       = int64(maxKeptBytes)
		erasing, unscrubbed, isLow bool
	)
	for _, node := range nodes {
		state := node.Shards[shard]
		switch {
		case !state.Assigned:
			continue
		case !node.liveAt(now):
			kept = min(kept, max(node.Disk.headroom()/(writeAmplification*ident.Shards), minKeptBytes))
			continue
		case state.usable():
			upTo = min(upTo, state.Synced)
			copies++
		case !state.NoRoom:
			return next // It is being copied to, and will need the log from there.
		}
		present = append(present, node)
		erasing = erasing || state.Scrubbed < end.Erased
		unscrubbed = unscrubbed || state.Scrubbed == 0 // An earlier release may have left deleted data.
		isLow = isLow || node.Disk.headroom() < 0
	}
	if !erasing {
		t.erasingSince = time.Time{}
	} else if t.erasingSince.IsZero() {
		t.erasingSince = now
	}
	grown := appended - t.trimmedBytes
	overdue := grown > kept || now.Sub(t.trimmedAt) > keptFor || erasing && now.Sub(t.erasingSince) >= erasureKeptFor
	if copies < bus.Replicas-1 || len(present) < bus.Replicas && !overdue {
		return next
	}
	if upTo > t.trimmedTo {
		next.upTo = upTo
	}
	if erasing || unscrubbed || isLow && grown > reclaimBytes {
		next.scrub = present
	}
	return next
}

// trim deletes the records that the replicas no longer need.
func (t *term) trim() (err error) {
	now, m := time.Now(), t.manager
	if now.Sub(t.trimmer.checkedAt) < trimEvery {
		return nil
	}
	t.trimmer.checkedAt = now
	nodes, _ := m.node.peers.all()
	next := t.trimmer.plan(now, m.shard, nodes, m.replica.Position(), t.writer.Bytes.Load())
	if next.scrub != nil {
		if err = t.scrub(next.scrub); err == nil {
			t.noteTrim(m.replica.Position().Seq)
			return nil
		}
	}
	if next.upTo == 0 {
		return err
	}
	t.noteTrim(next.upTo)
	return errors.Join(err, m.log.Trim(m.node.ctx, next.upTo))
}

func (t *term) noteTrim(upTo uint64) {
	t.trimmer.trimmedTo, t.trimmer.trimmedAt, t.trimmer.trimmedBytes = upTo, time.Now(), t.writer.Bytes.Load()
}
