package spans

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

// The session index lists the traces of each session id and each prompt id. Its keys
// follow from a trace's header, and are written and deleted in the same batch as it.
// The first byte of a key says which list it is in.
const (
	listAll      = 't' // Every trace.
	listAttached = 'a' // The traces that hold log records which came with no trace id.
)

// maxSessionTraces is how many of a session's newest traces a log record can join.
const maxSessionTraces = 1000

// sessionIndexKeys returns the keys that list a trace, newest trace first in each list.
func sessionIndexKeys(project ident.ID, id trace.ID, header Header) (keys []persistence.Key) {
	for _, key := range correlationKeys(header.Own, header.Attached) {
		add := func(list byte) {
			keys = append(keys, persistence.SessionIndex.Key(project, []byte{list}, key[:], persistence.Number(^uint64(header.First)), id[:]))
		}
		add(listAll)
		if header.Attached.HasKey() {
			add(listAttached)
		}
	}
	return keys
}

// correlationKeys returns the distinct session and prompt keys of one or two correlations.
func correlationKeys(correlations ...trace.Correlation) (keys []trace.CorrelationKey) {
	for _, c := range correlations {
		for _, key := range [...]trace.CorrelationKey{c.Session, c.Prompt} {
			if !key.IsZero() && !slices.Contains(keys, key) {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

// putHeader stores a trace's header, and updates the session index from its previous header.
// It returns the ranges of the keys that it deleted.
func (l *Log) putHeader(b *countingBatch, id trace.ID, previous, header Header) (deleted []persistence.Range) {
	b.Set(headerKey(l.project, id), header.encode())
	before, after := sessionIndexKeys(l.project, id, previous), sessionIndexKeys(l.project, id, header)
	has := func(keys []persistence.Key, key persistence.Key) bool {
		return slices.ContainsFunc(keys, func(other persistence.Key) bool { return slices.Equal(key, other) })
	}
	for _, key := range before {
		if !has(after, key) {
			b.Delete(key)
			deleted = append(deleted, key.Range())
		}
	}
	for _, key := range after {
		if !has(before, key) {
			b.Set(key, nil)
		}
	}
	return deleted
}

// readSessionTraces returns the headers of the newest traces in one list of a session
// or a prompt. It leaves out those that were last written before the cutoff.
func readSessionTraces(r persistence.Reader, project ident.ID, list byte, key trace.CorrelationKey, cutoff wire.Time) (map[trace.ID]Header, error) {
	headers := map[trace.ID]Header{}
	scanned := 0
	err := r.Scan(persistence.SessionIndex.Key(project, []byte{list}, key[:]), func(row persistence.Key, _ []byte) error {
		id := trace.ID(row[len(row)-len(trace.ID{}):])
		switch header, err := ReadHeader(r, project, id); {
		case errors.Is(err, persistence.ErrDamaged): // One damaged trace must not stop its session's logs.
		case err != nil:
			return err
		case header.liveAt(cutoff):
			headers[id] = header
		}
		scanned++
		if scanned == maxSessionTraces {
			return persistence.Stop
		}
		return nil
	})
	return headers, err
}

// correlationSize is the length of an encoded trace.Correlation.
const correlationSize = 48

func appendCorrelation(value []byte, c trace.Correlation) []byte {
	value = append(append(value, c.Session[:]...), c.Prompt[:]...)
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(value, uint64(c.Start)), uint64(c.End))
}

// cutCorrelation decodes the correlation at the start of value, if there is one.
func cutCorrelation(value []byte) (c trace.Correlation, rest []byte) {
	if len(value) < correlationSize {
		return c, nil
	}
	return trace.Correlation{
		Session: trace.CorrelationKey(value), Prompt: trace.CorrelationKey(value[16:]),
		Start: wire.Time(binary.BigEndian.Uint64(value[32:])), End: wire.Time(binary.BigEndian.Uint64(value[40:])),
	}, value[correlationSize:]
}
