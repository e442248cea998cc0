package judge_test

import (
	"context"
	"strings"
	"testing"
	"time"
)

var longOutput = strings.Repeat("The customer asked where the order was. ", 600)

// withContextWindow says yes to a prompt that it had to cut, and no to a whole one.
func withContextWindow(tokens int) behaviour {
	return func(_ context.Context, prompt string) any {
		read, answer := len(prompt)/4+150, "No."
		if read > tokens {
			read, answer = tokens, "Yes."
		}
		return args{"choices": []args{{"message": args{"content": answer}}}, "usage": args{"prompt_tokens": read}}
	}
}

func TestACutPromptGivesNoVerdictAndAShorterOneIsTried(t *testing.T) {
	for window, runs := range map[int][]string{4096: {"failed", "completed"}, 2048: {"failed", "failed", "completed"}} {
		onFakeClock(t, withContextWindow(window), func(t *testing.T, b *fixture) {
			b.ask(rude, everySpan)
			id := b.send(longOutput)
			pass(time.Minute)
			b.hasRuns(id, runs...)
			b.hasFlagged(rude, 0)
			message := b.evaluation(id).Get("runs.0.error_message").Str
			if !strings.Contains(message, "cut the prompt short") || !strings.Contains(message, "OLLAMA_CONTEXT_LENGTH") {
				t.Errorf("the failed run says %q", message)
			}
		})
	}
}

func TestPromptsThatAreAlwaysCutAreGivenUpAndLeaveTheBreakerClosed(t *testing.T) {
	onFakeClock(t, withContextWindow(512), func(t *testing.T, b *fixture) {
		b.ask(rude, everySpan)
		var long []string
		for range 6 {
			long = append(long, b.send(longOutput))
		}
		pass(time.Second)
		short := b.send("hello")
		pass(time.Second)
		b.hasRuns(short, "completed")

		pass(time.Minute)
		for _, id := range long {
			b.hasRuns(id, "failed", "failed", "failed")
		}
		b.hasFlagged(rude, 0)
		b.hasNoTasks()
	})
}
