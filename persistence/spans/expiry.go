package spans

import (
	"context"
	"errors"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

const expiryBatch = 1000

// A Sweep is one pass over a project's traces, in the order of their first arrival.
// It ends at the cutoff, so it reads little when little has expired.
type Sweep struct{ from wire.Time }

// Next returns up to limit more of the traces that were last written before the cutoff.
func (s *Sweep) Next(ctx context.Context, r persistence.Reader, project ident.ID, cutoff wire.Time, limit int) (ids []trace.ID, err error) {
	if cutoff <= s.from {
		return nil, nil
	}
	var previous trace.ID
	start := persistence.Chunks.Key(project, persistence.Number(uint64(s.from)))
	err = r.ScanFrom(persistence.Chunks.Key(project), start, func(key persistence.Key, _ []byte) error {
		id, first := parseTimedKey(key)
		if id == previous {
			return nil
		}
		s.from, previous = first, id
		if first >= cutoff || len(ids) == limit {
			return persistence.Stop
		}
		switch header, err := ReadHeader(r, project, id); {
		case errors.Is(err, persistence.ErrDamaged): // It has no age, and must not keep the others from expiring.
		case err != nil:
			return err
		case header.expiredAt(cutoff):
			ids = append(ids, id)
		}
		return ctx.Err()
	})
	return ids, err
}

// Expire deletes the sweep's next batch of traces, and reports whether there was one.
func (l *Log) Expire(ctx context.Context, sweep *Sweep, cutoff wire.Time) (found bool, err error) {
	var ids []trace.ID
	err = l.store.Read(ctx, l.project.Slot(), func(r persistence.Reader) error {
		ids, err = sweep.Next(ctx, r, l.project, cutoff, expiryBatch)
		return err
	})
	if err != nil || len(ids) == 0 {
		return false, err
	}
	_, err = l.Delete(ctx, ids, cutoff)
	return true, err
}

// reserveStorage reserves size bytes of the project's storage limit for a write. No answer
// shows an expired trace, so none may be the reason for a refusal: they are deleted until
// the write fits. The last try comes after an empty batch, since another write may have done
// the deleting.
func (l *Log) reserveStorage(ctx context.Context, size int64, cutoff wire.Time) error {
	var sweep Sweep
	for more := true; ; {
		err := l.usage.reserve(ctx, size, l.Limit())
		if err == nil || !more || fault.Public(err).Reason != fault.StorageFull {
			return err
		}
		if more, err = l.Expire(ctx, &sweep, cutoff); err != nil {
			return err
		}
	}
}
