package client

import (
	"strings"
	"testing"
)

const goodReply = `{"jsonrpc":"2.0","id":ID,"result":{"content":[{"type":"text","text":"{\"project_id\":\"ours\"}"}]}}`

func newWhoami(t *testing.T) *Request {
	t.Helper()
	request, err := newRequest("tools/call", Params{"name": "whoami"}, ToolResult(Field("project_id", "ours")))
	if err != nil {
		t.Fatal(err)
	}
	return request
}

func answer(request *Request, sequence int64, reply string) error {
	request.setID(sequence)
	return request.verify([]byte(strings.Replace(reply, "ID", string(request.id()), 1)))
}

func TestWrongRepliesFailBeforeAndAfterAGoodOne(t *testing.T) {
	spoil := func(old, with string) string { return strings.Replace(goodReply, old, with, 1) }
	for name, reply := range map[string]string{
		"empty":              "",
		"cut short":          goodReply[:len(goodReply)-1],
		"an earlier id":      spoil("ID", "1000000001"),
		"the id as a string": spoil("ID", `"ID"`),
		"another version":    spoil("2.0", "1.0"),
		"another tenant":     spoil("ours", "hers"),
		"a tool's failure":   spoil(`{"content"`, `{"isError":true,"content"`),
		"two blocks":         spoil("}]", "},{}]"),
		"a JSON-RPC error":   `{"jsonrpc":"2.0","id":ID,"error":{"code":-32601,"message":"no"}}`,
	} {
		t.Run(name, func(t *testing.T) {
			request := newWhoami(t)
			if answer(request, 2, reply) == nil {
				t.Error("accepted as the first reply")
			}
			if err := answer(request, 1, goodReply); err != nil {
				t.Fatal(err)
			}
			if answer(request, 2, reply) == nil {
				t.Error("accepted after a good reply")
			}
		})
	}
}

func TestGoodRepliesPassInAnyLayout(t *testing.T) {
	request := newWhoami(t)
	idLast := " " + strings.Replace(goodReply[:len(goodReply)-1], `"id":ID,`, "", 1) + `, "id": ID}` + "\n"
	for sequence, reply := range []string{goodReply, goodReply, idLast, idLast, goodReply} {
		if err := answer(request, int64(sequence), reply); err != nil {
			t.Errorf("reply %d: %v", sequence, err)
		}
	}
}

func TestARepeatedReplyIsCheckedWithoutAllocating(t *testing.T) {
	request := newWhoami(t)
	reply := []byte(strings.Replace(goodReply, "ID", string(request.id()), 1))
	id := reply[strings.Index(goodReply, "ID"):]
	var sequence int64
	allocations := testing.AllocsPerRun(100, func() {
		sequence++
		request.setID(sequence)
		copy(id, request.id())
		if err := request.verify(reply); err != nil {
			t.Fatal(err)
		}
	})
	if allocations > 0 {
		t.Errorf("%v allocations for each reply", allocations)
	}
}
