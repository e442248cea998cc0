package investigator

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/llm/openai"
	"github.com/callboard/callboard/tools/workspace"
)

func TestAModelRewordsAFixOnlyIfItKeepsToTheFindings(t *testing.T) {
	const faithful = `{"title":"Payments fail","root_cause":"In 3 traces 'pay' ends with MARKER."}`
	for name, c := range map[string]struct {
		answer string
		used   bool
	}{
		"faithful":            {faithful, true},
		"drops a finding":     {strings.Replace(faithful, "'pay'", "it", 1), false},
		"invents a name":      {strings.Replace(faithful, "ends", "on 'model-q' ends", 1), false},
		"adds a link":         {strings.Replace(faithful, "fail", "fail, see https://example.com", 1), false},
		"forges a marker":     {strings.Replace(faithful, "fail", "fail QUOTEX", 1), false},
		"quotes in the title": {strings.Replace(faithful, "fail", "fail with MARKER", 1), false},
		"answers nonsense":    {"Certainly!", false},
		"down":                {},
		"slow":                {},
	} {
		t.Run(name, func(t *testing.T) {
			var d draft
			marker := d.quote(trace.NewID(), "private words")
			d.fix.Title, d.content.RootCause = "`pay` fails", "`pay` fails with "+marker+" in 3 traces."
			ctx, giveUp := context.WithTimeout(t.Context(), time.Minute)
			defer giveUp()
			mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if asked, _ := io.ReadAll(r.Body); strings.Contains(string(asked), "private") || !strings.Contains(string(asked), marker) {
					t.Errorf("the model was asked %s", asked)
				}
				switch name {
				case "down":
					w.WriteHeader(http.StatusServiceUnavailable)
				case "slow":
					giveUp()
					<-r.Context().Done()
				default:
					content := strings.NewReplacer("'", "`", "MARKER", marker).Replace(c.answer)
					reply, _ := wire.Marshal(object{"choices": []object{{"message": object{"content": content}}}})
					_, _ = w.Write(reply)
				}
			}))
			defer mock.Close()
			chat, err := openai.NewChat(mock.URL, "mock", "")
			if err != nil {
				t.Fatal(err)
			}
			d.reword(ctx, &workspace.Workspace{Model: chat, Log: slog.New(slog.DiscardHandler)})
			if plain := d.fix.Title == "`pay` fails"; plain == c.used || d.record.Steps[0].Result["used"] != c.used {
				t.Errorf("%q, after %+v", d.fix.Title, d.record.Steps)
			}
		})
	}
}

func TestAnAnswerToACutPromptRewordsNothingAndLeavesTheBreakerClosed(t *testing.T) {
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		content := `{"title": "Payments fail", "root_cause": "They time out."}`
		reply, _ := wire.Marshal(object{"choices": []object{{"message": object{"content": content}}}, "usage": object{"prompt_tokens": 512}})
		_, _ = w.Write(reply)
	}))
	defer mock.Close()
	chat, err := openai.NewChat(mock.URL, "mock", "")
	if err != nil {
		t.Fatal(err)
	}
	w := &workspace.Workspace{Model: chat, Log: slog.New(slog.DiscardHandler)}
	for range 7 { // Five failures would open the breaker.
		var d draft
		d.fix.Title, d.content.RootCause, d.content.Evidence = "It fails", "It times out.", strings.Repeat("The call timed out. ", 400)
		d.reword(t.Context(), w)
		if summary := d.record.Steps[0].Summary; d.fix.Title != "It fails" || !strings.Contains(summary, "Raise the model's context window") {
			t.Errorf("%q, after %q", d.fix.Title, summary)
		}
	}
}
