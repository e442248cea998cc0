package bus

import (
	"slices"

	"github.com/nats-io/nats-server/v2/server"
)

// Scrub removes this node's last copy of the log's records, which is in Raft's own log,
// and reports whether its files now hold none. The leader must have trimmed the whole
// log, which ends at last, and must not append meanwhile. Call it until it is done: the
// trim takes a moment to reach a follower.
func (l Log) Scrub(last uint64) (done bool, err error) {
	account, err := l.bus.server.JszAccount(&server.JSzOptions{Account: logAccount, Streams: true, RaftGroups: true})
	if err != nil {
		return false, err
	}
	at := slices.IndexFunc(account.Streams, func(stream server.StreamDetail) bool { return stream.Name == l.name })
	if at < 0 {
		return false, ErrNoLog
	}
	stream := account.Streams[at]
	if stream.State.Msgs > 0 || stream.State.LastSeq < last {
		return false, nil
	}
	// A snapshot is refused if there is nothing to do, so only the result tells.
	_ = l.bus.server.JetStreamSnapshotStream(logAccount, l.name)
	groups := l.bus.server.Raftz(&server.RaftzOptions{AccountFilter: logAccount, GroupFilter: stream.RaftGroup})
	raft, running := (*groups)[logAccount][stream.RaftGroup]
	return running && raft.WAL.Msgs == 0, nil
}
