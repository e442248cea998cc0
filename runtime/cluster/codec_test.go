package cluster

import (
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/runtime/admin"
	"github.com/callboard/callboard/runtime/dispatch"
	"github.com/callboard/callboard/runtime/httperror"
)

func TestMessagesStandAloneInAnyOrderAndAfterABadOne(t *testing.T) {
	sent := []request{
		{Op: opConfirm},
		{Op: opDispatch, Shard: 7, Dispatch: &wireRequest{Session: "not UTF-8: \xff", Body: []byte("{}")}},
		{Op: opDispatch, Dispatch: &wireRequest{Chunks: []wireChunk{{Spans: 2, Data: make([]byte, 1<<16)}}}},
	}
	var messages [][]byte
	for _, r := range sent {
		messages = append(messages, encode(&r))
	}
	for _, n := range []int{2, 0, 1, 1, 2} {
		for _, kept := range []int{0, len(messages[n]) / 2, len(messages[n]) - 1} {
			if decode(messages[n][:kept], new(request)) == nil {
				t.Errorf("%d bytes of message %d were accepted", kept, n)
			}
		}
		var got request
		if err := decode(messages[n], &got); err != nil || !reflect.DeepEqual(got, sent[n]) {
			t.Errorf("message %d came back changed, with error %v", n, err)
		}
	}
}

func TestAReleaseReadsTheFieldsThatItKnows(t *testing.T) {
	type later struct {
		Novelty []string `cbor:"99,keyasint,omitzero"`
		Target  string   `cbor:"6,keyasint,omitzero"`
	}
	for _, message := range [][]byte{
		encode(&request{Target: "a"}),
		encode(&later{[]string{"new"}, "a"}),
		encode(&request{Target: "a"}),
	} {
		var got request
		if err := decode(message, &got); err != nil || got.Target != "a" {
			t.Errorf("got %+v, %v", got, err)
		}
	}
}

func FuzzNoMessageSpoilsACodecForTheNext(f *testing.F) {
	asked := request{Op: opDispatch, Dispatch: &wireRequest{Body: []byte("{}"), Chunks: []wireChunk{{Spans: 2}}}, Events: []streamEvent{{Stream: 3}}}
	answered := reply{Admin: admin.Response{Status: 200, Allow: "b"}, Page: persistence.Page{{{1}, {2}}}, Fault: (*wireFault)(errNoOwner)}
	reported := nodeReport{Name: "a", Shards: [ident.Shards]replicaState{3: {Assigned: true, Epoch: 9}}}
	f.Add(encode(&asked))
	f.Add(encode(&answered))
	f.Add(encode(&reported))
	f.Fuzz(func(t *testing.T, message []byte) {
		survives(t, message, asked)
		survives(t, message, answered)
		survives(t, message, reported)
	})
}

func survives[T any](t *testing.T, message []byte, next T) {
	_ = decode(message, new(T))
	var got T
	if err := decode(encode(&next), &got); err != nil || !reflect.DeepEqual(got, next) {
		t.Errorf("the next message came back as %+v, with error %v", got, err)
	}
}

// fill sets every exported field under a value to something other than zero, and no two numbers alike.
func fill(v reflect.Value, next *uint8) {
	*next = *next%255 + 1
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), next)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0), next)
	case reflect.Array:
		fill(v.Index(0), next)
	case reflect.Struct:
		for i := range v.NumField() {
			if v.Field(i).CanSet() {
				fill(v.Field(i), next)
			}
		}
	case reflect.Bool:
		v.SetBool(true)
	case reflect.String:
		v.SetString(fmt.Sprint(*next))
	default:
		v.Set(reflect.ValueOf(*next).Convert(v.Type()))
	}
}

func filled[T any]() *T {
	value := new(T)
	fill(reflect.ValueOf(value).Elem(), new(uint8))
	return value
}

func roundTrip[T any](t *testing.T, sent *T) *T {
	got := new(T)
	if err := decode(encode(sent), got); err != nil || !reflect.DeepEqual(got, sent) {
		t.Errorf("%+v came back as %+v, with error %v", sent, got, err)
	}
	return got
}

func TestEveryFieldReachesTheOtherNode(t *testing.T) {
	roundTrip(t, filled[request]())
	roundTrip(t, filled[reply]())
	roundTrip(t, filled[nodeReport]())

	asked, answered, refused := filled[dispatch.Request](), filled[dispatch.Response](), filled[httperror.Error]()
	asked.ReplyBuffer = nil
	for _, pair := range [][2]any{
		{*asked, roundTrip(t, requestToWire(asked)).fromWire()},
		{*answered, roundTrip(t, new(responseToWire(*answered))).fromWire()},
		{refused, roundTrip(t, httpErrorToWire(refused)).fromWire()},
	} {
		if !reflect.DeepEqual(pair[0], pair[1]) {
			t.Errorf("%+v arrived as %+v", pair[0], pair[1])
		}
	}
}

func TestAPageMayHaveVeryManyRecords(t *testing.T) {
	var got reply
	if err := decode(encode(&reply{Page: make(persistence.Page, 200_000)}), &got); err != nil || len(got.Page) != 200_000 {
		t.Errorf("got %d records, %v", len(got.Page), err)
	}
}

// listFields appends a line for each field under a type: the path of field numbers, and the name.
func listFields(lines []string, path string, of reflect.Type) []string {
	for of.Kind() == reflect.Pointer || of.Kind() == reflect.Slice || of.Kind() == reflect.Array {
		of = of.Elem()
	}
	if of.Kind() != reflect.Struct {
		return lines
	}
	for field := range of.Fields() {
		if field.IsExported() {
			number, _, _ := strings.Cut(field.Tag.Get("cbor"), ",keyasint")
			lines = listFields(append(lines, path+"."+number+" "+field.Name), path+"."+number, field.Type)
		}
	}
	return lines
}

// A new field needs a new line in the file. No line may change within a protocol version.
func TestFieldNumbersAreStable(t *testing.T) {
	lines := listFields(nil, "request", reflect.TypeFor[request]())
	lines = listFields(lines, "reply", reflect.TypeFor[reply]())
	lines = listFields(lines, "report", reflect.TypeFor[nodeReport]())
	want, err := os.ReadFile("testdata/fields.txt")
	if got := strings.Join(lines, "\n") + "\n"; err != nil || got != string(want) {
		t.Errorf("testdata/fields.txt (error: %v) does not list these fields:\n%s", err, got)
	}
}
