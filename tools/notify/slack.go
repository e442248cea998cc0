package notify

import (
	"fmt"
	"strings"

	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/persistence/outbox"
)

// maxDigestLines is how many events a digest lists. It counts the rest.
const maxDigestLines = 20

// slackBody is the payload of a Slack incoming webhook.
type slackBody struct {
	Text        string `json:"text"`
	UnfurlLinks bool   `json:"unfurl_links"`
}

var slackLabels = map[directory.Event]string{
	directory.FixDrafted: "New fix", directory.FixRegressed: "Regressed", directory.FixEscalated: "Escalated",
	directory.MonitorFiring: "Firing", directory.MonitorResolved: "Resolved", directory.AlertTest: "Test",
}

// slackEscaper escapes the characters with which Slack's markup makes links and mentions. The
// zero-width space keeps a workspace that links plain names from reading @channel as one.
var slackEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "@\u200b", "\n", " ", "\r", " ")

// slackBodyOf returns one line for a lone message, and a digest for several.
func slackBodyOf(messages []*outbox.Message) slackBody {
	if len(messages) == 1 {
		return slackBody{Text: slackLine(messages[0])}
	}
	lines := []string{fmt.Sprintf("*%d events in Callboard*", len(messages))}
	for _, m := range messages[:min(len(messages), maxDigestLines)] {
		lines = append(lines, "• "+slackLine(m))
	}
	if more := len(messages) - maxDigestLines; more > 0 {
		lines = append(lines, fmt.Sprintf("…and %d more", more))
	}
	return slackBody{Text: strings.Join(lines, "\n")}
}

func slackLine(m *outbox.Message) string {
	label := slackLabels[m.Type]
	if m.Data.Fix != nil {
		label += " (" + m.Data.Severity + ")"
	}
	line := "*" + label + ":* " + slackEscaper.Replace(m.Data.Title)
	if m.Data.URL != nil {
		line += " <" + *m.Data.URL + "|Open>"
	}
	return line
}
