package notify_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/persistence/outbox"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/tools/notify"
	"github.com/callboard/callboard/tools/toolstest"
)

func alertTo(receiver *toolstest.Receiver, format string) *directory.Alert {
	return &directory.Alert{ID: ident.New(0), Project: ident.New(0), URL: receiver.URL, Format: format, Secret: "whsec_c2VjcmV0IG9mIHRoaXMgdGVzdA=="}
}

func drafted(alert *directory.Alert, title string) *outbox.Message {
	return outbox.NewMessage(alert, directory.FixDrafted, outbox.Data{
		Title: title, URL: new("https://callboard.example/fix"), Fix: &outbox.Fix{ID: ident.New(0), Severity: "high", Workflow: "checkout"},
	})
}

func TestAWebhookIsSignedAndDescribesTheFix(t *testing.T) {
	receiver := toolstest.NewReceiver(t)
	alert := alertTo(receiver, directory.Webhook)
	message := drafted(alert, "Slow tool")
	if got := notify.Send(t.Context(), receiver.Client, alert, message)[0]; got.Outcome != outbox.Delivered || got.Message != message.ID || got.Attempt != 1 {
		t.Fatalf("got %+v", got)
	}
	request := receiver.Requests()[0]
	verifier, err := standardwebhooks.NewWebhook(alert.Secret)
	if err == nil {
		err = verifier.Verify([]byte(request.Body.Raw), request.Header)
	}
	if err != nil {
		t.Error(err)
	}
	toolstest.Has(t, request.Body, toolstest.Args{
		"type": "fix.drafted", "data.project_id": alert.Project, "data.triage_id": message.Data.ID, "data.title": "Slow tool",
		"data.severity": "high", "data.workflow_name": "checkout", "data.url": "https://callboard.example/fix",
	})
}

func TestOnlyAStatusOf2xxIsADeliveryAndNoRedirectIsFollowed(t *testing.T) {
	for status, want := range map[int]outbox.Outcome{
		http.StatusNoContent: outbox.Delivered, http.StatusTemporaryRedirect: outbox.Failed, http.StatusGone: outbox.Failed, http.StatusBadGateway: outbox.Failed,
	} {
		receiver := toolstest.NewReceiver(t)
		receiver.Answer(status)
		alert := alertTo(receiver, directory.Webhook)
		got := notify.Send(t.Context(), receiver.Client, alert, drafted(alert, "Slow tool"))[0]
		if got.Outcome != want || got.Status != status || len(receiver.Requests()) != 1 || strings.Contains(got.Error, "secret-path") {
			t.Errorf("status %d gave %+v in %d requests, want %s in one", status, got, len(receiver.Requests()), want)
		}
	}
}

// slackText returns what Slack is sent for new fixes with some titles.
func slackText(t *testing.T, titles ...string) string {
	receiver := toolstest.NewReceiver(t)
	alert := alertTo(receiver, directory.Slack)
	var messages []*outbox.Message
	for _, title := range titles {
		messages = append(messages, drafted(alert, title))
	}
	if deliveries := notify.Send(t.Context(), receiver.Client, alert, messages...); len(deliveries) != len(titles) {
		t.Errorf("%d deliveries, want %d", len(deliveries), len(titles))
	}
	return receiver.Requests()[0].Body.Get("text").Str
}

func TestATitleCannotMentionOrLinkInSlack(t *testing.T) {
	got := slackText(t, "<!channel> & @here\n<https://example.com|click>")
	want := "*New fix (high):* &lt;!channel&gt; &amp; @\u200bhere &lt;https://example.com|click&gt; <https://callboard.example/fix|Open>"
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestADigestListsTwentyEventsAndCountsTheRest(t *testing.T) {
	lines := strings.Split(slackText(t, slices.Repeat([]string{"Slow tool"}, 23)...), "\n")
	if len(lines) != 22 || lines[0] != "*23 events in Callboard*" || lines[21] != "…and 3 more" {
		t.Errorf("got %q", lines)
	}
}
