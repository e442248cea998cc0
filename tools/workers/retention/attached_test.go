package retention_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/callboard/callboard/protocol/otlp"
	. "github.com/callboard/callboard/tools/toolstest"
)

func TestATraceMadeOfLogsIsFoundAndDeletedWithItsUser(t *testing.T) {
	p := New(t)
	for _, user := range []string{"ann", "bob"} {
		chunks, _, err := otlp.Logs.Split(fmt.Appendf(nil, `{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"timeUnixNano":"%d","attributes":[
			{"key":"event.name","value":{"stringValue":"codex.user_prompt"}},
			{"key":"prompt","value":{"stringValue":"Rename the heron module"}},
			{"key":"conversation.id","value":{"stringValue":"chat-%s"}},
			{"key":"user.account_id","value":{"stringValue":%[2]q}}]}]}]}]}`, time.Now().UnixNano(), user), otlp.JSON)
		if err == nil {
			_, err = p.Ingest(t.Context(), chunks)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if found := p.Found(Args{"query": "heron"}); len(found) != 2 {
		t.Fatalf("found %v", found)
	}
	p.Call("delete_traces", Args{"user_id": []string{"ann"}})
	if found, left := p.Found(Args{"query": "heron"}), p.Found(Args{"session_id": "chat-bob"}); len(found) != 1 || len(left) != 1 || found[0] != left[0] {
		t.Errorf("found %v, and %v in the other user's session", found, left)
	}
}
