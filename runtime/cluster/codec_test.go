package cluster

import (
	"reflect"
	"testing"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/otlp"
	"github.com/callboard/callboard/runtime/admin"
	"github.com/callboard/callboard/runtime/dispatch"
)

func TestMessagesStandAloneInAnyOrderAndAfterABadOne(t *testing.T) {
	sent := []request{
		{Op: opConfirm},
		{Op: opDispatch, Shard: 7, Dispatch: &dispatch.Request{Session: "s", Body: []byte("{}")}},
		{Op: opDispatch, Dispatch: &dispatch.Request{Chunks: []otlp.Chunk{{Spans: 2, Data: make([]byte, 1<<16)}}}},
	}
	var messages [][]byte
	for _, r := range sent {
		messages = append(messages, requestCodec.encode(&r))
	}
	for _, n := range []int{2, 0, 1, 1, 2} {
		for _, kept := range []int{0, 10, len(messages[n]) - 1} {
			if requestCodec.decode(messages[n][:kept], new(request)) == nil {
				t.Errorf("%d bytes of message %d were accepted", kept, n)
			}
		}
		var got request
		if err := requestCodec.decode(messages[n], &got); err != nil || !reflect.DeepEqual(got, sent[n]) {
			t.Errorf("message %d came back changed, with error %v", n, err)
		}
	}
}

func TestAReleaseReadsTheFieldsThatItKnows(t *testing.T) {
	type later struct {
		Novelty []string
		Target  string
	}
	for _, message := range [][]byte{
		requestCodec.encode(&request{Target: "a"}),
		newCodec[later]().encode(&later{[]string{"new"}, "a"}),
		requestCodec.encode(&request{Target: "a"}),
	} {
		var got request
		if err := requestCodec.decode(message, &got); err != nil || got.Target != "a" {
			t.Errorf("got %+v, %v", got, err)
		}
	}
}

func FuzzNoMessageSpoilsACodecForTheNext(f *testing.F) {
	asked := request{Op: opDispatch, Dispatch: &dispatch.Request{Body: []byte("{}"), Chunks: []otlp.Chunk{{Spans: 2}}}, Events: []streamEvent{{Stream: 3}}}
	answered := reply{Admin: admin.Response{Status: 200, Allow: "b"}, Page: persistence.Page{{{1}, {2}}}, Fault: errNoOwner}
	reported := nodeReport{Name: "a", Shards: [ident.Shards]replicaState{3: {Assigned: true, Epoch: 9}}}
	f.Add(requestCodec.encode(&asked))
	f.Add(replyCodec.encode(&answered))
	f.Add(reportCodec.encode(&reported))
	f.Fuzz(func(t *testing.T, message []byte) {
		survives(t, message, asked)
		survives(t, message, answered)
		survives(t, message, reported)
	})
}

func survives[T any](t *testing.T, message []byte, next T) {
	c := newCodec[T]()
	_ = c.decode(message, new(T))
	var got T
	if err := c.decode(c.encode(&next), &got); err != nil || !reflect.DeepEqual(got, next) {
		t.Errorf("the next message came back as %+v, with error %v", got, err)
	}
}
