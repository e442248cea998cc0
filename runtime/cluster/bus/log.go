package bus

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
)

const (
	// Replicas is how many nodes hold each shard.
	Replicas = 3
	// MaxRecord is about the most that one record holds.
	MaxRecord = 1 << 20
	// requestTimeout bounds each request to JetStream. It is the shortest election.
	requestTimeout = 4 * time.Second
	// readBytes bounds the reply to one read.
	readBytes = 4 << 20
)

// The errors that a caller acts on.
var (
	// ErrNoLog means that the cluster has not made the shard's log.
	ErrNoLog = jetstream.ErrStreamNotFound
	// ErrRefused means that an append was certainly not stored.
	ErrRefused = errors.New("the log refused the record")
)

// Log is one shard's replicated log, a JetStream stream. The node that leads it owns the
// shard.
type Log struct {
	bus  *Bus
	name string
}

// Log returns the handle of a shard's log, which need not exist yet. It does no I/O.
func (b *Bus) Log(shard ident.Shard) Log { return Log{b, logName(shard)} }

func logName(shard ident.Shard) string { return fmt.Sprintf("shard-%02d", shard) }

const localInbox = "local"

// localSubjects lists the subjects that never cross to a peer, so that a node appends to and
// reads only its own copy of a log. NATS would pick any replica for a read, a frozen one too,
// and would let a deposed leader refuse an append that the real one stores.
func localSubjects() []string {
	subjects := []string{fmt.Sprintf(server.JSDirectMsgGetT, ">"), localInbox + ".>"}
	for shard := range ident.Shard(ident.Shards) {
		subjects = append(subjects, logName(shard))
	}
	return subjects
}

// Leads reports whether this node believes that it leads the log. A node that is cut
// off goes on believing so for a while, so only an append proves it.
func (l Log) Leads() bool { return l.bus.server.JetStreamIsStreamLeader(logAccount, l.name) }

// Assigned reports whether this node is to hold the log.
func (l Log) Assigned() bool { return l.bus.server.JetStreamIsStreamAssigned(logAccount, l.name) }

// Current reports whether this node's copy of the log has caught up.
func (l Log) Current() bool { return l.bus.server.JetStreamIsStreamCurrent(logAccount, l.name) }

// Extent is the range of records that a log holds, according to its leader.
type Extent struct {
	// First is the oldest record's sequence, or the next one's if the log is empty.
	First, Last uint64
	// Genesis is the hash that the first record follows.
	Genesis uint64
}

const genesisKey = "genesis"

// Create makes the log, on three nodes. Genesis is the hash of the data that the shard starts
// with.
func (l Log) Create(ctx context.Context, genesis uint64) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	_, err := l.bus.streams.CreateStream(ctx, jetstream.StreamConfig{
		Name: l.name, Subjects: []string{l.name}, Replicas: Replicas, Storage: jetstream.FileStorage,
		AllowDirect: true, DenyDelete: true, Metadata: map[string]string{genesisKey: strconv.FormatUint(genesis, 16)},
	})
	return err
}

// Extent asks the log's leader which records it holds.
func (l Log) Extent(ctx context.Context) (Extent, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	stream, err := l.bus.streams.Stream(ctx, l.name)
	if err != nil {
		return Extent{}, err
	}
	info := stream.CachedInfo()
	genesis, err := strconv.ParseUint(info.Config.Metadata[genesisKey], 16, 64)
	return Extent{info.State.FirstSeq, info.State.LastSeq, genesis}, err
}

// Append stores a record on a majority's disks, provided that this node leads the log
// and it ends at after. That is the fence: of two nodes that think they own a shard, one
// is refused. An error other than ErrRefused leaves the outcome unknown.
func (l Log) Append(ctx context.Context, after uint64, record []byte) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	ack, err := l.bus.streams.Publish(ctx, l.name, record, jetstream.WithExpectLastSequence(after), jetstream.WithRetryAttempts(0))
	if failure, ok := errors.AsType[*jetstream.APIError](err); ok && failure.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequence ||
		errors.Is(err, jetstream.ErrNoStreamResponse) {
		return errors.Join(ErrRefused, err)
	}
	if err == nil && ack.Sequence != after+1 {
		err = fmt.Errorf("the record after %d was stored as %d", after, ack.Sequence)
	}
	return err
}

// Read calls use with some of the records from a sequence on, in order. They come from
// this node's copy, so they may end before the log does, and start later if it is trimmed.
func (l Log) Read(ctx context.Context, from uint64, use func(record []byte) error) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	inbox, err := l.bus.logs.SubscribeSync(localInbox + "." + nats.NewInbox())
	if err != nil {
		return err
	}
	defer func() { _ = inbox.Unsubscribe() }() // It fails only once the connection has closed.
	request := fmt.Appendf(nil, `{"seq":%d,"batch":4096,"max_bytes":%d}`, from, readBytes)
	if err := l.bus.logs.PublishRequest(fmt.Sprintf(server.JSDirectMsgGetT, l.name), inbox.Subject, request); err != nil {
		return err
	}
	for {
		message, err := inbox.NextMsgWithContext(ctx)
		if err != nil || message.Header.Get("Status") != "" {
			return err
		}
		if err := use(message.Data); err != nil {
			return err
		}
	}
}

// Trim deletes the records before a sequence.
func (l Log) Trim(ctx context.Context, before uint64) error {
	return callAPI(ctx, l.bus.logs, fmt.Sprintf(server.JSApiStreamPurgeT, l.name), server.JSApiStreamPurgeRequest{Sequence: before})
}

// StepDown passes the lead to the preferred node, or with none to any that is current.
func (l Log) StepDown(ctx context.Context, preferred string) error {
	request := server.JSApiLeaderStepdownRequest{Placement: &server.Placement{Preferred: preferred}}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if preferred != "" && callAPI(ctx, l.bus.logs, fmt.Sprintf(server.JSApiStreamLeaderStepDownT, l.name), request) == nil {
		return nil
	}
	// The request needs a coordinator, and there may be none just now.
	return l.bus.server.JetStreamStepdownStream(logAccount, l.name)
}

// Move starts to move the log's replica from one node to another.
func (l Log) Move(ctx context.Context, from, to string) error {
	request := server.JSApiMetaServerStreamMoveRequest{Server: from, Tags: []string{tagOf(to)}}
	return callAPI(ctx, l.bus.system, fmt.Sprintf(server.JSApiServerStreamMoveT, logAccount, l.name), request)
}

// callAPI calls JetStream's API.
func callAPI(ctx context.Context, conn *nats.Conn, subject string, request any) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	body, err := wire.Marshal(request)
	if err != nil {
		return err
	}
	message, err := conn.RequestWithContext(ctx, subject, body)
	if err != nil {
		return err
	}
	var response server.ApiResponse
	if err := wire.Unmarshal(message.Data, &response); err != nil {
		return err
	}
	return response.ToError()
}
